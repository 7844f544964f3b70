"""The Queue tab: one comment at a time, decided with one key."""

from counterspeech.moderation import deciding
from counterspeech.moderation.replies import add_own, add_templates, on_offer
from counterspeech.reading.cautions import cautions
from counterspeech.services import Services
from counterspeech.store import comments, decisions, queue, replies
from counterspeech.store.comments import Comment
from counterspeech.store.states import (
    CommentState,
    Role,
)
from counterspeech.team.accounts import Person
from counterspeech.team.voice import comfort_of, team_voice
from counterspeech.ui.access import Guard
from counterspeech.ui.cards import Cards
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, panel
from counterspeech.ui.render import render

UP_NEXT = 8
STATE_WORDS = {
    "waiting": "Waiting",
    "later": "Later",
    "escalated": "Escalated",
    "replied": "Replied",
    "no_reply": "No reply",
}
DONE = {
    CommentState.NO_REPLY: "No reply.",
    CommentState.ESCALATED: "Escalated.",
    CommentState.LATER: "Kept for later.",
}


class QueueTab:
    def __init__(self, services: Services) -> None:
        self._services, self._db = services, services.db
        self._cards = Cards(services, "queue")

    def build(self, guard: Guard) -> None:
        names = ("show", "filter", "open", "use", "own", "decide", "undo", "more", "watch")
        actions = {name: getattr(self, name) for name in names}
        panel(guard, Role.MODERATOR, "queue", actions | self._cards.actions)

    def _page(
        self, person: Person, message: str = "", comment_id: int | None = None, keep: bool = False
    ) -> Update:
        view = deciding.view_of(self._db, person.name)
        comment = queue.claim(self._db, person.name, view, comment_id, keep)
        self._services.drafter.follow(view)
        html = render(
            "queue",
            view=view,
            states=STATE_WORDS,
            counts=queue.counts(self._db),
            comment=comment,
            decision=comment and decisions.decision_on(self._db, comment.id),
            upcoming=queue.upcoming(self._db, person.name, view, UP_NEXT),
            comfort=comfort_of(self._db, person.name),
            drafts=self._drafts(person, comment) if comment else "",
        )
        return Update(html, message)

    def _pending(self, comment: Comment) -> str:
        """What stands in for drafts that are still to come; empty if none are."""
        if not deciding.awaits_drafts(self._db, comment):
            return ""
        drafter = self._services.drafter
        in_hand, texts = drafter.writing or (None, [])
        return render(
            "writing",
            id="queue-writing",
            texts=texts if in_hand == comment.id else [],
            ready=self._services.writer.ready,
            problem=drafter.problem,
            poll="watch",
        )

    def _drafts(self, person: Person, comment: Comment) -> str:
        voice = team_voice(self._db)
        if voice.templates and self._services.writer.ready:
            add_templates(self._db, self._services.scorer, comment)
        stored = replies.get_replies(self._db, comment.id)
        return render(
            "drafts",
            notes=cautions(comment.text, comment.hostile) + comment.notes,
            pending=self._pending(comment),
            cards=self._cards.listed(person, on_offer(stored, voice.outcome, voice.templates)),
        )

    def show(self, person: Person, fields: Fields) -> Update:
        return self._page(person, keep=True)

    def filter(self, person: Person, fields: Fields) -> Update:
        search, hostile_only = fields["search"].strip()[:200], bool(fields["hostile_only"])
        state, order = fields.choice("state", queue.STATES), fields.choice("order", queue.Order)
        deciding.save_view(self._db, person.name, queue.View(state, order, search, hostile_only))
        return self._page(person)

    def open(self, person: Person, fields: Fields) -> Update:
        return self._page(person, comment_id=fields.number("other"))

    def watch(self, person: Person, fields: Fields) -> Update:
        comment = comments.get_comment(self._db, fields.number("comment"))
        return Update(self._pending(comment) or self._drafts(person, comment))

    def more(self, person: Person, fields: Fields) -> Update:
        comment_id = fields.number("comment")
        deciding.ask_for_more(self._db, person.name, comment_id)
        self._services.drafter.notice_change()
        return Update(self._drafts(person, comments.get_comment(self._db, comment_id)))

    def own(self, person: Person, fields: Fields) -> Update:
        add_own(self._db, self._services.scorer, fields.number("comment"), fields["text"])
        return self._page(person, "Scored, and ranked among the drafts.", fields.number("comment"))

    def _record(
        self, person: Person, fields: Fields, action: CommentState, reply_id: int | None
    ) -> None:
        comment_id, seen = fields.number("comment"), fields.choice("seen", queue.STATES)
        deciding.decide(self._db, person.name, comment_id, seen, action, reply_id, fields.seconds())

    def use(self, person: Person, fields: Fields) -> Update:
        chosen = fields.number("reply") if fields["reply"] else None
        reply_id = deciding.reply_to_use(
            self._db, self._services.scorer, fields.number("comment"), chosen, fields["text"]
        )
        self._record(person, fields, CommentState.REPLIED, reply_id)
        return self._page(person, "Recorded. Paste the reply where the comment is.")

    def decide(self, person: Person, fields: Fields) -> Update:
        action = fields.choice("decision", DONE)
        self._record(person, fields, action, None)
        return self._page(person, DONE[action])

    def undo(self, person: Person, fields: Fields) -> Update:
        return self._page(person, "Undone.", queue.undo(self._db, person.name))
