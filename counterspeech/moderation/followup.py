"""What followed a reply, or a comment that got none. It is measured as `label` measures threads."""

import time
from collections.abc import Sequence
from typing import Any

from rapidfuzz import fuzz

from counterspeech import threads
from counterspeech.store import followups
from counterspeech.store.database import Database
from counterspeech.store.followups import HOUR, Scene
from counterspeech.store.posts import Post
from counterspeech.store.preferences import recall, remember
from counterspeech.store.states import Followed
from counterspeech.team.periods import team_periods
from counterspeech.text import letters
from counterspeech.threads import Formula

MEASURE_AT_ONCE = 50
SAME_REPLY = 85
"""In percent. A pasted reply may have gained a greeting, or lost a typing error."""
REPLIES_FOR_QUARTILES = 100
BY_SIGN = (0.0, 0.0)
"""The cuts until there are enough replies. Among a few, the only uncivil thread could be `low`."""


def likeness(posted: str, sent: str) -> float:
    return fuzz.ratio(letters(posted), letters(sent)) if letters(sent) else 0


def _our_reply(scene: Scene) -> Post | None:
    comment = scene.post
    answers = [
        post
        for post in scene.below
        if post.parent_key == comment.key and not (post.author and post.author == comment.author)
    ]
    ranked = {post: (post.ours, likeness(post.text, scene.sent)) for post in answers}
    best = max(ranked, key=ranked.__getitem__, default=None)
    return best if best and ranked[best] >= (False, SAME_REPLY) else None


def _hostile(post: Post, formula: Formula) -> bool:
    if post.given_hostile is not None:
        return post.given_hostile
    return (post.severity or 0) >= formula.hostile_from


def _after_reply(
    comment: Post, reply: Post, below: Sequence[Post], formula: Formula
) -> tuple[float, str]:
    place = {post.key: at for at, post in enumerate(below, 1)} | {comment.key: 0}
    thread = [threads.Post(None, comment.author or None, hostile=True)] + [
        threads.Post(place.get(post.parent_key), post.author or None, _hostile(post, formula))
        for post in below
    ]
    (pair,) = (
        pair for pair in threads.find_pairs(thread, formula) if pair.reply == place[reply.key]
    )
    return pair.incivility_score, pair.reentry


def _after_comment(comment: Post, below: Sequence[Post], formula: Formula) -> tuple[float, str]:
    """With no reply to answer, the author comes back by posting anywhere below the comment."""
    thread = [threads.Post(None, comment.author or None, hostile=True)]
    thread += [threads.Post(0, post.author or None, _hostile(post, formula)) for post in below]
    again = [post.hostile for post in thread[1:] if post.author and post.author == comment.author]
    reentry = threads.reentry_level(any(again) if again else None)
    return threads.scores_below(thread, formula)[0], reentry


def measured(
    scene: Scene, formula: Formula, window_hours: float, cuts: tuple[float, float]
) -> dict[str, Any]:
    comment, followup, reply = scene.post, scene.followup, _our_reply(scene)
    start = reply if followup.about is Followed.REPLY else comment
    if start is None:
        return {} if followup.final else {"ends_at": None}
    hours = followup.hours or window_hours
    ends_at = start.written_at + hours * HOUR
    below = [post for post in scene.below if post.written_at <= ends_at]
    if followup.about is Followed.REPLY:
        score, reentry = _after_reply(comment, start, below, formula)
    else:
        others = [post for post in below if post is not reply and not post.ours]
        score, reentry = _after_comment(comment, others, formula)
    later = scene.by_author(start.written_at, ends_at)
    final = ends_at <= min(scene.known_until, time.time())
    counts = len(later), sum(_hostile(post, formula) for post in later)
    if followup.hours:  # An erased post loses its author, but it was still written.
        before = followup.later_posts or 0, followup.later_hostile or 0
        counts = counts if counts[0] >= before[0] else (before[0], max(before[1], counts[1]))
    return {
        "reply_post_id": reply and reply.id,
        "ends_at": ends_at,
        "final": final,
        "hours": hours if final else followup.hours,
        "incivility_score": score,
        "incivility": threads.incivility_level(score, cuts),
        "reentry": reentry,
        # Sources do not say when a post was deleted, so one that we hear of later does not count.
        "deleted": followup.deleted if followup.final else comment.deleted,
        "later_posts": counts[0],
        "later_hostile": counts[1],
    }


def _cuts(db: Database) -> tuple[float, float]:
    low, high = recall(db, "incivility cuts").get("cuts", BY_SIGN)
    return low, high


def _settle_cuts(db: Database, formula: Formula) -> None:
    """The community's own quartiles are fixed once, so that a level keeps its meaning."""
    if (
        not recall(db, "incivility cuts")
        and len(scores := followups.reply_scores(db)) >= REPLIES_FOR_QUARTILES
    ):
        cuts = formula.cuts(scores)
        followups.set_levels(db, lambda score: threads.incivility_level(score, cuts))
        remember(db, "incivility cuts", {"cuts": cuts})


def follow_up(db: Database, formula: Formula) -> bool:
    """Measure some of the follow-ups that are due. False if there were none."""
    hours, cuts = team_periods(db).window_hours, _cuts(db)
    done = followups.measure_due(
        db, lambda scene: measured(scene, formula, hours, cuts), MEASURE_AT_ONCE
    )
    if done:
        _settle_cuts(db, formula)
    return bool(done)
