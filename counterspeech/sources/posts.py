"""A table's rows as posts: who wrote what, when, and in answer to which other post."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from counterspeech.sources.cells import identifier, is_removed, unix_time
from counterspeech.sources.exports.reddit import SITE
from counterspeech.sources.limits import MAX_TEXT_BYTES, check_size
from counterspeech.sources.summary import counted
from counterspeech.sources.table import Row, Table

LINKING = ("id", "parent", "parent_id", "thread_id", "chat_id")
"""The fields that lead from a post to its parent."""
OPTIONAL = (*LINKING, "link", "author", "created_at")
# What exporters write for the parent of a post that answers no other.
NO_PARENT = frozenset({"", "root", "-", "0", "-1", "na", "nan", "none", "null"})
REMOVED_REASON = "The post was removed. Keep such posts with --verbatim."

_ROUNDED_ID = re.compile(r"\d\.\d+e\+\d+", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Post:
    number: int
    """Its row in the file."""
    text: str
    id: str
    link: str
    author: str
    parent_id: str
    parent: str
    """The parent's text, if the file has it."""
    created_at: float | None
    """In Unix seconds."""


def read_posts(table: Table) -> list[Post]:
    return posts_of(table, table.numbered(["comment"], OPTIONAL))


def posts_of(
    table: Table, numbered: Sequence[tuple[int, Row]], with_parents: bool = True
) -> list[Post]:
    rows = [row for _, row in numbered]
    parents = parent_texts(table, rows) if with_parents else [""] * len(rows)
    posts = [_post(*entry, parent) for entry, parent in zip(numbered, parents, strict=True)]
    notes = table.summary.notes
    if rows and "author" in rows[0] and not any(post.author for post in posts):
        notes.append("No post has an author.")
    if rounded := next((post.id for post in posts if _ROUNDED_ID.fullmatch(post.id)), None):
        notes.append(f"A spreadsheet has rounded ids such as {rounded[:40]}, so they may clash.")
    unread = [
        row["created_at"]
        for row, post in zip(rows, posts, strict=True)
        if post.created_at is None and row.get("created_at", "").strip()
    ]
    if unread:
        notes.append(
            f"Left out {counted(len(unread), 'time')}, such as '{unread[0][:40]}': "
            "only Unix time and ISO 8601 are read."
        )
    return posts


def _post(number: int, row: Row, parent: str) -> Post:
    link, author = row.get("link", "").strip(), identifier(row.get("author", ""))
    return Post(
        number=number,
        text=row["comment"],
        id=identifier(row.get("id", "")),
        link=SITE + link if link.startswith("/r/") else link,
        author="" if is_removed(author) else author,
        parent_id=post_id(row["parent_id"]) if names_a_parent(row) else "",
        parent=parent,
        created_at=unix_time(row["created_at"]) if row.get("created_at") else None,
    )


def post_id(cell: str) -> str:
    """An id as it is compared: without the prefix that Reddit gives to a parent's."""
    return identifier(cell).removeprefix("t1_").removeprefix("t3_")


def names_a_parent(row: Row) -> bool:
    return post_id(row.get("parent_id", "")).lower() not in NO_PARENT


def scope(row: Row) -> str:
    """Some platforms number the posts of each thread or chat from 1."""
    return post_id(row.get("thread_id") or row.get("chat_id", ""))


def parent_positions(rows: Sequence[Row]) -> list[int | None]:
    """Where each row's parent is among the rows."""
    position = {
        (scope(row), post_id(row["id"])): at
        for at, row in enumerate(rows)
        if row.get("id", "").strip()
    }
    parents = (post_id(row.get("parent_id", "")) for row in rows)
    # A submission often has no thread id of its own.
    return [
        position.get((scope(row), parent), position.get(("", parent)))
        for row, parent in zip(rows, parents, strict=True)
    ]


def missing_parents(rows: Sequence[Row], parents: Sequence[int | None]) -> str | None:
    """A sentence about the parents that are named but are not among the rows."""
    pairs = zip(rows, parents, strict=True)
    missing = [row["parent_id"] for row, at in pairs if at is None and names_a_parent(row)]
    if not missing:
        return None
    example = f"such as '{missing[0][:40]}'"
    if all(at is None for at in parents):
        return f"No parent matches any post's id: the parents have ids {example}."
    return f"The file lacks the parent of {counted(len(missing), 'post')}, {example}."


def parent_texts(table: Table, rows: Sequence[Row]) -> list[str]:
    """Each row's `parent` cell, or else the comment of the row that its `parent_id` names."""
    texts = [row.get("parent", "").strip() for row in rows]
    if not rows or "parent_id" not in rows[0]:
        return texts
    parents = parent_positions(rows)
    comments = ["" if is_removed(row["comment"]) else row["comment"].strip() for row in rows]
    for at, parent in enumerate(parents):
        if parent is not None and parent != at and not texts[at]:
            texts[at] = comments[parent]
    # One long post with many replies is stored again with each of them.
    check_size(table.name, sum(map(len, texts)), MAX_TEXT_BYTES, " of parents' text")
    if note := missing_parents(rows, parents):
        table.summary.notes.append(note)
    return texts
