"""Deleting comments, or all that one author wrote, with every copy in the database."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    and_,
    delete,
    false,
    func,
    or_,
    select,
    true,
    tuple_,
    update,
)

from counterspeech.store.database import Database, in_parts, records
from counterspeech.store.posts import answers_to, forget_parents
from counterspeech.store.schema import (
    comments,
    decisions,
    enrolments,
    items,
    judgments,
    posts,
    replies,
    sources,
    studies,
    subjects,
)
from counterspeech.store.states import CommentState, ItemKind, StudyState

EXAMPLES = 5
Condition = ColumnElement[bool]


@dataclass(frozen=True)
class TouchedStudy:
    name: str
    state: StudyState
    items: int


@dataclass(frozen=True)
class Reach:
    """How many rows a deletion would take."""

    comments: int
    examples: list[str]
    """The first few of those comments."""
    posts: int
    accounts: list[str]
    """If an author was chosen: each account that has used the name, with its source."""
    enrolments: int
    replies: int
    judgments: int
    decisions: int
    studies: list[TouchedStudy]


@dataclass(frozen=True)
class Selection:
    """What to delete: one comment, or all before a time, with some words, or by one author."""

    comment_id: int | None = None
    before: float | None = None
    containing: str = ""
    author_names: Collection[str] = ()
    """Every stored spelling of the author's name."""


def author_names(db: Database) -> set[str]:
    columns = (comments.c.author, posts.c.author, posts.c.author_name, subjects.c.author)
    return {name for column in columns for name in db.values(select(column).distinct()) if name}


def _accounts(names: Collection[str]) -> Condition:
    """An account's posts, also those that it wrote under another name."""
    named = or_(posts.c.author.in_(names), posts.c.author_name.in_(names))
    account = (posts.c.source_id, posts.c.author)
    return tuple_(*account).in_(select(*account).where(named).correlate(None))


def _doomed(chosen: Selection) -> tuple[Condition, Condition, Condition]:
    """Conditions on comments, study items and posts. A comment takes its copies with it."""
    # A study made from a table, and a source, have texts that are nowhere else.
    in_study: Condition = false()
    in_source: Condition = false()
    if chosen.containing:
        named, in_study, in_source = (
            column.contains(chosen.containing, autoescape=True)
            for column in (comments.c.text, items.c.comment, posts.c.text)
        )
    elif chosen.before is not None:
        named, in_study, in_source = (
            table.c.created_at < chosen.before for table in (comments, items, posts)
        )
    elif chosen.author_names:
        in_source = _accounts(chosen.author_names)
        theirs = comments.c.post_id.in_(select(posts.c.id).where(in_source).correlate(None))
        named = or_(comments.c.author.in_(chosen.author_names), theirs)
    else:
        named = comments.c.id == chosen.comment_id
    digests = select(comments.c.digest).where(named).correlate(None)
    pasted_copy = and_(comments.c.state == CommentState.PASTED, comments.c.digest.in_(digests))
    copy_in_study = or_(in_study, items.c.digest.in_(digests))
    queued = posts.c.id.in_(select(comments.c.post_id).where(named).correlate(None))
    return (
        or_(named, pasted_copy),
        and_(items.c.kind == ItemKind.PAIR, copy_in_study),
        and_(~posts.c.erased, or_(in_source, queued)),
    )


def _count(connection: Connection, source: Any, doomed: Condition) -> int:
    return connection.execute(select(func.count()).select_from(source).where(doomed)).scalar_one()


def _reach(connection: Connection, chosen: Selection) -> Reach:
    doomed, doomed_items, doomed_posts = _doomed(chosen)
    touched = select(studies.c.name, studies.c.state, func.count().label("items")).join(items)
    elsewhere = items.c.digest.in_(select(comments.c.digest).where(doomed))
    only_in_studies = select(items.c.comment).where(doomed_items, ~elsewhere).distinct()
    texts = select(comments.c.text).where(doomed).union_all(only_in_studies)
    account = posts.c.author + " (" + sources.c.name + ")"
    accounts = select(account).select_from(posts.join(sources)).where(doomed_posts).distinct()
    return Reach(
        comments=_count(connection, texts.subquery(), true()),
        examples=list(connection.scalars(texts.limit(EXAMPLES))),
        posts=_count(connection, posts, doomed_posts),
        accounts=list(connection.scalars(accounts)) if chosen.author_names else [],
        enrolments=_count(connection, comments.join(enrolments), doomed),
        replies=_count(connection, comments.join(replies), doomed),
        judgments=_count(connection, comments.join(replies).join(judgments), doomed),
        decisions=_count(connection, comments.join(decisions), doomed),
        studies=records(
            connection, TouchedStudy, touched.where(doomed_items).group_by(studies.c.id)
        ),
    )


def deletion_reach(db: Database, chosen: Selection) -> Reach:
    with db.reading() as connection:
        return _reach(connection, chosen)


def delete_comments(db: Database, chosen: Selection) -> int:
    doomed, doomed_items, doomed_posts = _doomed(chosen)
    with db.writing() as connection:
        count = _reach(connection, chosen).comments
        texts = select(func.trim(comments.c.text, " \t\r\n")).where(doomed).correlate(None)
        forget_parents(connection, comments.c.parent.in_(texts))
        post_ids = connection.scalars(select(posts.c.id).where(doomed_posts)).all()
        if chosen.author_names:
            accounts = select(posts.c.source_id, posts.c.author).where(doomed_posts)
            theirs = tuple_(subjects.c.source_id, subjects.c.author).in_(accounts)
            named = subjects.c.author.in_(chosen.author_names)
            connection.execute(update(subjects).where(or_(theirs, named)).values(author=None))
        connection.execute(delete(items).where(doomed_items))
        connection.execute(delete(comments).where(doomed))
        # The empty row holds its thread together, and keeps a later import from restoring it.
        blank = dict.fromkeys(("text", "author", "author_name", "link", "superseded"), "")
        for part in in_parts(post_ids):
            forget_parents(connection, answers_to(part))
            erased = update(posts).where(posts.c.id.in_(part))
            connection.execute(erased.values(**blank, erased=True, unread=False))
    db.forget_deleted()
    return count
