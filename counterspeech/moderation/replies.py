"""Stored replies: the drafts, and the templates, edits and own words that are scored beside
them.
"""

import threading
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from counterspeech.drafting.options import Options, Rank
from counterspeech.drafting.ranking import sort_key
from counterspeech.drafting.scoring import Scorer
from counterspeech.drafting.screening import REASONS, repeats
from counterspeech.drafting.suggest import Suggestion
from counterspeech.moderation.experiments.enrolment import voice_for
from counterspeech.outcomes import Outcome
from counterspeech.store import comments, decisions, replies
from counterspeech.store.comments import Comment
from counterspeech.store.database import Database
from counterspeech.store.replies import Reply
from counterspeech.store.states import ReplySource
from counterspeech.team.voice import team_voice
from counterspeech.text import checked, words

LATELY_SENT = 100
_adding_templates = threading.Lock()
"""A page and the drafter may both find a template missing."""


def add_templates(db: Database, scorer: Scorer, comment: Comment) -> None:
    """Score each of the team's templates that this comment does not have yet."""
    with _adding_templates:
        known = {reply.text for reply in replies.get_replies(db, comment.id)}
        if missing := [text for text in voice_for(db, comment).templates if text not in known]:
            scored = scorer.score([comment.text] * len(missing), missing)
            replies.add_replies(db, comment.id, scored, ReplySource.TEMPLATE)


def _with_text(stored: Iterable[Reply], text: str) -> int | None:
    return next((one.id for one in stored if one.text.splitlines() == text.splitlines()), None)


def add_own(db: Database, scorer: Scorer, person: str, comment_id: int, text: str) -> int:
    """The person's own reply with this text. It is scored and stored only the first time."""
    comment, text = comments.get_comment(db, comment_id), checked(text, "reply")
    own = [r for r in replies.get_replies(db, comment_id) if r.source is ReplySource.OWN]
    reply_id = _with_text((reply for reply in own if reply.person == person), text)
    if reply_id is None:
        scored = scorer.score([comment.text], [text])
        (reply_id,) = replies.add_replies(db, comment_id, scored, ReplySource.OWN, person=person)
    replies.choose_wording(db, reply_id)
    return reply_id


def as_written(db: Database, scorer: Scorer, person: str, reply_id: int, text: str) -> int:
    """The reply that has this text: the given one, its original, or this person's edit of it."""
    reply, text = replies.get_reply(db, reply_id), checked(text, "reply")
    if _with_text([reply], text):
        return reply_id
    original = reply.edit_of or reply_id
    stored = replies.get_replies(db, reply.comment_id)
    wordings = (
        r for r in stored if r.id == original or (r.edit_of, r.person) == (original, person)
    )
    chosen = _with_text(wordings, text)
    if chosen is None:
        (scored,) = scorer.score([comments.get_comment(db, reply.comment_id).text], [text])
        edit = replace(scored, provenance=reply.candidate.provenance | scored.provenance)
        (chosen,) = replies.add_replies(
            db, reply.comment_id, [edit], reply.source, original, person=person
        )
    replies.choose_wording(db, chosen)
    return chosen


def unseen_flags(db: Database, shown_id: int | None, reply_id: int) -> list[str]:
    """What the screens hold against newly typed words, which no card has shown yet."""
    flags = [] if reply_id == shown_id else replies.get_reply(db, reply_id).candidate.flags
    return [REASONS[flag] for flag in flags]


def add_missing_fit(db: Database, scorer: Scorer, comment: Comment) -> None:
    """Replies from the first release have no fit, and could not be ranked beside newer ones."""
    for reply in replies.get_replies(db, comment.id):
        if reply.candidate.fit is None:
            (scored,) = scorer.score([comment.text], [reply.text])
            replies.set_criteria(db, reply.id, scored.scores["criteria"])


def in_latest_wording(db: Database, reply_ids: Collection[int], comment_id: int) -> list[Reply]:
    """These replies with all their edits, from which `on_offer` takes the latest."""
    stored = replies.get_replies(db, comment_id)
    originals = {reply.edit_of or reply.id for reply in stored if reply.id in reply_ids}
    return [reply for reply in stored if (reply.edit_of or reply.id) in originals]


def on_offer(
    stored: Sequence[Reply], outcome: Outcome, templates: Sequence[str], rank: Rank = Rank.MERIT
) -> list[Reply]:
    """Best first, each in its latest wording, without templates that have since been removed."""
    in_order = sorted(stored, key=lambda reply: reply.chosen_at)
    latest = {reply.edit_of or reply.id: reply for reply in in_order}.values()
    offered = [reply for reply in latest if reply.origin != "template" or reply.text in templates]
    return sorted(offered, key=lambda reply: sort_key(reply.candidate, outcome, rank))


def keep_suggestion(
    db: Database, scorer: Scorer, found: Suggestion, options: Options
) -> list[Reply]:
    """Store a pasted comment's drafts, so that they can be judged. Return the replies to offer."""
    comment = comments.get_comment(db, comments.add_pasted(db, found.comment))
    ids = replies.add_replies(db, comment.id, found.candidates)
    drafts = [replies.get_reply(db, reply_id) for reply_id in ids]
    if options.paper:  # The paper has no templates, and an order of its own.
        return drafts
    add_templates(db, scorer, comment)
    templates = [r for r in replies.get_replies(db, comment.id) if r.source is ReplySource.TEMPLATE]
    return on_offer(drafts + templates, found.outcome, team_voice(db).templates, options.rank)


def set_aside(reply: Reply) -> bool:
    """Flagged replies are set aside, but never a person's own words or edit."""
    return bool(reply.candidate.flags) and reply.origin in ("draft", "template")


def sent_lately(db: Database, offered: Sequence[Reply]) -> set[int]:
    """The ids of those that nearly repeat a recent reply, which readers would take for a bot."""
    sent = decisions.lately_sent(db, LATELY_SENT)
    return {reply.id for reply in offered if repeats(reply.text, sent)}


def before_rules(reply: Reply, rules: str) -> bool:
    """Whether a draft in the queue was written under other rules than these."""
    provenance = reply.candidate.provenance
    if "rules" in provenance:
        return bool(provenance["rules"] != rules)
    # A draft that does not name its rules still has them in its prompt.
    prompt = " ".join(part["content"] for part in provenance.get("prompt", ()))
    return bool(prompt) and " ".join(words(rules)) not in " ".join(words(prompt))
