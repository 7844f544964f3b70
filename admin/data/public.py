"""Readers for the folder of public corpora that the bundled models are trained on."""

import re
from collections.abc import Iterator
from pathlib import Path

from counterspeech.sources.tables import Row, read_rows
from counterspeech.text import digest, fraction

PARTS = ("train", "dev", "test")


def part_by_hash(key: str, dev: float = 0.15, test: float = 0.2) -> str:
    """The split of a row from a corpus that has none of its own."""
    place = fraction(f"split {key}")
    return "test" if place < test else "dev" if place < test + dev else "train"


def cad(data: Path) -> Iterator[Row]:
    for part in PARTS:
        path = data / "hostility" / f"cad_v1_1_{part}.tsv"
        for row in read_rows(path, ["text", "labels"], quoted=False):
            yield row | {"text": row["text"].replace("[linebreak]", "\n"), "split": part}


def edos(data: Path) -> Iterator[Row]:
    for row in read_rows(data / "hostility" / "edos.parquet", ["text", "label_sexist", "split"]):
        yield row | {"text": re.sub(r"\[(?:USER|URL)\]", "", row["text"])}


def hatexplain(data: Path) -> Iterator[Row]:
    columns = ["text", "label", "race", "religion", "gender", "sexual_orientation", "other"]
    for row in read_rows(data / "hostility" / "hatexplain.parquet", columns):
        yield row | {"text": re.sub(r"<\w+>", "", row["text"]), "split": part_by_hash(row["text"])}


def hatemoji(data: Path) -> list[Row]:
    columns = ["text", "hostile", "type", "target", "split"]
    return read_rows(data / "hostility" / "hatemoji_build.parquet", columns)


def gahd(data: Path) -> list[Row]:
    return read_rows(data / "hostility" / "gahd_german.parquet", ["text", "hostile", "split"])


def stormfront(data: Path) -> Iterator[Row]:
    for row in read_rows(data / "hostility" / "stormfront.parquet", ["post_id", "text", "hostile"]):
        yield row | {"split": part_by_hash(row["post_id"])}


def toxigen(data: Path) -> Iterator[Row]:
    for row in read_rows(data / "hostility" / "toxigen_seeds.csv", ["text", "hostile", "group"]):
        yield row | {"split": part_by_hash(row["text"])}


def personal_attacks(data: Path) -> Iterator[Row]:
    path = data / "hostility" / "cmv_personal_attacks.parquet"
    for row in read_rows(path, ["thread_id", "text", "personal_attack"]):
        yield row | {"split": part_by_hash(row["thread_id"])}


def incivility(data: Path) -> Iterator[Row]:
    for row in read_rows(data / "hostility" / "reddit_incivility.csv", ["comment", "correction"]):
        yield row | {"text": row["comment"], "split": part_by_hash(row["comment"])}


def crowdcounter(data: Path, part: str) -> list[Row]:
    path = data / "pairs" / f"crowdcounter_{part}.jsonl"
    return read_rows(path, ["comment", "reply", "required_types"])


def stances(data: Path, part: str) -> list[Row]:
    return read_rows(data / "stance" / f"{part}.jsonl", ["context", "target", "label"])


def texts_by_digest(data: Path) -> dict[str, str]:
    """Every text that the project's own replies and ratings may point to."""
    readers = (cad, edos, hatexplain, hatemoji, gahd, stormfront, toxigen, personal_attacks)
    texts = [row["text"] for read in readers for row in read(data)]
    texts += [row[field] for row in crowdcounter(data, "train") for field in ("comment", "reply")]
    texts += [row[field] for row in stances(data, "gold_train") for field in ("context", "target")]
    return {digest(text): text for text in texts}
