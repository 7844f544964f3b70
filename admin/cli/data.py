"""Commands for corpora, labelling and backups."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from admin.cli import shell
from admin.data import corpora
from admin.progress import PrintedProgress
from counterspeech.models.library import Library
from counterspeech.reading.detector import Detector
from counterspeech.settings import load_settings
from counterspeech.sources.choices import Choices
from counterspeech.sources.tables import write_table

commands = typer.Typer()
data = typer.Typer(help="List, download and import corpora.")


@commands.command()
@shell.reads_table
def label(
    threads: Path,
    choices: Choices,
    out: Annotated[Path, Option(help="A .csv, .tsv, .xlsx, .jsonl or .parquet file.")],
    max_posts: Annotated[
        int | None, Option(min=1, help="Use a fixed sample of whole threads.")
    ] = None,
    all_replies: Annotated[
        bool,
        Option("--all-replies", help="Also pair the replies to comments that are not hostile."),
    ] = False,
) -> None:
    """Derive pairs and their outcomes from threads: id, parent_id, author, body."""
    from admin.data.labelling import COLUMNS, label_threads
    from counterspeech.sources.tables import to_bytes

    to_bytes(
        [], COLUMNS, out.suffix.lower().lstrip(".")
    )  # A wrong ending is refused before the work.
    settings = load_settings()
    detector, progress = Detector(Library(settings)), PrintedProgress()
    pairs = label_threads(
        threads, detector, settings.formula, progress, None, max_posts, choices, all_replies
    )
    write_table(out, pairs, COLUMNS)
    kind = "comment" if all_replies else "hostile comment"
    why = "" if pairs else f" No {kind} has a reply by another author."
    print(f"Wrote {len(pairs):,} pairs to {out}.{why}", file=sys.stderr)


@commands.command()
def backup(
    out: Annotated[Path | None, Option(help="Default: a new zip in backups/.")] = None,
) -> None:
    """Copy the database, trained models and corpora into a zip. The app may be running."""
    from admin.data.backup import back_up

    shell.say(str(back_up(shell.services().db, out)))


@commands.command()
def restore(backup: Path) -> None:
    """Put a backup in place of the current data, which is moved aside. Stop the app first."""
    from admin.data.backup import restore

    aside = restore(load_settings().home, backup)
    shell.say(f"Restored. The data that was here is in {aside}." if aside else "Restored.")


@data.command("list")
def list_data() -> None:
    """Show the corpora that are here, and those that can be downloaded."""
    from admin.data.downloads import SOURCES

    here = corpora.list_corpora(load_settings())
    for name, rows in here.items():
        shell.say(f"{name}: {rows:,} rows")
    for name in (name for name in SOURCES if name not in here):
        shell.say(f"{name}: not downloaded. {SOURCES[name].terms}")


@data.command()
def download(name: str, accept_terms: Annotated[bool, Option("--accept-terms")] = False) -> None:
    """Fetch one of the paper's corpora from its authors."""
    from admin.data.downloads import download, source_named

    source = source_named(name)
    print(f"{source.url}\nTerms: {source.terms}", file=sys.stderr)
    if accept_terms or typer.confirm("Accept these terms?", abort=True, err=True):
        shell.say(download(load_settings(), name, source, PrintedProgress(2)))


@data.command("import")
@shell.reads_table
def import_table(
    table: Path,
    name: Annotated[str, Option()],
    choices: Choices,
    codes: Annotated[
        list[str] | None,
        Option(help="The levels that 0, 1 and 2 stand for: low,medium,high. One for each outcome."),
    ] = None,
) -> None:
    """Keep a table as a corpus: comment and, optionally, reply, incivility and reentry."""
    shell.say(corpora.import_table(load_settings(), name, table, choices, ";".join(codes or [])))


@data.command()
def written(
    folder: Annotated[Path, typer.Argument(help="The folder of public corpora.")],
    name: Annotated[str, Option()],
) -> None:
    """Keep as a corpus the project's model-written replies, joined with their comments."""
    from admin.data.written import reply_corpus

    shell.say(corpora.save_corpus(load_settings(), name, reply_corpus(folder)))


@data.command()
def team(
    name: Annotated[str, Option()],
    observed: Annotated[
        bool, Option("--observed", help="Only replies with a recorded outcome.")
    ] = False,
) -> None:
    """Keep as a corpus the replies that this team used, edited or judged good."""
    from admin.data.team_corpus import team_rows

    services = shell.services()
    shell.say(corpora.save_corpus(services.settings, name, team_rows(services.db, observed)))
