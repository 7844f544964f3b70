"""Train, calibrate and measure a classifier. The detector, fit and outcome models all use this.

Dropout is off: one or two epochs of LoRA do not need it, and on a CPU it costs a third of the time.
"""

import random
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from safetensors.torch import load_file

from admin.progress import Progress
from admin.training.calibration import calibrate, calibrate_with_words
from admin.training.checkpoint import resume, save_checkpoint
from admin.training.configs import ClassifierConfig
from admin.training.contrast import Contrast
from admin.training.examples import NO_LABEL, Example, Splits, encode, inputs, soft_targets, targets
from counterspeech.errors import UserError
from counterspeech.models.classifier import WEIGHTS_FILE, Encoded, Network
from counterspeech.models.hub import best_device
from counterspeech.models.manifest import ClassifierManifest, Head, read_manifest
from counterspeech.models.plain import best_dtype
from counterspeech.models.words import WordWeights, take_words
from counterspeech.outcomes import LEVELS

CPU_CHECKPOINT_STEPS, GPU_CHECKPOINT_STEPS = 25, 500


def train_classifier(
    splits: Splits,
    manifest: ClassifierManifest,
    config: ClassifierConfig,
    workspace: Path,
    progress: Progress,
    start_from: Path | None = None,
    contrasts: Sequence[tuple[Example, Example]] = (),
    words: Mapping[str, WordWeights] | None = None,
) -> Network | None:
    """Return the calibrated network, or None in every process but the first."""
    inherited = read_manifest(start_from, ClassifierManifest).heads if start_from else {}
    # A head that the corpus says too little about keeps the calibration that it started with.
    lacking = {name: _missing_label(splits, name, head) for name, head in manifest.heads.items()}
    kept = {name for name, missing in lacking.items() if missing and name in inherited}
    if problems := [lacking[name] for name in lacking if lacking[name] and name not in kept]:
        raise UserError(f"{problems[0]} Add more examples, or start from the active model.")
    if kept == manifest.heads.keys():
        raise UserError(f"There is nothing to learn from. {next(iter(lacking.values()))}")
    if not config.epochs and (new := manifest.heads.keys() - inherited.keys()):
        raise UserError(f"The starting model has no {min(new)} head, so it needs some epochs.")
    accelerator = Accelerator(cpu=best_device() == "cpu")
    torch.manual_seed(config.seed)
    network = Network(manifest)
    if accelerator.device.type == "cpu":
        # The fused attention kernel is slow backwards there: a step would take half as long again.
        network.encoder.set_attn_implementation("eager")  # type: ignore[operator]
    if start_from:
        _start_from(network, start_from)
    checkpoint = workspace / "checkpoint.safetensors"
    trained = LEVELS.keys() <= inherited.keys()
    contrast = Contrast(network, contrasts, trained) if contrasts else None
    if config.epochs:
        _fit(network, splits.train, contrast, config, checkpoint, accelerator, progress)
    if not accelerator.is_main_process:
        return None
    network.words |= {name: found for name, found in (words or {}).items() if name not in kept}
    manifest.heads |= {name: inherited[name] for name in kept}
    _calibrate(network, splits.validation, manifest.heads.keys() - kept, progress)
    return network


def _calibrate(
    network: Network, examples: Sequence[Example], names: set[str], progress: Progress
) -> None:
    pairs = inputs(network.manifest, examples)
    logits = network.logits(
        network.encode(*pairs), lambda done, total: progress("Calibrating", done, total)
    )
    for name in names:
        head, words = network.manifest.heads[name], network.words.pop(name, None)
        truth = targets(examples, name, head.labels)
        known = truth != NO_LABEL
        if not words:
            calibrate(head, logits[name][known], truth[known])
        elif share := calibrate_with_words(
            head, logits[name][known], words.logits(*pairs)[known], truth[known]
        ):
            network.words[name] = WordWeights(words.rarity, share * words.weights)


def _missing_label(splits: Splits, name: str, head: Head) -> str | None:
    for part, examples in (("training", splits.train), ("validation", splits.validation)):
        present = set(targets(examples, name, head.labels).tolist())
        if missing := [label for at, label in enumerate(head.labels) if at not in present]:
            return f"The {part} split has no example of {name} = {missing[0]}."
    return None


def _start_from(network: Network, folder: Path) -> None:
    start, wanted = read_manifest(folder, ClassifierManifest), network.manifest
    if (start.base_model, start.lora_rank) != (wanted.base_model, wanted.lora_rank):
        raise UserError(
            f"{folder.name} was trained on {start.base_model} at rank {start.lora_rank}, so it "
            f"cannot start a run on {wanted.base_model} at rank {wanted.lora_rank}."
        )
    # Heads and their word weights carry over where their names match.
    weights = load_file(folder / WEIGHTS_FILE)
    network.words = take_words(weights, list(wanted.heads))
    network.load_state_dict(weights, strict=False)


def _batches(encoded: Sequence[Encoded], config: ClassifierConfig) -> list[list[int]]:
    """Every step's examples. A batch holds similar lengths, so little work goes into padding."""
    shuffler, size = random.Random(config.seed), config.batch_size
    wanted = max(1, round(config.epochs * -(-len(encoded) // size)))
    steps: list[list[int]] = []
    while len(steps) < wanted:
        lengths = [(len(t) + len(c)) * shuffler.uniform(0.9, 1.1) for t, c in encoded]
        order = sorted(range(len(encoded)), key=lengths.__getitem__)
        epoch = [order[at : at + size] for at in range(0, len(order), size)]
        steps += shuffler.sample(epoch, len(epoch))
    return steps[:wanted]


def _fit(
    network: Network,
    examples: Sequence[Example],
    contrast: Contrast | None,
    config: ClassifierConfig,
    checkpoint: Path,
    accelerator: Accelerator,
    progress: Progress,
) -> None:
    encoded = encode(network, examples)
    truth = {
        name: torch.tensor(soft_targets(examples, name, head.labels), device=accelerator.device)
        for name, head in network.manifest.heads.items()
    }
    steps = _batches(encoded, config)
    model = accelerator.prepare(network.eval())
    trainable = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trainable, lr=config.learning_rate, fused=True)
    losses, device = [], accelerator.device.type
    checkpoint_steps = CPU_CHECKPOINT_STEPS if device == "cpu" else GPU_CHECKPOINT_STEPS
    for step in range(resume(checkpoint, optimizer), len(steps)):
        share = (step + 1) / len(steps)
        optimizer.param_groups[0]["lr"] = config.learning_rate * min(share / 0.06, 1.02 - share)
        batch = steps[step][accelerator.process_index :: accelerator.num_processes] or steps[step]
        with torch.autocast(device, torch.bfloat16, enabled=best_dtype(device) == torch.bfloat16):
            outputs = model([encoded[at] for at in batch])
        loss = sum(
            torch.nn.functional.cross_entropy(logits.float(), truth[name][batch], reduction="sum")
            for name, logits in outputs.items()
        ) / torch.tensor(len(batch))
        accelerator.backward(loss)
        if contrast:
            rng = random.Random(f"{step} {accelerator.process_index}")
            accelerator.backward(contrast.loss(model, rng))
        torch.nn.utils.clip_grad_norm_(trainable, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        if accelerator.is_main_process:
            if (step + 1) % checkpoint_steps == 0 or share == 1:
                save_checkpoint(checkpoint, optimizer, step + 1)
            progress("Training", step + 1, len(steps), loss=float(np.mean(losses[-25:])))
