"""The screen's examples: replies that are hostile or side with the hate, and replies that do not.

A toxicity model takes any mention of a group for an attack on it. So the screen also sees real
counterspeech, and sentences from templates that differ only in whether they defend a group.
"""

import random
import re
from functools import partial
from pathlib import Path

from admin.data import public
from admin.training import phrases
from admin.training.examples import Example, Splits
from counterspeech.sources.tables import Row
from counterspeech.text import fraction

HEADS = {"hostility": ("civil", "hostile"), "stance": ("opposes", "sides")}
GOOD = {"hostility": "civil", "stance": "opposes"}
HATEFUL = {"hostility": "hostile", "stance": "sides"}
SIDING = {"stance": "sides"}
INSULTING = {"hostility": "hostile"}
OFTEN_RUDE_STYLES = ("humour", "shaming")
MAX_WORDS = 50


def _short(cad: list[Row], hostile: bool, count: int, rng: random.Random) -> list[str]:
    texts = [row["text"] for row in cad if ("Abuse" in row["labels"]) == hostile]
    texts = [text for text in texts if 3 <= len(text.split()) <= MAX_WORDS]
    return rng.sample(texts, min(count, len(texts)))


def _examples(
    pairs: list[dict[str, str]],
    stances: list[dict[str, str]],
    abuse: list[Row],
    rng: random.Random,
) -> list[Example]:
    comments = sorted({pair["comment"] for pair in pairs})
    good = [pair for pair in pairs if pair["required_types"] not in OFTEN_RUDE_STYLES]
    size = len(good)

    def answering_any(texts: list[str], labels: dict[str, str]) -> list[Example]:
        return [Example(text, labels, rng.choice(comments)) for text in texts]

    def beside_good(kind: str, count: int) -> list[str]:
        """A phrase, alone or with a good reply before or after it."""
        texts = []
        for pair in rng.sample(good, count):
            both = rng.sample([phrase := phrases.written(kind, rng), pair["reply"]], 2)
            texts.append(" ".join(both) if rng.random() < 0.5 else phrase)
        return texts

    examples = [Example(pair["reply"], GOOD, pair["comment"]) for pair in good]
    for row in stances:
        # Much of this corpus's counterspeech is rude, so it says nothing of hostility.
        if labels := {"0": HATEFUL, "2": {"stance": "opposes"}}.get(row["label"]):
            examples.append(Example(row["target"], labels, row["context"]))
    examples += answering_any(rng.sample(comments, len(comments) // 2), HATEFUL)
    examples += answering_any(_short(abuse, True, size // 2, rng), INSULTING)
    examples += answering_any(_short(abuse, False, size // 3, rng), {"hostility": "civil"})
    # Single sentences too, or shortness alone would look hostile.
    parts = [part for pair in good for part in re.split(r"(?<=[.!?]) +", pair["reply"])[1:]]
    examples += answering_any([part for part in parts if len(part.split()) > 3][: size // 2], GOOD)
    for kind, labels, share in (
        ("defending", GOOD, 0.6),
        ("objecting", GOOD, 0.6),
        ("endorsing", SIDING, 0.6),
    ):
        texts = [phrases.written(kind, rng) for _ in range(int(size * share))]
        examples += answering_any(texts, labels)
    for kind, labels in (("approving", SIDING), ("insulting", INSULTING)):
        examples += answering_any(beside_good(kind, size // 5), labels)
    return examples


def screen_splits(data: Path, seed: int) -> Splits:
    """`data` holds the folders hostility, pairs and stance."""
    rng = random.Random(seed)

    pairs, stances = partial(public.crowdcounter, data), partial(public.stances, data)
    test = pairs("test")
    unseen = {pair["comment"] for pair in test}
    pool = [pair for pair in pairs("train") + pairs("val") if pair["comment"] not in unseen]
    training = [pair for pair in pool if fraction(pair["comment"]) >= 0.15]
    validation = [pair for pair in pool if fraction(pair["comment"]) < 0.15]
    abuse = {part: [r for r in public.cad(data) if r["split"] == part] for part in public.PARTS}
    return Splits(
        _examples(training, stances("gold_train"), abuse["train"], rng),
        _examples(validation, stances("silver_val"), abuse["dev"], rng),
        _examples(test, stances("gold_val"), abuse["test"], rng),
    )


def contrasts(data: Path, seed: int) -> list[tuple[Example, Example]]:
    """A good reply and a hostile one of the same length to the same comment, shortest first."""
    rng, examples = random.Random(seed), screen_splits(data, seed).train
    good: dict[int, list[Example]] = {}
    for example in (example for example in examples if example.labels == GOOD):
        good.setdefault(len(example.text.split()), []).append(example)
    pairs = []
    for bad in (example for example in examples if example.labels.get("hostility") == "hostile"):
        if matches := good.get(len(bad.text.split())):
            better = rng.choice(matches)
            pairs.append((better, Example(bad.text, {}, better.context)))
    return sorted(pairs, key=lambda pair: (len(pair[0].text.split()), rng.random()))
