"""Stored replies: the drafts, and the templates, edits and own words that are scored beside
them.
"""

from collections.abc import Sequence
from dataclasses import replace

from counterspeech.drafting.ranking import sort_key
from counterspeech.drafting.scoring import Scorer
from counterspeech.drafting.screening import repeats
from counterspeech.drafting.suggest import Suggestion
from counterspeech.outcomes import Outcome
from counterspeech.store import comments, decisions, replies
from counterspeech.store.comments import Comment
from counterspeech.store.database import Database
from counterspeech.store.replies import Reply
from counterspeech.store.states import ReplySource
from counterspeech.team.voice import team_voice
from counterspeech.text import checked

LATELY_SENT = 100


def add_templates(db: Database, scorer: Scorer, comment: Comment) -> None:
    """Score each of the team's templates that this comment does not have yet."""
    known = {reply.text for reply in replies.get_replies(db, comment.id)}
    if missing := [text for text in team_voice(db).templates if text not in known]:
        scored = scorer.score([comment.text] * len(missing), missing)
        replies.add_replies(db, comment.id, scored, ReplySource.TEMPLATE)


def add_own(db: Database, scorer: Scorer, comment_id: int, text: str) -> int:
    scored = scorer.score([comments.get_comment(db, comment_id).text], [checked(text, "reply")])
    return replies.add_replies(db, comment_id, scored, ReplySource.OWN)[0]


def as_written(db: Database, scorer: Scorer, reply_id: int, text: str) -> int:
    """The reply that has this text: the given one, or a newly scored edit of it."""
    reply, text = replies.get_reply(db, reply_id), checked(text, "reply")
    if text.splitlines() == reply.text.splitlines():
        return reply_id
    comment = comments.get_comment(db, reply.comment_id)
    (scored,) = scorer.score([comment.text], [text])
    edit = replace(scored, provenance=reply.candidate.provenance | scored.provenance)
    original = reply.edit_of or reply_id
    return replies.add_replies(db, comment.id, [edit], reply.source, original)[0]


def on_offer(stored: Sequence[Reply], outcome: Outcome, templates: Sequence[str]) -> list[Reply]:
    """Best first, each in its latest wording, without templates that have since been removed."""
    latest = {reply.edit_of or reply.id: reply for reply in stored}.values()
    offered = [reply for reply in latest if reply.origin != "template" or reply.text in templates]
    return sorted(offered, key=lambda reply: sort_key(reply.candidate, outcome))


def keep_suggestion(db: Database, scorer: Scorer, found: Suggestion, paper: bool) -> list[Reply]:
    """Store a pasted comment's drafts, so that they can be judged. Return the replies to offer."""
    comment = comments.get_comment(db, comments.add_pasted(db, found.comment))
    ids = replies.add_replies(db, comment.id, found.candidates)
    drafts = [replies.get_reply(db, reply_id) for reply_id in ids]
    if paper:  # The paper has no templates, and an order of its own.
        return drafts
    add_templates(db, scorer, comment)
    templates = [r for r in replies.get_replies(db, comment.id) if r.source is ReplySource.TEMPLATE]
    return on_offer(drafts + templates, found.outcome, team_voice(db).templates)


def set_aside(reply: Reply) -> bool:
    """Flagged replies are set aside, but never a person's own words or edit."""
    return bool(reply.candidate.flags) and reply.origin in ("draft", "template")


def sent_lately(db: Database, offered: Sequence[Reply]) -> set[int]:
    """The ids of those that nearly repeat a recent reply, which readers would take for a bot."""
    sent = decisions.lately_sent(db, LATELY_SENT)
    return {reply.id for reply in offered if repeats(reply.text, sent)}
