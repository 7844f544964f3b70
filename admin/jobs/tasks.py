"""The long tasks. A command runs one directly; a job runs the same function in another process.

A task's module is imported only when it runs, because most of them load torch.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import psutil
from pydantic import Field

from admin.data.corpora import corpus_path, new_corpus_path, read_corpus, save_corpus
from admin.data.removal import deleted_models
from admin.data.splits import split_rows
from admin.evaluation.config import EvaluationConfig
from admin.progress import Progress
from admin.task import Task
from admin.training.configs import (
    AdapterConfig,
    ClassifierConfig,
    LabelConfig,
    LoraConfig,
    RlConfig,
)
from counterspeech.errors import UserError
from counterspeech.files import replacing
from counterspeech.models.engines import memory_for_drafting, weights_size
from counterspeech.models.hub import best_device
from counterspeech.models.library import checked_name
from counterspeech.outcomes import LEVELS
from counterspeech.services import Services
from counterspeech.settings import Settings
from counterspeech.sources.tables import read_table

MIN_FREE_DISK = 500e6
LIBRARIES_MEMORY = 1e9
"""The libraries and the small models take about a gigabyte."""


class StudyConfig(Task):
    """Draft and score a study's items."""

    kind = "study"

    name: str
    study: int = Field(ge=1)


Run = Callable[[Any, Services, Path, Progress], None]


@dataclass(frozen=True)
class Kind:
    config: type[Task]
    run: Run
    check: Callable[[Any, Services], None] = lambda config, services: None
    """Refuses, without loading any model, what would fail later for its name or its data."""
    memory: Callable[[Any, Settings], float] = lambda config, settings: 0
    """The bytes that its models take on a CPU, roughly."""


def _check_name(slot: str, name: str, services: Services) -> None:
    if checked_name(name) in services.library.names(slot):
        raise UserError(f"There is already a {slot} model named '{name}'. Choose another name.")
    if name in deleted_models(services.library, slot):
        raise UserError(
            f"Records still name the deleted {slot} model '{name}'. Choose another name."
        )


def _check_label(config: LabelConfig, services: Services) -> None:
    from admin.data.labelling import THREAD_FIELDS, read_threads

    new_corpus_path(services.settings, config.name)
    path = corpus_path(services.settings, config.data)
    read_threads(read_table(path, THREAD_FIELDS, choices=config.choices))


def _check_outcomes(config: ClassifierConfig, services: Services) -> None:
    from admin.training.pairs import pair_splits

    rows = read_corpus(corpus_path(services.settings, config.data), config.choices)
    splits, _ = pair_splits(rows, services.settings.formula)
    labelled = [head for head in LEVELS if any(head in one.labels for one in splits.train)]
    if not labelled:
        raise UserError(
            f"No training row of '{Path(config.data).name}' has an incivility or a reentry label, "
            "so there is nothing to learn."
        )
    for head in labelled:
        for part, examples in (("training", splits.train), ("validation", splits.validation)):
            if missing := set(LEVELS[head]) - {one.labels.get(head) for one in examples}:
                raise UserError(
                    f"The {part} split has no example of {head} = {min(missing)}. Add more pairs."
                )


def _check_classifier(config: ClassifierConfig, services: Services) -> None:
    if config.slot == "judge" and (config.start_from or "").startswith("outcomes"):
        raise UserError("A judge must be independent, so it cannot start from an outcomes model.")
    _check_name(config.slot, config.name, services)
    for pairs in filter(None, (config.check, config.words)):
        read_corpus(corpus_path(services.settings, pairs))
    public = Path(config.data).is_dir()
    if (config.teach or config.second_reading) and not (public and config.slot == "detector"):
        raise UserError("The generator teaches only a detector, on the folder of public corpora.")
    if config.slot in ("outcomes", "judge"):
        _check_outcomes(config, services)
    elif config.slot in ("detector", "fit") and not public:
        corpus_path(services.settings, config.data)
    elif not public:
        raise UserError(
            f"A {config.slot} is trained on the folder of public corpora: see docs/models.md."
        )


def _check_lora(config: LoraConfig, services: Services) -> None:
    _check_name(config.model_slot, config.name, services)
    rows = read_corpus(corpus_path(services.settings, config.data), config.choices)
    rows = rows if config.whole else split_rows(rows)[0]
    only = None if config.predicted else config.only
    if only and not any(row[only.column] == only.best for row in rows):
        raise UserError(f"No training pair has {only.column} = {only.best}.")


