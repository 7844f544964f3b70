"""Mastodon's statuses from its API, and the ActivityPub notes in an archive's outbox.json."""

import re

from counterspeech.sources.exports.format import Exported, Format, Record, html_text, text_at


def _text(warning: str, html: str) -> str:
    """The content warning is the author's words too, and is shown first."""
    return f"{warning}\n\n{html_text(html)}".strip()


def _status(record: Record, around: Record) -> Exported:
    if isinstance(record.get("reblog"), dict):  # A boost only wraps the post that it shares.
        record = record["reblog"]
    return Exported(
        _text(text_at(record, "spoiler_text"), text_at(record, "content")),
        id=text_at(record, "id"),
        parent_id=text_at(record, "in_reply_to_id"),
        author=text_at(record, "account", "acct") or text_at(record, "account", "username"),
        link=text_at(record, "url") or text_at(record, "uri"),
        created_at=text_at(record, "created_at"),
    )


def _note(record: Record, around: Record) -> Exported:
    actor = text_at(record, "attributedTo")
    address = re.fullmatch(r"https?://([^/]+)/users/([^/]+)", actor)
    return Exported(
        _text(text_at(record, "summary"), text_at(record, "content")),
        id=text_at(record, "id"),
        parent_id=text_at(record, "inReplyTo"),
        author=f"{address[2]}@{address[1]}" if address else actor,
        link=text_at(record, "url") or text_at(record, "id"),
        created_at=text_at(record, "published"),
    )


def _is_status(record: Record) -> bool:
    return "content" in record and isinstance(record.get("account"), dict)


def _is_note(record: Record) -> bool:
    return "content" in record and "attributedTo" in record


STATUSES = Format("Mastodon statuses", "content", _is_status, _status)
ARCHIVE = Format("a Mastodon archive", "content", _is_note, _note)
