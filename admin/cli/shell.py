"""What commands need from the shell: its home, its options for a table, and its output."""

import functools
import inspect
import json
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from counterspeech.files import replacing
from counterspeech.settings import load_settings
from counterspeech.sources.choices import Choices, named_columns

if TYPE_CHECKING:
    from counterspeech.services import Services

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Out = Annotated[Path | None, typer.Option(help="Write to this file, not to standard output.")]


def services() -> "Services":
    from counterspeech.services import Services

    opened = Services.open(load_settings())
    opened.library.pin()  # A long command reports the models that it started with.
    return opened


def _choices(
    columns: Annotated[
        list[str] | None,
        typer.Option(
            "--column",
            metavar="FIELD=COLUMN",
            help="Which column holds a field. FIELD= leaves it out. Repeatable.",
        ),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The table's encoding, such as utf-8 or gb2312.")
    ] = None,
    header_row: Annotated[
        int | None, typer.Option(min=1, help="The row that names the table's columns.")
    ] = None,
    verbatim: Annotated[
        bool, typer.Option("--verbatim", help="Keep the table's markup and removed posts.")
    ] = False,
) -> Choices:
    return Choices(named_columns(columns or []), encoding, header_row, verbatim)


def reads_table(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `_choices`. They reach it as its parameter `choices`."""
    options = inspect.signature(_choices).parameters

    @functools.wraps(command)
    def with_options(**values: Any) -> None:
        choices = _choices(**{name: values.pop(name) for name in options})
        command(choices=choices, **values)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "choices"]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *options.values())]
    # Typer reads both of these.
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_options


def say(text: str) -> None:
    """Print text for a person, without the control characters that would steer their terminal."""
    plain = re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", " ", text)
    print(plain.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding), flush=True)


def say_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def deliver(chunks: Iterable[bytes], out: Path | None) -> None:
    if out is None:
        sys.stdout.buffer.writelines(chunks)
        return
    with replacing(out) as draft, draft.open("wb") as file:
        file.writelines(chunks)
    print(f"Wrote {out}.", file=sys.stderr)


def format_for(format: str | None, out: Path | None) -> str:
    ending = out.suffix.lower().lstrip(".") if out else ""
    return format or (ending if ending in ("jsonl", "zip", "xlsx", "parquet") else "csv")


def figure(value: float | None, interval: list[float] | None = None) -> str:
    if value is None:
        return "undefined"
    return f"{value:.3f}" + (f" ({interval[0]:.3f} to {interval[1]:.3f})" if interval else "")
