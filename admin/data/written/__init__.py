"""The project's own training text. A language model wrote and labelled all of it: see README.md."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from admin.data.public import texts_by_digest
from counterspeech.errors import UserError

REPLY_COLUMNS = ("comment", "reply", "style", "length", "language", "target", "parent", "rules")


def written(name: str) -> list[dict[str, Any]]:
    lines = files(__name__).joinpath(f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def with_public_text(rows: list[dict[str, Any]], texts: dict[str, str]) -> list[dict[str, Any]]:
    """Public text is kept only as `comment_digest` and the like. This puts the text back."""
    try:
        return [
            {
                name.removesuffix("_digest"): texts[value] if name.endswith("_digest") else value
                for name, value in row.items()
            }
            for row in rows
        ]
    except KeyError as error:
        raise UserError(
            f"No text in the public corpora has the digest {error}. They must be the versions "
            "that docs/models.md names."
        ) from None


def reply_corpus(data: Path) -> list[dict[str, str]]:
    """The plain replies. A small generator that learns the richer ones copies only their manner."""
    answered = with_public_text(written("replies"), texts_by_digest(data))
    rows = [row | {"reply": row["plain"]} for row in answered]
    return [{column: row.get(column, "") for column in REPLY_COLUMNS} for row in rows]
