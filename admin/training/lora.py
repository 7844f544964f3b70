"""Fine-tuning with LoRA: the loss is on the reply alone, after the prompt that serving uses."""

import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from datasets import Dataset
from trl import SFTConfig, SFTTrainer

from admin.data.corpora import corpus_path, read_corpus
from admin.data.splits import split_rows
from admin.progress import Progress
from admin.training import policy
from admin.training.briefs import briefs
from admin.training.configs import LoraConfig
from admin.training.tree_trainer import TreeTrainer
from counterspeech.drafting.prompts import STYLES
from counterspeech.drafting.scoring import Scorer
from counterspeech.errors import UserError
from counterspeech.models.chat import ChatTokenizer
from counterspeech.models.hub import model_folder
from counterspeech.models.library import Library
from counterspeech.outcomes import Outcome, decide
from counterspeech.reading.detector import Detector
from counterspeech.settings import Settings
from counterspeech.sources.tables import Row

CROWDCOUNTER_STYLES = {
    "empathy_affiliation": "empathy",
    "questions": "question",
    "contradiction": "facts",
    "shaming": "consequences",
    "warning-of-consequences": "rules",
}
SCORE_AT_ONCE = 64
MAX_REPLY_TOKENS = 256


def _style(row: Row, rng: random.Random) -> str:
    style = CROWDCOUNTER_STYLES.get(row["style"], row["style"])
    if style in STYLES:
        return style
    return "question" if "?" in row["reply"] else rng.choice([s for s in STYLES if s != "question"])


def _wanted(
    rows: list[Row], config: LoraConfig, scorer: Scorer, progress: Progress
) -> Iterator[Row]:
    outcome = config.only or Outcome.CIVILITY
    if config.only and not config.predicted:
        rows = [row for row in rows if row[outcome.column] == outcome.best]
    if not (config.screened or (config.only and config.predicted)):
        yield from rows
        return
    rates = scorer.base_rates()[outcome]
    for start in range(0, len(rows), SCORE_AT_ONCE):
        progress("Choosing pairs", start, len(rows))
        part = rows[start : start + SCORE_AT_ONCE]
        for row, scored in zip(
            part,
            scorer.score([r["comment"] for r in part], [r["reply"] for r in part]),
            strict=True,
        ):
            off_target = (
                config.only
                and config.predicted
                and decide(scored.chances(config.only), rates) != outcome.best
            )
            if not off_target and not (config.screened and scored.flags):
                yield row


def run(config: LoraConfig, settings: Settings, workspace: Path, progress: Progress) -> None:
    rng, library = random.Random(config.seed), Library(settings)
    rows = read_corpus(corpus_path(settings, config.data), config.choices)
    rows = rows if config.whole else split_rows(rows)[0]
    rng.shuffle(rows)
    rows = list(islice(_wanted(rows, config, Scorer(library), progress), config.max_examples))
    if not rows:
        raise UserError(
            "No pair is left to train on after the split, the outcome filter and the screens."
        )
    tokenizer = ChatTokenizer(model_folder(settings.generator))
    examples = []
    for row, brief in zip(rows, briefs(rows, Detector(library), rng), strict=True):
        prompt = tokenizer.prompt(policy.training_chat(config, brief, _style(row, rng)))
        reply = tokenizer.reply(" ".join(row["reply"].split()))[:MAX_REPLY_TOKENS]
        examples.append(
            {"input_ids": prompt + reply, "completion_mask": [0] * len(prompt) + [1] * len(reply)}
        )
    model = policy.load_policy(settings, config, config.lora_dropout, start=None)
    arguments = policy.trainer_arguments(config, workspace)
    # A CPU gains nothing from a batch, and would spend a third of its time on the padding.
    at_once = 1 if arguments["use_cpu"] else config.batch_size
    if config.int8:
        # As many as take the memory of one example that passes back through every layer.
        fit = model.config.num_hidden_layers // len(model.active_peft_config.layers_to_transform)
        at_once = max(n for n in range(1, fit + 1) if config.batch_size % n == 0)
    trainer = (TreeTrainer if config.int8 else SFTTrainer)(
        model=model,
        processing_class=tokenizer.tokenizer,
        train_dataset=Dataset.from_list(examples),
        args=SFTConfig(
            **arguments,
            num_train_epochs=config.epochs,
            learning_rate=config.learning_rate,
            warmup_steps=config.warmup,
            per_device_train_batch_size=at_once,
            gradient_accumulation_steps=config.batch_size // at_once,
            completion_only_loss=True,
            max_length=None,
        ),
    )
    curve = policy.run_trainer(
        trainer, progress, {"loss": "loss", "mean_token_accuracy": "token_accuracy"}
    )
    if trainer.is_world_process_zero():
        comments = [row["comment"] for row in rows]
        policy.save_adapter(
            model, "finetuned", config, settings, comments, {"pairs": len(rows)}, curve
        )
