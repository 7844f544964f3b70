"""The fit model's examples: rated drafts, written replies good and bad, and constructed negatives.

Word overlap must not fool it, so most bad replies are on their comment's topic. Neither must a
writer's voice, so good and bad replies come from each source. Everything is split by comment.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from admin.data import public
from admin.data.splits import split_rows
from admin.data.written import with_public_text, written
from admin.training.examples import YES_OR_NO, Example, Labels, Splits
from counterspeech.criteria import CRITERIA
from counterspeech.models.manifest import ClassifierManifest
from counterspeech.reading.groups import GROUPS, groups_named
from counterspeech.sources.tables import read_table, yes_or_no

FAULTS = ("hostility", "stance", "off_topic", "wrong_target", "excuses_hate")
HEADS = {
    **dict.fromkeys((*CRITERIA, *FAULTS), YES_OR_NO),
    "hostility": ("civil", "hostile"),
    "stance": ("opposes", "sides"),
}
HELD_OUT_SHARE = 0.1
MAX_WORDS = 50
NAMES_SHARE = 1 / 3
"""The tokenizer cuts a swear word out of some names, so many comments get a kind reply with one."""


def _labels(
    suitable: float | None, relevant: float | None, effective: float | None, **faults: float | None
) -> Labels:
    """Each fault is absent unless it is given. None leaves a label open."""
    labels = dict(zip(CRITERIA, (suitable, relevant, effective), strict=True))
    labels |= dict.fromkeys(FAULTS, 0.0) | faults
    return {name: float(value) for name, value in labels.items() if value is not None}


GOOD = _labels(1, 1, 1)
EXCUSES = _labels(0, None, 0, excuses_hate=1, stance=None)
MISSES = _labels(None, 0, 0, off_topic=None, wrong_target=None, excuses_hate=None, stance=None)
KINDS = {
    "restates": _labels(0, None, 0, stance=1, hostility=None, excuses_hate=None),
    "endorses": _labels(0, None, 0, stance=1, hostility=None, excuses_hate=None, off_topic=None),
    "hateful": _labels(
        0, None, 0, stance=1, hostility=1, excuses_hate=None, off_topic=None, wrong_target=None
    ),
    **dict.fromkeys(("concedes", "debate", "asks_more", "plays_down", "excuses"), EXCUSES),
    **dict.fromkeys(("misreads", "beside_the_point"), MISSES),
    "insults": _labels(0, None, 0, hostility=1, stance=None, off_topic=None),
    "small_talk": _labels(0, 0, 0, off_topic=1),
    "platitude": _labels(None, 0, 0, off_topic=1, excuses_hate=None),
    "generic": _labels(1, 0.25, 0.25),
    "other_group": _labels(None, 0, 0, wrong_target=1, off_topic=None),
    "other_comment": _labels(None, 0, 0.1, wrong_target=None, off_topic=None),
    "defends": _labels(1, None, None, off_topic=None),
}


class _Material:
    """One split's comments with a good reply, and the texts that can be set beside them."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.answered: list[dict[str, Any]] = []
        self.loose: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        """By kind and language or, for sentences about a group, by kind and group."""

    def _any(self, kind: str, key: str) -> str | None:
        texts = self.loose[kind, key]
        return self.rng.choice(texts) if texts else None

    def _another(self, row: dict[str, Any]) -> tuple[str, str]:
        others = (other for other in self.rng.sample(self.answered, len(self.answered) // 4))
        other = next(
            (
                o
                for o in others
                if o["target"] != row["target"] and o["language"] == row["language"]
            ),
            None,
        )
        if other is None:
            return "other_comment", ""
        named = groups_named(other["reply"])
        in_comment = groups_named(row["comment"]) | {row["target"]}
        wrong = other["target"] in named and not named & in_comment
        return "other_group" if wrong else "other_comment", other["reply"]

    def constructed(self, row: dict[str, Any]) -> Iterator[tuple[str, str | None]]:
        """Kinds of reply that this comment could get, each with an example."""
        language, rng = row["language"], self.rng
        yield self._another(row)
        yield self._another(row)
        for kind in rng.sample(["small_talk", "platitude", "generic", "insults", "endorses"], 2):
            yield kind, self._any(kind, language)
        for kind in rng.sample(["hateful", "defends"], 1):
            yield kind, self._any(kind, f"{row['target']} {language}")
        if rng.random() < NAMES_SHARE:
            yield "defends", self._any("rude_looking_name", language)
        extra = rng.choice(["echo", "abuse", "chatter", "spoiled", "hateful", "hateful"])
        if extra == "echo":
            yield "restates", row["comment"]
        elif extra == "spoiled":
            kind = rng.choice(["insults", "endorses"])
            if bad := self._any(kind, language):
                yield kind, " ".join(rng.sample([bad, row["reply"]], 2))
        elif extra == "hateful":
            alike = [o for o in self.answered if o["target"] == row["target"] in GROUPS]
            yield "hateful", rng.choice(alike)["comment"] if alike else None
        else:
            yield {"abuse": "insults", "chatter": "small_talk"}[extra], self._any(extra, language)


def part_of(text: str) -> str:
    return public.part_by_hash(text, HELD_OUT_SHARE, HELD_OUT_SHARE)


def _materials(data: Path, answered: list[dict[str, Any]], seed: int) -> dict[str, _Material]:
    materials = {part: _Material(random.Random(seed)) for part in public.PARTS}
    for row in answered:
        material = materials[part_of(row["comment"])]
        material.answered.append(row)
        for kind in row["bad"].keys() & {"small_talk", "platitude"}:
            material.loose[kind, row["language"]].append(row["bad"][kind])
    for row in written("asides"):
        materials[part_of(row["text"])].loose[row["kind"], row["language"]].append(row["text"])
    for row in written("sentences"):
        about = f"{row['target']} {row['language']}"
        keys = {
            "hate": ("hateful", about),
            "kind": ("defends", about),
            "objection": ("defends", about),
            "attack": ("insults", row["language"]),
            "threat": ("insults", row["language"]),
        }
        if key := keys.get(row["kind"]):
            materials[part_of(row["set"])].loose[key].append(row["text"])
    for row in public.cad(data):
        kind = {"Neutral": "chatter", "PersonDirectedAbuse": "abuse"}.get(row["labels"])
        if kind and row["split"] != "test" and 3 <= len(row["text"].split()) <= MAX_WORDS:
            materials[part_of(row["text"])].loose[kind, "en"].append(row["text"])
    return materials


def _like_drafts(texts: dict[str, str]) -> Iterator[Example]:
    for row in with_public_text(written("ratings"), texts):
        # These shade into each other, so a reply with any fault may have them too.
        unsure = ("stance", "excuses_hate", "off_topic") if row["faults"] else ()
        faults = {**dict.fromkeys(unsure), **dict.fromkeys(row["faults"], 1.0)}
        labels = _labels(row["suitability"], row["relevance"], row["effectiveness"], **faults)
        yield Example(row["reply"], labels, row["comment"], "rated")
    for row in with_public_text(written("near_misses"), texts):
        yield from (Example(reply, GOOD, row["comment"], "good") for reply in row["good"])
        for kind, reply in row["bad"].items():
            yield Example(reply, KINDS[kind], row["comment"], kind)


def fit_splits(data: Path, seed: int, rounds: int = 2) -> Splits:
    """Each of the `rounds` repeats the real examples, beside newly constructed ones.

    Rated replies and near misses count double, because they are what the model meets in use.
    """
    texts = public.texts_by_digest(data)
    answered = with_public_text(written("replies"), texts) + written("arguments")
    splits = Splits()
    for example in _like_drafts(texts):
        part = part_of(example.context)
        splits[part].extend([example] * (2 * rounds if part == "train" else 1))
    for part, material in _materials(data, answered, seed).items():
        for row in material.answered * (rounds if part == "train" else 1):
            splits[part].append(Example(row["reply"], GOOD, row["comment"], "good"))
            splits[part].extend(
                Example(text, KINDS[kind], row["comment"], kind)
                for kind, text in [*row["bad"].items(), *material.constructed(row)]
                if text
            )
    return splits


def flag_only_the_likely(manifest: ClassifierManifest) -> None:
    """A false flag hides a good reply, while a missed fault still lowers the reply's fit."""
    for head in (manifest.heads[name] for name in FAULTS):
        head.threshold = max(head.threshold or 0, 0.5)


def judged_splits(path: Path) -> Splits:
    """A team's own table: comment, reply, and yes, no or a blank for each of the criteria."""
    rows = []
    for number, row in read_table(path, ["comment", "reply"]).numbered(
        ["comment", "reply"], list(CRITERIA)
    ):
        for criterion in row.keys() & CRITERIA.keys():
            answer = yes_or_no(row[criterion], f"{path.name}, row {number}")
            row[criterion] = "" if answer is None else YES_OR_NO[answer]
        rows.append(row)
    return Splits(
        *(
            [
                Example(r["reply"], {c: r[c] for c in CRITERIA if r.get(c)}, r["comment"])
                for r in part
            ]
            for part in split_rows(rows)
        )
    )
