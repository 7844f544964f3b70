"""Commands for the platforms that posts come from."""

import sys
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from admin.cli import shell
from counterspeech.errors import UserError

if TYPE_CHECKING:
    from counterspeech.store.database import Database
    from counterspeech.store.sources import Source

sources = typer.Typer(help="Add and test platforms. The running app polls them.")


def _named(name: str) -> tuple["Database", "Source"]:
    from counterspeech.store.sources import find_source

    db = shell.services().db
    if source := find_source(db, name):
        return db, source
    raise UserError(f"There is no source named '{name[:70]}'.")


def _secrets(labels: Mapping[str, str]) -> dict[str, str]:
    """From prompts, or a line each from a pipe, so that they stay out of the shell's history."""
    if sys.stdin.isatty():
        return {
            name: typer.prompt(label, hide_input=True, err=True) for name, label in labels.items()
        }
    return {name: sys.stdin.readline() for name in labels}


@sources.command()
def add(
    name: str,
    platform: Annotated[Literal["matrix", "wordpress", "reddit", "discourse"], Option()],
    address: Annotated[str, Option(help="The server's, except for Reddit.")] = "",
    room: Annotated[str, Option(help="For Matrix: the room's id or alias.")] = "",
    user: Annotated[str, Option(help="The account to post as, except for Matrix.")] = "",
    subreddit: str = "",
    client_id: Annotated[str, Option(help="For Reddit: the script app's id.")] = "",
    poll_seconds: int = 30,
) -> None:
    """Test a platform and add it, with posting off. Its secrets are asked for, or piped in."""
    from counterspeech.sources.connections import add_platform
    from counterspeech.sources.platforms import PLATFORMS

    given = {
        "address": address,
        "room": room,
        "user": user,
        "subreddit": subreddit,
        "client_id": client_id,
    }
    given |= _secrets(PLATFORMS[platform].secrets)
    added = add_platform(shell.services().db, name, platform, given, poll_seconds)
    shell.say(f"Added {added.name}, as {added.account}. Posting is off.")


@sources.command("list")
def list_sources() -> None:
    """Show each source, with its last success and its error."""
    from counterspeech.store.sources import list_sources

    for one in list_sources(shell.services().db):
        last = (
            time.strftime("%Y-%m-%d %H:%M", time.localtime(one.known_until))
            if one.known_until
            else "none"
        )
        state = f"posting {'on' if one.posting else 'off'}{', paused' * one.paused}"
        shell.say(f"{one.name} ({one.kind}): {state}. Last success: {last}. {one.error}".strip())


@sources.command()
def test(name: str) -> None:
    """Check that a platform accepts its secret."""
    from counterspeech.sources.connections import check_connection

    shell.say(f"It works, as {check_connection(*_named(name))}.")


@sources.command()
def change(
    name: str,
    posting: Annotated[bool | None, Option(help="Whether Use posts the reply.")] = None,
    paused: Annotated[bool | None, Option("--pause/--resume", help="Polling.")] = None,
    secret: Annotated[bool, Option("--secret", help="Ask for a new secret.")] = False,
) -> None:
    """Turn posting on or off, pause polling, or replace the secret."""
    from counterspeech.sources import connections

    if posting is None and paused is None and not secret:
        raise typer.BadParameter("Give --posting, --no-posting, --pause, --resume or --secret.")
    db, source = _named(name)
    if secret:
        connections.renew_secrets(db, source, _secrets(connections.platform_of(source).secrets))
    if (posting, paused) != (None, None):
        connections.switch(db, source, posting, paused)
    shell.say(f"Changed {name}.")


@sources.command()
def remove(name: str, yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False) -> None:
    """Remove a source with its posts and its secret. Its queued comments stay."""
    from counterspeech.sources import connections

    db, source = _named(name)
    if yes or typer.confirm(f"Remove {name}? {connections.REMOVAL}", abort=True, err=True):
        connections.remove(db, source)
        shell.say(f"Removed {name}.")
