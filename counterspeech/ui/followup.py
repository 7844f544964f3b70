"""The Follow-up tab: what came of each decision, and the report."""

import gradio as gr

from counterspeech.outcomes import Outcome
from counterspeech.services import Services
from counterspeech.store import decisions, followups, outbox, posts
from counterspeech.store.states import CommentState, Role
from counterspeech.team.accounts import Person
from counterspeech.team.voice import comfort_of
from counterspeech.ui import report
from counterspeech.ui.access import Guard
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, moving_on, panel
from counterspeech.ui.render import render

PAGE = 15
LISTS = {CommentState.REPLIED: "After each reply", CommentState.NO_REPLY: "After no reply"}


def _build_outcomes(services: Services, guard: Guard) -> None:
    db = services.db

    def show(person: Person, fields: Fields) -> Update:
        page, unobserved = fields.page(), bool(fields["unobserved"])
        listed = fields.choice("listed", LISTS) if fields["listed"] else CommentState.REPLIED
        rows = decisions.latest(
            db, listed, PAGE + 1, page * PAGE, unobserved and listed is CommentState.REPLIED
        )
        ids = [row.comment.id for row in rows]
        html = render(
            "followup",
            rows=rows[:PAGE],
            followups=followups.followups_of(db, ids),
            deleted={at for at, _, _, deleted in posts.origins(db, ids) if deleted},
            deliveries=outbox.deliveries(db, [row.id for row in rows]),
            lists=LISTS,
            listed=listed,
            page=page,
            more=len(rows) > PAGE,
            unobserved=unobserved,
            comfort=comfort_of(db, person.name),
        )
        return Update(html)

    def observe(person: Person, fields: Fields) -> Update:
        outcomes = {outcome.column: outcome for outcome in Outcome}
        outcome = outcomes[fields.choice("head", outcomes)]
        level = fields.choice(outcome.column, ("", *outcome.levels))
        decisions.observe(db, fields.number("decision"), outcome, level)
        return Update(message="Saved.")

    panel(guard, Role.MODERATOR, "followup", {"show": show, "observe": moving_on(observe, show)})


def build(services: Services, guard: Guard) -> None:
    with gr.Tabs():
        with gr.Tab("Outcomes"):
            _build_outcomes(services, guard)
        with gr.Tab("Report"):
            report.build(services, guard)
