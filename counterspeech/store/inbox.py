"""Posts that the detector has yet to read, and queueing those that need a person."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, exists, func, select, update
from sqlalchemy.dialects.sqlite import insert

from counterspeech.store.comments import new_row
from counterspeech.store.database import Database
from counterspeech.store.followups import mark_stale
from counterspeech.store.posts import SCOPE_MARK, Post
from counterspeech.store.schema import comments, decisions, followups, post_counts, posts, replies
from counterspeech.store.states import CommentState, Followed, Tier

DAY = 86_400
ID_PREFIXES = ("", "t1_", "t3_")
"""A plain import keeps Reddit's, and a source of files drops them."""


@dataclass(frozen=True)
class Verdict:
    post: Post
    severity: float | None
    ours: bool
    comment: Mapping[str, Any] | None
    """The reading's columns, if the post is to be queued."""


def unread_posts(
    db: Database, count: int, source_id: int | None = None, keys: Collection[str] | None = None
) -> list[Post]:
    query = select(posts).where(posts.c.unread.is_(True))
    if keys is not None:
        query = select(posts).where(
            posts.c.unread.is_not(False), posts.c.source_id == source_id, posts.c.key.in_(keys)
        )
    return db.all(Post, query.order_by(posts.c.id).limit(count))


def count_unread(db: Database) -> int:
    return int(db.values(select(func.count()).where(posts.c.unread.is_(True)))[0])


def replies_sent_under(db: Database, post: Post) -> list[str]:
    """What the team decided to say under this post's parent, unless it has been found there."""
    sibling = posts.alias()
    found = exists().where(
        sibling.c.source_id == post.source_id,
        sibling.c.parent_key == post.parent_key,
        sibling.c.ours,
    )
    used = posts.join(comments).join(decisions).join(replies, replies.c.id == decisions.c.reply_id)
    parent = (posts.c.source_id == post.source_id, posts.c.key == post.parent_key)
    query = (
        select(replies.c.text)
        .select_from(used)
        .where(*parent, ~found, posts.c.author.is_distinct_from(post.author or None))
    )
    return db.values(query) if post.parent_key else []


def read_again_from(db: Database, threshold: float) -> None:
    """After the threshold was lowered, these posts need a person too."""
    unqueued = ~exists().where(comments.c.post_id == posts.c.id)
    passed_over = (posts.c.severity >= threshold, posts.c.text != "", ~posts.c.ours, unqueued)
    db.change(
        update(posts).where(*passed_over, posts.c.given_hostile.is_(None)).values(unread=True)
    )


def _is_new_work(connection: Connection, post: Post, tier: Tier) -> bool:
    """An edit brings a post back if it makes it a threat, or if its earlier words were withdrawn
    or found harmless.
    """
    earlier = select(comments.c.state, comments.c.text).filter_by(post_id=post.id)
    return all(
        state is CommentState.WITHDRAWN
        or (text != post.text and (state is CommentState.NOT_HATE or tier == Tier.THREAT))
        for state, text in connection.execute(earlier)
    )


def _queue(connection: Connection, post: Post, reading: Mapping[str, Any]) -> None:
    parent = select(posts.c.text).filter_by(
        source_id=post.source_id, key=post.parent_key, deleted=False
    )
    given = {
        "source_id": post.key.rpartition(SCOPE_MARK)[2],
        "text": post.text,
        "link": post.link,
        "author": post.author_name,
        "parent": connection.scalar(parent) or "",
    }
    row = new_row(given, CommentState.WAITING)
    # A team that moves from plain imports to a source keeps its decisions.
    spellings = ({**given, "source_id": prefix + given["source_id"]} for prefix in ID_PREFIXES)
    known = select(comments.c.id).where(
        comments.c.key.in_([new_row(one, CommentState.WAITING)["key"] for one in spellings]),
        comments.c.post_id.concat("").is_(None),  # So that SQLite goes by the key's index.
    )
    comment_id = connection.scalar(known)
    connection.execute(update(comments).filter_by(id=comment_id or 0).values(post_id=post.id))
    if comment_id is None:
        values = {**row, **reading, "key": secrets.token_hex(16), "post_id": post.id}
        comment_id = connection.scalar(insert(comments).values(values).returning(comments.c.id))
    connection.execute(insert(followups).values(comment_id=comment_id, about=Followed.COMMENT))
    sent = select(decisions.c.id).filter_by(comment_id=comment_id, action=CommentState.REPLIED)
    for decision_id in connection.scalars(sent).all():
        followed = {"comment_id": comment_id, "decision_id": decision_id, "about": Followed.REPLY}
        connection.execute(insert(followups).values(followed))


def _count_days(connection: Connection, read: Sequence[Post]) -> None:
    """The counts outlive the posts, which expire. They never fall, and a post that expired and
    came again is not counted twice.
    """
    for source_id, day in {(post.source_id, int(post.written_at // DAY)) for post in read}:
        that_day = (posts.c.written_at >= day * DAY, posts.c.written_at < (day + 1) * DAY)
        count = connection.scalar(
            select(func.count()).where(posts.c.source_id == source_id, *that_day)
        )
        new = insert(post_counts).values(source_id=source_id, day=day, posts=count)
        larger = {"posts": func.max(post_counts.c.posts, count)}
        connection.execute(
            new.on_conflict_do_update(index_elements=["source_id", "day"], set_=larger)
        )


def record_verdicts(db: Database, verdicts: Sequence[Verdict]) -> int:
    """Return how many were queued. A post that has changed meanwhile stays unread."""
    queued = 0
    with db.writing() as connection:
        for verdict in verdicts:
            post = verdict.post
            same = update(posts).filter_by(
                id=post.id, text=post.text, deleted=post.deleted, given_hostile=post.given_hostile
            )
            read = same.where(posts.c.unread).values(
                unread=False,
                severity=verdict.severity,
                ours=verdict.ours or posts.c.ours,
                text="" if post.deleted else post.text,
            )
            if (
                connection.execute(read).rowcount
                and verdict.comment
                and _is_new_work(connection, post, verdict.comment["tier"])
            ):
                _queue(connection, post, verdict.comment)
                queued += verdict.comment["tier"] != Tier.UNDER
        mark_stale(connection, [verdict.post for verdict in verdicts])
        _count_days(connection, [verdict.post for verdict in verdicts])
    return queued
