"""Guarding the folder that holds the database against a restore that was cut short, and against
starting afresh where data has gone missing.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from counterspeech.errors import UserError

FILE_NAME = "annotations.db"
USED_MARK = f"{FILE_NAME}.used"
"""An empty file, which says that this home has had a database."""
RESTORING = ".restoring"
"""A checked backup lies here until all of it is in place. Once it exists, the restore will end."""
ASIDE_NOTE = "aside"
"""In that folder: the name, under `backups/`, of the folder that takes the old data."""


def _finish_restore(home: Path) -> None:
    """Each part is moved whole and the database last, so this can be cut short and run again."""
    incoming = home / RESTORING
    if (incoming / FILE_NAME).exists():
        aside = home / "backups" / (incoming / ASIDE_NOTE).read_text(encoding="utf-8")
        for part in [*sorted(p for p in incoming.iterdir() if p.is_dir()), incoming / FILE_NAME]:
            for old in (home / f"{part.name}{ending}" for ending in ("", "-wal", "-shm")):
                if old.exists():
                    aside.mkdir(parents=True, exist_ok=True)
                    shutil.move(old, aside / old.name)
            part.rename(home / part.name)
    if incoming.exists():
        shutil.rmtree(incoming)


@contextmanager
def settled(home: Path) -> Iterator[None]:
    """The home with no restore half done, and with no other process opening its database."""
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / f"{FILE_NAME}.opening"):
        _finish_restore(home)
        yield


def refuse_if_lost(home: Path) -> None:
    """For a home with no tables. A new database has no accounts, so it would let anyone in."""
    patterns = ("counterspeech-*.zip", f"before-restore-*/{FILE_NAME}")
    copies = [copy for pattern in patterns for copy in (home / "backups").glob(pattern)]
    traces = [path for path in (home / FILE_NAME, home / USED_MARK) if path.exists()]
    if not (copies or traces):
        return
    newest = max(copies, key=lambda copy: copy.stat().st_mtime, default=None)
    if newest is None:
        remedy = "Put it back, or run: counterspeech restore BACKUP"
    elif newest.suffix == ".zip":
        remedy = f"To go back to the newest backup, run: counterspeech restore {newest}"
    else:
        remedy = f"The data from before the last restore is in {newest.parent}. Move it back."
    in_the_way = [path.name for path in traces] + ["backups"] * bool(copies)
    raise UserError(
        f"{home / FILE_NAME} is missing or empty, but this folder has been used before. {remedy}\n"
        f"To start with no data instead, move these out of {home}: {', '.join(in_the_way)}."
    )
