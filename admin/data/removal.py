"""Deleting a corpus, a trained model or an evaluation, unless something still needs it."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from admin.data.corpora import list_corpora
from counterspeech.errors import Stale, UserError
from counterspeech.models.library import BUNDLED_NAME, Library, checked_name
from counterspeech.services import Services
from counterspeech.store.jobs import ACTIVE, Job, list_jobs


def _refuse_if_needed(services: Services, needs: Callable[[Job], bool]) -> None:
    for job in list_jobs(services.db, ACTIVE):
        if needs(job):
            raise UserError(f"Job {job.id} may still need it. Wait for that job, or cancel it.")


def _remove_folder(folder: Path) -> None:
    """It goes out of sight whole, so that a kill leaves nothing half deleted in the lists."""
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial-") as scratch:
        shutil.move(folder, scratch)


def delete_corpus(services: Services, name: str) -> None:
    if name not in list_corpora(services.settings):
        raise Stale(f"There is no corpus named '{name}'.")
    _refuse_if_needed(services, lambda job: name in map(job.config.get, ("data", "check", "words")))
    (services.settings.home / "corpora" / f"{name}.parquet").unlink()


def delete_evaluation(services: Services, name: str) -> None:
    folder = services.settings.home / "evaluations" / checked_name(name)
    if not folder.is_dir():
        raise Stale(f"There is no evaluation named '{name}'.")
    _refuse_if_needed(services, lambda job: (job.kind, job.config["name"]) == ("evaluation", name))
    _remove_folder(folder)


def deleted_models(library: Library, slot: str) -> list[str]:
    """Their names are never used again, since studies and reports know a model by its name."""
    return [path.name for path in library.root.glob(f"deleted/{slot}/*")]


def delete_model(services: Services, slot: str, name: str) -> None:
    library = services.library
    folder = library.folder(slot, name)
    if name in (BUNDLED_NAME, library.active(slot), ""):
        raise UserError("The active model and the bundled one cannot be deleted.")
    # A job keeps to the models that were active when it started.
    _refuse_if_needed(services, lambda job: True)
    marks = library.root / "deleted" / slot
    marks.mkdir(parents=True, exist_ok=True)
    (marks / name).touch()
    library.forget(slot, name)
    _remove_folder(folder)
