"""An evaluation run: its comments, each method's replies, and its results."""

import random
from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache

from admin.data.corpora import corpus_path, corpus_rows, references_by_comment
from admin.data.splits import split_rows
from admin.evaluation.config import EvaluationConfig
from admin.evaluation.grid import chosen_rows, how_to_get
from admin.evaluation.metrics import REPLY_FIELDS, Reply, evaluate, read_replies, replies_in
from admin.evaluation.report import load_results, results_file, save_results
from admin.evaluation.samples import sample_folder, samples
from admin.progress import Progress, report_reading
from admin.studies.design import Arm, trained_on
from counterspeech.candidates import Candidate
from counterspeech.drafting.options import SEEDS
from counterspeech.drafting.ranking import ranked, ranked_as_in_paper
from counterspeech.drafting.scoring import Scorer
from counterspeech.errors import UserError
from counterspeech.files import sha256
from counterspeech.services import Services
from counterspeech.sources.tables import Row, Table, read_table
from counterspeech.text import digest, fraction

Scores = dict[tuple[str, str], Candidate]
"""By comment and reply."""


def _obstacle(services: Services, arm: Arm) -> str | None:
    if arm.model and not try_to_load_from_cache(arm.model, "config.json"):
        return f"{arm.model} is not downloaded."
    return services.writer.obstacle(arm.options()) if arm.drafted else None


def _best(scorer: Scorer, arm: Arm, comment: str, texts: list[str], scores: Scores) -> str:
    if len(texts) == 1:
        return texts[0]
    if new := [text for text in texts if (comment, text) not in scores]:
        scores |= {(comment, one.reply): one for one in scorer.score([comment] * len(new), new)}
    scored = [scores[comment, text] for text in texts]
    if not arm.paper:
        return ranked(scored, arm.outcome, rank=arm.rank)[0].reply
    rates = scorer.base_rates()[arm.outcome]
    return ranked_as_in_paper(scored, arm.outcome, rates, int(fraction(comment) * SEEDS))[0].reply


def _corpus(services: Services, config: EvaluationConfig) -> Table:
    path = corpus_path(services.settings, config.data)
    return read_table(path, ["comment"], choices=config.choices)


def _comments(rows: list[Row], config: EvaluationConfig) -> dict[str, list[str]]:
    references = references_by_comment(rows if config.whole else split_rows(rows)[2])
    if len(references) < config.comments:
        part = "corpus" if config.whole else "corpus's test split (see the option `whole`)"
        raise UserError(
            f"{config.comments} comments are wanted, but the {part} has {len(references)}."
        )
    # A longer run starts with the same comments, so it reuses their samples.
    order = random.Random(config.seed).sample(sorted(references), len(references))
    return {comment: references[comment] for comment in order[: config.comments]}


def check(config: EvaluationConfig, services: Services) -> None:
    """Refuse data that cannot be used, and a name whose report was made from other data."""
    chosen_rows(config.methods)
    exists = results_file(services.settings, config.name).is_file()
    earlier = load_results(services.settings, config.name) if exists else {}
    if config.replies:
        table = read_table(Path(config.replies), REPLY_FIELDS, choices=config.choices)
        given = {(r.comment, r.method, r.text) for r in replies_in(table)}
        kept = (
            (c, m, text) for c, by in earlier.get("replies", {}).items() for m, text in by.items()
        )
        same = earlier.get("file") in (None, sha256(Path(config.replies))) and given.issuperset(
            kept
        )
    else:
        rows = corpus_rows(_corpus(services, config), replies=False)
        _comments(rows, config)
        same = (
            exists
            and earlier["arms"]
            and earlier["replies"].keys() <= references_by_comment(rows).keys()
        )
    if exists and not same:
        raise UserError(
            f"The evaluation '{config.name}' was made from other data, and this would replace its "
            "report. Choose another name, or delete it under Admin → Evaluations."
        )


def run(config: EvaluationConfig, services: Services, progress: Progress) -> dict[str, Any]:
    check(config, services)
    if config.replies:
        given = read_replies(Path(config.replies), config.choices)
        results = evaluate(given, services.scorer, services.settings, progress)
        save_results(
            services.settings, config.name, results | {"file": sha256(Path(config.replies))}, given
        )
        return results
    corpus = _corpus(services, config)
    references, arms, missing = _comments(corpus_rows(corpus, replies=False), config), [], []
    report_reading(corpus.summary)
    for arm in chosen_rows(config.methods):
        if obstacle := _obstacle(services, arm):
            missing.append({"method": arm.name, "reason": obstacle, "command": how_to_get(arm)})
        else:
            arms.append(arm)
    folders = {arm.name: sample_folder(services, config, arm) for arm in arms if arm.drafted}
    replies: list[Reply] = []
    scores: Scores = {}
    for arm in arms:
        if not arm.drafted:
            # A reference is compared with the comment's other references.
            replies += [
                Reply(arm.name, c, texts[0], texts[1:]) for c, texts in references.items() if texts
            ]
            continue
        count = max(other.k for other in arms if folders.get(other.name) == folders[arm.name])
        drawn = samples(services, config, arm, list(references), count)
        for done, (comment, texts) in enumerate(drawn, 1):
            best = _best(services.scorer, arm, comment, texts[: arm.k], scores)
            replies.append(Reply(arm.name, comment, best, references[comment]))
            progress(f"Drafting {arm.name}", done, len(references))
    if not replies:
        raise UserError(
            " ".join(f"{row['method']}: {row['reason']}" for row in missing)
            or "There are no replies."
        )
    results = evaluate(replies, services.scorer, services.settings, progress)
    results["setup"]["generator"] = services.settings.generator
    pinned = [arm.pinned(services) for arm in arms]
    for arm in pinned:
        if arm.model not in (None, services.settings.generator):
            results["notes"].append(f"'{arm.name}' was drafted by {arm.model}.")
    for arm in arms:
        if seen := trained_on(services.suggester, arm) & set(map(digest, references)):
            results["notes"].append(f"'{arm.name}' was trained on {len(seen)} of these comments.")
    if config.max_tokens:
        results["setup"]["drafts"] = f"cut off at {config.max_tokens} tokens"
    results |= {"missing": missing, "arms": [arm.model_dump() for arm in pinned]}
    save_results(services.settings, config.name, results, replies)
    return results
