"""Every post of every source, known by its source and key, and the threads that they form."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    and_,
    delete,
    exists,
    func,
    insert,
    or_,
    select,
    update,
)

from counterspeech.store.database import Database, in_parts, records
from counterspeech.store.schema import (
    comments,
    decisions,
    enrolments,
    followups,
    judgments,
    posts,
    replies,
    sources,
)
from counterspeech.store.sources import API, FILES
from counterspeech.store.states import CommentState, Tier
from counterspeech.text import MAX_CHARACTERS, digest, is_blank

SCOPE_MARK = "\t"
"""In a key, between a thread and an id that is only unique within it."""
GRACE_SECONDS = 30 * 86_400
_UNSETTLED = and_(
    # Written so that SQLite does not go by the index on states.
    comments.c.state.concat("").in_((CommentState.WAITING, CommentState.LATER)),
    comments.c.tier != Tier.THREAT,
)


@dataclass(frozen=True, slots=True)
class Arrival:
    """A post as its source gives it. What is blank leaves what is stored as it is."""

    key: str
    text: str = ""
    parent_key: str = ""
    author: str = ""
    """The account, which stays the same when the name changes."""
    author_name: str = ""
    link: str = ""
    written_at: float | None = None
    deleted: bool = False
    given_hostile: bool | None = None
    """The source's own label, which replaces the detector's."""

    @property
    def kept_text(self) -> str:
        """A platform's post cannot be refused for its length, as a pasted one is."""
        text = self.text.strip()[:MAX_CHARACTERS]
        return "" if is_blank(text) else text.encode(errors="replace").decode()


@dataclass(frozen=True, slots=True)
class Post:
    id: int
    source_id: int
    key: str
    text: str
    parent_key: str
    author: str
    author_name: str
    link: str
    written_at: float
    """When it arrived, if its source gave no time."""
    deleted: bool
    given_hostile: bool | None
    severity: float | None
    ours: bool
    erased: bool
    superseded: str
    """The digests of its earlier words, where a source may send those again."""


@dataclass(frozen=True)
class Stored:
    added: int
    updated: int
    unchanged: int


def _merged(old: Post, new: Arrival, may_repeat: bool) -> Post:
    """Posts may come in any order, so nothing undoes a deletion, and a repeat undoes no edit."""
    if old.erased:
        return old
    deleted, text, superseded = old.deleted or new.deleted, new.kept_text, old.superseded
    if old.deleted:
        text = old.text
    elif deleted:
        # Abuse that was removed at once still counts, so its words stay until they are read.
        text = (old.text or text) if old.severity is None and not old.ours else ""
    elif not text or digest(text) in superseded.split():
        text = old.text
    elif may_repeat and old.text and digest(text) != digest(old.text):
        superseded = f"{superseded} {digest(old.text)}"
    return replace(
        old,
        text=text,
        superseded="" if deleted else superseded,
        deleted=deleted,
        parent_key=new.parent_key or old.parent_key,
        author=old.author or new.author,
        author_name=old.author_name or new.author_name or new.author,
        link=new.link or old.link,
        written_at=new.written_at or old.written_at,
        given_hostile=old.given_hostile if new.given_hostile is None else new.given_hostile,
    )


def _columns(post: Post) -> dict[str, Any]:
    return {name: getattr(post, name) for name in Post.__slots__ if name != "id"}


def forget_parents(connection: Connection, answering: ColumnElement[bool]) -> None:
    """A comment keeps its parent's text, and so do the prompts of its drafts."""
    quoting = and_(comments.c.parent != "", answering)
    drafts = replies.c.comment_id.in_(select(comments.c.id).where(quoting))
    unprompted = func.json_remove(replies.c.provenance, "$.prompt")
    connection.execute(update(replies).where(drafts).values(provenance=unprompted))
    connection.execute(update(comments).where(quoting).values(parent=""))


