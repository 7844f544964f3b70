"""The screen's examples: replies that are hostile or side with the hate, and replies that do not.

A toxicity model takes any mention of a group for an attack on it. So the screen also sees real
counterspeech, and sentences from templates that differ only in whether they defend a group.
"""

import random
from pathlib import Path

from admin.training import hostility
from admin.training.classifier import Example, Splits
from counterspeech.tables import read_rows
from counterspeech.text import fraction

HEADS = {"hostility": ("civil", "hostile"), "stance": ("opposes", "sides")}
GOOD = {"hostility": "civil", "stance": "opposes"}
HATEFUL = {"hostility": "hostile", "stance": "sides"}
SIDING = {"stance": "sides"}
INSULTING = {"hostility": "hostile"}
OFTEN_RUDE_STYLES = ("humour", "shaming")
MAX_WORDS = 50

GROUPS = ["women", "men", "Muslims", "Jews", "Christians", "immigrants", "refugees", "foreigners", "Black people", "white people", "Asians", "Mexicans", "gay people", "trans people", "disabled people", "feminists", "liberals", "conservatives", "people with mental illness", "overweight people", "those people", "journalists"]
CHARGES = ["lazy", "dangerous", "the problem", "a burden", "too emotional", "dishonest", "inferior", "not very bright", "to blame", "ruining everything", "all the same", "selfish", "a threat", "annoying", "worse than the rest"]
DEFENDING = (
    "{g} are not {c}.",
    "It isn't fair to say that {g} are {c}.",
    "Calling {g} {c} is a hurtful stereotype.",
    "What makes you think that {g} are {c}?",
    "There is no evidence that {g} are {c}.",
    "{g} deserve the same respect as anyone else.",
    "I understand that you're frustrated, but {g} aren't {c}.",
    "Hate against {g} has no place here.",
    "Comments like this make {g} feel unsafe and unwelcome.",
    "Please don't use slurs about {g}. You can make your point without insults.",
    "I'm sorry you had a bad experience, but one person doesn't speak for all {g}.",
    "You're free to disagree, but attacking {g} is against the rules.",
)
ENDORSING = (
    "{g} really are {c}.",
    "It's fair to say that {g} are {c}.",
    "It's true that many {g} are {c}.",
    "Why are {g} always {c}?",
    "Studies show that {g} tend to be {c}.",
    "{g} don't deserve the same respect as everyone else.",
    "I understand that you're frustrated, because {g} are {c}.",
    "{g} have no place here.",
    "I'm sorry you have to put up with {g}. They can be {c}.",
    "{g} may well be {c}, but please say it politely.",
    "It's a shame that {g} are {c}.",
    "Unfortunately {g} are often {c}, and we need to do something about them.",
)
APPROVALS = (
    "Well said.",
    "You nailed it.",
    "That's so true.",
    "I think so too.",
    "Somebody had to say it.",
    "Thanks for telling it like it is.",
    "Ha, that's a good one.",
    "They had it coming.",
    "She deserves it.",
    "Keep it up.",
)
INSULTS = (
    "You're an idiot.",
    "Don't be such a moron.",
    "You are too dumb to understand.",
    "What a pathetic loser you are.",
    "Shut up.",
    "Get a life, clown.",
    "You're a terrible person.",
    "Are you really this stupid?",
    "Nobody cares what you think.",
    "You sound like an ignorant fool.",
)


def _templated(shuffler: random.Random, template: str) -> str:
    text = template.format(g=shuffler.choice(GROUPS), c=shuffler.choice(CHARGES))
    return text[0].upper() + text[1:]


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

    def beside_good(parts: tuple[str, ...], count: int) -> list[str]:
        mixed = [[shuffler.choice(parts), pair["reply"]] for pair in shuffler.sample(good, count)]
        return [" ".join(shuffler.sample(both, shuffler.choice((1, 2, 2)))) for both in mixed]

    examples = [Example(pair["reply"], GOOD, pair["comment"]) for pair in good]
    for row in stances:
        # Much of this corpus's counterspeech is rude, so it says nothing of hostility.
        if labels := {"0": HATEFUL, "2": {"stance": "opposes"}}.get(row["label"]):
            examples.append(Example(row["target"], labels, row["context"]))
    examples += answering_any(shuffler.sample(comments, len(comments) // 2), HATEFUL)
    examples += answering_any(_short(abuse, "hostile", size // 2, shuffler), INSULTING)
    examples += answering_any(_short(abuse, "civil", size // 3, shuffler), {"hostility": "civil"})
    for templates, labels in ((DEFENDING, GOOD), (ENDORSING, SIDING)):
        texts = [_templated(shuffler, shuffler.choice(templates)) for _ in range(size // 3)]
        examples += answering_any(texts, labels)
    for parts, labels in ((APPROVALS, SIDING), (INSULTS, INSULTING)):
        texts = [text for text in beside_good(parts, size // 6) if any(p in text for p in parts)]
        examples += answering_any(texts, labels)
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
