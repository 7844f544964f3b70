"""The names that a field's column goes by, and what its cells should look like."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

# Other names for each field, most likely first.
ALIASES: dict[str, tuple[str, ...]] = {
    "comment": (
        *("comments", "hatespeech", "hate_speech"),
        *("text", "body", "message", "content", "contents"),
    ),
    "reply": ("counterspeech", "counter_narrative", "response"),
    "body": ("text", "comment", "message", "content", "contents"),
    "id": ("source_id", "comment_id", "message_id", "cid"),
    "parent_id": ("parent_comment_id", "in_reply_to_id", "reply_to_message_id", "parent"),
    "author": ("author_id", "user", "username"),
    "thread_id": ("link_id",),
    "style": ("required_types",),
    "link": ("url", "permalink"),
    "parent": ("parent_comment", "context"),
    "created_at": ("created_utc", "created", "created_time", "timestamp", "date", "time"),
    "item": ("item_id", "task_id", "id"),
    "annotator": ("annotator_id", "rater", "rater_id", "coder", "worker_id"),
}
TEXT_FIELDS = frozenset({"comment", "reply", "body"})

_COUNT = re.compile(r"[-+]?\d[\d.,' \xa0]*[km]?|true|false", re.IGNORECASE)


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """The same for names that differ in letter case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", name[:200].casefold())


def field_keys(field: str) -> list[str]:
    return [column_key(name) for name in (field, *ALIASES.get(field, ()))]


def keys_of(fields: Iterable[str]) -> set[str]:
    return {key for field in fields if field for key in field_keys(field)}


def holds_counts(filled: Sequence[str]) -> bool:
    """Mostly numbers, as under a `Comments` header that counts them."""
    return sum(bool(_COUNT.fullmatch(cell)) for cell in filled) > len(filled) / 2


def holds_ids(filled: Sequence[str], ids: Collection[str]) -> bool:
    """A `parent` column holds the parent's text in some files, and its id in others."""
    return all(re.fullmatch(r"[\w.:/-]+", cell) for cell in filled) and any(
        cell == "root" or cell in ids or re.search(r"\d", cell) for cell in filled
    )
