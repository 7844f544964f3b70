"""Sampling several replies at once, reading every shared token only once.

All replies live in one sequence. An attention mask lets each token see only its own prompt and
reply, so the prompt's keys and values are neither copied nor read once for each reply, and a
finished reply simply stops adding tokens.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from counterspeech.models.generator import Sampling

Step = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
"""(new tokens, their positions, what each may see, which of them need logits) -> logits"""

NUCLEUS_CANDIDATES = 128


class Tree:
    """Token sequences that share their beginnings, laid out as one sequence."""

    def __init__(self, sequences: Sequence[Sequence[int]]) -> None:
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self.paths: list[list[int]] = []
        """For each sequence, where its tokens lie."""
        known: dict[tuple[int, int], int] = {}
        for sequence in sequences:
            path: list[int] = []
            for position, token in enumerate(sequence):
                node = known.setdefault((path[-1] if path else -1, token), len(self.tokens))
                if node == len(self.tokens):
                    self.tokens.append(token)
                    self.positions.append(position)
                path.append(node)
            self.paths.append(path)

    def visible(self) -> Tensor:
        mask = torch.zeros(len(self.tokens), len(self.tokens), dtype=torch.bool)
        for path in map(torch.tensor, self.paths):
            mask[path[:, None], path] = True
        return mask.tril_()

    def layout(self) -> tuple[Tensor, Tensor, Tensor]:
        """The tokens, their positions, and what each may see."""
        return torch.tensor(self.tokens), torch.tensor(self.positions), self.visible()


def pick(logits: Tensor, sampling: Sampling, rng: torch.Generator) -> list[int]:
    if sampling.temperature == 0:
        return logits.argmax(dim=-1).tolist()
    chances = (logits.float().cpu() / sampling.temperature).softmax(dim=-1)
    tokens = torch.arange(chances.shape[1]).expand_as(chances)
    if sampling.top_p < 1:
        # Sorting the whole vocabulary would cost a tenth of each step.
        chances, tokens = chances.topk(min(NUCLEUS_CANDIDATES, chances.shape[1]))
        chances = chances * (chances.cumsum(dim=-1) - chances < sampling.top_p)
    total = chances.cumsum(dim=-1)
    rolls = torch.rand(len(total), 1, generator=rng) * total[:, -1:]
    return tokens.gather(1, torch.searchsorted(total, rolls))[:, 0].tolist()


def sample(
    step: Step,
    prompts: Sequence[Sequence[int]],
    sampling: Sampling,
    ended: Callable[[list[int]], bool],
    on_step: Callable[[list[list[int]]], None] = lambda replies: None,
    remembered: int = 0,
) -> list[list[int]]:
    """A reply for each prompt. `step` has already read the prompts' first `remembered` tokens."""
    tree = Tree(prompts)
    tokens, positions, visible = tree.layout()
    ends = torch.tensor([path[-1] for path in tree.paths])
    logits = step(
        tokens[remembered:], positions[remembered:], visible[remembered:], ends - remembered
    )
    visible, positions = visible[ends], positions[ends]
    rng = torch.Generator().manual_seed(sampling.seed)
    replies: list[list[int]] = [[] for _ in prompts]
    writing = replies
    while True:
        for reply, token in zip(writing, pick(logits, sampling, rng), strict=True):
            reply.append(token)
        on_step(replies)
        going = [
            at for at, r in enumerate(writing) if len(r) < sampling.max_tokens and not ended(r)
        ]
        if not going:
            return replies
        writing, positions = [writing[at] for at in going], positions[going] + 1
        visible = torch.cat([visible[going], torch.eye(len(going), dtype=torch.bool)], dim=1)
        tokens = torch.tensor([reply[-1] for reply in writing])
        logits = step(tokens, positions, visible, torch.arange(len(going)))
