import shutil

import pytest

from tests.release.outside import FIXTURE, GENERATOR


@pytest.fixture
def released_home(tmp_path, monkeypatch):
    """A copy of the release's home, with the current folder beside it."""
    folder = shutil.copytree(FIXTURE, tmp_path / "release")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("COUNTERSPEECH_HOME", str(folder / "home"))
    monkeypatch.setenv("COUNTERSPEECH_GENERATOR", GENERATOR)
    return folder / "home"
