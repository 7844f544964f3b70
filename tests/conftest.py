import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

import admin  # noqa: F401  It turns the libraries' telemetry off.
from counterspeech.settings import LIGHT_GENERATOR

# Downloads are shared with the user's cache; conversions of throwaway models are not.
_scratch = tempfile.TemporaryDirectory()
_cache = Path(os.environ.get("HF_HOME", Path.home() / ".cache" / "huggingface"))
os.environ.setdefault("HF_HUB_CACHE", str(_cache / "hub"))
os.environ["HF_HOME"] = _scratch.name
os.environ["PYTHONPATH"] = str(Path(__file__).parent.parent)
os.environ["OMP_NUM_THREADS"] = "1"  # Tests run side by side, and waiting threads spin.
for _name in [name for name in os.environ if name.startswith("COUNTERSPEECH_")]:
    del os.environ[_name]
# With the default generator, the detector's second reading would download 5 GB.
os.environ["COUNTERSPEECH_GENERATOR"] = LIGHT_GENERATOR

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
hypothesis_settings.load_profile("seeded")

pytest_plugins = [
    "tests.browser",
    "tests.tiny",
    "tests.talking",
    "tests.families",
    "tests.platforms.servers",
]


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("COUNTERSPEECH_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def every_comment_needs_a_person(request, monkeypatch):
    """Most tests use comments too mild for the queue to show, unless marked `threshold`."""
    if not request.node.get_closest_marker("threshold"):
        monkeypatch.setattr("counterspeech.moderation.triage.threshold", lambda db, detector: 0)


@pytest.fixture(scope="session")
def loaded_classifiers():
    return {}


@pytest.fixture
def services(home, loaded_classifiers):
    """The real database and classifiers, with a scripted generator."""
    from counterspeech.services import Services
    from counterspeech.settings import Settings
    from tests.helpers import ScriptedGenerator

    opened = Services.open(Settings(), ScriptedGenerator())
    opened.library._loaded = loaded_classifiers
    return opened


@pytest.fixture
def db(services):
    return services.db


@pytest.fixture
def cli(home, capsys):
    """Run a command, and return its output or, with `fails`, its error message."""
    from admin.cli import main

    def run(*arguments, fails=False):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert bool(ended.value.code) == fails, printed.err
        return printed.err if fails else printed.out

    return run
