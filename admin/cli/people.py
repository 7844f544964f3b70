"""Commands for accounts and API tokens."""

import sys
from typing import Annotated, Literal

import typer

from admin.cli import shell

users = typer.Typer(help="Manage accounts. Once one exists, everyone logs in.")
tokens = typer.Typer(help="Manage the tokens of the HTTP API.")
Role = Literal["admin", "moderator", "annotator"]


def _password() -> str:
    """From a prompt or a pipe, so that it stays out of the shell's history."""
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")


@users.command()
def add(name: str, role: Annotated[Role, typer.Option()]) -> None:
    """Add an account. The first must be an admin. The password is asked for, or piped in."""
    from counterspeech.team.accounts import add_account

    add_account(shell.services().db, name, role, _password())
    shell.say(f"Added {name}.")


@users.command("list")
def list_users() -> None:
    """Show the accounts."""
    from counterspeech.store.users import list_users

    for user in list_users(shell.services().db):
        shell.say(f"{user.name}: {user.role}{', disabled' * user.disabled}")


@users.command()
def reset(name: str) -> None:
    """Set a new password, end the account's logins, and lift any throttling."""
    from counterspeech.team.accounts import set_password

    set_password(shell.services().db, name, _password())
    shell.say(f"Set the password of {name}.")


@users.command()
def change(
    name: str,
    role: Role | None = None,
    disabled: Annotated[bool | None, typer.Option("--disable/--enable")] = None,
) -> None:
    """Change an account's role, or disable or enable it. It takes effect at once."""
    from counterspeech.team.accounts import set_disabled, set_role

    if role is None and disabled is None:
        raise typer.BadParameter("Give --role, --disable or --enable.")
    db = shell.services().db
    if role:
        set_role(db, name, role)
    if disabled is not None:
        set_disabled(db, name, disabled)
    shell.say(f"Changed {name}.")


@tokens.command("add")
def add_token(name: str, role: Annotated[Role, typer.Option()]) -> None:
    """Make a token. It is the last word printed, and is not shown again."""
    from counterspeech.store import states
    from counterspeech.team.tokens import add_token

    shell.say(add_token(shell.services().db, name, states.Role(role)))


@tokens.command("list")
def list_tokens() -> None:
    """Show the tokens' names and roles."""
    from counterspeech.store.tokens import list_tokens

    for token in list_tokens(shell.services().db):
        shell.say(f"{token.name}: {token.role}")


@tokens.command()
def revoke(name: str) -> None:
    """End a token at once. Its posts stay, and a new token of that name goes on with them."""
    from counterspeech.store.tokens import delete_token

    delete_token(shell.services().db, name)
    shell.say(f"Revoked {name}.")
