"""Working the queue: each person's view of it, and what they may do with a comment."""

from dataclasses import replace

from counterspeech.drafting.scoring import Scorer
from counterspeech.errors import Stale, UserError
from counterspeech.moderation.experiments.enrolment import follows, standing_of
from counterspeech.moderation.posting import posting_time
from counterspeech.moderation.replies import add_own, as_written
from counterspeech.store import comments, decisions, queue, replies
from counterspeech.store.comments import Comment
from counterspeech.store.database import Database
from counterspeech.store.preferences import recall, remember
from counterspeech.store.queue import Order, View
from counterspeech.store.states import OPEN_STATES, CommentState, ReplySource

MAX_REASON = 500


def view_of(db: Database, person: str) -> View:
    stored = recall(db, f"view of {person}")
    stored.pop("hostile_only", None)  # The first release's filter, which is now always on.
    saved = View(**stored)
    return replace(saved, state=CommentState(saved.state), order=Order(saved.order))


def save_view(db: Database, person: str, view: View) -> None:
    remember(db, f"view of {person}", vars(view))


def awaits_drafts(db: Database, comment: Comment) -> bool:
    drafted = any(r.source is ReplySource.DRAFT for r in replies.get_replies(db, comment.id))
    answered = drafted or comment.notes  # A server's refusal leaves only a note.
    unwanted = answered or comment.under_threshold
    return comment.state in OPEN_STATES and (comment.wants_drafts or not unwanted)


def hold(db: Database, person: str, comment_id: int, seen: CommentState | None = None) -> Comment:
    """Take the comment, or renew the hold on it, if it is still in the state that was `seen`."""
    comment = comments.get_comment(db, comment_id)
    if seen not in (None, comment.state):
        withdrawn = comment.state is CommentState.WITHDRAWN
        what = "deleted or changed at its source" if withdrawn else "decided meanwhile"
        raise Stale(f"That comment has been {what}.")
    queue.claim(db, person, View(), comment_id)
    return comment


def ask_for_more(db: Database, comment_id: int) -> None:
    """The drafter writes them while someone holds the comment."""
    comments.update_comments(db, {comment_id: {"wants_drafts": True}})


def replaced_reply(db: Database, comment_id: int) -> list[str]:
    """A warning, if a new decision would take the place of a reply that was sent."""
    standing = decisions.decision_on(db, comment_id)
    if standing is None or standing.reply is None:
        return []
    return [f"This replaces the reply that {standing.person} sent: “{standing.reply.text[:300]}”"]


def overruling(db: Database, comment: Comment, reply_id: int | None) -> list[str]:
    """A warning, if this reply, or none, is not what the comment's arm asks for."""
    standing = standing_of(db, comment)
    if standing is None or standing.arm is None:
        return []
    reply = replies.get_reply(db, reply_id) if reply_id else None
    if follows(
        standing.arm, replies.get_reply(db, reply.edit_of) if reply and reply.edit_of else reply
    ):
        return []
    return [f"This overrules the experiment's arm, “{standing.arm_name}”. That is recorded."]


def reply_to_use(
    db: Database, scorer: Scorer, person: str, comment_id: int, reply_id: int | None, text: str
) -> int:
    """The stored reply with exactly these words: an offered one, an edit, or the person's own."""
    if reply_id is None:
        return add_own(db, scorer, person, comment_id, text)
    if replies.get_reply(db, reply_id).comment_id != comment_id:
        raise UserError("That reply belongs to another comment. Reload the page.")
    return as_written(db, scorer, person, reply_id, text)


def decide(
    db: Database,
    person: str,
    comment: Comment,
    action: CommentState,
    reply_id: int | None = None,
    seconds: float | None = None,
    reason: str = "",
    posting: bool = False,
) -> None:
    """Refused if the comment has left the state in which `hold` returned it.

    `posting` says that the person's page promised to post the reply.
    """
    if action is comment.state and reply_id is None:
        raise UserError("It is there already. Pick another comment from the list.")
    if len(reason) > MAX_REASON:
        raise UserError(f"Keep the reason to {MAX_REASON} characters.")
    post_at = posting_time(db, comment, posting) if reply_id else None
    queue.decide(db, person, comment.id, comment.state, action, reply_id, seconds, reason, post_at)
