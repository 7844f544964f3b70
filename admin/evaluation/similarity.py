"""How close each reply is to its comment's references, by the field's libraries."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import sacrebleu
from nltk.corpus import wordnet
from nltk.translate.meteor_score import meteor_score
from rouge_score.rouge_scorer import RougeScorer

from counterspeech.errors import UserError
from counterspeech.models.hub import best_device, model_folder
from counterspeech.text import words

MAX_WORDS = 600
"""ROUGE-L and METEOR are quadratic, and BERTScore's encoder reads less than this anyway."""


class _NoSynonyms:
    def synsets(self, word: str) -> list[Any]:
        return []


@cache
def meteor_variant() -> tuple[str, Any]:
    try:
        wordnet.ensure_loaded()
    except LookupError:
        return (
            "exact and stemmed matches only, since nltk's WordNet is not installed",
            _NoSynonyms(),
        )
    return "with WordNet synonyms", wordnet


def word_overlap(
    replies: Sequence[str], references: Sequence[Sequence[str]]
) -> dict[str, list[float]]:
    """BLEU counts all of a comment's references at once; the others take the closest."""
    rouge, found = RougeScorer(["rouge1", "rouge2", "rougeL"]), []
    for whole, others in zip(replies, references, strict=True):
        reply, *wanted = (" ".join(text.split()[:MAX_WORDS]) for text in (whole, *others))
        rouges = rouge.score_multi(wanted, reply)
        found.append(
            {
                "bleu": min(1.0, sacrebleu.sentence_bleu(reply, wanted).score / 100),
                "rouge_1": rouges["rouge1"].fmeasure,
                "rouge_2": rouges["rouge2"].fmeasure,
                "rouge_l": rouges["rougeL"].fmeasure,
                "meteor": meteor_score(
                    map(words, wanted), words(reply), wordnet=meteor_variant()[1]
                ),
            }
        )
    return {
        name: [row[name] for row in found]
        for name in ("bleu", "rouge_1", "rouge_2", "rouge_l", "meteor")
    }


def bertscore(
    replies: Sequence[str], references: Sequence[Sequence[str]], model: str
) -> np.ndarray:
    """F1 against the closest reference, not rescaled. No text may be blank."""
    from bert_score import BERTScorer
    from bert_score.utils import model2layers
    from transformers import AutoTokenizer

    if not replies:
        return np.zeros(0)
    layers = model2layers.get(model) or model2layers.get(model.rstrip("/").rpartition("/")[2])
    if layers is None:
        raise UserError(
            f"bert-score has no tuned layer for {model}. Change COUNTERSPEECH_BERTSCORE_MODEL."
        )
    folder = str(model_folder(model))
    scorer = BERTScorer(model_type=folder, num_layers=layers, device=best_device(), batch_size=16)
    # bert-score asks for the leading space in a way that this transformers ignores.
    scorer._tokenizer = AutoTokenizer.from_pretrained(
        folder, add_prefix_space=True, model_max_length=512
    )
    f1 = scorer.score(list(replies), [list(texts) for texts in references], batch_size=16)[2]
    return np.asarray(f1.clamp(max=1), dtype=float)
