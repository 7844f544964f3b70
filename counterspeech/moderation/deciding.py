"""Working the queue: each person's view of it, and what they may do with a comment."""

from dataclasses import replace

from counterspeech.drafting.scoring import Scorer
from counterspeech.errors import UserError
from counterspeech.moderation.replies import add_own, as_written
from counterspeech.store import comments, queue, replies
from counterspeech.store.comments import Comment
from counterspeech.store.database import Database
from counterspeech.store.preferences import recall, remember
from counterspeech.store.queue import Order, View
from counterspeech.store.states import CommentState, ReplySource


def view_of(db: Database, person: str) -> View:
    saved = View(**recall(db, f"view of {person}"))
    return replace(saved, state=CommentState(saved.state), order=Order(saved.order))


def save_view(db: Database, person: str, view: View) -> None:
    remember(db, f"view of {person}", vars(view))


def awaits_drafts(db: Database, comment: Comment) -> bool:
    drafted = any(r.source is ReplySource.DRAFT for r in replies.get_replies(db, comment.id))
    return comment.state in queue.OPEN_STATES and (comment.wants_drafts or not drafted)


def ask_for_more(db: Database, person: str, comment_id: int) -> None:
    """The drafter serves held comments first, so this also renews the person's hold."""
    comments.update_comments(db, {comment_id: {"wants_drafts": True}})
    queue.claim(db, person, view_of(db, person), comment_id)


def reply_to_use(
    db: Database, scorer: Scorer, comment_id: int, reply_id: int | None, text: str
) -> int:
    """The stored reply with exactly these words: an offered one, an edit, or the person's own."""
    if reply_id is None:
        return add_own(db, scorer, comment_id, text)
    if replies.get_reply(db, reply_id).comment_id != comment_id:
        raise UserError("That reply belongs to another comment. Reload the page.")
    return as_written(db, scorer, reply_id, text)


def decide(
    db: Database,
    person: str,
    comment_id: int,
    seen: CommentState,
    action: CommentState,
    reply_id: int | None = None,
    seconds: float | None = None,
) -> None:
    """`seen` is the state in which the person saw the comment."""
    if action is seen and reply_id is None:
        raise UserError("It is there already. Pick another comment from the list.")
    queue.decide(db, person, comment_id, seen, action, reply_id, seconds)
