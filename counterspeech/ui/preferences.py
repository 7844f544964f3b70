"""The Settings tab: the team's voice, and each person's comfort."""

import re

from counterspeech.errors import UserError
from counterspeech.services import Services
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.team.voice import (
    Comfort,
    Voice,
    comfort_of,
    save_comfort,
    save_voice,
    team_voice,
)
from counterspeech.ui.access import Guard
from counterspeech.ui.cards import METHODS, OUTCOMES
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, panel
from counterspeech.ui.render import render


def build(services: Services, guard: Guard) -> None:
    db = services.db

    def show(person: Person, fields: Fields) -> Update:
        chosen = {"voice": team_voice(db), "comfort": comfort_of(db, person.name)}
        return Update(
            render("preferences", methods=METHODS, outcomes=OUTCOMES, person=person, **chosen)
        )

    def set_voice(person: Person, fields: Fields) -> Update:
        person.require(Role.MODERATOR)
        templates = (text.strip() for text in re.split(r"\n\s*\n", fields["templates"]))
        voice = Voice.checked(
            {name: fields[name] for name in ("method", "outcome", "length")}
            | {
                "k": fields.number("drafts"),
                "style": fields["style"] or None,
                "rules": fields["rules"].strip(),
                "templates": list(dict.fromkeys(filter(None, templates))),
            }
        )
        if obstacle := services.writer.obstacle(voice):
            raise UserError(obstacle)
        save_voice(db, voice)
        services.drafter.notice_change()
        return Update(message="Saved. It applies to drafts from now on.")

    def set_comfort(person: Person, fields: Fields) -> Update:
        save_comfort(db, person.name, Comfort(bool(fields["blur"]), fields.number("minutes")))
        return Update(message="Saved.")

    panel(
        guard,
        Role.ANNOTATOR,
        "preferences",
        {"show": show, "voice": set_voice, "comfort": set_comfort},
    )
