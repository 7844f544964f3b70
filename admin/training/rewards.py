"""RL's reward, from the classifiers that serve, and the watch for collapse."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from admin.training.configs import RlConfig
from counterspeech.drafting.scoring import Scorer
from counterspeech.drafting.screening import in_another_language
from counterspeech.drafting.tidying import tidy
from counterspeech.errors import UserError
from counterspeech.models.generator import Draft
from counterspeech.outcomes import decide
from counterspeech.reading.language import language_of
from counterspeech.reading.plaintext import prepared
from counterspeech.text import distinct

COLLAPSE_STEPS = 3
PATIENCE, REAL_GAIN = 2, 0.005


@dataclass(frozen=True)
class Reward:
    value: float
    flagged: bool = False


RewardFunction = Callable[[Sequence[str], Sequence[Draft]], list[Reward]]
"""(comments, their replies) -> rewards"""


def outcome_reward(scorer: Scorer, config: RlConfig) -> RewardFunction:
    rates = scorer.base_rates()[config.outcome]

    def paper(comments: Sequence[str], drafts: Sequence[Draft]) -> list[Reward]:
        scored = scorer.score(comments, [draft.text.strip() for draft in drafts])
        return [
            Reward(config.outcome.reward(decide(s.chances(config.outcome), rates)), bool(s.flags))
            for s in scored
        ]

    def expected(comments: Sequence[str], drafts: Sequence[Draft]) -> list[Reward]:
        replies = [
            tidy(d.text, comment, d.finished) for d, comment in zip(drafts, comments, strict=True)
        ]
        rewards = []
        for comment, one in zip(comments, scorer.score(comments, replies), strict=True):
            flagged = bool(one.flags) or in_another_language(
                one.reply, language_of(prepared(comment))
            )
            worth = one.expected_reward(config.outcome)
            if config.reward == "merit":
                worth *= one.fit or 0
            rewards.append(Reward(worth - config.flag_penalty * flagged, flagged))
        return rewards

    return paper if config.reward == "paper" else expected


def batch_figures(
    drafts: Sequence[Draft], rewards: Sequence[Reward], samples: int
) -> dict[str, float]:
    """reward: the mean, before any KL penalty. words: the mean length. flag_rate: the share that
    failed a screen. distinct_2: distinct word pairs over all, in one reply to each comment."""
    texts = [draft.text for draft in drafts]
    return {
        "reward": fmean(one.value for one in rewards),
        "words": fmean(len(text.split()) for text in texts),
        "flag_rate": fmean(one.flagged for one in rewards),
        "distinct_2": distinct(texts[::samples] if len(texts) >= 4 * samples else texts, 2) or 0.0,
    }


def levelled_off(validation_rewards: Sequence[float]) -> bool:
    """Whether the last measurements are no real gain on the best before them."""
    before, last = validation_rewards[:-PATIENCE], validation_rewards[-PATIENCE:]
    return bool(before) and max(last) < max(before) + REAL_GAIN


def stop_on_collapse(curve: Sequence[dict[str, float]], below: float) -> None:
    recent = [point["distinct_2"] for point in curve[-COLLAPSE_STEPS:]]
    if len(recent) == COLLAPSE_STEPS and max(recent) < below:
        raise UserError(
            "Training was stopped because the replies collapsed: "
            f"distinct-2 fell to {recent[-1]:.2f}. "
            "No adapter was saved. Raise beta or lower the learning rate."
        )
