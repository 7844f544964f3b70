"""Teaching an outcome model to put a civil reply over a hostile one as long.

Only their order is taught: no outcome is made up for them. Left at that, the model ranks civil
replies by how much they resemble the civil examples, and forgets what the threads taught it. So a
model that starts from a trained one is also held to the differences in incivility that it saw
between them. Reentry is not held: no other model agreed with the start model's differences in it.
"""

import copy
import random
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from admin.training.examples import Example, encode
from counterspeech.models.classifier import Network
from counterspeech.outcomes import LEVELS

PAIRS_PER_STEP, MARGIN, ORDER_WEIGHT, HOLD_WEIGHT = 12, 0.2, 12.0, 50.0
HELD = list(LEVELS).index("incivility")


def _expected_rewards(logits: Mapping[str, Tensor]) -> Tensor:
    chances = torch.stack([logits[head].softmax(-1) for head in LEVELS])
    return 2 * chances[..., 0] + chances[..., 1]


class Contrast:
    def __init__(
        self, network: Network, pairs: Sequence[tuple[Example, Example]], trained: bool
    ) -> None:
        """Each pair is a better and a worse reply. Neighbours should have similar lengths."""
        self._network, self._pairs = network, pairs
        self._start = copy.deepcopy(network).eval() if trained else None

    def loss(self, model: nn.Module, dice: random.Random) -> Tensor:
        first = dice.randrange(len(self._pairs))
        both = [one for pair in self._pairs[first : first + PAIRS_PER_STEP] for one in pair]
        encoded = encode(self._network, both)
        logits = model(encoded)
        rewards = _expected_rewards(logits)
        better, worse = rewards[:, ::2], rewards[:, 1::2]
        loss = ORDER_WEIGHT * (MARGIN - better + worse).relu().mean()
        if self._start:
            with torch.no_grad():
                before = _expected_rewards(self._start.to(rewards.device)(encoded[::2]))
            loss += HOLD_WEIGHT * (better - before)[HELD].var(correction=0)
        # The other heads join in at no weight, since every process must use every parameter.
        return loss + 0 * sum(values.sum() for values in logits.values())
