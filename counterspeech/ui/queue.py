"""The Queue tab: one comment at a time, decided with one key."""

from counterspeech.errors import Stale, UserError
from counterspeech.moderation import deciding
from counterspeech.moderation.conversation import conversation_of
from counterspeech.moderation.experiments import enrolment
from counterspeech.moderation.posting import UNDO_SECONDS
from counterspeech.moderation.replies import (
    add_missing_fit,
    add_own,
    add_templates,
    on_offer,
    unseen_flags,
)
from counterspeech.reading.cautions import cautions
from counterspeech.reading.detector import KINDS
from counterspeech.reading.groups import GROUPS
from counterspeech.reading.language import SUPPORTED
from counterspeech.services import Services
from counterspeech.store import comments, decisions, queue, replies
from counterspeech.store.comments import Comment
from counterspeech.store.states import (
    CommentState,
    Role,
)
from counterspeech.team.accounts import Person
from counterspeech.team.voice import comfort_of
from counterspeech.ui.access import Guard
from counterspeech.ui.cards import Cards
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, moving_on, panel
from counterspeech.ui.render import STATE_WORDS, render

UP_NEXT = 8
DONE = {
    CommentState.NO_REPLY: "No reply.",
    CommentState.NOT_HATE: "Not hate.",
    CommentState.ESCALATED: "Escalated.",
    CommentState.LATER: "Kept for later.",
}

COPIED = "Copied and recorded. Paste it where the comment is."
POSTING = f"It will be posted in {UNDO_SECONDS} seconds. Press U to stop it."


