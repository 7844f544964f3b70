"""The long tasks. A command runs one directly; a job runs the same function in another process."""

import os
import shutil
from pathlib import Path

import psutil
from pydantic import Field

from admin.corpora import corpus_path, new_corpus_path, read_corpus, save_corpus
from admin.evaluation.config import EvaluationConfig
from admin.progress import Progress
from admin.training.configs import (
    AdapterConfig,
    ClassifierConfig,
    Config,
    LabelConfig,
    LoraConfig,
    RlConfig,
)
from counterspeech.errors import UserError
from counterspeech.models.library import checked_name
from counterspeech.services import Services
from counterspeech.settings import Settings
from counterspeech.tables import read_table

MIN_FREE_DISK = 500e6


class StudyConfig(Config):
    """Draft and score a study's items."""

    kind = "study"

    name: str
    study: int = Field(ge=1)


KINDS: dict[str, type[Config]] = {
    config.kind: config
    for config in (
        LabelConfig,
        ClassifierConfig,
        LoraConfig,
        RlConfig,
        StudyConfig,
        EvaluationConfig,
    )
}


def slot_of(config: Config) -> str | None:
    if isinstance(config, ClassifierConfig):
        return config.slot
    if isinstance(config, RlConfig):
        return f"rl_{config.outcome}"
    return "finetuned" if isinstance(config, LoraConfig) else None


def check(config: Config, services: Services) -> None:
    """Refuse, without loading any model, what would fail later for its name, its data or the
    disk.
    """
    settings = services.settings
    if shutil.disk_usage(settings.home).free < MIN_FREE_DISK:
        raise UserError(f"There is less than {MIN_FREE_DISK / 1e6:.0f} MB free on the disk.")
    if isinstance(config, LabelConfig):
        new_corpus_path(settings, config.name)
        corpus_path(settings, config.data)
    if isinstance(config, EvaluationConfig):
        from admin.evaluation.grid import chosen_rows

        checked_name(config.name)
        chosen_rows(config.methods)
        if config.replies:
            read_table(Path(config.replies), ["comment", "reply"])
        else:
            read_corpus(corpus_path(settings, config.data), replies=False)
    if isinstance(config, RlConfig) and config.start_from:
        services.library.adapter("finetuned", config.start_from)
    start = getattr(config, "start_from", None) or ""
    if slot_of(config) == "judge" and start.startswith("outcomes"):
        raise UserError("A judge must be independent, so it cannot start from an outcomes model.")
    if isinstance(config, ClassifierConfig | AdapterConfig):
        slot = slot_of(config) or ""
        if checked_name(config.name) in services.library.names(slot):
            raise UserError(
                f"There is already a {slot} model named '{config.name}'. Choose another name."
            )
        if slot not in ("detector", "screen", "grammar"):
            read_corpus(
                corpus_path(settings, config.data), replies=not isinstance(config, RlConfig)
            )
        elif not Path(config.data).is_dir():
            raise UserError(
                f"A {slot} is trained on the folder of public corpora: see docs/models.md."
            )


def _memory_needed(config: Config, settings: Settings) -> float:
    """Bytes, roughly. The libraries and the small models take about a gigabyte."""
    from counterspeech.models.hub import best_device, model_folder

    def size(model: str) -> int:
        return sum(path.stat().st_size for path in model_folder(model).glob("model*.safetensors"))

    if best_device() != "cpu":
        return 1e9
    if isinstance(config, ClassifierConfig):
        return 3 * size(config.base_model) + 1e9
    if isinstance(config, AdapterConfig):
        # A generator's 16-bit weights double in fp32, and activations need about as much again.
        return (2 if config.int8 else 3) * size(settings.generator) + 1e9
    if isinstance(config, EvaluationConfig) and not (config.replies or settings.server_url):
        return size(settings.generator) + 1e9
    return 1e9


def _check_memory(config: Config, services: Services) -> None:
    needed, free = _memory_needed(config, services.settings), psutil.virtual_memory().available
    if needed > free:
        raise UserError(
            f"This needs about {needed / 1e9:.1f} GB of memory, but {free / 1e9:.1f} GB is free."
        )


def run(config: Config, services: Services, workspace: Path, progress: Progress) -> None:
    """Checkpoints go into `workspace`, and a second run there resumes from them."""
    check(config, services)
    _check_memory(config, services)
    workspace.mkdir(parents=True, exist_ok=True)
    _dispatch(config, services, workspace, progress)
    if os.environ.get("RANK", "0") == "0":
        shutil.rmtree(workspace)


def _dispatch(config: Config, services: Services, workspace: Path, progress: Progress) -> None:
    if isinstance(config, LabelConfig):
        from admin.labelling import label_threads

        path = corpus_path(services.settings, config.data)
        pairs = label_threads(
            path, services.scorer, services.settings.formula, progress, workspace, config.max_posts
        )
        save_corpus(services.settings, config.name, pairs)
    elif isinstance(config, ClassifierConfig):
        from admin.training import recipes

        recipes.run(config, services.settings, workspace, progress)
    elif isinstance(config, LoraConfig):
        from admin.training import lora

        lora.run(config, services.settings, workspace, progress)
    elif isinstance(config, RlConfig):
        from admin.training import rl

        rl.run(config, services.settings, workspace, progress)
    elif isinstance(config, StudyConfig):
        from admin.studies.course import draft_items

        draft_items(services, config.study, progress)
    elif isinstance(config, EvaluationConfig):
        from admin.evaluation import runs

        runs.run(config, services, progress)
