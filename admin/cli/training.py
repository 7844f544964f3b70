"""Commands for training, background jobs and trained models."""

import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from admin.cli import shell
from admin.progress import PrintedProgress
from admin.task import Task
from admin.training.configs import (
    ClassifierConfig,
    LabelConfig,
    LoraConfig,
    RlConfig,
    lesson_config,
)
from counterspeech.models.library import SLOTS, Library
from counterspeech.settings import load_settings
from counterspeech.store.states import JobState
from counterspeech.text import digest

train = typer.Typer(help="Label threads or train a model. Run the same command again to resume.")
jobs = typer.Typer(help="List, cancel and resume the app's background jobs.")
models = typer.Typer(help="List trained models, activate one, or roll back.")


def run_here(config: Task) -> None:
    from admin.jobs import tasks

    services = shell.services()
    data = Path(getattr(config, "data", ""))
    version = (data.stat().st_size, data.stat().st_mtime_ns) if data.is_file() else None
    run = digest(
        f"{config.model_dump_json(exclude={'about'})} {services.settings.generator} {version}"
    )
    tasks.run(
        config, services, services.settings.home / "jobs" / f"command-{run}", PrintedProgress()
    )
    if (slot := config.model_slot) and os.environ.get("RANK", "0") == "0":
        name = config.model_dump()["name"]
        shell.say(f"Saved {services.library.folder(slot, name)}, with its card.")
        shell.say(f"To use it: counterspeech models activate {slot} {name}")


def command_for(kind: type[Task]) -> Callable[..., None]:
    """A command with an option for each of the config's fields."""

    def command(context: typer.Context, paper: bool = False, **values: Any) -> None:
        given = {
            n: v
            for n, v in values.items()
            if getattr(context.get_parameter_source(n), "name", "") != "DEFAULT"
        }
        run_here(kind.checked((kind.paper_values if paper else {}) | given))

    def option(
        name: str, annotation: Any, default: Any, help: str | None, *flags: str
    ) -> inspect.Parameter:
        annotated = Annotated[annotation, typer.Option(*flags, help=help)]
        return inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotated
        )

    parameters = [
        inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
    ]
    for name, field in kind.option_fields().items():
        default = inspect.Parameter.empty if field.is_required() else field.default
        parameters.append(option(name, field.annotation, default, field.description))
    if kind.paper_values:
        parameters.append(option("paper", bool, False, "Start from the paper's values.", "--paper"))
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__doc__ = kind.__doc__
    return shell.reads_table(command) if "choices" in kind.model_fields else command


for _kind in (LabelConfig, ClassifierConfig, LoraConfig, RlConfig):
    train.command(_kind.kind)(command_for(_kind))


@train.command()
def team(slot: Literal["fit", "detector"], name: Annotated[str, typer.Option()]) -> None:
    """Adapt the fit model to the team's judgments, or the detector to its decisions."""
    from admin.data.corpora import list_corpora
    from admin.data.team_lessons import keep_lessons

    services = shell.services()
    if name not in list_corpora(services.settings):  # It is there if the run is being resumed.
        keep_lessons(services.settings, services.db, slot, name)
    run_here(lesson_config(slot, name))


@jobs.command("list")
def list_jobs() -> None:
    """Show each job's state."""
    from admin.jobs.supervisor import current_jobs

    for job in current_jobs(shell.services()):
        place = (
            f"{job.stage} {job.done}/{job.total}" if job.state is JobState.RUNNING else job.message
        )
        shell.say(f"{job.id}  {job.kind}  {job.config['name']}  {job.state}  {place}")


@jobs.command()
def cancel(job: int) -> None:
    """Stop a job. Its checkpoint is kept."""
    from admin.jobs.supervisor import cancel

    cancel(shell.services(), job)


@jobs.command()
def resume(job: int) -> None:
    """Queue a stopped job again. The running app starts it."""
    from admin.jobs.supervisor import resume

    resume(shell.services(), job)


@models.command("list")
def list_models() -> None:
    """Show each slot's models. The active one has a star."""
    library = Library(load_settings())
    for slot in SLOTS:
        names = [name + "*" * (name == library.active(slot)) for name in library.names(slot)]
        shell.say(f"{slot}: {', '.join(names) or 'none'}")


@models.command()
def activate(slot: str, name: str) -> None:
    """Put a model to use. A running app picks it up with the next request."""
    Library(load_settings()).activate(slot, name)
    shell.say(f"The active {slot} model is {name}.")


@models.command()
def rollback(slot: str) -> None:
    """Go back to the model that was active before."""
    shell.say(f"The active {slot} model is {Library(load_settings()).roll_back(slot)}.")
