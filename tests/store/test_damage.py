"""A killed restore, a lost database, and a backup that cannot be made."""

import itertools
import os
import shutil

import pytest

from admin.data.backup import back_up, restore
from counterspeech.errors import UserError
from counterspeech.sources.intake import import_pasted
from counterspeech.store import comments
from counterspeech.store.database import Database


class Killed(BaseException):
    pass


def fill(home, word):
    db = Database(home)
    import_pasted(db, word)
    for folder in ("models", "corpora"):
        (home / folder).mkdir()
        (home / folder / word).touch()
    db.engine.dispose()
    return db


def contents(home):
    db = Database(home)
    found = comments.queue_texts(db) + [path.name for path in home.glob("[mc]o*/*")]
    db.engine.dispose()
    return found


def dying_at(step, monkeypatch):
    """Make the rename with this number the last thing that the process does."""
    count = itertools.count()
    real = os.replace

    def move(source, target):
        if next(count) == step:
            raise Killed
        real(source, target)

    for name in ("rename", "replace"):
        monkeypatch.setattr(os, name, move)


def test_a_restore_killed_at_any_rename_ends_as_the_old_data_or_the_new(tmp_path, monkeypatch):
    archive = back_up(fill(tmp_path / "source", "new"))
    fill(tmp_path / "template", "old")
    for step in itertools.count():
        home = shutil.copytree(tmp_path / "template", tmp_path / f"home-{step}")
        with monkeypatch.context() as patch:
            dying_at(step, patch)
            try:
                restore(home, archive)
                break
            except Killed:
                pass
        assert contents(home) == ["new" if step else "old"] * 3
        assert [contents(aside) for aside in home.glob("backups/*")] == [["old"] * 3] * bool(step)
    assert step > 6


@pytest.mark.parametrize("lose", [os.remove, lambda path: os.truncate(path, 0)])
def test_a_home_that_has_lost_its_database_says_where_the_data_is(cli, home, lose):
    db = fill(home, "old")
    archive = back_up(db, home.parent / "counterspeech-1.zip")
    lose(db.path)
    assert "missing or empty" in cli("serve", "--host", "0.0.0.0", fails=True)
    (home / "backups").mkdir()
    archive = archive.rename(home / "backups" / archive.name)
    assert f"counterspeech restore {archive}" in cli("users", "list", fails=True)
    cli("restore", archive)
    assert contents(home) == ["old"] * 3


def test_a_database_that_was_cut_short_is_not_backed_up(home):
    db = fill(home, "old")
    os.truncate(db.path, db.path.stat().st_size - 100)
    with pytest.raises(UserError, match="is damaged"):
        back_up(db)
    assert not list(home.glob("backups/*"))


def test_a_backup_that_finds_no_room_says_so(home):
    resource = pytest.importorskip("resource")
    db, limits = fill(home, "old"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(UserError, match="Is the disk full"):
            back_up(db)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(home.glob("backups/*"))
