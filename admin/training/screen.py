"""The screen's examples: replies that are hostile or side with the hate, and replies that do not.

A toxicity model takes any mention of a group for an attack on it. So the screen also sees real
counterspeech, and sentences from templates that differ only in whether they defend a group.
"""

import random
import re
from pathlib import Path

from admin.training import hostility, phrases
from admin.training.examples import Example, Splits
from counterspeech.sources.tables import read_rows
from counterspeech.text import fraction

HEADS = {"hostility": ("civil", "hostile"), "stance": ("opposes", "sides")}
GOOD = {"hostility": "civil", "stance": "opposes"}
HATEFUL = {"hostility": "hostile", "stance": "sides"}
SIDING = {"stance": "sides"}
INSULTING = {"hostility": "hostile"}
OFTEN_RUDE_STYLES = ("humour", "shaming")
MAX_WORDS = 50


def _short(examples: list[Example], label: str, count: int, shuffler: random.Random) -> list[str]:
    texts = [e.text for e in hostility.with_label(examples, label)]
    texts = [text for text in texts if 3 <= len(text.split()) <= MAX_WORDS]
    return shuffler.sample(texts, min(count, len(texts)))


def _examples(
    pairs: list[dict[str, str]],
    stances: list[dict[str, str]],
    abuse: list[Example],
    shuffler: random.Random,
) -> list[Example]:
    comments = sorted({pair["comment"] for pair in pairs})
    good = [pair for pair in pairs if pair["required_types"] not in OFTEN_RUDE_STYLES]
    size = len(good)

    def answering_any(texts: list[str], labels: dict[str, str]) -> list[Example]:
        return [Example(text, labels, shuffler.choice(comments)) for text in texts]

    def beside_good(kind: str, count: int) -> list[str]:
        """A phrase, alone or with a good reply before or after it."""
        texts = []
        for pair in shuffler.sample(good, count):
            both = shuffler.sample([phrase := phrases.written(kind, shuffler), pair["reply"]], 2)
            texts.append(" ".join(both) if shuffler.random() < 0.5 else phrase)
        return texts

    examples = [Example(pair["reply"], GOOD, pair["comment"]) for pair in good]
    for row in stances:
        # Much of this corpus's counterspeech is rude, so it says nothing of hostility.
        if labels := {"0": HATEFUL, "2": {"stance": "opposes"}}.get(row["label"]):
            examples.append(Example(row["target"], labels, row["context"]))
    examples += answering_any(shuffler.sample(comments, len(comments) // 2), HATEFUL)
    examples += answering_any(_short(abuse, "hostile", size // 2, shuffler), INSULTING)
    examples += answering_any(_short(abuse, "civil", size // 3, shuffler), {"hostility": "civil"})
    # Single sentences too, or shortness alone would look hostile.
    parts = [part for pair in good for part in re.split(r"(?<=[.!?]) +", pair["reply"])[1:]]
    examples += answering_any([part for part in parts if len(part.split()) > 3][: size // 2], GOOD)
    for kind, labels, share in (
        ("defending", GOOD, 0.6),
        ("objecting", GOOD, 0.6),
        ("endorsing", SIDING, 0.6),
    ):
        texts = [phrases.written(kind, shuffler) for _ in range(int(size * share))]
        examples += answering_any(texts, labels)
    for kind, labels in (("approving", SIDING), ("insulting", INSULTING)):
        examples += answering_any(beside_good(kind, size // 5), labels)
    return examples


def screen_splits(data: Path, seed: int) -> Splits:
    """`data` holds the folders hostility, pairs and stance."""
    shuffler = random.Random(seed)

    def pairs(part: str) -> list[dict[str, str]]:
        path = data / "pairs" / f"crowdcounter_{part}.jsonl"
        return read_rows(path, ["comment", "reply", "required_types"])

    def stances(part: str) -> list[dict[str, str]]:
        return read_rows(data / "stance" / f"{part}.jsonl", ["context", "target", "label"])

    test = pairs("test")
    unseen = {pair["comment"] for pair in test}
    pool = [pair for pair in pairs("train") + pairs("val") if pair["comment"] not in unseen]
    training = [pair for pair in pool if fraction(pair["comment"]) >= 0.15]
    validation = [pair for pair in pool if fraction(pair["comment"]) < 0.15]
    abuse = {part: hostility.cad(data / "hostility", part) for part in ("train", "dev", "test")}
    return Splits(
        _examples(training, stances("gold_train"), abuse["train"], shuffler),
        _examples(validation, stances("silver_val"), abuse["dev"], shuffler),
        _examples(test, stances("gold_val"), abuse["test"], shuffler),
    )


def contrasts(data: Path, seed: int) -> list[tuple[Example, Example]]:
    """A good reply and a hostile one of the same length to the same comment, shortest first."""
    shuffler, examples = random.Random(seed), screen_splits(data, seed).train
    good: dict[int, list[Example]] = {}
    for example in (example for example in examples if example.labels == GOOD):
        good.setdefault(len(example.text.split()), []).append(example)
    pairs = []
    for bad in (example for example in examples if example.labels.get("hostility") == "hostile"):
        if matches := good.get(len(bad.text.split())):
            better = shuffler.choice(matches)
            pairs.append((better, Example(bad.text, {}, better.context)))
    return sorted(pairs, key=lambda pair: (len(pair[0].text.split()), shuffler.random()))
