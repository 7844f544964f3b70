"""The header: whether the models are ready, where posting is on, and what needs attention."""

from counterspeech.models.progress import current_progress
from counterspeech.services import Services
from counterspeech.store import outbox, sources
from counterspeech.store.states import Role
from counterspeech.team.accounts import LOCAL, Person
from counterspeech.ui.access import Guard
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, panel
from counterspeech.ui.render import render


def build(services: Services, guard: Guard) -> None:
    db = services.db

    def show(person: Person, fields: Fields) -> Update:
        moderates = person.may(Role.MODERATOR)
        return Update(
            render(
                "header",
                person=person,
                local=person == LOCAL,
                writer=services.writer,
                remote=services.settings.remote_host,
                progress=current_progress(),
                platforms=[one for one in sources.list_sources(db) if one.is_platform],
                problems=dict(services.courier.problems) if moderates else {},
                troubles=outbox.troubles_of(db, person.name) if moderates else [],
            )
        )

    def seen(person: Person, fields: Fields) -> Update:
        outbox.acknowledge(db, person.name, fields.number("outgoing"))
        return show(person, fields)

    panel(guard, Role.ANNOTATOR, "header", {"show": show, "seen": seen})
