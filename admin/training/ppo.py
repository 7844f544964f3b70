"""PPO (Schulman et al. 2017) for a LoRA policy, with a per-token KL penalty to the starting model.

Where it departs from the textbook:
- With several replies to a comment, their mean reward is subtracted. The comment explains most of
  the reward's variance, and a new value head takes longer to learn that than a short run lasts.
- The value head reads the policy's last states but sends no gradient into them.
- The reference is the same network with the adapter's starting weights, so it costs no memory.
- A batch is laid out as one sequence (see `sampling.Tree`), so a shared prompt is read once.
- Layers under the adapter run only while sampling (see `frozen`).

Logged beside `rewards.batch_figures`:
- kl: the mean over replies of Σ log(policy / reference). It grows as the policy moves.
- clip_fraction: the share of tokens whose ratio left the clipping range. Over 0.3 is too many.
- value_loss: the value head's clipped squared error.
"""

import json
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor, nn
from transformers import DynamicCache

from admin.progress import Progress
from admin.training.checkpoint import resume, save_checkpoint
from admin.training.configs import RlConfig
from admin.training.frozen import FrozenLayers, prefixes
from admin.training.rewards import RewardFunction, batch_figures, stop_on_collapse
from counterspeech.files import replacing
from counterspeech.models.chat import ChatTokenizer
from counterspeech.models.generator import Draft, Sampling
from counterspeech.models.hub import best_device
from counterspeech.models.sampling import Tree, sample

GAE_LAMBDA = 0.98
CLIP = 0.2
VALUE_WEIGHT = 0.5
REPLIES_PER_PASS = 8


@dataclass(frozen=True)
class Query:
    comment: str
    prompt: list[int]


@dataclass
class Minibatch:
    """The tensors hold one value for each reply token, reply after reply."""

    prompts: list[list[int]]
    replies: list[list[int]]
    log_probs: Tensor
    values: Tensor
    advantages: Tensor
    returns: Tensor


class Agent(nn.Module):
    def __init__(self, policy: Any, temperature: float) -> None:
        super().__init__()
        self.policy, self.temperature = policy, temperature
        self.value_head = nn.Linear(policy.config.hidden_size, 1)
        for parameter in self.value_head.parameters():
            nn.init.zeros_(parameter)
        self._frozen = FrozenLayers(policy)
        self._start = {
            n: p.detach().clone() for n, p in policy.named_parameters() if p.requires_grad
        }

    def _read(
        self, tokens: Tensor, positions: Tensor, visible: Tensor, wanted: Tensor, **options: Any
    ) -> Any:
        device, dtype = self.policy.device, self.policy.dtype
        mask = torch.zeros(visible.shape, dtype=dtype).masked_fill(~visible, torch.finfo(dtype).min)
        return self.policy(
            input_ids=tokens[None].to(device),
            position_ids=positions[None].to(device),
            attention_mask=mask[None, None].to(device),
            logits_to_keep=wanted.to(device),
            **options,
        )

    def forward(self, prompts: list[list[int]], replies: list[list[int]]) -> tuple[Tensor, Tensor]:
        """For replies from the last `write`: each token's log-probability, and the value of the
        state before it.
        """
        tree = Tree([prompt + reply[:-1] for prompt, reply in zip(prompts, replies, strict=True)])
        before = torch.tensor(
            [at for p, path in zip(prompts, tree.paths, strict=True) for at in path[len(p) - 1 :]]
        )
        tokens, visible = torch.tensor(tree.tokens), tree.visible()
        layout = (tokens, torch.tensor(tree.positions), visible, before)
        with self._frozen.skipped(prefixes(tokens, visible)):
            output = self._read(*layout, output_hidden_states=True, use_cache=False)
        logits = output.logits[0].float() / self.temperature
        chosen = torch.tensor([token for reply in replies for token in reply], device=logits.device)
        states = nn.functional.normalize(
            output.hidden_states[-1][0, before].detach().float(), dim=-1
        )
        return -nn.functional.cross_entropy(logits, chosen, reduction="none"), self.value_head(
            states
        )[:, 0]

    def write(
        self, prompts: list[list[int]], sampling: Sampling, stops: set[int]
    ) -> list[list[int]]:
        cache = DynamicCache()
        read: list[Tensor] = []
        self._frozen.forget()

        def step(tokens: Tensor, positions: Tensor, visible: Tensor, wanted: Tensor) -> Tensor:
            read.append(tokens)
            with self._frozen.recording(prefixes(torch.cat(read), visible)):
                output = self._read(tokens, positions, visible, wanted, cache=cache, use_cache=True)
            return output.logits[0]

        return sample(step, prompts, sampling, ended=lambda reply: reply[-1] in stops)

    @contextmanager
    def as_reference(self) -> Iterator[None]:
        trained = {name: self.policy.get_parameter(name).detach().clone() for name in self._start}
        self.policy.load_state_dict(self._start, strict=False)
        yield
        self.policy.load_state_dict(trained, strict=False)


def advantages(rewards: Tensor, values: Tensor) -> Tensor:
    """Generalised advantage estimation over one reply, undiscounted."""
    surprises = rewards + torch.cat([values[1:], values.new_zeros(1)]) - values
    found, running = torch.zeros_like(rewards), rewards.new_zeros(())
    for at in reversed(range(len(rewards))):
        found[at] = running = surprises[at] + GAE_LAMBDA * running
    return found


