"""Stored replies: the drafts, and the templates, edits and own words that are scored beside
them.
"""

from dataclasses import replace

from counterspeech.drafting.ranking import sort_key
from counterspeech.drafting.scoring import Scorer
from counterspeech.outcomes import Outcome
from counterspeech.store import comments, replies
from counterspeech.store.database import Database, Record
from counterspeech.team.voice import team_voice
from counterspeech.text import checked


def add_templates(db: Database, scorer: Scorer, comment: Record) -> None:
    """Score each of the team's templates that this comment does not have yet."""
    known = {reply["text"] for reply in replies.get_replies(db, "", comment["id"])}
    if missing := [text for text in team_voice(db).templates if text not in known]:
        scored = scorer.score([comment["text"]] * len(missing), missing)
        replies.add_replies(db, comment["id"], scored, "template")


def add_own(db: Database, scorer: Scorer, comment_id: int, text: str) -> int:
    scored = scorer.score([comments.get_comment(db, comment_id)["text"]], [checked(text, "reply")])
    return replies.add_replies(db, comment_id, scored, "own")[0]


def as_written(db: Database, scorer: Scorer, reply_id: int, text: str) -> int:
    """The reply that has this text: the given one, or a newly scored edit of it."""
    reply, text = replies.get_reply(db, "", reply_id), checked(text, "reply")
    if text.splitlines() == reply["text"].splitlines():
        return reply_id
    comment = comments.get_comment(db, reply["comment_id"])
    (scored,) = scorer.score([comment["text"]], [text])
    edit = replace(scored, provenance=reply["provenance"] | scored.provenance)
    original = reply["edit_of"] or reply_id
    return replies.add_replies(db, comment["id"], [edit], reply["source"], original)[0]


def on_offer(stored: list[Record], outcome: Outcome, templates: list[str]) -> list[Record]:
    """Best first, each in its latest wording, without templates that have since been removed."""
    latest = {reply["edit_of"] or reply["id"]: reply for reply in stored}.values()
    return sorted(
        (r for r in latest if r["source"] != "template" or r["edit_of"] or r["text"] in templates),
        key=lambda reply: sort_key(replies.candidate_of(reply), outcome),
    )
