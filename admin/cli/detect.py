"""The command that reads comments."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from admin.cli import shell
from admin.cli.moderation import checked_rows
from counterspeech.drafting.writer import Writer
from counterspeech.errors import UserError
from counterspeech.models.library import Library
from counterspeech.reading.detection import detected
from counterspeech.reading.detector import KINDS, Detector
from counterspeech.reading.second_reading import SecondReader
from counterspeech.settings import load_settings
from counterspeech.sources.choices import Choices

READ_AT_ONCE = 256

commands = typer.Typer()


def _described(found: Mapping[str, Any]) -> str:
    known = [
        f"{kind} {found[kind]:.0%}" for kind in (*KINDS, "severity") if found[kind] is not None
    ]
    verdict = "Hostile" if found["hostile"] else "Not hostile"
    target = f", aimed at {found['target']}" if found["target"] else ""
    figures = f"{', '.join(known)}; {found['language']}, {found['reading']} reading"
    return "\n   ".join(
        [f"> {found['comment']}", f"{verdict}{target} ({figures})", *found["notes"]]
    )


@commands.command()
@shell.reads_table
def detect(
    table: Path,
    choices: Choices,
    second_reading: Annotated[
        bool, typer.Option(help="Let the generator read the doubtful comments again.")
    ] = True,
    threshold: Annotated[
        float | None, typer.Option(min=0, max=1, help="Default: the detector's own.")
    ] = None,
    json: shell.Json = False,
) -> None:
    """Read a table's comments: language, hate, attack, threat and target."""
    comments = [row["comment"] for row in checked_rows(table, ["comment"], choices)]
    settings = load_settings()
    detector = Detector(Library(settings))
    reader = SecondReader(detector, Writer(settings).next_token_logits)
    if second_reading and (obstacle := reader.obstacle):
        print(obstacle, file=sys.stderr)
        second_reading = False
    for start in range(0, len(comments), READ_AT_ONCE):
        part = comments[start : start + READ_AT_ONCE]
        try:
            detections = detected(detector, reader if second_reading else None, part, threshold)
        except UserError as error:
            raise UserError(f"{error}{' Or pass --no-second-reading.' * second_reading}") from error
        for found in detections:
            if json:
                shell.say_json(found)
            else:
                shell.say(_described(found))
