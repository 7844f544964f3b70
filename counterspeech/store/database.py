"""Opening annotations.db, bringing it up to date, and its transactions."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import fields
from itertools import starmap
from pathlib import Path
from typing import Any, TypeVar

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Executable, create_engine, event
from sqlalchemy.exc import DatabaseError, IntegrityError

from counterspeech.errors import UserError
from counterspeech.store.home import FILE_NAME, USED_MARK, refuse_if_lost, settled

MIGRATIONS = Path(__file__).parent / "migrations"
WAIT_SECONDS = 120
PAGE_ROWS = 1000
"""How many rows an export reads at a time."""

_JSON = json.JSONDecoder()
Row = TypeVar("Row")


def records(connection: Connection, record: type[Row], query: Executable) -> list[Row]:
    """Each row as a dataclass, whose fields are found among the query's columns by name."""
    names = [field.name for field in fields(record)]  # type: ignore[arg-type]
    return list(starmap(record, connection.execute(query).columns(*names).all()))


def in_parts(values: Sequence[Row]) -> Iterator[Sequence[Row]]:
    """SQLite limits how many values one statement may hold."""
    return (values[start : start + PAGE_ROWS] for start in range(0, len(values), PAGE_ROWS))


def _parse_json(text: str) -> Any:
    """Twice as fast as `json.loads` on short values: we wrote them, with no space around."""
    return _JSON.raw_decode(text)[0]


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # Transactions are begun below, by name.
    for pragma in ("journal_mode=WAL", "foreign_keys=ON", "synchronous=FULL", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def stored_revision(path: Path) -> str | None:
    """The file's schema revision, read without changing it. A foreign or newer file is refused."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            if not names:
                return None
            if "alembic_version" not in names:
                raise UserError(f"{path} belongs to another program. It was left untouched.")
            (revision,) = connection.execute(
                "SELECT max(version_num) FROM alembic_version"
            ).fetchone()
    except sqlite3.DatabaseError as error:
        raise UserError(f"{path} could not be read ({error}). It was left untouched.") from error
    if revision not in {script.revision for script in ScriptDirectory(MIGRATIONS).walk_revisions()}:
        raise UserError(
            f"{path} is from a newer release. Upgrade to open it. It was left untouched."
        )
    return str(revision)


class Database:
    def __init__(self, home: Path) -> None:
        self.path = home / FILE_NAME
        self.engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            connect_args={"timeout": WAIT_SECONDS},
            max_overflow=-1,
            json_deserializer=_parse_json,
        )
        event.listen(self.engine, "connect", _configure)
        with settled(home):
            # SQLite, on opening an empty file, would delete the write-ahead log beside it.
            filled = self.path.exists() and self.path.stat().st_size > 0
            revision = stored_revision(self.path) if filled else None
            if revision is None:
                refuse_if_lost(home)
            self._migrate(revision)
            (home / USED_MARK).touch()

    def _migrate(self, revision: str | None) -> None:
        if revision != ScriptDirectory(MIGRATIONS).get_current_head():
            config = Config()
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            with self.writing() as connection:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except IntegrityError as error:
            raise UserError("That no longer exists, or exists already. Reload the page.") from error
        except DatabaseError as error:
            raise UserError(
                f"{FILE_NAME} could not be used: {error.orig}. This change was not saved; "
                "everything saved before it is safe."
            ) from error

    def reading(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN")

    @contextmanager
    def scanning(self) -> Iterator[Connection]:
        """For sums over whole tables, which are twice as fast when the file is mapped.

        Other work leaves it unmapped, so that a disk's failure is an error and not a crash.
        """
        with self.engine.connect() as connection:
            connection.detach()
            connection.exec_driver_sql(f"PRAGMA mmap_size={self.path.stat().st_size}")
            yield connection

    def writing(self) -> AbstractContextManager[Connection]:
        """Takes the write lock at once, so that what is read inside still holds at the commit."""
        return self._transaction("BEGIN IMMEDIATE")

    def all(self, record: type[Row], query: Executable) -> list[Row]:
        with self.reading() as connection:
            return records(connection, record, query)

    def first(self, record: type[Row], query: Executable) -> Row | None:
        return next(iter(self.all(record, query)), None)

    def rows(self, query: Executable) -> Sequence[Any]:
        """Plain tuples: for a data frame, or for a record that is made of several."""
        with self.reading() as connection:
            return list(map(tuple, connection.execute(query).all()))

    def values(self, query: Executable) -> list[Any]:
        """The query's first column."""
        return [row[0] for row in self.rows(query)]

    def change(self, statement: Executable) -> int:
        """Run one statement, and return how many rows it changed."""
        with self.writing() as connection:
            return int(connection.execute(statement).rowcount)

    def copy_to(self, target: Path) -> None:
        """A consistent copy, made while others read and write."""
        with (
            closing(sqlite3.connect(self.path)) as source,
            closing(sqlite3.connect(target)) as copy,
        ):
            source.backup(copy)
            copy.execute("PRAGMA journal_mode=DELETE")

    def forget_deleted(self) -> None:
        """Empty the write-ahead log, where the text of deleted rows would linger."""
        with closing(sqlite3.connect(self.path, timeout=WAIT_SECONDS)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