@torch.no_grad()
def _experience(
    agent: Agent, prompts: list[list[int]], replies: list[list[int]], scores: Tensor, beta: float
) -> tuple[list[Minibatch], float]:
    """Minibatches with whitened advantages, and the mean KL."""
    parts = [slice(at, at + REPLIES_PER_PASS) for at in range(0, len(replies), REPLIES_PER_PASS)]
    with agent.as_reference():
        references = [agent(prompts[part], replies[part])[0] for part in parts]
    minibatches, kl = [], 0.0
    for part, reference in zip(parts, references, strict=True):
        log_probs, values = agent(prompts[part], replies[part])
        kl += (log_probs - reference).sum().item()
        lengths = [len(reply) for reply in replies[part]]
        rewards = -beta * (log_probs - reference)
        rewards[torch.tensor(lengths).cumsum(0) - 1] += scores[part].to(rewards.device)
        found = torch.cat(list(map(advantages, rewards.split(lengths), values.split(lengths))))
        minibatches.append(
            Minibatch(prompts[part], replies[part], log_probs, values, found, found + values)
        )
    spread, mean = torch.std_mean(torch.cat([one.advantages for one in minibatches]))
    for one in minibatches:
        one.advantages = (one.advantages - mean) / (spread + 1e-8)
    return minibatches, kl / len(replies)


def _losses(agent: nn.Module, old: Minibatch) -> tuple[Tensor, Tensor, Tensor]:
    """The policy's loss, the value head's loss, and the clip fraction."""
    log_probs, values = agent(old.prompts, old.replies)
    ratio = (log_probs - old.log_probs).exp()
    gain = torch.min(ratio * old.advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * old.advantages)
    held = old.values + (values - old.values).clamp(-CLIP, CLIP)
    error = torch.max((values - old.returns) ** 2, (held - old.returns) ** 2)
    return -gain.mean(), error.mean(), ((ratio - 1).abs() > CLIP).float().mean()


def train_ppo(
    policy: Any,
    tokenizer: ChatTokenizer,
    queries: Sequence[Query],
    reward: RewardFunction,
    config: RlConfig,
    workspace: Path,
    progress: Progress,
) -> list[dict[str, float]] | None:
    """Train `policy` in place. Return the curve, or None in every process but the first."""
    accelerator = Accelerator(cpu=best_device() == "cpu")
    agent = Agent(policy, config.temperature).eval()
    parallel = accelerator.prepare(agent)
    trainable = [parameter for parameter in agent.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trainable, lr=config.learning_rate, weight_decay=0)
    checkpoint, log = workspace / "checkpoint.safetensors", workspace / "curve.json"
    done = resume(checkpoint, optimizer)
    curve = json.loads(log.read_text())[:done] if done else []
    for step in range(done + 1, config.steps + 1):
        dice = random.Random(f"{config.seed} {step} {accelerator.process_index}")
        chosen = dice.choices(queries, k=max(1, config.batch_size // config.samples))
        batch = [query for query in chosen for _ in range(config.samples)]
        prompts = [query.prompt for query in batch]

        sampling = Sampling(dice.getrandbits(31), config.temperature, 1.0, config.max_tokens)
        with torch.no_grad():
            replies = agent.write(prompts, sampling, tokenizer.stops)
        drafts = [Draft(tokenizer.text(reply), reply[-1] in tokenizer.stops) for reply in replies]
        rewards = reward([query.comment for query in batch], drafts)
        scores = torch.tensor([float(one.value) for one in rewards]).view(-1, config.samples)
        if config.samples > 1:
            scores = scores - scores.mean(dim=1, keepdim=True)
        minibatches, kl = _experience(agent, prompts, replies, scores.flatten(), config.beta)

        value_losses, clip_fractions = [], []
        for _ in range(config.ppo_epochs):
            for minibatch in dice.sample(minibatches, len(minibatches)):
                policy_loss, value_loss, clip_fraction = _losses(parallel, minibatch)
                accelerator.backward(policy_loss + VALUE_WEIGHT * value_loss)
                nn.utils.clip_grad_norm_(trainable, 1.0)
                optimizer.step()
                optimizer.zero_grad()
                value_losses.append(value_loss.item())
                clip_fractions.append(clip_fraction.item())

        figures = batch_figures(drafts, rewards, config.samples)
        figures |= {
            "kl": kl,
            "clip_fraction": fmean(clip_fractions),
            "value_loss": fmean(value_losses),
        }
        means: Any = accelerator.reduce(
            torch.tensor(list(figures.values()), device=accelerator.device), "mean"
        )
        figures = {name: round(mean, 5) for name, mean in zip(figures, means.tolist(), strict=True)}
        curve.append({"step": step, **figures})
        stop_on_collapse(curve, config.collapse_below)
        if accelerator.is_main_process:
            with replacing(log) as draft:
                draft.write_text(json.dumps(curve))
            save_checkpoint(checkpoint, optimizer, step)
            progress("Training", step, config.steps, **figures)
    return curve if accelerator.is_main_process else None
