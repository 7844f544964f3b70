import sqlite3
import subprocess
import sys
import threading
import zipfile
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event, select

from admin.data.backup import back_up, home_to_itself, restore
from admin.data.export import stream_judgments
from counterspeech.errors import UserError
from counterspeech.sources.intake import import_pasted
from counterspeech.store import comments, deletion, queue, replies, schema
from counterspeech.store.database import Database
from tests.helpers import COMMENT, candidate, json_lines


def judged_reply(db):
    (reply_id,) = replies.add_replies(db, comments.add_pasted(db, COMMENT), [candidate()])
    replies.judge(db, "ann", reply_id, "relevance", True)
    return reply_id


def test_the_migrations_give_the_schema_with_wal_and_foreign_keys(db):
    with db.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
    with pytest.raises(UserError, match="no longer exists"):
        replies.judge(db, "ann", 999, "relevance", True)


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        (
            "CREATE TABLE alembic_version (version_num); "
            "INSERT INTO alembic_version VALUES ('9999')",
            "newer release",
        ),
        ("CREATE TABLE recipes (name)", "another program"),
    ],
)
def test_a_newer_or_foreign_database_is_refused_untouched(tmp_path, sql, cause):
    with closing(sqlite3.connect(tmp_path / "annotations.db")) as connection:
        connection.executescript(sql)
    before = (tmp_path / "annotations.db").read_bytes()
    with pytest.raises(UserError, match=cause):
        Database(tmp_path)
    assert (tmp_path / "annotations.db").read_bytes() == before


def test_yes_then_no_saved_twice_is_one_current_no(db):
    reply_id = judged_reply(db)
    for _ in range(2):
        replies.judge(db, "ann", reply_id, "relevance", False)
    assert [row["relevance"] for row in json_lines(stream_judgments(db, "jsonl"))] == ["no"]
    assert db.values(select(schema.answer_history.c.answer)) == [True, False]


def test_a_full_disk_is_named_and_loses_nothing(db):
    judged_reply(db)
    db.engine.dispose()
    event.listen(
        db.engine, "connect", lambda connection, _: connection.execute("PRAGMA max_page_count=1")
    )
    with pytest.raises(UserError, match="disk is full"):
        import_pasted(db, "\n".join(f"{COMMENT} {at}" for at in range(2000)))
    assert queue.counts(db)["waiting"] == 0
    assert len(replies.list_judgments(db)) == 1


def test_backup_while_writing_and_restore(db, home):
    judged_reply(db)
    (home / "models" / "finetuned" / "mine").mkdir(parents=True)
    (home / "models" / "finetuned" / "mine" / "README.md").write_text("card")
    writer = threading.Thread(
        target=lambda: [import_pasted(db, f"a {at}\nb {at}") for at in range(40)]
    )
    writer.start()
    archive = back_up(db)
    writer.join()
    deletion.delete_comments(db, deletion.Selection(before=2**40))
    with home_to_itself(home), pytest.raises(UserError, match="already running"):
        restore(home, archive)
    db.engine.dispose()
    aside = restore(home, archive)
    restored = Database(home)
    assert len(replies.list_judgments(restored)) == 1
    assert queue.counts(restored)["waiting"] % 2 == 0
    assert (home / "models" / "finetuned" / "mine" / "README.md").read_text() == "card"
    assert replies.list_judgments(Database(aside)) == []


def test_a_bad_backup_changes_nothing(cli, db, tmp_path):
    judged_reply(db)
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
        archive.writestr("annotations.db", "not a database" * 99)
    (tmp_path / "text.zip").write_text("hello")
    assert "could not be read" in cli("restore", tmp_path / "bad.zip", fails=True)
    assert "not a backup" in cli("restore", tmp_path / "text.zip", fails=True)
    assert len(replies.list_judgments(db)) == 1


def test_help_imports_no_torch():
    code = (
        "import sys, admin.cli, atexit; atexit.register(lambda: "
        "print('torch' in sys.modules)); admin.cli.main(['--help'])"
    )
    printed = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout
    assert "suggest" in printed
    assert printed.endswith("False\n")
