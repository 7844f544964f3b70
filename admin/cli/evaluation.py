"""The evaluation command."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from admin.cli import shell
from admin.evaluation.config import EvaluationConfig
from admin.progress import PrintedProgress
from counterspeech.drafting.scoring import Scorer
from counterspeech.errors import UserError
from counterspeech.models.library import Library
from counterspeech.settings import load_settings
from counterspeech.sources.choices import Choices

SHOWN = (
    "valid",
    "flagged",
    "fit",
    "matching",
    "civility",
    "reentry",
    "judge_civility",
    "judge_reentry",
    "words",
    "bleu",
    "rouge_l",
    "meteor",
    "bertscore",
    "gruen",
    "distinct_2",
)

commands = typer.Typer()


def _say(results: dict[str, Any]) -> None:
    for method, figures in results["methods"].items():
        lines = (
            f"{name}: {shell.figure(figures[name], figures['intervals'].get(name))}"
            for name in SHOWN
            if name in figures
        )
        shell.say("\n  ".join([f"{method}: {figures['rows']:,} rows", *lines]))
    for row in results.get("missing", []):
        shell.say(f"{row['method']} was left out. {row['reason']}\n  {row['command']}")
    shell.say(
        "\n".join(
            [*results["notes"], *(f"{name}: {value}" for name, value in results["setup"].items())]
        )
    )


@commands.command()
@shell.reads_table
def evaluate(
    choices: Choices,
    replies: Annotated[
        Path | None, Option(help="A table of comment, reply, reference and method.")
    ] = None,
    data: Annotated[str | None, Option(help="Draft for this corpus's comments.")] = None,
    name: Annotated[
        str | None, Option(help="Keep the run under this name, and write its report.")
    ] = None,
    methods: Annotated[
        str, Option(help="ours, paper, or rows such as rl-civility@ADAPTER, with commas.")
    ] = "ours",
    comments: int = 100,
    whole: Annotated[
        bool, Option("--whole", help="Sample beyond the corpus's test split.")
    ] = False,
    seed: int = 0,
    max_tokens: Annotated[int | None, Option(help="Cut drafts off here, to save time.")] = None,
    as_json: shell.Json = False,
) -> None:
    """Measure given replies, or draft with several methods and compare them."""
    if (replies is None) == (data is None) or (data and not name):
        raise UserError("Give either --replies TABLE, or --data CORPUS with --name NAME.")
    from admin.evaluation import metrics, report, runs

    settings = load_settings()
    folder = report.results_file(settings, name).parent if name else None
    if replies and not name:
        given = metrics.read_replies(replies, choices)
        library = Library(settings)
        library.pin()
        results = metrics.evaluate(given, Scorer(library), settings, PrintedProgress())
    else:
        values = {
            "name": name,
            "data": data or "",
            "replies": str(replies) if replies else None,
            "methods": methods,
            "comments": comments,
            "whole": whole,
            "seed": seed,
            "max_tokens": max_tokens,
            "choices": choices,
        }
        results = runs.run(EvaluationConfig.checked(values), shell.services(), PrintedProgress())
    (shell.say_json if as_json else _say)(results)
    if name and folder:
        shell.deliver([report.report_html(shell.services(), name)], folder / "report.html")
        shell.deliver([report.report_csv(settings, name)], folder / "report.csv")