def answers_to(post_ids: Sequence[int]) -> ColumnElement[bool]:
    parent = posts.alias()
    theirs = and_(posts.c.source_id == parent.c.source_id, posts.c.parent_key == parent.c.key)
    return comments.c.post_id.in_(
        select(posts.c.id).join(parent, theirs).where(parent.c.id.in_(post_ids))
    )


def withdraw_if_outdated(connection: Connection, comment_id: int) -> None:
    """For a comment whose decision was taken back. Its post may have changed while that stood."""
    its = (
        select(posts)
        .join(comments)
        .where(comments.c.id == comment_id, comments.c.text != posts.c.text)
    )
    for post in records(connection, Post, its):
        unsettled = and_(comments.c.id == comment_id, _UNSETTLED)
        connection.execute(update(comments).where(unsettled).values(state=CommentState.WITHDRAWN))
        connection.execute(update(posts).filter_by(id=post.id).values(unread=True))


def mark_ours(connection: Connection, post_id: int) -> None:
    """Marked, it is still known for ours after an edit or a deletion. It needs no person."""
    if connection.execute(
        update(posts).filter_by(id=post_id, ours=False).values(ours=True)
    ).rowcount:
        unsettled = and_(comments.c.post_id == post_id, _UNSETTLED)
        connection.execute(update(comments).where(unsettled).values(state=CommentState.WITHDRAWN))


def _withdraw(connection: Connection, post: Post) -> None:
    """A comment's words never change under its drafts and judgments: it leaves the queue, and the
    edited post is read anew. A threat stays, because it still needs escalating.
    """
    unsettled = and_(comments.c.post_id == post.id, _UNSETTLED)
    if post.deleted:
        forget_parents(connection, answers_to([post.id]))
    else:
        worked_on = or_(
            exists().where(decisions.c.comment_id == comments.c.id),
            exists().where(enrolments.c.comment_id == comments.c.id),
            exists().where(
                replies.c.comment_id == comments.c.id, judgments.c.reply_id == replies.c.id
            ),
        )
        connection.execute(delete(comments).where(unsettled, ~worked_on))
    connection.execute(update(comments).where(unsettled).values(state=CommentState.WITHDRAWN))


def store_part(connection: Connection, source_id: int, part: Sequence[Arrival]) -> Counter[str]:
    known = select(posts).filter_by(source_id=source_id)
    before = {
        post.key: post
        for post in records(connection, Post, known.where(posts.c.key.in_({a.key for a in part})))
    }
    kind = connection.scalar(select(sources.c.kind).filter_by(id=source_id))
    blank = Post(
        0, source_id, "", "", "", "", "", "", time.time(), False, None, None, False, False, ""
    )
    after = dict(before)
    for arrival in part:
        old = after.get(arrival.key) or replace(blank, key=arrival.key)
        after[arrival.key] = _merged(old, arrival, may_repeat=kind in (FILES, API))
    if new := [_columns(post) for key, post in after.items() if key not in before]:
        connection.execute(insert(posts), new)
    changed = [after[key] for key, old in before.items() if after[key] != old]
    for post in changed:
        this = update(posts).filter_by(id=post.id)
        connection.execute(this.values(**_columns(post), unread=True))
        if (post.text, post.deleted) != (before[post.key].text, before[post.key].deleted):
            _withdraw(connection, post)
    return Counter(added=len(new), updated=len(changed))


def store_posts(db: Database, source_id: int, arrivals: Sequence[Arrival], **state: Any) -> Stored:
    """All or none. The source's new `state`, such as its cursor, is in the same commit."""
    counts: Counter[str] = Counter()
    with db.writing() as connection:
        for part in in_parts(arrivals):
            counts += store_part(connection, source_id, part)
        if state:
            connection.execute(update(sources).filter_by(id=source_id).values(state))
    return Stored(counts["added"], counts["updated"], len(arrivals) - counts.total())


def get_post(db: Database, post_id: int | None) -> Post | None:
    return db.first(Post, select(posts).filter_by(id=post_id)) if post_id else None


