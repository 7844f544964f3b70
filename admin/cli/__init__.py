"""The `counterspeech` command. Heavy libraries are imported inside the commands that use them."""

import sys

import typer

from admin.cli import (
    data,
    detect,
    evaluation,
    experiments,
    moderation,
    people,
    sources,
    studies,
    training,
)
from counterspeech.errors import UserError, explained

app = typer.Typer(
    help="Draft, screen and rank replies to hate comments. A person always decides and posts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (moderation, detect, data, studies, evaluation):
    app.add_typer(module.commands)
for name, group in (
    ("train", training.train),
    ("jobs", training.jobs),
    ("models", training.models),
    ("data", data.data),
    ("study", studies.study),
    ("users", people.users),
    ("tokens", people.tokens),
    ("sources", sources.sources),
    ("experiment", experiments.experiment),
):
    app.add_typer(group, name=name, no_args_is_help=True)


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="counterspeech")
    except (UserError, OSError) as error:
        print(f"Error: {explained(error)}", file=sys.stderr)
        sys.exit(1)
