"""The detector's examples, from four public corpora of identity hate and personal attacks."""

import random
import re
from pathlib import Path

from admin.training.examples import Example, Splits
from counterspeech.sources.tables import read_rows

HEADS = {"hostility": ("civil", "hostile")}


def _example(text: str, hostile: bool) -> Example:
    return Example(text, {"hostility": "hostile" if hostile else "civil"})


def cad(folder: Path, part: str) -> list[Example]:
    return [
        _example(row["text"].replace("[linebreak]", "\n"), row["labels"] != "Neutral")
        for row in read_rows(folder / f"cad_v1_1_{part}.tsv", ["text", "labels"], quoted=False)
    ]


def incivility(folder: Path) -> list[Example]:
    rows = read_rows(folder / "reddit_incivility.csv", ["comment", "correction"])
    return [_example(row["comment"], row["correction"] == "1") for row in rows]


def personal_attacks(folder: Path) -> list[Example]:
    rows = read_rows(folder / "cmv_personal_attacks.parquet", ["text", "personal_attack"])
    return [
        _example(re.sub(r"(?m)^>.*$", "", row["text"]).strip(), row["personal_attack"] == "1")
        for row in rows
    ]


def sexism(folder: Path, part: str) -> list[Example]:
    rows = read_rows(folder / "edos.parquet", ["text", "label_sexist", "split"])
    return [_example(r["text"], r["label_sexist"] == "sexist") for r in rows if r["split"] == part]


def with_label(examples: list[Example], label: str) -> list[Example]:
    return [example for example in examples if example.labels["hostility"] == label]


def hostility_splits(folder: Path, seed: int) -> Splits:
    """All of CAD, and a sample of each other corpus that favours its hostile comments."""
    shuffler = random.Random(seed)
    splits = Splits(cad(folder, "train"), cad(folder, "dev"), cad(folder, "test"))
    for corpus, civil in (
        (incivility(folder), 1500),
        (personal_attacks(folder), 1500),
        (sexism(folder, "train"), 1500),
    ):
        shuffler.shuffle(corpus)
        splits.train += with_label(corpus, "hostile")[:1500] + with_label(corpus, "civil")[:civil]
    held_out = {example.text for example in splits.validation + splits.test}
    splits.train = [e for e in splits.train if e.text.strip() and e.text not in held_out]
    return splits
