"""How a thread gives the two outcomes of each reply to a hostile comment."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Formula:
    """S = alpha · Σ uncivil^exponent − (1 − alpha) · Σ civil^exponent, summed over authors."""

    alpha: float = 0.8
    exponent: float = 0.5
    low_quantile: float = 0.25
    high_quantile: float = 0.75
    hostile_from: float = 0.4
    """The detector's probability from which a post counts as hostile. Its own threshold is lower,
    to catch more; here its false alarms would make every long thread look uncivil."""

    def cuts(self, scores: Sequence[float]) -> tuple[float, float]:
        low, high = np.quantile(scores, [self.low_quantile, self.high_quantile])
        return float(low), float(high)


def incivility_level(score: float, cuts: tuple[float, float]) -> str:
    """Equal scores get equal levels, and a reply that nobody answered (0) is always medium."""
    if score != 0 and score <= cuts[0]:
        return "low"
    return "high" if score != 0 and score > cuts[1] else "medium"


def reentry_level(came_back_hostile: bool | None) -> str:
    """None is an author who did not come back."""
    if came_back_hostile is None:
        return "none"
    return "hateful" if came_back_hostile else "non_hateful"


@dataclass(frozen=True)
class Post:
    parent: int | None
    """The parent's position among the posts."""
    author: str | None
    """None where deleted or missing."""
    hostile: bool


@dataclass(frozen=True)
class Pair:
    comment: int
    reply: int
    incivility_score: float
    reentry: str


class _Tally:
    """Comments by author and kind, with the incivility score kept current as they are added."""

    def __init__(self, formula: Formula) -> None:
        self.formula = formula
        self.counts: Counter[tuple[str | int, bool]] = Counter()
        self.score = 0.0

    def add(self, key: tuple[str | int, bool], count: int) -> None:
        alpha, exponent = self.formula.alpha, self.formula.exponent
        before = self.counts[key]
        self.counts[key] += count
        weight = alpha if key[1] else alpha - 1
        self.score += weight * ((before + count) ** exponent - before**exponent)

    def merged(self, other: "_Tally") -> "_Tally":
        # The smaller goes into the larger, which keeps a deep thread near linear time.
        large, small = (self, other) if len(self.counts) >= len(other.counts) else (other, self)
        for key, count in small.counts.items():
            large.add(key, count)
        return large


def scores_below(posts: Sequence[Post], formula: Formula) -> dict[int, float]:
    """S for each post, working up from the leaves. A post on a cycle is never reached."""
    waiting = Counter(post.parent for post in posts)
    ready = [at for at in range(len(posts)) if not waiting[at]]
    below: defaultdict[int, _Tally] = defaultdict(lambda: _Tally(formula))
    scores = {}
    while ready:
        at = ready.pop()
        post, tally = posts[at], below.pop(at, None) or _Tally(formula)
        # Rounded, so that the order of sums breaks no tie. Adding zero turns -0.0 into 0.0.
        scores[at] = round(tally.score, 6) + 0.0
        if post.parent is not None:
            tally.add((post.author or at, post.hostile), 1)
            below[post.parent] = below[post.parent].merged(tally)
            waiting[post.parent] -= 1
            if not waiting[post.parent]:
                ready.append(post.parent)
    return scores


def find_pairs(posts: Sequence[Post], formula: Formula, all_replies: bool = False) -> list[Pair]:
    """Every hostile comment with each direct reply by another author, and what followed.

    With `all_replies`, the comment need not be hostile.
    """
    came_back_hostile: defaultdict[tuple[int | None, str | None], bool] = defaultdict(bool)
    for post in posts:
        if post.author:
            came_back_hostile[post.parent, post.author] |= post.hostile
    scores = scores_below(posts, formula)
    pairs = []
    for at, reply in enumerate(posts):
        if reply.parent is None or at not in scores:
            continue
        comment = posts[reply.parent]
        by_another = not comment.author or comment.author != reply.author
        if by_another and (comment.hostile or all_replies):
            reentry = reentry_level(came_back_hostile.get((at, comment.author)))
            pairs.append(Pair(reply.parent, at, scores[at], reentry))
    return pairs
