"""Named values that the team or one person has chosen."""

from typing import Any

from sqlalchemy import select
from sqlalchemy.dialects.sqlite import insert

from counterspeech.store.database import Database
from counterspeech.store.schema import preferences


def recall(db: Database, name: str) -> dict[str, Any]:
    found = db.values(select(preferences.c.value).where(preferences.c.name == name))
    return found[0] if found else {}


def remember(db: Database, name: str, value: dict[str, Any]) -> None:
    statement = insert(preferences).values(name=name, value=value)
    db.change(statement.on_conflict_do_update(index_elements=["name"], set_={"value": value}))
