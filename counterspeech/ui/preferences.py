"""The Settings tab: the team's voice, and each person's comfort."""

import re
import threading

from counterspeech.errors import UserError
from counterspeech.services import Services
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.team.periods import Periods, save_periods, team_periods
from counterspeech.team.voice import (
    Comfort,
    Voice,
    comfort_of,
    save_comfort,
    save_voice,
    team_voice,
)
from counterspeech.ui.access import Guard
from counterspeech.ui.cards import METHODS, OUTCOMES, RANKS
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, panel
from counterspeech.ui.render import render


def _form(voice: Voice) -> dict[str, str]:
    """The voice as the page's fields hold it."""
    return {
        "method": voice.method,
        "outcome": voice.outcome,
        "length": voice.length,
        "drafts": str(voice.k),
        "style": voice.style or "",
        "rank": voice.rank,
        "language": voice.language or "",
        "threshold": "" if voice.threshold is None else str(voice.threshold),
        "rules": voice.rules,
        "templates": "\n\n".join(voice.templates),
    }


def _voice(form: Fields) -> Voice:
    templates = (text.strip() for text in re.split(r"\n\s*\n", form["templates"]))
    return Voice.checked(
        {name: form[name] for name in ("method", "outcome", "length", "rules", "rank")}
        | {
            "k": form.number("drafts"),
            **{name: form[name] or None for name in ("style", "language", "threshold")},
            "templates": list(dict.fromkeys(filter(None, templates))),
        }
    )


def build(services: Services, guard: Guard) -> None:
    db = services.db
    saving = threading.Lock()  # Each save builds on the one before it.

    def show(person: Person, fields: Fields) -> Update:
        chosen = {"voice": team_voice(db), "comfort": comfort_of(db, person.name)}
        return Update(
            render(
                "preferences",
                methods=METHODS,
                outcomes=OUTCOMES,
                ranks=RANKS,
                detector=services.detector,
                person=person,
                periods=team_periods(db),
                **chosen,
            )
        )

    def set_voice(person: Person, fields: Fields) -> Update:
        person.require(Role.MODERATOR)
        with saving:
            voice = _voice(Fields(fields.merged(_form(team_voice(db)))))
            if obstacle := services.writer.obstacle(voice):
                raise UserError(obstacle)
            save_voice(db, voice)
        services.triage.follow_threshold()
        services.drafter.notice_change()
        return Update(show(person, fields).html, "Saved. It applies to drafts from now on.")

    def set_comfort(person: Person, fields: Fields) -> Update:
        stored = comfort_of(db, person.name)
        form = {"blur": "on" if stored.blur else "", "minutes": str(stored.break_minutes)}
        chosen = Fields(fields.merged(form))
        save_comfort(db, person.name, Comfort(bool(chosen["blur"]), chosen.number("minutes")))
        return Update(message="Saved.")

    def set_periods(person: Person, fields: Fields) -> Update:
        person.require(Role.ADMIN)
        with saving:
            stored = team_periods(db)
            periods = Periods.checked(fields.merged({name: f"{value:g}" for name, value in stored}))
            if periods.keep_days < stored.keep_days:
                fields.confirm(
                    f"Delete the unflagged posts that came over {periods.keep_days} days ago?"
                )
            save_periods(db, periods)
        return Update(show(person, fields).html, "Saved.")

    panel(
        guard,
        Role.ANNOTATOR,
        "preferences",
        {"show": show, "voice": set_voice, "comfort": set_comfort, "periods": set_periods},
    )
