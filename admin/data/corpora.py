"""The corpora that this team keeps for training and evaluation: tables of comments and replies."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from counterspeech.errors import UserError
from counterspeech.models.library import checked_name
from counterspeech.outcomes import LEVELS
from counterspeech.settings import Settings
from counterspeech.sources.tables import Row, column_key, read_table, write_table, yes_or_no

OPTIONAL = (
    "reply",
    "incivility",
    "reentry",
    "incivility_score",
    "thread_id",
    "reply_hostile",
    "style",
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


def import_table(
    settings: Settings, name: str, path: Path, mapping: Mapping[str, str], codes: str
) -> str:
    """`codes` lists the levels that 0, 1 and 2 stand for, such as "low, medium, high"."""
    levels = [code.strip().lower() for code in codes.split(",")]
    return save_corpus(settings, name, read_corpus(path, mapping, levels, replies=False))


def _level(head: str, cell: str, codes: Sequence[str], where: str) -> str:
    """A level in any spelling, such as "Non-hateful". A blank cell stays blank."""
    known = {column_key(name): name for name in (*LEVELS[head], "")}
    known |= {str(code): name for code, name in enumerate(codes) if name in LEVELS[head]}
    if column_key(cell) not in known or cell.strip().startswith("-"):
        raise UserError(
            f"{where}: {head} is '{cell[:40]}'. Use {', '.join(LEVELS[head])}, "
            "or import the table and say what the codes 0, 1 and 2 mean."
        )
    return known[column_key(cell)]


def read_corpus(
    path: Path,
    mapping: Mapping[str, str] | None = None,
    codes: Sequence[str] = (),
    replies: bool = True,
) -> list[Row]:
    """Rows that have a comment and, with `replies`, a reply. `codes` are the levels of 0, 1 and
    2.
    """
    required = ["comment", "reply"] if replies else ["comment"]
    table = read_table(path, [(mapping or {}).get(field, field) for field in required])
    rows = []
    for number, found in table.numbered(
        required, [f for f in OPTIONAL if f not in required], mapping
    ):
        where = f"{path.name}, row {number}"
        row = dict.fromkeys(OPTIONAL, "") | found
        row |= {head: _level(head, row[head], codes, where) for head in LEVELS}
        hostile = yes_or_no(row["reply_hostile"], where)
        row["reply_hostile"] = "" if hostile is None else str(int(hostile))
        try:
            float(row["incivility_score"] or 0)
        except ValueError:
            raise UserError(f"{where}: incivility_score must be a number, as in -0.35.") from None
        if all(row[field].strip() for field in required):
            rows.append(row)
    if not rows:
        raise UserError(f"{path.name} has no row with a {' and a '.join(required)}.")
    return rows


def references_by_comment(rows: Sequence[Row]) -> dict[str, list[str]]:
    references: dict[str, list[str]] = {}
    for row in rows:
        replies = references.setdefault(row["comment"].strip(), [])
        if row["reply"].strip() and row["reply"].strip() not in replies:
            replies.append(row["reply"].strip())
    return references
