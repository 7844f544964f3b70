"""Facebook's comments from the Graph API, and comments and messages from an account's download."""

import re

from counterspeech.sources.exports.format import Exported, Format, Record, text_at

COMMENT_KEYS = frozenset({"timestamp", "comment", "author", "group"})

_ESCAPED_BYTES = re.compile(r"[\xc2-\xf4][\x80-\xbf]")


def _mended(text: str) -> str:
    """A download escapes each UTF-8 byte as if it were a character: é is \\u00c3\\u00a9."""
    from ftfy import fix_encoding

    return text if text.isascii() else fix_encoding(text)


def _from_graph(record: Record, around: Record) -> Exported:
    # A reply either names its parent or is listed inside it.
    enclosing = text_at(around, "id") if "created_time" in around else ""
    return Exported(
        text_at(record, "message"),
        id=text_at(record, "id"),
        parent_id=text_at(record, "parent", "id") or enclosing,
        author=text_at(record, "from", "name"),
        author_id=text_at(record, "from", "id"),
        link=text_at(record, "permalink_url"),
        created_at=text_at(record, "created_time"),
    )


def _comment(record: Record, around: Record) -> Exported:
    return Exported(
        _mended(text_at(record, "comment")),
        author=_mended(text_at(record, "author")),
        created_at=text_at(record, "timestamp"),
    )


def _message(record: Record, around: Record) -> Exported:
    return Exported(
        "[deleted]" if record.get("is_unsent") else _mended(text_at(record, "content")),
        author=_mended(text_at(record, "sender_name")),
        created_at=text_at(record, "timestamp_ms"),
    )


def _is_from_graph(record: Record) -> bool:
    return "message" in record and "created_time" in record


def _is_comment(record: Record) -> bool:
    """Any table may have a time and a comment, so it takes no other key, or Facebook's escapes."""
    if "comment" not in record or not text_at(record, "timestamp").isdigit():
        return False
    return record.keys() <= COMMENT_KEYS or bool(_ESCAPED_BYTES.search(text_at(record, "comment")))


def _is_message(record: Record) -> bool:
    return "sender_name" in record and "timestamp_ms" in record


GRAPH = Format("Facebook Graph API comments", "message", _is_from_graph, _from_graph)
COMMENTS = Format("Facebook comments", "comment", _is_comment, _comment)
MESSENGER = Format("Facebook messages", "content", _is_message, _message)
