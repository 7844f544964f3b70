"""Accounts, their logins, and recent attempts to log in."""

import time
from dataclasses import dataclass, field

from sqlalchemy import delete, func, insert, select, update

from counterspeech.errors import UserError
from counterspeech.store.database import Database
from counterspeech.store.queue import release
from counterspeech.store.schema import login_attempts, logins, users
from counterspeech.store.states import (
    Role,
)


@dataclass(frozen=True)
class User:
    id: int
    name: str
    role: Role
    disabled: bool
    password_hash: str = field(repr=False)


def list_users(db: Database) -> list[User]:
    return db.all(User, select(users).order_by(users.c.name))


def any_users(db: Database) -> bool:
    return bool(db.values(select(users.c.id).limit(1)))


def find_user(db: Database, name: str) -> User | None:
    return db.first(User, select(users).where(users.c.name == name))


def save_user(db: Database, name: str, new: bool, **values: object) -> None:
    """Add or change an account. A change ends its logins and clears its failed attempts."""
    with db.writing() as connection:
        user_id = connection.scalar(select(users.c.id).where(users.c.name == name))
        if new == (user_id is not None):
            raise UserError(f"There is {'already an' if new else 'no'} account named '{name}'.")
        if new:
            connection.execute(insert(users).values(name=name, **values))
        else:
            connection.execute(update(users).where(users.c.id == user_id).values(**values))
            connection.execute(delete(logins).where(logins.c.user_id == user_id))
            release(connection, name)
        connection.execute(delete(login_attempts).where(login_attempts.c.name == name))
        if not connection.scalar(select(users.c.id).filter_by(role=Role.ADMIN, disabled=False)):
            raise UserError("There must be an enabled admin. Add an admin's account first.")


def count_attempt(
    db: Database, name: str, address: str, window: float, per_name: int, per_address: int
) -> bool:
    """Note an attempt before its password is checked. False if there have been too many."""
    count, tried = select(func.count()).select_from(login_attempts), login_attempts.c
    with db.writing() as connection:
        connection.execute(delete(login_attempts).where(tried.created_at < time.time() - window))
        if (
            connection.execute(count.where(tried.name == name)).scalar_one() >= per_name
            or connection.execute(count.where(tried.address == address)).scalar_one() >= per_address
        ):
            return False
        connection.execute(insert(login_attempts).values(name=name, address=address))
    return True


def start_login(db: Database, user: User, token_hash: str) -> None:
    with db.writing() as connection:
        connection.execute(delete(login_attempts).where(login_attempts.c.name == user.name))
        connection.execute(insert(logins).values(user_id=user.id, token_hash=token_hash))


def logged_in(db: Database, token_hash: str, since: float) -> User | None:
    return db.first(
        User,
        select(users)
        .join(logins)
        .where(logins.c.token_hash == token_hash, logins.c.created_at > since, ~users.c.disabled),
    )


def end_login(db: Database, token_hash: str) -> None:
    """The comment that the person held goes back to the queue."""
    this = logins.c.token_hash == token_hash
    with db.writing() as connection:
        if name := connection.scalar(select(users.c.name).join(logins).where(this)):
            release(connection, name)
        connection.execute(delete(logins).where(this))
