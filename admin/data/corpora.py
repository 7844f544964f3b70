"""The corpora that this team keeps for training and evaluation: tables of comments and replies."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from counterspeech.errors import UserError
from counterspeech.models.library import checked_name
from counterspeech.outcomes import LEVELS
from counterspeech.settings import Settings
from counterspeech.sources.cells import category, identifier, is_removed
from counterspeech.sources.choices import AUTOMATIC, Choices
from counterspeech.sources.columns import column_key
from counterspeech.sources.posts import REMOVED_REASON
from counterspeech.sources.tables import Row, Table, read_table, write_table, yes_or_no

OPTIONAL = (
    "reply",
    "incivility",
    "reentry",
    "incivility_score",
    "thread_id",
    "reply_hostile",
    "style",
    "length",
    "language",
    "target",
    "parent",
    "rules",
)


def _folder(settings: Settings) -> Path:
    return settings.home / "corpora"


def list_corpora(settings: Settings) -> dict[str, int]:
    """Each corpus's name and number of rows."""
    import pyarrow.parquet

    paths = sorted(_folder(settings).glob("*.parquet"))
    return {path.stem: pyarrow.parquet.read_metadata(path).num_rows for path in paths}


def corpus_path(settings: Settings, name_or_path: str) -> Path:
    for path in (Path(name_or_path), _folder(settings) / f"{name_or_path}.parquet"):
        if path.is_file():
            return path
    raise UserError(
        f"'{name_or_path}' is neither a file nor a corpus. "
        "`counterspeech data list` shows the corpora."
    )


def new_corpus_path(settings: Settings, name: str) -> Path:
    path = _folder(settings) / f"{checked_name(name)}.parquet"
    if path.exists():
        raise UserError(f"There is already a corpus named '{name}'. Choose another name.")
    return path


def save_corpus(settings: Settings, name: str, rows: Sequence[Mapping[str, Any]]) -> str:
    if not rows:
        raise UserError("There are no rows to keep as a corpus.")
    write_table(new_corpus_path(settings, name), rows, list(rows[0]))
    return f"Kept {len(rows):,} rows as '{name}'."


def import_table(settings: Settings, name: str, path: Path, choices: Choices, codes: str) -> str:
    """`codes` lists the levels that 0, 1 and 2 stand for, three for each outcome, such as
    "low, medium, high; non_hateful, hateful, none".
    """
    table = read_table(path, ["comment"], choices=choices)
    rows = corpus_rows(table, _listed_levels(codes), replies=False)
    return f"{save_corpus(settings, name, rows)}\n{table.summary}"


def _listed_levels(codes: str) -> list[str]:
    levels: list[str] = []
    for outcome in codes.split(";"):
        # "reentry=" may go first. It adds nothing, since no two outcomes share a level's name.
        levels += [re.sub(r".*[=:]", "", code).strip() for code in outcome.split(",")]
        levels += [""] * (-len(levels) % 3)
    return levels


def _spellings(head: str, codes: Sequence[str]) -> dict[str, str]:
    """An outcome's levels, by their names and by their codes. A blank cell stays blank."""
    named = {column_key(level): level for level in LEVELS[head]}
    listed = [(str(at % 3), column_key(level)) for at, level in enumerate(codes)]
    return named | {code: named[key] for code, key in listed if key in named} | {"": ""}


def _level(head: str, cell: str, spellings: Mapping[str, str], where: str) -> str:
    """A level in any spelling, such as "Non-hateful" or 2.0."""
    word = category(cell)
    key = word if re.search(r"\d", word) else column_key(word)
    if key not in spellings or word.startswith("-"):
        raise UserError(
            f"{where}: {head} is '{cell[:40]}'. Use {', '.join(LEVELS[head])}, or import the "
            f"table and say which of those the codes 0, 1 and 2 mean for {head} (--codes)."
        )
    return spellings[key]


def read_corpus(
    path: Path, choices: Choices = AUTOMATIC, codes: Sequence[str] = (), replies: bool = True
) -> list[Row]:
    table = read_table(path, ["comment", "reply"] if replies else ["comment"], choices=choices)
    return corpus_rows(table, codes, replies)


def corpus_rows(table: Table, codes: Sequence[str] = (), replies: bool = True) -> list[Row]:
    """Rows that have a comment and, with `replies`, a reply. `codes` are the levels of 0, 1 and
    2, for one outcome after another.
    """
    required = ["comment", "reply"] if replies else ["comment"]
    spellings = {head: _spellings(head, codes) for head in LEVELS}
    rows = []
    for number, found in table.numbered(required, [f for f in OPTIONAL if f not in required]):
        where = f"{table.name}, row {number}"
        row = dict.fromkeys(OPTIONAL, "") | found
        row |= {head: _level(head, row[head], spellings[head], where) for head in LEVELS}
        row["thread_id"] = identifier(row["thread_id"])
        hostile = yes_or_no(row["reply_hostile"], where)
        row["reply_hostile"] = "" if hostile is None else str(int(hostile))
        try:
            float(row["incivility_score"] or 0)
        except ValueError:
            raise UserError(f"{where}: incivility_score must be a number, as in -0.35.") from None
        if not all(row[field].strip() for field in required):
            table.summary.skip(number, f"It has no {' or no '.join(required)}.")
        elif table.platform and is_removed(row["comment"]):
            table.summary.skip(number, REMOVED_REASON)
        else:
            rows.append(row)
    if not rows:
        raise UserError(f"{table.name} has no row with a {' and a '.join(required)}.")
    return rows


def references_by_comment(rows: Sequence[Row]) -> dict[str, list[str]]:
    references: dict[str, list[str]] = {}
    for row in rows:
        replies = references.setdefault(row["comment"].strip(), [])
        if row["reply"].strip() and row["reply"].strip() not in replies:
            replies.append(row["reply"].strip())
    return references
