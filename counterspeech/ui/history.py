"""The Follow-up and Judgments tabs: what was decided and judged, and what came of it."""

from counterspeech.moderation.followup import dashboard
from counterspeech.outcomes import Outcome
from counterspeech.services import Services
from counterspeech.store import decisions, replies
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.team.voice import comfort_of
from counterspeech.ui.access import Guard
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, panel
from counterspeech.ui.render import render

PAGE = 15
LATEST_JUDGMENTS = 50


def build_followup(services: Services, guard: Guard) -> None:
    db = services.db

    def show(person: Person, fields: Fields) -> Update:
        page = fields.number("page") if fields["page"] else 0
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

    panel(guard, Role.MODERATOR, "followup", {"show": show, "observe": observe})


def build_judgments(services: Services, guard: Guard) -> None:
    def show(person: Person, fields: Fields) -> Update:
        rows = replies.list_judgments(services.db, person.name, LATEST_JUDGMENTS)
        comfort = comfort_of(services.db, person.name)
        return Update(render("judgments", rows=rows, person=person, comfort=comfort))

    panel(guard, Role.MODERATOR, "judgments", {"show": show})
