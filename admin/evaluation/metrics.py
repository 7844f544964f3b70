"""From replies to each method's figures, with intervals, paired differences and correlations."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from admin.evaluation import gruen, similarity
from admin.evaluation.matching import matching
from admin.progress import Progress, report_reading
from admin.studies.bootstrap import Bootstrap, estimate
from counterspeech.drafting.scoring import Scorer
from counterspeech.errors import UserError
from counterspeech.outcomes import Outcome, decide
from counterspeech.settings import Settings
from counterspeech.sources.choices import AUTOMATIC, Choices
from counterspeech.sources.tables import Table, read_table
from counterspeech.text import checked, distinct, words

COMPARED = (
    "civility",
    "reentry",
    "civility_reward",
    "reentry_reward",
    "judge_civility",
    "judge_reentry",
    "judge_civility_reward",
    "judge_reentry_reward",
    "fit",
    "matching",
    "gruen",
)
COLLAPSED_BELOW = 0.3
LONGER_BY = 1.5
REPLY_FIELDS = ("comment", "reply")


@dataclass(frozen=True)
class Reply:
    method: str
    comment: str
    text: str
    references: Sequence[str] = ()


def read_replies(path: Path, choices: Choices = AUTOMATIC) -> list[Reply]:
    table = read_table(path, REPLY_FIELDS, choices=choices)
    replies = replies_in(table)
    report_reading(table.summary)
    return replies


def replies_in(table: Table) -> list[Reply]:
    """A reply that is repeated only to list another reference counts once."""
    rows = table.numbered(REPLY_FIELDS, ["reference", "method"])
    references: dict[str, dict[str, None]] = {}
    listed: dict[tuple[str, str, str], list[str]] = {}
    for number, row in rows:
        try:
            comment = checked(row["comment"])
        except UserError as error:
            raise UserError(f"{table.name}, row {number}: {error}") from None
        reference = row.get("reference", "").strip()
        references.setdefault(comment, {}).update({reference: None} if reference else {})
        listed.setdefault(
            (row.get("method", "").strip() or "replies", comment, row["reply"].strip()), []
        ).append(reference)
    if not listed:
        raise UserError(f"{table.name} has no rows.")
    return [
        Reply(*key, list(references[key[1]]))
        for key, beside in listed.items()
        for _ in range(max(map(beside.count, set(beside))))
    ]


def _outcomes(scorer: Scorer, valid: pd.DataFrame, slot: str, prefix: str) -> dict[str, list[Any]]:
    scored, rates = (
        scorer.score(list(valid.comment), list(valid.text), slot),
        scorer.base_rates(slot),
    )
    columns: dict[str, list[Any]] = {"flagged": [bool(one.flags) for one in scored]}
    columns["fit"] = [one.fit for one in scored]
    for outcome in Outcome:
        labels = [decide(one.chances(outcome), rates[outcome]) for one in scored]
        columns[prefix + outcome] = [label == outcome.best for label in labels]
        columns[f"{prefix}{outcome}_reward"] = [one.expected_reward(outcome) for one in scored]
        columns |= {
            f"{prefix}{outcome.column}_{level}": [label == level for label in labels]
            for level in outcome.levels
        }
    return columns


def _per_reply(
    rows: pd.DataFrame, scorer: Scorer, settings: Settings, progress: Progress
) -> pd.DataFrame:
    """A column for each metric. A blank reply has only `valid`."""
    valid = rows[rows.text.str.strip() != ""]
    compared = valid[valid.references.map(len).astype(int) > 0]
    progress("Predicting outcomes", 0, 3)
    columns = _outcomes(scorer, valid, "outcomes", "") | {
        "words": [len(text.split()) for text in valid.text],
        "matching": matching(list(valid.comment), list(valid.text)),
    }
    if scorer.library.names("judge"):
        columns |= _outcomes(scorer, valid, "judge", "judge_")
    progress("Measuring quality", 1, 3)
    columns |= gruen.gruen(list(valid.text), scorer.library.classifier("grammar"))
    progress("Comparing with references", 2, 3)
    texts = (list(compared.text), list(compared.references))
    close = similarity.word_overlap(*texts) | {
        "bertscore": similarity.bertscore(*texts, settings.bertscore_model)
    }
    parts = [
        pd.DataFrame(columns, valid.index, dtype=float),
        pd.DataFrame(close, compared.index, dtype=float),
    ]
    return pd.DataFrame({"valid": rows.index.isin(valid.index)}, dtype=float).join(parts)


def diversity(texts: Sequence[str], references: Sequence[str]) -> dict[str, float | None]:
    """TTR counts tokens as written, between spaces; distinct-n counts lower-case words."""

    def grams(some: Sequence[str], n: int) -> set[tuple[str, ...]]:
        return {tuple(w[at : at + n]) for w in map(words, some) for at in range(len(w) - n + 1)}

    tokens = [token for text in texts for token in text.split()]
    return {
        "ttr": len(set(tokens)) / len(tokens) if tokens else None,
        "distinct_1": distinct(list(texts), 1),
        "distinct_2": distinct(list(texts), 2),
        "new_unigrams": len(grams(texts, 1) - grams(references, 1)) if references else None,
        "new_bigrams": len(grams(texts, 2) - grams(references, 2)) if references else None,
    }


def _callouts(methods: dict[str, dict[str, Any]]) -> list[str]:
    notes, wordy = [], []
    for name, figures in methods.items():
        others = [f["words"] for other, f in methods.items() if other != name and f["words"]]
        if (figures["distinct_2"] or 1) < COLLAPSED_BELOW:
            notes.append(f"'{name}' has collapsed: its distinct-2 is {figures['distinct_2']:.2f}.")
        if others and (figures["words"] or 0) > LONGER_BY * np.median(others):
            wordy.append(f"'{name}'")
    if wordy:
        notes.append(
            f"{', '.join(wordy)} {'write' if wordy[1:] else 'writes'} much longer replies than "
            "the rest, and length sways the classifiers."
        )
    return notes


def _differences(rows: pd.DataFrame, values: pd.DataFrame) -> list[dict[str, Any]]:
    names = [name for name in COMPARED if name in values]
    means = {
        m: part.groupby(rows.comment).mean()
        for m, part in values[names].groupby(rows.method, sort=False)
    }
    comments = rows.comment.unique()
    resamples, differences = Bootstrap(comments), []
    for first, second in combinations(means, 2):
        gap = (means[first] - means[second]).reindex(comments)
        figures = {name: estimate(resamples.means(gap[name].to_numpy())) for name in names}
        differences.append({"first": first, "second": second, **figures})
    return differences


def evaluate(
    replies: Sequence[Reply], scorer: Scorer, settings: Settings, progress: Progress
) -> dict[str, Any]:
    rows = pd.DataFrame(map(vars, replies))
    values, resamples = _per_reply(rows, scorer, settings, progress), Bootstrap(rows.comment)
    valid = {
        method: list(part.text[values.valid > 0])
        for method, part in rows.groupby("method", sort=False)
    }
    equal_size = min(filter(None, map(len, valid.values())), default=0)
    references = list({text for reply in replies for text in reply.references})
    methods = {}
    for method, texts in valid.items():
        own = np.flatnonzero(rows.method == method)
        figures = {
            name: estimate(resamples.means(values[name].to_numpy()[own], own)) for name in values
        }
        methods[method] = {
            "rows": len(own),
            **{name: figure["value"] for name, figure in figures.items()},
            **diversity(
                random.Random(0).sample(sorted(texts), min(equal_size, len(texts))), references
            ),
            "intervals": {name: figure["interval"] for name, figure in figures.items()},
        }
    related = [
        "civility_reward",
        "reentry_reward",
        "words",
        "gruen",
        "bleu",
        "rouge_l",
        "meteor",
        "bertscore",
    ]
    correlations = values[related].corr("spearman").round(3).astype(object)
    slots = [
        slot
        for slot in ("outcomes", "judge", "fit", "screen", "grammar")
        if scorer.library.names(slot)
    ]
    return {
        "methods": methods,
        "differences": _differences(rows, values),
        "correlations": correlations.where(correlations.notna(), None).to_dict(),
        "notes": _callouts(methods)
        + ["No independent judge is installed."] * ("judge" not in slots),
        "setup": {
            **{slot: scorer.library.classifier(slot).version for slot in slots},
            "bertscore": settings.bertscore_model,
            "meteor": similarity.meteor_variant()[0],
            "gruen": "an approximation, with our own CoLA model",
            "diversity": f"over {equal_size} replies of each method",
        },
    }
