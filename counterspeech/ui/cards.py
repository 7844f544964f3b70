"""Reply cards, and the actions on them that the Reply and Queue tabs share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from counterspeech.criteria import CRITERIA
from counterspeech.drafting.options import MethodSettings
from counterspeech.moderation.replies import (
    as_written,
    before_rules,
    in_latest_wording,
    on_offer,
    sent_lately,
    set_aside,
    unseen_flags,
)
from counterspeech.outcomes import Outcome
from counterspeech.services import Services
from counterspeech.store import replies
from counterspeech.store.replies import Reply
from counterspeech.team.accounts import Person
from counterspeech.team.voice import team_voice
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Action, Update
from counterspeech.ui.render import render

METHODS = {
    "prompt": ("Prompt", "Asks the model once. The quickest."),
    "select": ("Select", "Writes several drafts and puts the best first."),
    "finetuned": ("Finetuned", "A model that has practised on example replies."),
    "rl": ("RL", "A model that was rewarded for replies of high merit."),
}
OUTCOMES = {"civility": "A civil thread", "reentry": "Author returns without hate"}
RANKS = {
    "merit": "Merit: fit times the predicted outcome",
    "outcome": "The predicted outcome alone",
}
ROWS_TO_QUOTE = 200
"""On fewer test rows, an AUC's interval is wider than its distance from chance."""


@dataclass(frozen=True)
class Accuracy:
    rows: int
    aucs: tuple[float, float] | None
    """The outcome classifier's mean for the worst levels, then for the best."""


def _order(fields: Fields) -> MethodSettings:
    """How the page's cards were ranked."""
    sent = {"outcome": fields["aim"], "rank": fields["ranked_by"], "paper": fields["paper"]}
    return MethodSettings.checked({name: value for name, value in sent.items() if value})


class Cards:
    def __init__(self, services: Services, place: str) -> None:
        self._services, self._place = services, place
        self.actions: dict[str, Action] = {
            "rescore": self.rescore,
            "judge": self.judge,
            "copy": self.copy,
        }

    def _render(
        self, template: str, person: Person, shown: Sequence[Reply], **values: object
    ) -> str:
        db = self._services.db
        return render(
            template,
            place=self._place,
            base_rates={o.column: rates for o, rates in self._services.scorer.base_rates().items()},
            answers=replies.answers_of(db, person.name, [reply.id for reply in shown]),
            sent_lately=sent_lately(db, shown),
            outdated=self._outdated(shown),
            methods=METHODS,
            person=person,
            **values,
        )

    def _outdated(self, shown: Sequence[Reply]) -> set[int]:
        """Only the queue keeps drafts for long enough that the rules can change under them."""
        if self._place != "queue":
            return set()
        rules = team_voice(self._services.db).rules
        return {reply.id for reply in shown if before_rules(reply, rules)}

    def _accuracy(self) -> Accuracy:
        test = self._services.library.manifest("outcomes").metrics.get("test", {})
        figures = {outcome: test[outcome.column] for outcome in Outcome if outcome.column in test}
        rows = min((head["examples"] for head in figures.values()), default=0)
        worst = [head["auc"][o.worst] for o, head in figures.items() if o.worst in head["auc"]]
        best = [head["auc"][o.best] for o, head in figures.items() if o.best in head["auc"]]
        enough = rows >= ROWS_TO_QUOTE and worst and best
        return Accuracy(rows, (fmean(worst), fmean(best)) if enough else None)

    def listed(self, person: Person, shown: Sequence[Reply], order: MethodSettings) -> str:
        folded = [] if order.paper else [reply for reply in shown if set_aside(reply)]
        passed = [reply for reply in shown if reply not in folded]
        return self._render(
            "cards",
            person,
            shown,
            passed=passed,
            folded=folded,
            order=order,
            accuracy=self._accuracy(),
        )

    def written(self, person: Person, fields: Fields) -> int:
        """The reply as it stands on the card, so that nothing is recorded about other words."""
        db, scorer = self._services.db, self._services.scorer
        return as_written(db, scorer, person.name, fields.number("reply"), fields["text"])

    def _card(self, person: Person, fields: Fields, reply_id: int, message: str) -> Update:
        reply = replies.get_reply(self._services.db, reply_id)
        values = {"reply": reply, "rank": fields.number("rank"), "order": _order(fields)}
        return Update(self._render("card", person, [reply], **values), message)

    def rescore(self, person: Person, fields: Fields) -> Update:
        db, order, reply_id = self._services.db, _order(fields), self.written(person, fields)
        if reply_id == fields.number("reply"):
            return self._card(person, fields, reply_id, "Edit the reply first.")
        if order.paper:  # Its order is partly random, so there is none to restore.
            return self._card(person, fields, reply_id, "Scored.")
        ids = [reply_id, *map(int, re.findall(r"\d{1,17}", fields["shown"]))]
        stored = in_latest_wording(db, ids, replies.get_reply(db, reply_id).comment_id)
        offered = on_offer(stored, order.outcome, team_voice(db).templates, order.rank)
        return Update(self.listed(person, offered, order), "Scored, and ranked again.")

    def copy(self, person: Person, fields: Fields) -> Update:
        reply_id = self.written(person, fields)
        if flags := unseen_flags(self._services.db, fields.number("reply"), reply_id):
            fields.confirm("\n".join([*flags, "", "Copy it anyway?"]))
        return self._card(person, fields, reply_id, "Copied.")

    def judge(self, person: Person, fields: Fields) -> Update:
        criterion, answer = fields.choice("criterion", CRITERIA), fields.yes("answer")
        reply_id = self.written(person, fields)
        replies.judge(self._services.db, person.name, reply_id, criterion, answer)
        return self._card(person, fields, reply_id, "Saved.")
