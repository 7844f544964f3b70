"""How the team wants its drafts written, and how each person wants to read."""

from dataclasses import asdict, dataclass, field

from counterspeech.errors import UserError
from counterspeech.prompts import RULES_BYTES, Length
from counterspeech.store.database import Database
from counterspeech.store.preferences import recall, remember
from counterspeech.suggest import Options
from counterspeech.text import checked

MAX_TEMPLATES = 20


@dataclass(frozen=True)
class Voice:
    method: str = "select"
    outcome: str = "civility"
    k: int = 5
    style: str | None = None
    length: Length = "short"
    rules: str = ""
    templates: list[str] = field(default_factory=list)

    def options(self) -> Options:
        return Options(
            self.method,
            self.outcome,
            self.k,
            style=self.style,
            length=self.length,
            rules=self.rules,
        )


@dataclass(frozen=True)
class Comfort:
    blur: bool = False
    break_minutes: int = 45
    """0 turns the reminder off."""


def team_voice(db: Database) -> Voice:
    return Voice(**recall(db, "voice"))


def save_voice(db: Database, voice: Voice) -> None:
    voice.options()
    if len(voice.rules.encode()) > RULES_BYTES:
        raise UserError(
            f"Keep the rules to about {RULES_BYTES} characters: the model reads no more."
        )
    if len(voice.templates) > MAX_TEMPLATES:
        raise UserError(f"Keep to {MAX_TEMPLATES} templates: each is scored for every comment.")
    for template in voice.templates:
        checked(template, "template")
    remember(db, "voice", asdict(voice))


def comfort_of(db: Database, person: str) -> Comfort:
    return Comfort(**recall(db, f"comfort of {person}"))


def save_comfort(db: Database, person: str, comfort: Comfort) -> None:
    if not 0 <= comfort.break_minutes <= 480:
        raise UserError("The break reminder takes from 0 to 480 minutes.")
    remember(db, f"comfort of {person}", asdict(comfort))
