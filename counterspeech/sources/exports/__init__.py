"""Platforms' JSON exports, with a module for each platform.

A format is known by the keys of its posts. They are looked for at any depth, so one format covers
an array, a page from an API and a whole account's archive.
"""

from collections import ChainMap
from collections.abc import Iterable, Iterator
from typing import Any

from counterspeech.sources.documents import Document
from counterspeech.sources.exports import discord, facebook, mastodon, reddit, telegram, youtube
from counterspeech.sources.exports.format import Exported, Format, Record
from counterspeech.sources.limits import check_shape
from counterspeech.sources.summary import Summary

FORMATS = (
    *(reddit.POSTS, mastodon.STATUSES, mastodon.ARCHIVE, telegram.MESSAGES, discord.MESSAGES),
    *(youtube.API, youtube.DOWNLOADER, youtube.YT_DLP),
    *(facebook.GRAPH, facebook.COMMENTS, facebook.MESSENGER),
)
SAMPLE = 20
ALWAYS = ("id", "parent_id", "author", "author_id")
"""The columns that every export has, even if they are blank."""
REPLY_KEYS = ("replies", "comments")

Found = tuple[Record, Record] | None
"""A post's record and the objects around it. None is an entry among them that holds no post."""


def recognise(value: Any, deep: bool) -> Format | None:
    """The format of the first post in `value`. With `deep`, objects are searched inside too."""
    if isinstance(value, dict):
        if export := next((export for export in FORMATS if export.recognises(value)), None):
            return export
        value = [inner for inner in value.values() if deep and isinstance(inner, dict | list)]
    elif isinstance(value, list):
        value = value[:SAMPLE]
    else:
        return None
    return next(filter(None, (recognise(inner, deep) for inner in value)), None)


def post_records(
    name: str, export: Format, parsed: Iterable[Document], summary: Summary
) -> Iterator[tuple[int, Record]]:
    """A flat record for each post. Its number is its line or, in an array, its position."""
    number = entries = 0
    for line, value in parsed:
        for found in _search(export, value, ChainMap()) or [None]:
            number, entries = max(line, number + 1), entries + 1
            check_shape(name, rows=entries)
            post = export.post(*found) if found else None
            if found and post:
                yield number, _flat(export, found[0], post)
            else:
                summary.skip(number, "It is a notice or another entry that is not a post.")


def _search(export: Format, value: Any, around: ChainMap[str, Any]) -> list[Found]:
    if isinstance(value, list):
        each = [_search(export, entry, around) for entry in value if isinstance(entry, dict | list)]
        return [found for entry in each for found in entry or [None]] if any(each) else []
    if not isinstance(value, dict) or not value:
        return []
    # Beside a list of posts, a text is the list's own, as in {"message": "ok", "data": […]}.
    has_text = isinstance(value.get(export.text_key), str) and "data" not in value
    is_post = has_text or export.recognises(value)
    found: list[Found] = [(value, around)] if is_post else []
    for inner in map(value.get, REPLY_KEYS) if is_post else value.values():
        if isinstance(inner, dict | list):
            found += _search(export, inner, around.new_child(value))
    return found


def _flat(export: Format, record: Record, post: Exported) -> Record:
    """The record's other plain values stay, so that `hostile` and --column still work."""
    flat = {
        key: value
        for key, value in record.items()
        if isinstance(value, str | bool) and key not in export.misleading
    }
    fields = post._replace(author_id=post.author_id or post.author)._asdict()
    ours = {export.text_key: fields.pop("text")}
    for key, value in fields.items():
        if value or key in ALWAYS:
            ours[key] = value or flat.get(key, "")
    return ours | flat | ours  # Ours come first, and win.
