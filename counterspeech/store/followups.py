"""What followed each queued comment and each reply, and which of these must be measured again."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Select, and_, func, or_, select, tuple_, update

from counterspeech.store.database import Database, in_parts, records
from counterspeech.store.posts import Post, mark_ours
from counterspeech.store.schema import comments, decisions, followups, posts, replies, sources
from counterspeech.store.states import Followed

HOUR = 3600
LONGEST_WINDOW_HOURS = 90 * 24


@dataclass(frozen=True)
class Followup:
    id: int
    comment_id: int
    decision_id: int | None
    about: Followed
    hours: float | None
    """The window. None is the team's, until it has ended."""
    ends_at: float | None
    """None until it is measured and, for a reply, until that has been found among the posts."""
    final: bool
    incivility_score: float | None
    incivility: str
    reentry: str
    deleted: bool
    later_posts: int | None
    """By the comment's author, anywhere in the source."""
    later_hostile: int | None


@dataclass(frozen=True)
class Scene:
    """All that a follow-up is measured from."""

    followup: Followup
    post: Post
    below: list[Post]
    by_author: Callable[[float, float], list[Post]]
    """The author's later posts between two times."""
    sent: str
    """The reply that the team decided on, if any."""
    known_until: float


Measure = Callable[[Scene], Mapping[str, Any]]
"""Gives the follow-up's new columns and, if it has found our reply, `reply_post_id`."""


def mark_stale(connection: Connection, changed: Sequence[Post]) -> None:
    """The follow-ups of these posts, of all above them, and of their authors' earlier comments."""
    if not changed:
        return
    place = (posts.c.id, posts.c.source_id, posts.c.parent_key)
    start = select(*place).where(posts.c.id.in_([post.id for post in changed]))
    line = start.cte(recursive=True, nesting=True)
    is_parent = and_(posts.c.source_id == line.c.source_id, posts.c.key == line.c.parent_key)
    above = select(line.union(select(*place).join(line, is_parent)).c.id)

    def mark(post_ids: Select[Any], *conditions: Any) -> None:
        followed = followups.c.comment_id.in_(
            select(comments.c.id).where(comments.c.post_id.in_(post_ids))
        )
        connection.execute(
            update(followups).where(followed, ~followups.c.frozen, *conditions).values(stale=True)
        )

    mark(above)
    for source_id in {post.source_id for post in changed}:
        own = [post for post in changed if post.source_id == source_id]
        earliest = min(post.written_at for post in own)
        authors = posts.c.author.in_({post.author for post in own} - {""})
        recent = posts.c.written_at >= earliest - LONGEST_WINDOW_HOURS * HOUR
        mark(
            select(posts.c.id).where(posts.c.source_id == source_id, authors, recent),
            followups.c.ends_at >= earliest,
        )


def mark_pending_stale(db: Database) -> None:
    db.change(update(followups).where(followups.c.final.is_(False)).values(stale=True))


def _below(connection: Connection, post: Post) -> list[Post]:
    tree = select(posts.c.key).filter_by(id=post.id).cte(recursive=True)
    same_source = posts.c.source_id == post.source_id
    children = select(posts.c.key).join(tree, and_(same_source, posts.c.parent_key == tree.c.key))
    found = posts.c.key.in_(select(tree.union(children).c.key))
    below = records(
        connection, Post, select(posts).where(same_source, found, posts.c.id != post.id)
    )
    return sorted(below, key=lambda one: (one.written_at, one.id))


def _scene(connection: Connection, followup: Followup) -> Scene:
    its = select(posts).join(comments).where(comments.c.id == followup.comment_id)
    (post,) = records(connection, Post, its)
    later = (
        select(posts)
        .filter_by(source_id=post.source_id, author=post.author)
        .where(tuple_(posts.c.written_at, posts.c.id) > (post.written_at, post.id))
    )

    def by_author(start: float, end: float) -> list[Post]:
        within = later.where(posts.c.written_at.between(start, end))
        return records(connection, Post, within) if post.author else []

    sent = (
        select(replies.c.text).join(decisions).where(decisions.c.comment_id == followup.comment_id)
    )
    decision = (
        decisions.c.id == followup.decision_id if followup.decision_id else decisions.c.current
    )
    return Scene(
        followup,
        post,
        _below(connection, post),
        by_author,
        connection.scalar(sent.where(decision)) or "",
        connection.scalar(select(sources.c.known_until).filter_by(id=post.source_id)) or 0.0,
    )


def measure_due(db: Database, measure: Measure, count: int) -> int:
    """Measure those that new posts have touched or whose window has ended. Return how many."""
    known_until = (
        select(sources.c.known_until)
        .select_from(comments.join(posts).join(sources))
        .where(comments.c.id == followups.c.comment_id)
        .scalar_subquery()
    )
    ended = (followups.c.final.is_(False), followups.c.ends_at <= time.time())
    due = (
        select(followups)
        .where(followups.c.stale.is_(True))
        .union_all(
            select(followups).where(*ended, ~followups.c.stale, followups.c.ends_at <= known_until)
        )
        .limit(count)
    )
    if not db.rows(due):  # Most rounds have nothing to do, and need not wait for the write lock.
        return 0
    with db.writing() as connection:
        found = records(connection, Followup, due)
        for followup in found:
            columns = {**measure(_scene(connection, followup)), "stale": False}
            if reply_id := columns.pop("reply_post_id", None):
                mark_ours(connection, reply_id)
            connection.execute(update(followups).filter_by(id=followup.id).values(columns))
    return len(found)


def reply_scores(db: Database) -> list[float]:
    """The incivility scores under our replies, where the window has ended."""
    finished = (followups.c.about == Followed.REPLY, followups.c.final)
    return db.values(select(followups.c.incivility_score).where(*finished))


def set_levels(db: Database, level_of: Callable[[float], str]) -> None:
    score = followups.c.incivility_score
    with db.writing() as connection:
        for value in connection.scalars(select(score).where(score.is_not(None)).distinct()).all():
            connection.execute(
                update(followups).where(score == value).values(incivility=level_of(value))
            )


def followups_of(db: Database, comment_ids: Sequence[int]) -> dict[int, Followup]:
    """For each comment: the follow-up of the reply that stands, or else its own."""
    standing = or_(followups.c.about == Followed.COMMENT, decisions.c.current)
    joined = select(followups).outerjoin(decisions, decisions.c.id == followups.c.decision_id)
    query = joined.where(standing).order_by(func.coalesce(followups.c.decision_id, 0))
    parts = (query.where(followups.c.comment_id.in_(part)) for part in in_parts(comment_ids))
    return {one.comment_id: one for part in parts for one in db.all(Followup, part)}


def keys_to_check(db: Database, source_id: int, checked_before: float, count: int) -> list[str]:
    """The queued posts with an open window that were checked longest ago, now marked as checked."""
    query = (
        select(posts.c.key, comments.c.id)
        .select_from(followups.join(comments).join(posts))
        .where(followups.c.final.is_(False), followups.c.ends_at.is_not(None))
        .where(followups.c.checked_at < checked_before, posts.c.source_id + 0 == source_id)
        .where(~posts.c.deleted, ~posts.c.erased)
    )
    found = dict(db.rows(query.order_by(followups.c.checked_at).limit(count)))
    if found:
        checked = update(followups).where(followups.c.comment_id.in_(found.values()))
        db.change(checked.values(checked_at=time.time()))
    return list(found)
