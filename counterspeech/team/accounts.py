"""Who is asking, and what their role allows."""

import hashlib
import re
import secrets
import time
from dataclasses import dataclass
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from counterspeech.errors import Forbidden, UserError
from counterspeech.store import users
from counterspeech.store.database import Database
from counterspeech.store.states import Role

ROLES = tuple(Role)
LOGIN_SECONDS = 14 * 24 * 3600
THROTTLE_SECONDS = 300
ATTEMPTS_PER_NAME, ATTEMPTS_PER_ADDRESS = 5, 50
PASSWORD_LENGTHS = range(10, 1025)


@dataclass(frozen=True)
class Person:
    name: str
    role: Role

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def require(self, role: Role) -> None:
        if not self.may(role):
            raise Forbidden(f"Refused: this needs the {role} role.")


LOCAL = Person("local", Role.ADMIN)
"""The one person who uses the app until an account exists."""


def account_name(typed: str) -> str:
    return typed.strip().casefold()


def _hashed(password: str) -> str:
    if len(password) not in PASSWORD_LENGTHS:
        raise UserError("A password needs from 10 to 1,024 characters.")
    return PasswordHasher().hash(password)


def _known(role: str) -> Role:
    if role not in ROLES:
        raise UserError(f"The role must be one of: {', '.join(ROLES)}.")
    return Role(role)


def add_account(db: Database, name: str, role: str, password: str) -> None:
    name = account_name(name)
    if not re.fullmatch(r"\w[\w.@-]{0,59}", name) or name == LOCAL.name:
        raise UserError("A name has up to 60 letters, digits or . _ @ -, and is not 'local'.")
    users.save_user(db, name, new=True, role=_known(role), password_hash=_hashed(password))


def set_password(db: Database, name: str, password: str) -> None:
    users.save_user(db, account_name(name), new=False, password_hash=_hashed(password))


def set_role(db: Database, name: str, role: str) -> None:
    users.save_user(db, account_name(name), new=False, role=_known(role))


def set_disabled(db: Database, name: str, disabled: bool) -> None:
    users.save_user(db, account_name(name), new=False, disabled=disabled)


def enabled_names(db: Database) -> list[str]:
    return [user.name for user in users.list_users(db) if not user.disabled] or [LOCAL.name]


@cache
def _decoy_hash() -> str:
    """Checked when a name is unknown, so that the time taken does not tell which names exist."""
    return _hashed(secrets.token_hex())


def token_hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def log_in(db: Database, name: str, password: str, address: str) -> str:
    """The new login's token."""
    name = account_name(name)[:100]
    limits = (THROTTLE_SECONDS, ATTEMPTS_PER_NAME, ATTEMPTS_PER_ADDRESS)
    if not users.count_attempt(db, name, address, *limits):
        raise UserError("Too many failed logins. Wait five minutes, or ask an admin for a reset.")
    user = users.find_user(db, name)
    try:
        PasswordHasher().verify(user.password_hash if user else _decoy_hash(), password)
    except VerificationError:
        user = None
    if user is None or user.disabled:
        raise UserError("The name or password is wrong, or the account is disabled.")
    token = secrets.token_urlsafe(32)
    users.start_login(db, user, token_hash(token))
    return token


def log_out(db: Database, token: str) -> None:
    users.end_login(db, token_hash(token))


def identify(db: Database, token: str) -> Person | None:
    if user := users.logged_in(db, token_hash(token), time.time() - LOGIN_SECONDS):
        return Person(user.name, user.role)
    return None if users.any_users(db) else LOCAL
