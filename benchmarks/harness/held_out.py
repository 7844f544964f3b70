"""The test sets that nothing is trained or tuned on."""

import json
from pathlib import Path


def held_out(name):
    path = Path(__file__).parents[1] / "heldout" / f"{name}.jsonl"
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
