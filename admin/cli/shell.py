"""What commands need from the shell: the home that it names, and its standard output."""

import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from counterspeech.errors import UserError
from counterspeech.files import replacing
from counterspeech.settings import load_settings

if TYPE_CHECKING:
    from counterspeech.services import Services

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Out = Annotated[Path | None, typer.Option(help="Write to this file, not to standard output.")]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column", metavar="FIELD=COLUMN", help="Which column holds a field. Repeatable."
    ),
]


def services() -> "Services":
    from counterspeech.services import Services

    opened = Services.open(load_settings())
    opened.library.pin()  # A long command reports the models that it started with.
    return opened


def mapping(columns: list[str] | None, fields: tuple[str, ...]) -> dict[str, str]:
    pairs = [column.partition("=") for column in columns or []]
    if any(field not in fields or not mark for field, mark, _ in pairs):
        raise UserError(
            f"--column takes FIELD=COLUMN, where the field is one of: {', '.join(fields)}."
        )
    return {field: column for field, _, column in pairs}


def say(text: str) -> None:
    """Print text for a person, without the control characters that would steer their terminal."""
    plain = re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", " ", text)
    print(plain.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding), flush=True)


def say_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def deliver(content: bytes, out: Path | None) -> None:
    if out is None:
        sys.stdout.buffer.write(content)
        return
    with replacing(out) as draft:
        draft.write_bytes(content)
    print(f"Wrote {out}.", file=sys.stderr)


def format_for(format: str | None, out: Path | None) -> str:
    ending = out.suffix.lower().lstrip(".") if out else ""
    return format or (ending if ending in ("jsonl", "zip", "xlsx", "parquet") else "csv")


def figure(value: float | None, interval: list[float] | None = None) -> str:
    if value is None:
        return "undefined"
    return f"{value:.3f}" + (f" ({interval[0]:.3f} to {interval[1]:.3f})" if interval else "")
