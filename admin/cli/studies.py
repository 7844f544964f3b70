"""Commands for studies and agreement."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

from admin.cli import shell
from admin.progress import PrintedProgress, report_reading
from counterspeech.errors import UserError
from counterspeech.sources.choices import Choices
from counterspeech.store.states import StudyState

commands = typer.Typer()
study = typer.Typer(help="Run a blind study. The Admin tab does the same.")


def _say_agreement(report: dict[str, Any]) -> None:
    from admin.studies.agreement import COEFFICIENTS

    for criterion, figures in report["criteria"].items():
        lines = [f"{criterion}: {figures['items']:,} items with two ratings or more"]
        lines += [
            f"{label}: {shell.figure(figures[n], figures['intervals'][n])}"
            for n, label in COEFFICIENTS.items()
        ]
        for pair in figures["cohen_kappa"]:
            lines.append(
                f"Cohen's κ, {' and '.join(pair['annotators'])}: "
                f"{shell.figure(pair['value'], pair['interval'])}"
            )
        shell.say("\n  ".join(lines + figures["notes"]))


@commands.command()
@shell.reads_table
def agreement(table: Path, choices: Choices, as_json: shell.Json = False) -> None:
    """Agreement in a table with item, annotator and one column for each criterion.

    Or with item and one column for each annotator.
    """
    from admin.studies.agreement import file_agreement

    found, summary = file_agreement(table, choices)
    report_reading(summary)
    (shell.say_json if as_json else _say_agreement)(found)


@study.command()
@shell.reads_table
def create(
    design: Annotated[Path, typer.Argument(help="A JSON file: see docs/studies.md.")],
    choices: Choices,
) -> None:
    """Make a draft study and write its items. The table options are for its source."""
    from admin.studies.design import Design, create_study

    try:
        values = dict(json.loads(design.read_bytes()))
    except (ValueError, TypeError) as error:
        raise UserError(f"{design.name} is not a JSON object ({error}).") from error
    study_id = create_study(shell.services(), Design.checked(values), choices=choices)
    shell.say(str(study_id))
    draft(study_id)


@study.command()
def draft(study: int) -> None:
    """Write the items that a stopped `create` left undone."""
    from admin.studies.course import draft_items, warnings

    services = shell.services()
    draft_items(services, study, PrintedProgress())
    for warning in warnings(services.db, study):
        typer.echo(warning, err=True)


@study.command("list")
def list_studies() -> None:
    """Show each study's number and state."""
    from counterspeech.store.studies import list_studies

    for row in list_studies(shell.services().db):
        shell.say(f"{row.id}  {row.name}  {row.state}")


@study.command()
def move(study: int, step: Literal["open", "close", "reopen", "unblind"]) -> None:
    """Take a study to its next state. Unblinding cannot be undone."""
    from admin.studies.course import take_step

    take_step(shell.services(), study, step)


@study.command()
def results(study: int) -> None:
    """Print progress and agreement as JSON and, once unblinded, the comparison of arms."""
    from admin.studies.results import Findings

    findings = Findings(shell.services().db, study)
    conclusions = findings.conclusions() if findings.study.state == StudyState.UNBLINDED else {}
    shell.say_json({"annotators": findings.progress(), **findings.agreement(), **conclusions})


@study.command()
def export(
    study: int,
    format: Annotated[
        Literal["csv", "jsonl", "zip"] | None, Option(help="zip adds the codebook and manifest.")
    ] = None,
    out: shell.Out = None,
    unblinded: Annotated[bool, Option("--unblinded", help="Add arms and scores.")] = False,
    pseudonyms: Annotated[bool, Option("--pseudonyms", help="Hide who judged.")] = False,
) -> None:
    """Export a study's judgments."""
    from admin.data.export import stream_study

    shell.deliver(
        stream_study(
            shell.services().db, study, shell.format_for(format, out), unblinded, pseudonyms
        ),
        out,
    )
