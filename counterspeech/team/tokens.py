"""Tokens, by which other programs use the HTTP API."""

import secrets

from counterspeech.errors import UserError
from counterspeech.sources.connections import source_name
from counterspeech.store import sources, tokens
from counterspeech.store.database import Database
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person, token_hash


def add_token(db: Database, name: str, role: Role) -> str:
    """The token itself, which is not kept. Its posts form a source of the same name."""
    name, token = source_name(name), f"cs_{secrets.token_urlsafe(32)}"
    if (source := sources.find_source(db, name)) and source.kind != sources.API:
        raise UserError(f"The name '{name}' belongs to another source ({source.kind}).")
    tokens.save_token(db, name, role, token_hash(token))
    return token


def bearer(db: Database, token: str) -> Person | None:
    found = tokens.find_token(db, token_hash(token))
    return Person(found.name, found.role) if found else None
