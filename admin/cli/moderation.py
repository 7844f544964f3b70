"""Commands for a moderator's work."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from admin.cli import shell
from admin.progress import PrintedProgress, report_reading
from counterspeech.candidates import Candidate
from counterspeech.drafting.options import Method, Options, Rank
from counterspeech.drafting.prompts import STYLES, Length
from counterspeech.drafting.scoring import Scorer
from counterspeech.drafting.screening import REASONS
from counterspeech.drafting.suggest import Suggester
from counterspeech.errors import UserError
from counterspeech.models.library import Library
from counterspeech.outcomes import Outcome
from counterspeech.reading.language import SUPPORTED
from counterspeech.settings import load_settings
from counterspeech.sources.choices import AUTOMATIC, Choices
from counterspeech.sources.posts import LINKING, parent_texts
from counterspeech.sources.summary import counted
from counterspeech.sources.tables import Row, read_table
from counterspeech.text import checked

SCORE_AT_ONCE = 256

commands = typer.Typer()


def _described(candidate: Candidate) -> str:
    incivility, reentry = map(candidate.chances, Outcome)
    lines = [
        candidate.reply,
        f"   fit {candidate.fit:.0%}; civil thread {incivility['low']:.0%}, "
        f"uncivil {incivility['high']:.0%}; "
        f"author back without hate {reentry['non_hateful']:.0%}, "
        f"with hate {reentry['hateful']:.0%}",
        *(f"   Flagged: {REASONS[flag]}" for flag in candidate.flags),
        *(f"   {note}" for note in candidate.notes),
    ]
    return "\n".join(lines)


def checked_rows(path: Path, required: list[str], choices: Choices) -> list[Row]:
    """Every row is checked before any is worked on, since output lines must match input rows."""
    table = read_table(path, required, choices=choices)
    numbered = table.numbered(required, LINKING)
    parents = parent_texts(table, [row for _, row in numbered])
    rows = []
    for (number, row), parent in zip(numbered, parents, strict=True):
        if table.platform and not row["comment"].strip():
            table.summary.skip(number, "The post has no text.")  # A photo or a sticker.
            continue
        try:
            checked(row["comment"])
            if row.get("reply", "").strip():
                checked(row["reply"], "reply")
        except UserError as error:
            raise UserError(f"{path.name}, row {number}: {error}") from None
        rows.append(row | {"parent": parent})
    report_reading(table.summary)
    return rows


@commands.command()
def serve(
    host: Annotated[
        str, Option(help="Any address but this machine's own needs accounts.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 7860,
) -> None:
    """Run the web app."""
    from admin.ui.server import run_server

    run_server(load_settings(), host, port)


@commands.command()
@shell.reads_table
def suggest(
    text: Annotated[str | None, Argument(help="A hate comment.")] = None,
    file: Annotated[Path | None, Option(help="A table with a comment column.")] = None,
    method: Method = Method.SELECT,
    outcome: Outcome = Outcome.CIVILITY,
    k: Annotated[
        int | None, Option("-k", help="Drafts, from 1 to 10. Default: 5, or 1 for prompt.")
    ] = None,
    seed: int | None = None,
    paper: Annotated[
        bool, Option("--paper", help="The paper's prompts, sampling and ranking.")
    ] = False,
    baseline: Annotated[
        bool, Option("--baseline", help="With --paper: its baseline prompt.")
    ] = False,
    style: Annotated[str | None, Option(help=f"One of: {', '.join(STYLES)}.")] = None,
    length: Length = "short",
    language: Annotated[
        str | None, Option(help=f"One of: {', '.join(SUPPORTED)}. Default: the comment's.")
    ] = None,
    rank: Annotated[Rank, Option(help="Merit is fit times the outcome's reward.")] = Rank.MERIT,
    choices: Choices = AUTOMATIC,
    as_json: shell.Json = False,
) -> None:
    """Draft, screen and rank replies."""
    if (text is None) == (file is None):
        raise UserError("Give either a comment or --file TABLE.")
    options = Options(
        method=method,
        outcome=outcome,
        k=k,
        seed=seed,
        paper=paper,
        baseline=baseline,
        style=style,
        length=length,
        language=language,
        rank=rank,
    )
    rows = checked_rows(file, ["comment"], choices) if file else [{"comment": checked(text or "")}]
    suggester = Suggester.open(load_settings())
    if obstacle := suggester.writer.obstacle(options):
        raise UserError(obstacle)
    print("Loading the models. The first run also downloads them.", file=sys.stderr)
    for row in rows:
        found = suggester.suggest(row["comment"], options, row.get("parent", ""))
        if as_json:
            shell.say_json(found.as_json() | {"comment": row["comment"]})
        else:
            ranks = (f"{rank}. {_described(one)}" for rank, one in enumerate(found.candidates, 1))
            shell.say("\n".join([f"> {found.comment}", *found.notes, *ranks, ""]))


@commands.command()
@shell.reads_table
def score(table: Path, choices: Choices, as_json: shell.Json = False) -> None:
    """Screen and score given replies: a table with comment and reply columns."""
    rows, scorer = (
        checked_rows(table, ["comment", "reply"], choices),
        Scorer(Library(load_settings())),
    )
    for start in range(0, len(rows), SCORE_AT_ONCE):
        comments, replies = (
            [row[f] for row in rows[start : start + SCORE_AT_ONCE]] for f in ("comment", "reply")
        )
        for comment, candidate in zip(comments, scorer.score(comments, replies), strict=True):
            if as_json:
                shell.say_json({"comment": comment, **candidate.as_json()})
            else:
                shell.say(f"> {comment}\n{_described(candidate)}\n")


@commands.command("import")
@shell.reads_table
def import_comments(
    table: Path,
    choices: Choices,
    source: Annotated[
        str | None,
        Option(help="Keep the posts as this source's threads, and queue only the hostile ones."),
    ] = None,
) -> None:
    """Add the comments of a table or a platform's export to the queue.

    Optional columns: id, link, author, parent, parent_id. With --source, id is needed, and
    created_at, deleted and hostile are read too.
    """
    from counterspeech.sources.intake import import_file
    from counterspeech.store.inbox import count_unread

    services = shell.services()
    if source is None:
        return shell.say(str(import_file(services.db, table, choices)))
    shell.say(str(services.inbox.import_file(source, table, choices)))
    progress, total = PrintedProgress(), count_unread(services.db)
    queued = services.inbox.catch_up(
        lambda: progress("Reading posts", total - count_unread(services.db), total)
    )
    return shell.say(f"Queued {counted(queued, 'comment')}.")


@commands.command()
def export(
    what: Literal["comments", "judgments"],
    format: Annotated[
        Literal["csv", "jsonl"] | None, Option(help="Default: csv, or jsonl for such a file.")
    ] = None,
    out: shell.Out = None,
    pseudonyms: Annotated[
        bool, Option("--pseudonyms", help="Hide who judged, decided or wrote.")
    ] = False,
) -> None:
    """Export the queue with its decisions, or everyday judgments. See also `study export`."""
    from admin.data.export import stream_comments, stream_judgments

    db, chosen = shell.services().db, shell.format_for(format, out)
    stream = stream_comments if what == "comments" else stream_judgments
    shell.deliver(stream(db, chosen, pseudonyms), out)
