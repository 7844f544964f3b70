"""PPO (Schulman et al. 2017) for a LoRA policy, with a per-token KL penalty to the starting model.

Where it departs from the textbook:
- With several replies to a comment, their mean reward is subtracted. The comment explains most of
  the reward's variance, and a new value head takes longer to learn that than a short run lasts.
- The value head reads the policy's last states but sends no gradient into them.
- The reference is the same network with the adapter's starting weights, so it costs no memory.
- A batch is laid out as one sequence (see `sampling.Tree`), so a shared prompt is read once.
- Layers under the trained ones run only while sampling (see `frozen`).

Logged beside `rewards.batch_figures`:
- kl: the mean over replies of Σ log(policy / reference). It grows as the policy moves.
- clip_fraction: the share of tokens whose ratio left the clipping range. Over 0.3 is too many.
- value_loss: the value head's clipped squared error.
- validation_reward: the mean reward on comments that it does not train on, as last measured.
"""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from admin.progress import Progress
from admin.training.agent import Agent, Rollout
from admin.training.checkpoint import resume, save_checkpoint
from admin.training.configs import RlConfig
from admin.training.rewards import RewardFunction, batch_figures, levelled_off, stop_on_collapse
from counterspeech.files import replacing
from counterspeech.models.chat import ChatTokenizer
from counterspeech.models.generator import Draft, Sampling
from counterspeech.models.hub import best_device

KL_HORIZON = 10_000
CLIP = 0.2
VALUE_WEIGHT = 0.5
REPLIES_PER_PASS = 8 if best_device() == "cpu" else 32
VALIDATION_BATCHES = 2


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


def advantages(rewards: Tensor, values: Tensor, gae_lambda: float) -> Tensor:
    """Generalised advantage estimation over one reply, undiscounted."""
    surprises = rewards + torch.cat([values[1:], values.new_zeros(1)]) - values
    found, running = torch.zeros_like(rewards), rewards.new_zeros(())
    for at in reversed(range(len(rewards))):
        found[at] = running = surprises[at] + gae_lambda * running
    return found


@torch.no_grad()
def _experience(
    agent: Agent, rollouts: list[Rollout], scores: Tensor, beta: float, gae_lambda: float
) -> tuple[list[Minibatch], float]:
    """Minibatches with whitened advantages, and the mean KL."""
    minibatches, kl = [], 0.0
    for at in range(0, len(rollouts), REPLIES_PER_PASS):
        part = rollouts[at : at + REPLIES_PER_PASS]
        prompts, replies = [one.prompt for one in part], [one.reply for one in part]
        log_probs = torch.stack([log_prob for one in part for log_prob in one.log_probs])
        values = torch.stack([value for one in part for value in one.values])
        with agent.as_reference():
            drift = log_probs - agent(prompts, replies)[0]
        kl += drift.sum().item()
        lengths = [len(reply) for reply in replies]
        rewards = -beta * drift
        rewards[torch.tensor(lengths).cumsum(0) - 1] += scores[at : at + len(part)].to(drift.device)
        by_reply = zip(rewards.split(lengths), values.split(lengths), strict=True)
        found = torch.cat([advantages(*reply, gae_lambda) for reply in by_reply])
        minibatches.append(Minibatch(prompts, replies, log_probs, values, found, found + values))
    spread, mean = torch.std_mean(torch.cat([one.advantages for one in minibatches]))
    for one in minibatches:
        one.advantages = (one.advantages - mean) / (spread + 1e-8)
    return minibatches, kl / len(rollouts)


def _losses(agent: nn.Module, old: Minibatch) -> tuple[Tensor, Tensor, Tensor]:
    """The policy's loss, the value head's loss, and the clip fraction."""
    log_probs, values = agent(old.prompts, old.replies)
    ratio = (log_probs - old.log_probs).exp()
    gain = torch.min(ratio * old.advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * old.advantages)
    held = old.values + (values - old.values).clamp(-CLIP, CLIP)
    error = torch.max((values - old.returns) ** 2, (held - old.returns) ** 2)
    return -gain.mean(), error.mean(), ((ratio - 1).abs() > CLIP).float().mean()


def current_beta(config: RlConfig, kls: Sequence[float]) -> float:
    """Ziegler et al.'s (2019) controller, replayed from the curve so that a resumed run agrees."""
    beta = config.beta
    if config.target_kl:
        for kl in kls:
            error = min(max(kl / config.target_kl - 1, -0.2), 0.2)
            beta *= 1 + error * config.batch_size / KL_HORIZON
    return beta


def _sampled(
    agent: Agent, tokenizer: ChatTokenizer, batch: Sequence[Query], config: RlConfig, seed: int
) -> tuple[list[Rollout], list[Draft]]:
    sampling = Sampling(seed, config.temperature, 1.0, config.max_tokens)
    rollouts = agent.write([query.prompt for query in batch], sampling, tokenizer.stops)
    drafts = [Draft(tokenizer.text(r.reply), r.reply[-1] in tokenizer.stops) for r in rollouts]
    return rollouts, drafts


def _validation_reward(
    agent: Agent,
    tokenizer: ChatTokenizer,
    queries: Sequence[Query],
    reward: RewardFunction,
    config: RlConfig,
) -> float:
    """The same comments and seed each time, so that only the policy differs."""
    values = []
    for start in range(0, len(queries), config.batch_size)[:VALIDATION_BATCHES]:
        batch = queries[start : start + config.batch_size]
        _, drafts = _sampled(agent, tokenizer, batch, config, seed=0)
        values += [one.value for one in reward([query.comment for query in batch], drafts)]
    return fmean(values)


def train_ppo(
    policy: Any,
    tokenizer: ChatTokenizer,
    queries: Sequence[Query],
    reward: RewardFunction,
    config: RlConfig,
    workspace: Path,
    progress: Progress,
    validation: Sequence[Query] = (),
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
    every = config.validate_every if validation else 0
    for step in range(done + 1, config.steps + 1):
        if every and levelled_off([point["validation_reward"] for point in curve[::every]]):
            break
        rng = random.Random(f"{config.seed} {step} {accelerator.process_index}")
        chosen = rng.choices(queries, k=max(1, config.batch_size // config.samples))
        batch = [query for query in chosen for _ in range(config.samples)]

        rollouts, drafts = _sampled(agent, tokenizer, batch, config, rng.getrandbits(31))
        rewards = reward([query.comment for query in batch], drafts)
        scores = torch.tensor([float(one.value) for one in rewards]).view(-1, config.samples)
        if config.samples > 1:
            scores = scores - scores.mean(dim=1, keepdim=True)
        beta = current_beta(config, [point["kl"] for point in curve])
        minibatches, kl = _experience(agent, rollouts, scores.flatten(), beta, config.gae_lambda)

        value_losses, clip_fractions = [], []
        for _ in range(config.ppo_epochs):
            for minibatch in rng.sample(minibatches, len(minibatches)):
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
        if every and (step - 1) % every == 0:
            measured = _validation_reward(agent, tokenizer, validation, reward, config)
            figures["validation_reward"] = measured
        elif every:
            figures["validation_reward"] = curve[-1]["validation_reward"]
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
