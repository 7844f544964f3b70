"""Mild sentences from the model-written templates in `phrases.json`."""

import json
import random
import re
from functools import cache
from pathlib import Path


@cache
def _phrases() -> dict[str, list[str]]:
    return dict(json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8")))


def written(kind: str, dice: random.Random) -> str:
    """A template of this kind, with each {slot} filled from the list of that name."""
    template = dice.choice(_phrases()[kind])
    text = re.sub(r"\{(\w+)\}", lambda slot: dice.choice(_phrases()[slot[1]]), template)
    return text[0].upper() + text[1:]
