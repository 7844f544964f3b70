"""A zip of the database, the trained models, the corpora and the evaluations, and its restoring."""

import secrets
import shutil
import sqlite3
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from counterspeech.errors import UserError
from counterspeech.files import replacing
from counterspeech.store.database import Database, stored_revision
from counterspeech.store.home import ASIDE_NOTE, FILE_NAME, RESTORING, settled

FOLDERS = ("models", "corpora", "evaluations")
SMALLEST_PAGE = 512


@contextmanager
def home_to_itself(home: Path) -> Iterator[None]:
    """Held by the app while it runs, and by a restore."""
    home.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(home / f"{FILE_NAME}.lock").acquire(timeout=0)
    except Timeout:
        raise UserError(f"The app is already running on {home}. Stop it first.") from None
    with lock:
        yield


def _stamp() -> str:
    return time.strftime("%Y%m%d-%H%M%S")


def _check_whole(path: Path) -> None:
    with closing(sqlite3.connect(path)) as connection:
        if connection.execute("PRAGMA integrity_check").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("the database failed its integrity check")


def _checked_copy(db: Database, copy: Path) -> None:
    try:
        # SQLite reads the missing end of a page as zeros, which its own check can overlook.
        if db.path.stat().st_size % SMALLEST_PAGE:
            raise sqlite3.DatabaseError("the database has been cut short")
        db.copy_to(copy)
        _check_whole(copy)
    except sqlite3.OperationalError as error:
        raise UserError(f"No backup was made: {error}. Is the disk full?") from error
    except sqlite3.DatabaseError as error:
        raise UserError(
            f"No backup was made, because {db.path} is damaged ({error}). Keep the file, "
            "and restore an earlier backup."
        ) from error


def back_up(db: Database, target: Path | None = None) -> Path:
    home = db.path.parent
    target = target or home / "backups" / f"counterspeech-{_stamp()}.zip"
    if target.exists():
        raise UserError(f"{target} exists already. Choose another name.")
    with replacing(target) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        _checked_copy(db, copy := draft.with_name(f"copy-of-{FILE_NAME}"))
        archive.write(copy, FILE_NAME)
        for path in sorted(path for name in FOLDERS for path in (home / name).rglob("*")):
            inside = path.relative_to(home)
            if path.is_file() and not any(part.startswith(".") for part in inside.parts):
                archive.write(path, inside)
    return target


def _unpack(source: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            if FILE_NAME not in archive.namelist():
                raise UserError(f"{source.name} is not a backup: it holds no {FILE_NAME}.")
            if (
                sum(member.file_size for member in archive.infolist())
                > shutil.disk_usage(folder).free
            ):
                raise UserError(f"There is not enough free disk space to unpack {source.name}.")
            ours = [n for n in archive.namelist() if n.partition("/")[0] in (FILE_NAME, *FOLDERS)]
            archive.extractall(folder, ours)
        if stored_revision(folder / FILE_NAME) is None:
            raise UserError(f"The database in {source.name} is empty.")
        _check_whole(folder / FILE_NAME)
    except (zipfile.BadZipFile, zlib.error, sqlite3.DatabaseError) as error:
        raise UserError(f"{source.name} is damaged or is not a backup ({error}).") from error


def restore(home: Path, source: Path) -> Path | None:
    """Replace the home's data with the backup's. Return where the old data was moved, if any."""
    aside = home / "backups" / f"before-restore-{_stamp()}-{secrets.token_hex(4)}"
    with home_to_itself(home):
        with settled(home), replacing(home / RESTORING) as incoming:
            incoming.mkdir()
            _unpack(source, incoming)
            # Job folders go too: they are named by ids that the restored database will use again.
            for name in (*FOLDERS, "jobs"):
                (incoming / name).mkdir(exist_ok=True)
            (incoming / ASIDE_NOTE).write_text(aside.name, encoding="utf-8")
        # Up to here a kill leaves the old data. From here, whoever opens the home puts in the new.
        with settled(home):
            return aside if aside.exists() else None
