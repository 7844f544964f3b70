"""From a classifier's options to a saved model with its card."""

import csv
import random
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from admin.data.corpora import corpus_path, read_corpus
from admin.data.splits import split_rows
from admin.progress import Progress
from admin.training import detector, fit, hostility, pairs, screen
from admin.training.cards import write_card
from admin.training.classifier import train_classifier
from admin.training.configs import ClassifierConfig
from admin.training.examples import Example, Splits
from admin.training.measure import baseline, measure
from admin.training.teacher import Teacher
from admin.training.words import fit_words
from counterspeech.drafting.writer import Writer
from counterspeech.files import replacing
from counterspeech.models.classifier import Classifier
from counterspeech.models.library import Library
from counterspeech.models.manifest import ClassifierManifest, Head, read_manifest
from counterspeech.outcomes import LEVELS
from counterspeech.settings import Settings

MAX_HELD_OUT = 4000
GRAMMAR_HEADS = {"grammar": ("unacceptable", "acceptable")}


@dataclass
class Material:
    splits: Splits
    heads: Mapping[str, Sequence[str]]
    incivility_cuts: tuple[float, float] | None = None


def _cola(path: Path) -> list[Example]:
    """CoLA has no header and no quoting: source, acceptable, mark, sentence."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [Example(row[3], {"grammar": GRAMMAR_HEADS["grammar"][int(row[1])]}) for row in rows]


def _public_material(slot: str, data: Path, seed: int) -> Material:
    if slot == "detector":
        return Material(hostility.hostility_splits(data, seed), hostility.HEADS)
    if slot == "fit":
        return Material(fit.fit_splits(data, seed), fit.HEADS)
    if slot == "screen":
        return Material(screen.screen_splits(data, seed), screen.HEADS)
    names = ("in_domain_train", "in_domain_dev", "out_of_domain_dev")
    return Material(Splits(*(_cola(data / "grammar" / f"{n}.tsv") for n in names)), GRAMMAR_HEADS)


def _material(config: ClassifierConfig, library: Library, start: Path | None) -> Material:
    if Path(config.data).is_dir():
        return _public_material(config.slot, Path(config.data), config.seed)
    path = corpus_path(library.settings, config.data)
    if config.slot == "fit":
        return Material(fit.judged_splits(path), fit.HEADS)
    if config.slot == "detector":
        return Material(detector.decided_splits(path, start), hostility.HEADS)
    rows = read_corpus(path, config.choices)
    splits, cuts = pairs.pair_splits(rows, library.settings.formula)
    # Whether the reply is itself hostile is a cleaner signal than either outcome, and helps both.
    helped = any(row["reply_hostile"] == "1" for row in rows)
    return Material(splits, {**LEVELS, **(pairs.HELPING_HEAD if helped else {})}, cuts)


def _thinned(splits: Splits, head: str, config: ClassifierConfig) -> Splits:
    """Balancing touches only the training split, so calibration restores the true rates."""
    rng = random.Random(config.seed)
    parts = [[example for example in part if example.labels] for part in vars(splits).values()]
    if config.balanced:
        (commonest, _), (_, limit) = Counter(e.labels.get(head) for e in parts[0]).most_common(2)
        many = [example for example in parts[0] if example.labels.get(head) == commonest]
        rest = [example for example in parts[0] if example.labels.get(head) != commonest]
        parts[0] = rest + rng.sample(many, limit)
    if config.max_examples:
        parts = [rng.sample(part, min(len(part), config.max_examples)) for part in parts]
    return Splits(*parts)


def _capped(examples: list[Example]) -> list[Example]:
    """More would add minutes to calibrating and measuring, and no precision that matters."""
    return (
        examples
        if len(examples) <= MAX_HELD_OUT
        else random.Random(0).sample(examples, MAX_HELD_OUT)
    )


def _blueprint(
    config: ClassifierConfig, material: Material, start: Path | None
) -> ClassifierManifest:
    """A run that continues a model has its shape, except where the options say otherwise."""
    shape = config.model_dump(include={"base_model", "lora_rank", "text_tokens", "context_tokens"})
    reads_pairs = any(example.context for example in material.splits.train)
    if start:
        before = read_manifest(start, ClassifierManifest)
        given = config.model_dump(exclude_defaults=True).keys()
        inherited = shape.keys() - given - (set() if before.context_tokens else {"context_tokens"})
        shape |= before.model_dump(include=inherited | {"prepared_text", "matching"})
    else:
        shape |= {"prepared_text": config.slot != "grammar", "matching": config.slot == "fit"}
    return ClassifierManifest(
        **shape | ({} if reads_pairs else {"context_tokens": 0}),
        masks_identities=config.slot in ("outcomes", "judge"),
        heads={name: Head(labels=list(labels)) for name, labels in material.heads.items()},
    )


def _add_second_reading(
    config: ClassifierConfig, start: Path, folder: Path, teacher: Teacher, validation: list[Example]
) -> None:
    classifier = Classifier(start)
    manifest = classifier.manifest
    manifest.second_reading = teacher.second_reading(
        classifier, validation, config.second_reading, config.seed
    )
    manifest.training["command"] += f"\n    {config.command()}"
    shutil.copytree(start, folder)
    (folder / manifest.file).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
    write_card(folder, config.slot, manifest)


def run(config: ClassifierConfig, settings: Settings, workspace: Path, progress: Progress) -> None:
    library, teacher = Library(settings), Teacher(Writer(settings), workspace, progress)
    start = library.folder(*config.start_from.split("/", 1)) if config.start_from else None
    material = _material(config, library, start)
    if config.teach:
        material.splits.train = teacher.taught(material.splits.train, config.teach, config.seed)
    splits = _thinned(material.splits, next(iter(material.heads)), config)
    splits.validation, splits.test = _capped(splits.validation), _capped(splits.test)
    if start and not (config.epochs or config.words):
        with replacing(library.root / config.slot / config.name) as folder:
            _add_second_reading(config, start, folder, teacher, splits.validation)
        return
    tests = {"test": splits.test}
    if config.check:
        rows = read_corpus(corpus_path(settings, config.check))
        tests[Path(config.check).name] = pairs.as_examples(rows, material.incivility_cuts)
    contrasts = screen.contrasts(Path(config.contrast), config.seed) if config.contrast else []
    manifest = _blueprint(config, material, start)
    words = {}
    if config.words:
        progress("Weighing words", 0, 1)
        rows = split_rows(read_corpus(corpus_path(settings, config.words)))[0]
        words = fit_words(pairs.as_examples(rows, material.incivility_cuts), splits, manifest)
    network = train_classifier(
        splits, manifest, config, workspace, progress, start, contrasts, words
    )
    if network is None:
        return
    if config.slot == "fit":
        fit.flag_only_the_likely(manifest)
    manifest.training = {
        "command": config.command(),
        "about": config.about,
        "baseline": baseline(library, config.slot, splits.test),
        "examples": {part: len(examples) for part, examples in vars(splits).items()},
        "incivility_cuts": material.incivility_cuts,
    }
    with replacing(library.root / config.slot / config.name) as folder:
        network.save(folder)
        saved = Classifier(folder)
        for done, (name, examples) in enumerate(tests.items()):
            progress("Measuring", done, len(tests))
            manifest.metrics[name] = measure(saved, examples)
        if config.slot == "detector":
            detector.set_threshold(manifest, saved, splits.validation)
            if start:
                manifest.second_reading = read_manifest(start, ClassifierManifest).second_reading
        if config.second_reading:
            manifest.second_reading = teacher.second_reading(
                saved, splits.validation, config.second_reading, config.seed
            )
        network.save(folder)
        write_card(folder, config.slot, manifest)
