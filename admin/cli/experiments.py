"""Commands for experiments."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from admin.cli import shell
from admin.progress import report_reading
from counterspeech.sources.choices import Choices

experiment = typer.Typer(help="Analyse a randomised experiment, or export one of the app's.")


@experiment.command()
@shell.reads_table
def analyse(
    table: Path,
    choices: Choices,
    control: Annotated[str, Option(help="The arm that the others are compared with.")],
    outcome: Annotated[
        list[str] | None, Option(help="A column to analyse. Repeatable. Default: all of numbers.")
    ] = None,
    as_json: shell.Json = False,
) -> None:
    """Effects for a table of unit, arm and outcomes, with intervals clustered by unit."""
    from admin.data.experiments import read_experiment
    from counterspeech.moderation.experiments.analysis import effects, sentence

    rows, arms, summary = read_experiment(table, control, outcome or [], choices)
    report_reading(summary)
    found = effects(rows, list(rows.columns[2:]), arms)
    if as_json:
        figures = {
            name: {arm: vars(one) for arm, one in by_arm.items()} for name, by_arm in found.items()
        }
        return shell.say_json({"control": arms[0], "effects": figures})
    for name, by_arm in found.items():
        for arm, effect in by_arm.items():
            shell.say(sentence(name, arm, arms[0], effect, rows[name].dropna().isin([0, 1]).all()))
    return None


@experiment.command("list")
def list_experiments() -> None:
    """Show the app's experiments."""
    from counterspeech.store.experiments import list_experiments

    for one in list_experiments(shell.services().db):
        shell.say(f"{one.id}. {one.name}: {one.state}")


@experiment.command()
def export(
    number: int,
    format: Annotated[
        Literal["csv", "jsonl", "zip", "md"] | None,
        Option(help="zip adds the codebook, and md is the preregistration."),
    ] = None,
    out: shell.Out = None,
) -> None:
    """Export one row for each enrolled comment, with pseudonyms."""
    from admin.data.experiments import stream_experiment

    shell.deliver(
        stream_experiment(shell.services().db, number, shell.format_for(format, out)), out
    )
