"""How the team wants its drafts written, and how each person wants to read."""

from dataclasses import asdict, dataclass

from pydantic import Field

from counterspeech.drafting.options import Options
from counterspeech.drafting.prompts import RULES_BYTES
from counterspeech.errors import UserError
from counterspeech.store.database import Database
from counterspeech.store.preferences import recall, remember
from counterspeech.text import checked

MAX_TEMPLATES = 20


class Voice(Options):
    """The options for the queue's drafts, and the replies that the team keeps ready."""

    k: int = 5
    threshold: float | None = Field(None, ge=0, le=1)
    """The severity from which a comment needs a person. By default the detector's own."""
    templates: list[str] = Field(default_factory=list)


@dataclass(frozen=True)
class Comfort:
    blur: bool = False
    break_minutes: int = 45
    """0 turns the reminder off."""


def team_voice(db: Database) -> Voice:
    return Voice(**recall(db, "voice"))


def save_voice(db: Database, voice: Voice) -> None:
    if len(voice.rules.encode()) > RULES_BYTES:
        raise UserError(
            f"Keep the rules to about {RULES_BYTES} characters: the model reads no more."
        )
    if len(voice.templates) > MAX_TEMPLATES:
        raise UserError(f"Keep to {MAX_TEMPLATES} templates: each is scored for every comment.")
    for template in voice.templates:
        checked(template, "template")
    remember(db, "voice", voice.model_dump(mode="json", exclude_unset=True))


def comfort_of(db: Database, person: str) -> Comfort:
    return Comfort(**recall(db, f"comfort of {person}"))


def save_comfort(db: Database, person: str, comfort: Comfort) -> None:
    if not 0 <= comfort.break_minutes <= 480:
        raise UserError("The break reminder takes from 0 to 480 minutes.")
    remember(db, f"comfort of {person}", asdict(comfort))
