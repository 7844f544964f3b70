"""Reddit's comments and submissions, as its API and the Pushshift dumps give them."""

import re
import string
from xml.sax.saxutils import unescape

from counterspeech.sources.cells import is_removed
from counterspeech.sources.exports.format import Exported, Format, Record, text_at

SITE = "https://www.reddit.com"
BASE_36 = string.digits + string.ascii_lowercase


def _recognises(record: Record) -> bool:
    if "selftext" in record and "title" in record:
        return True
    return "body" in record and (
        "subreddit" in record
        or text_at(record, "permalink").startswith("/r/")
        or text_at(record, "link_id").startswith("t3_")
        or text_at(record, "parent_id").startswith(("t1_", "t3_"))
    )


def _parent_id(record: Record) -> str:
    """Some dumps give the parent as a number, whose digits in base 36 are its id."""
    parent = text_at(record, "parent_id")
    if not re.fullmatch(r"[0-9]{8,13}", parent):  # An id in base 36 is shorter than this.
        return parent
    number, digits = int(parent), ""
    while number:
        number, digit = divmod(number, 36)
        digits = BASE_36[digit] + digits
    return digits


def _text(record: Record) -> str:
    text = text_at(record, "body") or text_at(record, "selftext")
    if "selftext" in record and not is_removed(text):
        text = f"{text_at(record, 'title')}\n\n{text}".strip()
    # Reddit escapes only <, > and &. Its editor writes &#x200B; for a blank paragraph.
    return unescape(text).replace("&#x200B;", "")


def _post(record: Record, around: Record) -> Exported:
    own, is_submission = text_at(record, "id"), "selftext" in record
    thread = own if is_submission else text_at(record, "link_id").removeprefix("t3_")
    link = text_at(record, "permalink")
    if not link and thread and own:  # Older dumps have no permalink.
        link = f"/comments/{thread}/" + ("" if is_submission else f"_/{own.removeprefix('t1_')}/")
    return Exported(
        _text(record),
        id=own,
        parent_id=_parent_id(record),
        thread_id=thread,
        author=text_at(record, "author") or text_at(record, "author_id"),
        link=SITE + link if link.startswith("/") else link,
        created_at=text_at(record, "created_utc"),
    )


POSTS = Format("Reddit posts", "body", _recognises, _post)
