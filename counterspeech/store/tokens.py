"""The HTTP API's tokens. Only their hashes are kept."""

from dataclasses import dataclass

from sqlalchemy import delete, select
from sqlalchemy.dialects.sqlite import insert

from counterspeech.errors import UserError
from counterspeech.store.database import Database
from counterspeech.store.schema import tokens
from counterspeech.store.states import Role


@dataclass(frozen=True)
class Token:
    name: str
    role: Role
    created_at: float


def list_tokens(db: Database) -> list[Token]:
    return db.all(Token, select(tokens).order_by(tokens.c.name))


def find_token(db: Database, token_hash: str) -> Token | None:
    return db.first(Token, select(tokens).filter_by(token_hash=token_hash))


def save_token(db: Database, name: str, role: Role, token_hash: str) -> None:
    new = insert(tokens).values(name=name, role=role, token_hash=token_hash)
    if not db.change(new.on_conflict_do_nothing()):
        raise UserError(f"There is already a token named '{name}'. Revoke it first.")


def delete_token(db: Database, name: str) -> None:
    if not db.change(delete(tokens).filter_by(name=name)):
        raise UserError(f"There is no token named '{name[:70]}'.")