def _check_rl(config: RlConfig, services: Services) -> None:
    if config.start_from:
        services.library.adapter("finetuned", config.start_from)
    _check_name(config.model_slot, config.name, services)
    read_corpus(corpus_path(services.settings, config.data), config.choices, replies=False)


def _check_evaluation(config: EvaluationConfig, services: Services) -> None:
    from admin.evaluation import runs

    runs.check(config, services)


def _adapter_memory(config: AdapterConfig, settings: Settings) -> float:
    # A generator's 16-bit weights double in fp32, and activations need about as much again.
    return (2 if config.int8 else 3) * weights_size(settings.generator)


def _label(config: LabelConfig, services: Services, workspace: Path, progress: Progress) -> None:
    from admin.data.labelling import label_threads

    settings = services.settings
    path = corpus_path(settings, config.data)
    pairs = label_threads(
        path,
        services.detector,
        settings.formula,
        progress,
        workspace,
        config.max_posts,
        config.choices,
        config.all_replies,
    )
    save_corpus(settings, config.name, pairs)


def _trainer(module: str) -> Run:
    def train(config: Task, services: Services, workspace: Path, progress: Progress) -> None:
        trainer = import_module(f"admin.training.{module}")
        trainer.run(config, services.settings, workspace, progress)

    return train


def _draft_study(config: StudyConfig, services: Services, _: Path, progress: Progress) -> None:
    from admin.studies.course import draft_items

    draft_items(services, config.study, progress)


def _evaluate(config: EvaluationConfig, services: Services, _: Path, progress: Progress) -> None:
    from admin.evaluation import runs

    runs.run(config, services, progress)


KINDS = {
    kind.config.kind: kind
    for kind in (
        Kind(LabelConfig, _label, _check_label),
        Kind(
            ClassifierConfig,
            _trainer("recipes"),
            _check_classifier,
            lambda config, settings: 3 * weights_size(config.base_model),
        ),
        Kind(LoraConfig, _trainer("lora"), _check_lora, _adapter_memory),
        Kind(RlConfig, _trainer("rl"), _check_rl, _adapter_memory),
        Kind(StudyConfig, _draft_study),
        Kind(
            EvaluationConfig,
            _evaluate,
            _check_evaluation,
            lambda config, settings: 0 if config.replies else memory_for_drafting(settings),
        ),
    )
}


def check(config: Task, services: Services) -> None:
    """What can be known to fail is refused before it is queued."""
    if shutil.disk_usage(services.settings.home).free < MIN_FREE_DISK:
        raise UserError(f"There is less than {MIN_FREE_DISK / 1e6:.0f} MB free on the disk.")
    KINDS[config.kind].check(config, services)


def _check_memory(config: Task, settings: Settings) -> None:
    models = KINDS[config.kind].memory(config, settings) if best_device() == "cpu" else 0
    needed, free = LIBRARIES_MEMORY + models, psutil.virtual_memory().available
    if needed > free:
        raise UserError(
            f"This needs about {needed / 1e9:.1f} GB of memory, but {free / 1e9:.1f} GB is free."
        )


@contextmanager
def _same_models(services: Services, workspace: Path) -> Iterator[None]:
    """Keep to the models that were active at the start, also when resuming from a checkpoint."""
    settings, record = services.settings, workspace / "models.json"
    before = settings.pinned_models
    if record.is_file() and any(workspace.glob("checkpoint*")):
        settings.pinned_models = json.loads(record.read_text())
    services.library.pin()
    with replacing(record) as draft:
        draft.write_text(json.dumps(settings.pinned_models))
    try:
        yield
    finally:
        settings.pinned_models = before


def _discard_if_diverged(config: Task, services: Services) -> None:
    if slot := config.model_slot:
        name = config.model_dump()["name"]
        try:
            services.library.require_finite(slot, name)
        except UserError:
            shutil.rmtree(services.library.folder(slot, name))
            raise


def run(config: Task, services: Services, workspace: Path, progress: Progress) -> None:
    """Checkpoints go into `workspace`, and a second run there resumes from them."""
    check(config, services)
    _check_memory(config, services.settings)
    workspace.mkdir(parents=True, exist_ok=True)
    with _same_models(services, workspace):
        KINDS[config.kind].run(config, services, workspace, progress)
    if os.environ.get("RANK", "0") == "0":
        shutil.rmtree(workspace)
        _discard_if_diverged(config, services)
