"""A zip of the database, the trained models, the corpora and the evaluations, and its restoring."""

import shutil
import sqlite3
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from counterspeech.errors import UserError
from counterspeech.files import replacing
from counterspeech.store.database import FILE_NAME, Database, stored_revision

FOLDERS = ("models", "corpora", "evaluations")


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


def back_up(db: Database, target: Path | None = None) -> Path:
    home = db.path.parent
    target = target or home / "backups" / f"counterspeech-{_stamp()}.zip"
    if target.exists():
        raise UserError(f"{target} exists already. Choose another name.")
    with replacing(target) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        db.copy_to(copy := draft.with_name(f"copy-of-{FILE_NAME}"))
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
            archive.extractall(folder)
        if stored_revision(folder / FILE_NAME) is None:
            raise UserError(f"The database in {source.name} is empty.")
        with closing(sqlite3.connect(folder / FILE_NAME)) as connection:
            if connection.execute("PRAGMA integrity_check").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("the database failed its integrity check")
    except (zipfile.BadZipFile, zlib.error, sqlite3.DatabaseError) as error:
        raise UserError(f"{source.name} is damaged or is not a backup ({error}).") from error


def restore(home: Path, source: Path) -> Path | None:
    """Replace the home's data with the backup's. Return where the old data was moved, if any."""
    with home_to_itself(home), tempfile.TemporaryDirectory(dir=home, prefix=".restore-") as scratch:
        _unpack(source, Path(scratch))
        # Job folders go too: they are named by ids that the restored database will use again.
        names = (FILE_NAME, f"{FILE_NAME}-wal", f"{FILE_NAME}-shm", *FOLDERS, "jobs")
        aside = None
        if present := [name for name in names if (home / name).exists()]:
            (home / "backups").mkdir(exist_ok=True)
            aside = Path(
                tempfile.mkdtemp(dir=home / "backups", prefix=f"before-restore-{_stamp()}-")
            )
            for name in present:
                (home / name).rename(aside / name)
        for name in (FILE_NAME, *FOLDERS):
            if (Path(scratch) / name).exists():
                (Path(scratch) / name).rename(home / name)
    return aside