class QueueTab:
    def __init__(self, services: Services) -> None:
        self._services, self._db = services, services.db
        self._cards = Cards(services, "queue")

    def build(self, guard: Guard) -> None:
        own = (
            self.filter,
            self.open,
            self.page,
            self.use,
            self.own,
            self.decide,
            self.dismiss,
            self.undo,
            self.more,
            self.screen,
        )
        actions = {action.__name__: action for action in own} | self._cards.actions
        actions = {name: moving_on(action, self.show) for name, action in actions.items()}
        panel(
            guard,
            Role.MODERATOR,
            "queue",
            actions | {"show": self.show, "watch": self.watch, "arrived": self.arrived},
        )

    def _list(self, person: Person, view: queue.View, current: int, page: int) -> str:
        listed = queue.upcoming(self._db, person.name, view, UP_NEXT + 1, page * UP_NEXT)
        more = len(listed) > UP_NEXT
        return render("upcoming", listed=listed[:UP_NEXT], current=current, page=page, more=more)

    def _page(
        self,
        person: Person,
        message: str = "",
        comment_id: int | None = None,
        keep: bool = False,
        page: int = 0,
    ) -> Update:
        view = deciding.view_of(self._db, person.name)
        comment = queue.claim(self._db, person.name, view, comment_id, keep)
        self._services.drafter.follow(view)
        html = render(
            "queue",
            view=view,
            states=STATE_WORDS,
            counts=queue.counts(self._db),
            under=queue.size(self._db, queue.View(under_threshold=True)),
            first_only=self._services.triage.second.obstacle,
            comment=comment,
            decision=comment and decisions.decision_on(self._db, comment.id),
            conversation=comment and conversation_of(self._db, comment),
            standing=comment and enrolment.standing_of(self._db, comment),
            upcoming=self._list(person, view, comment.id, page) if comment else "",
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

    def _drafts(self, person: Person, comment: Comment, overrule: bool = False) -> str:
        """In an experiment: none until the comment is screened, and then only its arm's."""
        voice, standing = (
            enrolment.voice_for(self._db, comment),
            enrolment.standing_of(self._db, comment),
        )
        if self._services.writer.ready:
            add_missing_fit(self._db, self._services.scorer, comment)
            add_templates(self._db, self._services.scorer, comment)
        stored = replies.get_replies(self._db, comment.id)
        offered = on_offer(stored, voice.outcome, voice.templates, voice.rank)
        pending = self._pending(comment)
        if standing and not overrule:
            arm = standing.arm
            asked_for = {one.id for one in stored if arm and enrolment.follows(arm, one)}
            offered = [
                one
                for one in offered
                if (one.edit_of or one.id) in asked_for or one.origin == "own"
            ]
            pending = pending if arm and arm.kind in ("style", "method") else ""
        notes = cautions(comment.text, comment.hostile, comment.threatens) + comment.notes
        if not standing and (kept := enrolment.arm_to_keep(self._db, comment)):
            notes.append(f"An experiment is following this author. Keep to their arm, “{kept}”.")
        return render(
            "drafts",
            notes=notes,
            standing=standing,
            overrule=overrule,
            pending=pending,
            cards=self._cards.listed(person, offered, voice),
        )

    def show(self, person: Person, fields: Fields) -> Update:
        return self._page(person, keep=True)

    def arrived(self, person: Person, fields: Fields) -> Update:
        """An empty list is left as it is until something comes, since its filters may be in use."""
        found = queue.upcoming(self._db, person.name, deciding.view_of(self._db, person.name), 1)
        return self._page(person) if found else Update()

    def filter(self, person: Person, fields: Fields) -> Update:
        under = fields["state"] == "under"
        view = queue.View(
            CommentState.WAITING if under else fields.choice("state", queue.STATES),
            fields.choice("order", queue.Order),
            fields["search"].strip()[:200],
            under,
            fields.choice("kind", ("", *KINDS)),
            fields.choice("target", ("", *GROUPS)),
            fields.choice("language", ("", *SUPPORTED)),
        )
        deciding.save_view(self._db, person.name, view)
        return self._page(person)

    def open(self, person: Person, fields: Fields) -> Update:
        other = deciding.hold(self._db, person.name, fields.number("other"))
        return self._page(person, comment_id=other.id, page=fields.page())

    def page(self, person: Person, fields: Fields) -> Update:
        view = deciding.view_of(self._db, person.name)
        return Update(self._list(person, view, fields.number("comment"), fields.page()))

    def watch(self, person: Person, fields: Fields) -> Update:
        """This never moves on by itself, since the person may be in the middle of typing."""
        try:
            comment = comments.get_comment(self._db, fields.number("comment"))
        except Stale as error:
            notes = [f"{error} Press N to move on."]
            return Update(
                render("drafts", notes=notes, standing=None, overrule=False, pending="", cards="")
            )
        pending = "" if fields["redraw"] else self._pending(comment)
        return Update(pending or self._drafts(person, comment, bool(fields["overrule"])))

    def _held(self, person: Person, fields: Fields) -> Comment:
        seen = fields.choice("seen", queue.STATES)
        return deciding.hold(self._db, person.name, fields.number("comment"), seen)

    def more(self, person: Person, fields: Fields) -> Update:
        comment_id = self._held(person, fields).id
        deciding.ask_for_more(self._db, comment_id)
        self._services.drafter.notice_change()
        return Update(
            self._drafts(
                person, comments.get_comment(self._db, comment_id), bool(fields["overrule"])
            )
        )

    def screen(self, person: Person, fields: Fields) -> Update:
        comment, eligible = self._held(person, fields), fields.yes("eligible")
        enrolment.screen(self._db, person.name, comment, eligible)
        return self._page(person, "Enrolled." if eligible else "Left out.", comment.id)

    def own(self, person: Person, fields: Fields) -> Update:
        comment = self._held(person, fields)
        add_own(self._db, self._services.scorer, person.name, comment.id, fields["text"])
        return self._page(person, "Scored, and ranked among the drafts.", comment.id)

    def use(self, person: Person, fields: Fields) -> Update:
        db, comment = self._db, self._held(person, fields)
        shown = fields.number("reply") if fields["reply"] else None
        reply_id = deciding.reply_to_use(
            db, self._services.scorer, person.name, comment.id, shown, fields["text"]
        )
        warnings = [*unseen_flags(db, shown, reply_id), *deciding.replaced_reply(db, comment.id)]
        if warnings := warnings + deciding.overruling(db, comment, reply_id):
            fields.confirm("\n".join([*warnings, "", "Use your reply anyway?"]))
        posting = bool(fields["posting"])
        deciding.decide(
            db,
            person.name,
            comment,
            CommentState.REPLIED,
            reply_id,
            fields.seconds(),
            posting=posting,
        )
        return self._page(person, POSTING if posting else COPIED)

    def decide(self, person: Person, fields: Fields) -> Update:
        action, comment = fields.choice("decision", DONE), self._held(person, fields)
        warnings = deciding.replaced_reply(self._db, comment.id)
        if action in (CommentState.NO_REPLY, CommentState.NOT_HATE):
            warnings += deciding.overruling(self._db, comment, None)
        if warnings:
            fields.confirm("\n".join([*warnings, "", f"Move it to {STATE_WORDS[action]} anyway?"]))
        reason = fields["reason"].strip() if action is CommentState.ESCALATED else ""
        deciding.decide(self._db, person.name, comment, action, None, fields.seconds(), reason)
        return self._page(person, DONE[action])

    def dismiss(self, person: Person, fields: Fields) -> Update:
        """The question holds the count, so a list that has changed since is asked about again."""
        ids = queue.dismissable(self._db, person.name, deciding.view_of(self._db, person.name))
        if not ids:
            raise UserError("There is nothing here to dismiss. Threats are decided one by one.")
        fields.confirm(f"Mark as not hate all {len(ids):,} in this list, threats aside?")
        return self._page(person, f"Dismissed {queue.dismiss(self._db, person.name, ids):,}.")

    def undo(self, person: Person, fields: Fields) -> Update:
        return self._page(person, "Undone.", queue.undo(self._db, person.name))
