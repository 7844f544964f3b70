"""The policy as PPO uses it: sampling replies, and measuring their tokens."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from admin.training.frozen import FrozenLayers, prefixes
from counterspeech.models.attention import KVCache, tree_inputs
from counterspeech.models.generator import Sampling
from counterspeech.models.sampling import Tree, sample


@dataclass
class Rollout:
    prompt: list[int]
    reply: list[int] = field(default_factory=list)
    log_probs: list[Tensor] = field(default_factory=list)
    values: list[Tensor] = field(default_factory=list)


class Agent(nn.Module):
    def __init__(self, policy: Any, temperature: float) -> None:
        super().__init__()
        self.policy, self.temperature = policy, temperature
        self.value_head = nn.Linear(policy.config.get_text_config().hidden_size, 1)
        for parameter in self.value_head.parameters():
            nn.init.zeros_(parameter)
        self._frozen = FrozenLayers(policy)
        self._start = {
            n: p.detach().clone() for n, p in policy.named_parameters() if p.requires_grad
        }

    def _read(self, *layout: Any) -> Any:
        return self.policy(**tree_inputs(self.policy, *layout), output_hidden_states=True)

    def forward(self, prompts: list[list[int]], replies: list[list[int]]) -> tuple[Tensor, Tensor]:
        """For replies from the last `write`: each token's log-probability, and the value of the
        state before it.
        """
        tree = Tree([prompt + reply[:-1] for prompt, reply in zip(prompts, replies, strict=True)])
        before = torch.tensor(
            [at for p, path in zip(prompts, tree.paths, strict=True) for at in path[len(p) - 1 :]]
        )
        tokens, positions, visible = tree.layout()
        with self._frozen.skipped(prefixes(tokens, visible)):
            output = self._read(tokens, positions, visible, before)
        return self._measured(output, before, [token for reply in replies for token in reply])

    def _measured(self, output: Any, before: Tensor, chosen: list[int]) -> tuple[Tensor, Tensor]:
        logits = output.logits[0].float() / self.temperature
        losses = functional.cross_entropy(
            logits, torch.tensor(chosen, device=logits.device), reduction="none"
        )
        states = functional.normalize(output.hidden_states[-1][0, before].detach().float(), dim=-1)
        return -losses, self.value_head(states)[:, 0]

    @torch.no_grad()
    def write(self, prompts: list[list[int]], sampling: Sampling, stops: set[int]) -> list[Rollout]:
        cache = KVCache(len(Tree(prompts).tokens) + len(prompts) * sampling.max_tokens)
        rollouts = [Rollout(prompt) for prompt in prompts]
        read: list[Tensor] = []
        last: list[Any] = []
        self._frozen.forget()

        def step(tokens: Tensor, positions: Tensor, visible: Tensor, wanted: Tensor) -> Tensor:
            read.append(tokens)
            with self._frozen.recording(prefixes(torch.cat(read), visible)):
                output = self._read(tokens, positions, visible, wanted, cache)
            last[:] = output, wanted
            return output.logits[0]

        def note(replies: list[list[int]]) -> None:
            pairs = zip(rollouts, replies, strict=True)
            grown = [(one, reply[-1]) for one, reply in pairs if reply != one.reply]
            measured = self._measured(last[0], last[1], [token for _, token in grown])
            for (one, token), log_prob, value in zip(grown, *measured, strict=True):
                one.reply.append(token)
                one.log_probs.append(log_prob)
                one.values.append(value)

        sample(step, prompts, sampling, lambda reply: reply[-1] in stops, note)
        return rollouts

    @contextmanager
    def as_reference(self) -> Iterator[None]:
        trained = {name: self.policy.get_parameter(name).detach().clone() for name in self._start}
        self.policy.load_state_dict(self._start, strict=False)
        yield
        self.policy.load_state_dict(trained, strict=False)
