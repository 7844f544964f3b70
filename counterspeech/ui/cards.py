"""Reply cards, and the actions on them that the Reply and Queue tabs share."""

from collections.abc import Sequence

from counterspeech.criteria import CRITERIA
from counterspeech.drafting.screening import repeats
from counterspeech.moderation.replies import as_written
from counterspeech.outcomes import Outcome
from counterspeech.services import Services
from counterspeech.store import queue, replies
from counterspeech.store.database import Record
from counterspeech.team.accounts import Person
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Action, Update
from counterspeech.ui.render import render

LATELY_SENT = 100
METHODS = {
    "prompt": ("Prompt", "Asks the model once. The quickest."),
    "select": ("Select", "Writes several drafts and puts the most promising first."),
    "finetuned": ("Finetuned", "A model that has practised on example replies."),
    "rl": ("RL", "A model that was rewarded for replies with good predictions."),
}
OUTCOMES = {"civility": "A civil thread", "reentry": "Author returns without hate"}


class Cards:
    def __init__(self, services: Services, place: str) -> None:
        self._services, self._place = services, place
        self.actions: dict[str, Action] = {"rescore": self.rescore, "judge": self.judge}

    def _render(self, template: str, shown: Sequence[Record], **values: object) -> str:
        sent = queue.lately_sent(self._services.db, LATELY_SENT)
        for reply in shown:
            reply["sent_lately"] = repeats(reply["text"], sent)
        rates = {o.column: rates for o, rates in self._services.scorer.base_rates().items()}
        return render(template, place=self._place, base_rates=rates, **values)

    def listed(self, shown: Sequence[Record], keep_order: bool = False) -> str:
        """Flagged replies are folded away, but never a person's own words or edit."""
        folded = [r for r in shown if r["flags"] and r["source"] != "own" and not r["edit_of"]]
        folded = [] if keep_order else folded
        test = self._services.library.manifest("outcomes").metrics.get("test", {})
        good = [(outcome.column, outcome.best) for outcome in Outcome]
        bad = [(outcome.column, outcome.worst) for outcome in Outcome]
        aucs = [
            [
                test[head]["auc"][level]
                for head, level in kind
                if level in test.get(head, {}).get("auc", {})
            ]
            for kind in (bad, good)
        ]
        return self._render(
            "cards",
            shown,
            passed=[reply for reply in shown if reply not in folded] if folded else shown,
            folded=folded,
            accuracy=[sum(values) / len(values) for values in aucs if values],
        )

    def written(self, fields: Fields) -> int:
        """The reply as it stands on the card, so that nothing is recorded about other words."""
        services = self._services
        return as_written(services.db, services.scorer, fields.number("reply"), fields["text"])

    def _card(self, person: Person, fields: Fields, reply_id: int, message: str) -> Update:
        reply = replies.get_reply(self._services.db, person.name, reply_id)
        return Update(
            self._render("card", [reply], reply=reply, rank=fields.number("rank")), message
        )

    def rescore(self, person: Person, fields: Fields) -> Update:
        reply_id = self.written(fields)
        same = reply_id == fields.number("reply")
        return self._card(person, fields, reply_id, "Edit the reply first." if same else "Scored.")

    def judge(self, person: Person, fields: Fields) -> Update:
        criterion, answer = (
            fields.choice("criterion", CRITERIA),
            fields.choice("answer", ("yes", "no")),
        )
        reply_id = self.written(fields)
        replies.judge(self._services.db, person.name, reply_id, criterion, answer == "yes")
        return self._card(person, fields, reply_id, "Saved.")
