"""Files that are imported under one source: each brings newer posts of the same threads."""

from counterspeech.errors import UserError
from counterspeech.sources.cells import identifier, is_removed, person, yes_or_no
from counterspeech.sources.posts import OPTIONAL, parent_positions, post_id, posts_of, scope
from counterspeech.sources.table import Row, Table
from counterspeech.store.posts import SCOPE_MARK, Arrival


def _key(within: str, own: str) -> str:
    """A thread's first post often has the thread's id, and no thread of its own."""
    return own if within in ("", own) or not own else f"{within}{SCOPE_MARK}{own}"


def _key_of(row: Row) -> str:
    return _key(scope(row), post_id(row["id"]))


def arrivals(table: Table) -> list[Arrival]:
    """Every row, removed posts too. The table's summary is told what is skipped."""
    if not table.column_for("id"):
        raise UserError(
            f"{table.name} has no id column, and a source knows its posts by their ids. "
            "Choose one with --column id=COLUMN, or import it without a source."
        )
    numbered = table.numbered(["comment"], [*OPTIONAL, "author_id", "deleted", "hostile"])
    # A parent of 0 usually means none, but some files number their posts from 0.
    parents = parent_positions([row for _, row in numbered])
    found = []
    for (number, row), post, parent in zip(
        numbered, posts_of(table, numbered, with_parents=False), parents, strict=True
    ):
        where = f"{table.name}, row {number}"
        if not post.id:
            table.summary.skip(number, "The post has no id.")
            continue
        account = identifier(row.get("author_id", "")) or post.author
        removed = is_removed(post.text) and not table.choices.verbatim
        found.append(
            Arrival(
                _key_of(row),
                post.text,
                parent_key=_key(scope(row), post.parent_id)
                if parent is None
                else _key_of(numbered[parent][1]),
                author="" if is_removed(account) else person(account),
                author_name=post.author,
                link=post.link,
                written_at=post.created_at,
                deleted=removed or bool(yes_or_no(row.get("deleted", ""), where)),
                given_hostile=yes_or_no(row.get("hostile", ""), where),
            )
        )
    if found and not any(post.parent_key for post in found):
        table.summary.notes.append(
            "No post names a parent, so this file shows no answer to a reply."
        )
    elif found and not any(at is not None and parents[at] is not None for at in parents):
        table.summary.notes.append(
            "No post here answers an answer. If the platform's threads are flat, as YouTube's are, "
            "the app cannot tell who answered a reply: record those outcomes under Follow-up."
        )
    return found
