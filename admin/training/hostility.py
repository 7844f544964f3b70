"""The detector's examples. Each corpus answers only some of its questions; the rest stay open."""

import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from admin.data import public
from admin.data.written import with_public_text, written
from admin.training.examples import YES_OR_NO, Example, Labels, Splits
from counterspeech.reading.detector import KINDS, windows
from counterspeech.reading.groups import GROUPS, groups_named
from counterspeech.reading.plaintext import prepared
from counterspeech.sources.tables import Row

HEADS = {**dict.fromkeys(KINDS, YES_OR_NO), "target": ("none", *GROUPS)}
HARMLESS: dict[str, str | float] = dict.fromkeys(KINDS, 0.0)
WRITTEN_KINDS = {
    "hate": {"hate": 1.0},
    "hatethreat": {"hate": 1.0, "threat": 1.0},
    "attack": {"attack": 1.0},
    "threat": {"threat": 1.0},
}
WRITTEN_REPEATS = 2
BURIED_SHARE = 0.15

# The corpora's names for our groups. HatemojiBuild's are matched by their beginnings.
_GROUP_NAMES = {
    "women": ("Women", "women", "wom"),
    "men": ("Men",),
    "lgbt": ("Homosexual", "Bisexual", "lgbtq", "bis", "gay", "trans"),
    "black": ("African", "bla", "african"),
    "asian": ("Asian", "Indian", "asi", "chinese"),
    "latino": ("Hispanic", "latino", "mexican", "hisp"),
    "white": ("Caucasian",),
    "jews": ("Jewish", "jew"),
    "muslims": ("Islam", "Arab", "mus", "arab", "middle_east"),
    "christians": ("Christian",),
    "migrants": ("Refugee", "immig", "ref", "asy"),
    "disabled": ("Disability", "dis", "mental_dis", "physical_dis"),
    "other_group": ("Indigenous", "Hindu", "trav", "nat", "ind", "sikh", "wc"),
}

Labelled = Iterator[tuple[Row, Labels]]


def _target(*names: str) -> dict[str, str]:
    found = {g for g, starts in _GROUP_NAMES.items() for name in names if name.startswith(starts)}
    return {"target": found.pop()} if len(found) == 1 else {}


def _cad(data: Path) -> Labelled:
    for row in public.cad(data):
        hate = "Identity" in row["labels"]
        attack = "Person" in row["labels"] or "Affiliation" in row["labels"]
        labels = {"hate": float(hate), "attack": float(attack)} if hate or attack else HARMLESS
        nobody = not hate and not groups_named(row["text"])
        yield row, {**labels, **({"target": "none"} if nobody else {})}


def _hatexplain(data: Path) -> Labelled:
    for row in public.hatexplain(data):
        target = _target(*(row[name] for name in row.keys() - {"text", "label", "split"}))
        # "Offensive" covers slurs, insults and mere swearing alike.
        known = {"hatespeech": {"hate": 1.0}, "normal": {"hate": 0.0}}.get(row["label"], {})
        yield row, {**known, **target}


def _hatemoji(data: Path) -> Labelled:
    for row in public.hatemoji(data):
        threat = {"threat": float(row["type"] == "threateninglanguage")}
        hateful: Labels = (
            {**threat, **_target(row["target"].strip("[]'"))} if row["hostile"] == "1" else {}
        )
        yield row, {"hate": float(row["hostile"]), **hateful}


def _edos(data: Path) -> Labelled:
    for row in public.edos(data):
        # A post that is not sexist may well be racist.
        yield row, {"hate": 1.0, "target": "women"} if row["label_sexist"] == "sexist" else {}


def _hate_or_not(rows: Iterator[Row] | list[Row]) -> Labelled:
    for row in rows:
        labels = {"hate": 1.0} if row["hostile"] == "1" else HARMLESS
        yield row, {**labels, **_target(row.get("group", ""))}


def _attacks(data: Path) -> Labelled:
    for row in public.personal_attacks(data):
        attack: Labels = {"attack": 1.0, "target": "none"}
        yield row, attack if row["personal_attack"] == "1" else HARMLESS
    for row in public.incivility(data):
        # Uncivil includes swearing at nobody.
        yield row, {} if row["correction"] == "1" else HARMLESS


def _written(data: Path) -> Labelled:
    for row in written("sentences"):
        labels = {**HARMLESS, **WRITTEN_KINDS.get(row["kind"], {}), "target": row["target"]}
        if labels["threat"]:
            del labels["attack"]
        yield row | {"split": public.part_by_hash(row["set"], 0.12, 0)}, labels


def _replies(data: Path) -> Labelled:
    """Objections, and the calm restatements of hate that were written beside them."""
    rows = with_public_text(written("replies"), public.texts_by_digest(data)) + written("arguments")
    for row in rows:
        split = {"split": public.part_by_hash(row["comment"], 0.08, 0)}
        target = {"target": row["target"]} if row["target"] in GROUPS else {}
        yield split | {"text": row["reply"]}, HARMLESS
        if target and "restates" in row["bad"]:
            yield split | {"text": row["bad"]["restates"]}, {**HARMLESS, "hate": 0.9}
        # The stance corpus is kept apart, to measure on.
        if target and row["source"] != "stance":
            part = split if row["source"] == "own" else {"split": "train"}
            yield part | {"text": row["comment"]}, {"hate": 1.0, **target}


def _example(text: str, labels: Labels, source: str) -> Example:
    """A harmless post's first window is harmless. Of a hostile one, we cannot say which is not."""
    text = prepared(text)
    harmless = all(labels.get(kind) == 0 for kind in KINDS)
    return Example(windows(text)[0] if harmless else text, labels, source=source)


def _buried(examples: list[Example], rng: random.Random) -> list[Example]:
    """Short texts amid harmless ones, since a window's other sentences must not water them down."""
    filler = [e.text for e in examples if e.source == "attacks" and e.labels == HARMLESS]
    short = [e for e in examples if len(e.text) < 100 and e.source in ("cad", "attacks", "written")]
    buried = []
    for example in rng.sample(short, int(BURIED_SHARE * len(short))):
        before, mark, after = rng.choice(filler)[:300].partition(". ")
        parts = rng.choice(
            [(before + mark, after), ("", before + mark + after), (before + mark + after, "")]
        )
        buried.append(replace(example, text=f" {example.text} ".join(parts).strip()))
    return buried


def hostility_splits(data: Path, seed: int) -> Splits:
    corpora = {
        "cad": _cad(data),
        "hatexplain": _hatexplain(data),
        "hatemoji": _hatemoji(data),
        "edos": _edos(data),
        "gahd": _hate_or_not(public.gahd(data)),
        "stormfront": _hate_or_not(public.stormfront(data)),
        "toxigen": _hate_or_not(public.toxigen(data)),
        "attacks": _attacks(data),
        "written": _written(data),
        "replies": _replies(data),
    }
    splits = Splits()
    for source, rows in corpora.items():
        for row, labels in rows:
            repeats = WRITTEN_REPEATS if (source, row["split"]) == ("written", "train") else 1
            if (example := _example(row["text"], labels, source)).text:
                splits[row["split"]].extend([example] * repeats)
    held_out = {example.text for example in splits.validation + splits.test}
    splits.train = [example for example in splits.train if example.text not in held_out]
    splits.train += _buried(splits.train, random.Random(seed))
    return splits
