"""The Follow-up and Judgments tabs: what was decided and judged, and what came of it."""

from counterspeech.moderation.followup import dashboard
from counterspeech.outcomes import Outcome
from counterspeech.services import Services
from counterspeech.store import decisions, replies
from counterspeech.store.states import Role
from counterspeech.team.accounts import LOCAL, Person
from counterspeech.team.voice import comfort_of
from counterspeech.ui.access import Guard
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, moving_on, panel
from counterspeech.ui.render import render

PAGE = 15
LATEST_JUDGMENTS = 50


def build_followup(services: Services, guard: Guard) -> None:
    db = services.db

    def show(person: Person, fields: Fields) -> Update:
        page = fields.page()
        unobserved = bool(fields["unobserved"])
        sent = decisions.sent(db, PAGE + 1, page * PAGE, unobserved)
        listing = {
            "sent": sent[:PAGE],
            "page": page,
            "more": len(sent) > PAGE,
            "unobserved": unobserved,
        }
        comfort = comfort_of(db, person.name)
        return Update(render("followup", figures=dashboard(db), comfort=comfort, **listing))

    def observe(person: Person, fields: Fields) -> Update:
        outcomes = {outcome.column: outcome for outcome in Outcome}
        outcome = outcomes[fields.choice("head", outcomes)]
        level = fields.choice(outcome.column, ("", *outcome.levels))
        decisions.observe(db, fields.number("decision"), outcome, level)
        return Update(render("dashboard", figures=dashboard(db)), "Saved.")

    panel(guard, Role.MODERATOR, "followup", {"show": show, "observe": moving_on(observe, show)})


def build_judgments(services: Services, guard: Guard) -> None:
    def show(person: Person, fields: Fields) -> Update:
        # Whoever judged before there were accounts was the admin.
        people = [person.name, LOCAL.name] if person.may(Role.ADMIN) else [person.name]
        rows = replies.list_judgments(services.db, people, LATEST_JUDGMENTS)
        comfort = comfort_of(services.db, person.name)
        return Update(render("judgments", rows=rows, person=person, comfort=comfort))

    panel(guard, Role.MODERATOR, "judgments", {"show": show})
