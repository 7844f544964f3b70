"""From RL's options to a saved adapter, by our PPO or by TRL's RLOO."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from admin.data.corpora import corpus_path, read_corpus
from admin.data.splits import split_rows
from admin.progress import Progress
from admin.training import policy
from admin.training.briefs import briefs
from admin.training.configs import RlConfig
from admin.training.ppo import Query, train_ppo
from admin.training.rewards import RewardFunction, batch_figures, outcome_reward, stop_on_collapse
from counterspeech.drafting.prompts import STYLES
from counterspeech.drafting.scoring import Scorer
from counterspeech.errors import UserError
from counterspeech.models.chat import ChatTokenizer
from counterspeech.models.generator import Draft
from counterspeech.models.hub import model_folder
from counterspeech.models.library import Library
from counterspeech.reading.detector import Detector
from counterspeech.settings import Settings
from counterspeech.sources.tables import Row

RLOO_METRICS = {name: name for name in ("reward", "words", "flag_rate", "distinct_2", "kl")} | {
    "clip_ratio/region_mean": "clip_fraction"
}


def train_rloo(
    model: Any,
    tokenizer: ChatTokenizer,
    queries: Sequence[Query],
    reward: RewardFunction,
    config: RlConfig,
    workspace: Path,
    progress: Progress,
) -> list[dict[str, float]] | None:
    from datasets import Dataset
    from trl import RLOOConfig, RLOOTrainer

    if config.samples < 2 or config.batch_size % config.samples:
        raise UserError("RLOO needs two samples or more, and a batch size that they divide.")
    recent: list[dict[str, float]] = []

    def outcome(
        comment: list[str], completion_ids: list[list[int]], log_metric: Any, **_: Any
    ) -> list[float]:
        drafts = [Draft(tokenizer.text(ids), ids[-1] in tokenizer.stops) for ids in completion_ids]
        rewards = reward(comment, drafts)
        recent.append(batch_figures(drafts, rewards, config.samples))
        for name in ("words", "flag_rate", "distinct_2"):
            log_metric(name, recent[-1][name])
        stop_on_collapse(recent, config.collapse_below)
        return [one.value for one in rewards]

    rows = [{"prompt": tokenizer.tokenizer.decode(q.prompt), "comment": q.comment} for q in queries]
    tokens = {row["prompt"]: query.prompt for row, query in zip(rows, queries, strict=True)}

    class Trainer(RLOOTrainer):
        def _tokenize_prompts(self, prompts: list[str]) -> tuple[list[list[int]], None, dict]:
            # TRL would tokenise the text again, and put a second BOS token before it.
            return [tokens[prompt] for prompt in prompts], None, {}

    model.generation_config.eos_token_id = sorted(tokenizer.stops)
    trainer = Trainer(
        model=model,
        processing_class=tokenizer.tokenizer,
        reward_funcs=outcome,
        # Repeated, so that a small corpus still fills every process's batch.
        train_dataset=Dataset.from_list(rows * -(-8 * config.batch_size // len(rows))),
        args=RLOOConfig(
            **policy.trainer_arguments(config, workspace),
            max_steps=config.steps,
            learning_rate=config.learning_rate,
            lr_scheduler_type="constant",
            per_device_train_batch_size=config.batch_size,
            num_generations=config.samples,
            max_completion_length=config.max_tokens,
            temperature=config.temperature,
            beta=config.beta,
            normalize_advantages=True,
        ),
    )
    curve = policy.run_trainer(trainer, progress, RLOO_METRICS)
    return curve if trainer.is_world_process_zero() else None


def run(config: RlConfig, settings: Settings, workspace: Path, progress: Progress) -> None:
    scorer, rng = Scorer(Library(settings)), random.Random(config.seed)
    rows = read_corpus(corpus_path(settings, config.data), config.choices, replies=False)
    rows = list({row["comment"]: row for row in rows}.values())
    training, validation = (rows, []) if config.whole else split_rows(rows)[:2]
    comments = [row["comment"] for row in training]
    if not comments:
        raise UserError(
            "The corpus's training split has no comment. Add more, or use the whole corpus."
        )
    start, inherited = None, []
    if config.start_from:
        start, manifest = scorer.library.adapter("finetuned", config.start_from)
        inherited = manifest.comment_digests
        settings = settings.with_generator(manifest.base_model)
        if manifest.paper_prompt != config.paper_prompt:
            raise UserError(
                f"'{config.start_from}' was trained with another prompt. "
                "Change the paper-prompt option."
            )
    tokenizer = ChatTokenizer(model_folder(settings.generator))

    def queries(part: list[Row]) -> list[Query]:
        return [
            Query(brief.comment, tokenizer.prompt(policy.training_chat(config, brief, style)))
            for brief in briefs(part, Detector(scorer.library), rng)
            for style in [rng.choice(list(STYLES))]
        ]

    model = policy.load_policy(settings, config, dropout=0.0, start=start)
    common = (model, tokenizer, queries(training), outcome_reward(scorer, config), config)
    if config.algorithm == "ppo":
        curve = train_ppo(*common, workspace, progress, queries(validation))
    else:
        curve = train_rloo(*common, workspace, progress)
    if curve is not None:
        counts = {
            "comments": len(comments),
            "sampled replies in each process": len(curve) * config.batch_size,
        }
        policy.save_adapter(
            model, f"rl_{config.outcome}", config, settings, comments, counts, curve, inherited
        )
