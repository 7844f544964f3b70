"""An evaluation run: its stored samples, each method's replies, and its results."""

import json
import random
from dataclasses import replace
from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache

from admin.corpora import corpus_path, read_corpus, references_by_comment
from admin.evaluation.config import EvaluationConfig
from admin.evaluation.grid import chosen_rows, how_to_get
from admin.evaluation.metrics import Reply, evaluate
from admin.evaluation.report import results_file, save_results
from admin.progress import Progress
from admin.studies.design import Arm
from admin.training.splits import split_rows
from counterspeech.errors import UserError
from counterspeech.files import replacing
from counterspeech.outcomes import HEAD_OF
from counterspeech.ranking import ranked, ranked_as_in_paper
from counterspeech.services import Services
from counterspeech.suggest import SEEDS, Suggester
from counterspeech.text import digest, fraction


def _obstacle(services: Services, arm: Arm) -> str | None:
    if arm.model and not try_to_load_from_cache(arm.model, "config.json"):
        return f"{arm.model} is not downloaded."
    return services.suggester.obstacle(arm.options()) if arm.drafted else None


def _sample_key(services: Services, arm: Arm, seed: int) -> str:
    """Rows with the same model, adapter and prompt share their samples."""
    slot = arm.options().slot
    adapter = slot and (slot, arm.adapter or services.library.active(slot))
    prompt = "baseline" if arm.baseline or slot else arm.outcome
    return digest(str([arm.model or services.settings.generator, adapter, arm.paper, prompt, seed]))


def _samples(
    suggester: Suggester, arm: Arm, comment: str, count: int, seed: int, folder: Path
) -> list[str]:
    path = folder / f"{digest(comment)}.json"
    texts: list[str] = json.loads(path.read_text()) if path.is_file() else []
    if len(texts) < count:
        own_seed = int(fraction(f"{seed} {len(texts)} {comment}") * SEEDS)
        options = replace(arm.options(own_seed), k=count - len(texts))
        texts += [candidate.reply for candidate in suggester.draft(comment, options)]
        with replacing(path) as draft:
            draft.write_text(json.dumps(texts))
    return texts


def _best(services: Services, arm: Arm, comment: str, texts: list[str]) -> str:
    if len(texts) == 1:
        return texts[0]
    scored = services.scorer.score([comment] * len(texts), texts)
    if not arm.paper:
        return ranked(scored, arm.outcome)[0].reply
    rates = services.scorer.base_rates()[HEAD_OF[arm.outcome]]
    return ranked_as_in_paper(scored, arm.outcome, rates, int(fraction(comment) * SEEDS))[0].reply


def _comments(services: Services, config: EvaluationConfig) -> dict[str, list[str]]:
    rows = read_corpus(corpus_path(services.settings, config.data), replies=False)
    references = references_by_comment(rows if config.whole else split_rows(rows)[2])
    if len(references) < config.comments:
        part = "corpus" if config.whole else "corpus's test split (see the option `whole`)"
        raise UserError(
            f"{config.comments} comments are wanted, but the {part} has {len(references)}."
        )
    # A longer run starts with the same comments, so it reuses their samples.
    order = random.Random(config.seed).sample(sorted(references), len(references))
    return {comment: references[comment] for comment in order[: config.comments]}


def run(config: EvaluationConfig, services: Services, progress: Progress) -> dict[str, Any]:
    references, arms, missing = _comments(services, config), [], []
    for arm in chosen_rows(config.methods):
        if obstacle := _obstacle(services, arm):
            missing.append({"method": arm.name, "reason": obstacle, "command": how_to_get(arm)})
        else:
            arms.append(arm)
    keys = {arm.name: _sample_key(services, arm, config.seed) for arm in arms if arm.drafted}
    samples = results_file(services.settings, config.name).parent / "samples"
    replies = []
    for arm in arms:
        if not arm.drafted:
            # A reference is compared with the comment's other references.
            replies += [
                Reply(arm.name, c, texts[0], texts[1:]) for c, texts in references.items() if texts
            ]
            continue
        suggester = services.suggester.with_generator(arm.model)
        count = max(other.k for other in arms if keys.get(other.name) == keys[arm.name])
        for done, (comment, wanted) in enumerate(references.items(), 1):
            texts = _samples(suggester, arm, comment, count, config.seed, samples / keys[arm.name])
            replies.append(
                Reply(arm.name, comment, _best(services, arm, comment, texts[: arm.k]), wanted)
            )
            progress(f"Drafting {arm.name}", done, len(references))
    if not replies:
        raise UserError(
            " ".join(f"{row['method']}: {row['reason']}" for row in missing)
            or "There are no replies."
        )
    results = evaluate(replies, services.scorer, services.settings, progress)
    results["setup"]["generator"] = services.settings.generator
    results |= {"missing": missing, "arms": [arm.pinned(services).model_dump() for arm in arms]}
    save_results(services.settings, config.name, results, replies)
    return results