def origins(db: Database, comment_ids: Sequence[int]) -> Sequence[tuple[int, str, float, bool]]:
    """For each comment: its source's name, when it was written, and whether it has been deleted."""
    query = select(comments.c.id, sources.c.name, posts.c.written_at, posts.c.deleted)
    return db.rows(
        query.select_from(comments.join(posts).join(sources)).where(comments.c.id.in_(comment_ids))
    )


def has_scoped_keys(db: Database, source_id: int) -> bool | None:
    """Whether the source's latest answers are known by their thread too. None if it has none."""
    answers = select(posts.c.key).filter_by(source_id=source_id).where(posts.c.parent_key > "")
    keys = db.values(answers.order_by(posts.c.written_at.desc()).limit(100))
    return any(SCOPE_MARK in key for key in keys) if keys else None


def above(db: Database, post: Post, count: int) -> list[Post]:
    """The conversation that leads to this post, oldest first."""
    found: dict[str, Post] = {}
    same_source, key = select(posts).filter_by(source_id=post.source_id), post.parent_key
    while key and key not in (*found, post.key) and len(found) < count:
        if not (parent := db.first(Post, same_source.filter_by(key=key))):
            break
        found[key], key = parent, parent.parent_key
    return list(found.values())[::-1]


def earlier_flagged(db: Database, post: Post, count: int | None = None) -> list[int]:
    """The ids of the comments that this post's author had in the queue before it, latest first."""
    query = (
        select(comments.c.id)
        .select_from(posts.join(comments))
        .where(posts.c.source_id == post.source_id, posts.c.author == post.author)
        .where(posts.c.written_at <= post.written_at, comments.c.hostile)
        .where(or_(posts.c.written_at < post.written_at, posts.c.id < post.id))
        .where(comments.c.state != CommentState.NOT_HATE)
    )
    return db.values(query.order_by(posts.c.written_at.desc()).limit(count)) if post.author else []


def expire(db: Database, arrived_before: float) -> int:
    """Delete the posts that nobody flagged, a part at a time, so that others can write between."""
    # A pending outcome needs its source's posts. A source that has fallen silent gets only so long.
    pending = (followups.c.final.is_(False), followups.c.ends_at > arrived_before - GRACE_SECONDS)
    starts = (
        select(posts.c.source_id, func.min(posts.c.created_at))
        .select_from(followups.join(comments).join(posts))
        .where(*pending)
        .group_by(posts.c.source_id)
    )
    old = and_(posts.c.created_at < arrived_before, ~posts.c.unread, ~posts.c.erased, ~posts.c.ours)
    for source_id, start in db.rows(starts):
        old &= or_(posts.c.source_id != source_id, posts.c.created_at < start)
    unflagged = and_(
        comments.c.state.in_((CommentState.WAITING, CommentState.WITHDRAWN)),
        comments.c.tier == Tier.UNDER,
        ~exists().where(decisions.c.comment_id == comments.c.id),
        ~exists().where(
            replies.c.comment_id == comments.c.id, judgments.c.reply_id == replies.c.id
        ),
    )
    needed = exists().where(comments.c.post_id == posts.c.id, ~unflagged)
    ids = db.values(select(posts.c.id).where(old, ~needed))
    if not ids:
        return 0
    # Measured again without these posts, a finished follow-up would come out wrong.
    finished = and_(followups.c.final, followups.c.created_at < arrived_before, ~followups.c.frozen)
    db.change(update(followups).where(finished).values(frozen=True, stale=False))
    count = 0
    for part in in_parts(ids):
        with db.writing() as connection:
            gone = connection.scalars(select(posts.c.id).where(posts.c.id.in_(part), ~needed)).all()
            forget_parents(connection, answers_to(gone))
            connection.execute(delete(comments).where(comments.c.post_id.in_(gone)))
            count += connection.execute(delete(posts).where(posts.c.id.in_(gone))).rowcount
    db.forget_deleted()
    return count
