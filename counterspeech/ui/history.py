"""The Judgments tab: what a person has judged lately."""

from counterspeech.services import Services
from counterspeech.store import replies
from counterspeech.store.states import Role
from counterspeech.team.accounts import LOCAL, Person
from counterspeech.team.voice import comfort_of
from counterspeech.ui.access import Guard
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, panel
from counterspeech.ui.render import render

LATEST_JUDGMENTS = 50


def build_judgments(services: Services, guard: Guard) -> None:
    def show(person: Person, fields: Fields) -> Update:
        # Whoever judged before there were accounts was the admin.
        people = [person.name, LOCAL.name] if person.may(Role.ADMIN) else [person.name]
        rows = replies.list_judgments(services.db, people, LATEST_JUDGMENTS)
        comfort = comfort_of(services.db, person.name)
        return Update(render("judgments", rows=rows, person=person, comfort=comfort))

    panel(guard, Role.MODERATOR, "judgments", {"show": show})
