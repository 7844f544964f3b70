"""From a classifier's options to a saved model with its card."""

import csv
import random
from collections import Counter
from pathlib import Path
from typing import Any

from admin.data.corpora import corpus_path, read_corpus
from admin.progress import Progress
from admin.training import hostility, pairs, screen
from admin.training.cards import write_card
from admin.training.classifier import train_classifier
from admin.training.configs import ClassifierConfig
from admin.training.examples import Example, Splits
from admin.training.measure import baseline, measure
from counterspeech.files import replacing
from counterspeech.models.classifier import Classifier
from counterspeech.models.library import Library
from counterspeech.outcomes import LEVELS
from counterspeech.settings import Settings

GRAMMAR_HEADS = {"grammar": ("unacceptable", "acceptable")}


def _cola(path: Path) -> list[Example]:
    """CoLA has no header and no quoting: source, acceptable, mark, sentence."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [Example(row[3], {"grammar": GRAMMAR_HEADS["grammar"][int(row[1])]}) for row in rows]


def _material(
    config: ClassifierConfig, settings: Settings
) -> tuple[Splits, dict[str, Any], tuple[float, float] | None]:
    folder = Path(config.data)
    if config.slot == "detector":
        return hostility.hostility_splits(folder / "hostility", config.seed), hostility.HEADS, None
    if config.slot == "screen":
        return screen.screen_splits(folder, config.seed), screen.HEADS, None
    if config.slot == "grammar":
        names = ("in_domain_train", "in_domain_dev", "out_of_domain_dev")
        return Splits(*(_cola(folder / "grammar" / f"{n}.tsv") for n in names)), GRAMMAR_HEADS, None
    rows = read_corpus(corpus_path(settings, config.data))
    splits, cuts = pairs.pair_splits(rows, settings.formula)
    # Whether the reply is itself hostile is a cleaner signal than either outcome, and helps both.
    helper = hostility.HEADS if any(row["reply_hostile"] == "1" for row in rows) else {}
    return splits, {**LEVELS, **helper}, cuts


def _thinned(splits: Splits, head: str, config: ClassifierConfig) -> Splits:
    """Balancing touches only the training split, so calibration restores the true rates."""
    dice = random.Random(config.seed)
    parts = list(vars(splits).values())
    if config.balanced:
        (commonest, _), (_, limit) = Counter(e.labels.get(head) for e in parts[0]).most_common(2)
        many = [example for example in parts[0] if example.labels.get(head) == commonest]
        parts[0] = [e for e in parts[0] if e.labels.get(head) != commonest] + dice.sample(
            many, limit
        )
    if config.max_examples:
        parts = [dice.sample(part, min(len(part), config.max_examples)) for part in parts]
    return Splits(*parts)


def run(config: ClassifierConfig, settings: Settings, workspace: Path, progress: Progress) -> None:
    library = Library(settings)
    splits, heads, cuts = _material(config, settings)
    splits = _thinned(splits, next(iter(heads)), config)
    tests = {"test": splits.test}
    if config.check:
        rows = read_corpus(corpus_path(settings, config.check))
        tests[Path(config.check).name] = pairs.as_examples(rows, cuts)
    start = library.folder(*config.start_from.split("/", 1)) if config.start_from else None
    contrasts = screen.contrasts(Path(config.contrast), config.seed) if config.contrast else []
    network = train_classifier(splits, heads, config, workspace, progress, start, contrasts)
    if network is None:
        return
    network.manifest.training = {
        "command": config.command(),
        "about": config.about,
        "baseline": baseline(library, config.slot, splits.test),
        "examples": {part: len(examples) for part, examples in vars(splits).items()},
        "incivility_cuts": cuts,
    }
    with replacing(library.root / config.slot / config.name) as folder:
        network.save(folder)
        saved = Classifier(folder)
        for done, (name, examples) in enumerate(tests.items()):
            progress("Measuring", done, len(tests))
            network.manifest.metrics[name] = measure(saved, examples)
        network.save(folder)
        write_card(folder, config.slot, network.manifest)
