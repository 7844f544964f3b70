"""An approximation of GRUEN (Zhu and Bhat 2020): grammaticality + redundancy + focus, in [0, 1].

It departs from their release in two ways. Their CoLA weights are on no model hub, so ours stand in.
And focus uses sentence embeddings, since their Word Mover's threshold appears to be inverted.
"""

import math
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import combinations, pairwise

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer

from counterspeech.models.classifier import Classifier
from counterspeech.models.hub import model_folder

LANGUAGE_MODEL = "google-bert/bert-base-cased"
EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
UNRELATED_BELOW = 0.1
MAX_SENTENCES, MAX_SENTENCE_CHARACTERS = 40, 1000
"""Redundancy compares every two sentences."""
PARTS = ("grammaticality", "redundancy", "focus", "gruen")


def sentences(text: str) -> list[str]:
    parts = (part.strip() for part in re.split(r"(?<=[.!?])\s+|\n+", text))
    return [part[:MAX_SENTENCE_CHARACTERS] for part in parts if len(part.split()) >= 2][
        :MAX_SENTENCES
    ]


def _flags(first: str, second: str) -> int:
    if first in second or second in first:
        return 4
    fewer, more = sorted((len(first.split()), len(second.split())))
    if more < 5:
        return 0
    shorter, longer = sorted((len(first), len(second)))
    match = SequenceMatcher(None, first, second, autojunk=False).find_longest_match()
    return (
        (match.size > 0.8 * shorter)
        + (len(first[match.a : match.a + match.size].split()) > 0.8 * fewer)
        + (Levenshtein.distance(first, second) < 0.6 * longer)
        + (len(set(first.split()) & set(second.split())) > 0.8 * fewer)
    )


def redundancy(parts: Sequence[str]) -> float:
    return -sum(_flags(*pair) for pair in combinations(parts, 2)) / 10


def grammaticality(perplexity: float, acceptable_logit: float) -> float:
    return max(0.0, 0.5 + (math.exp(-perplexity / 2) + acceptable_logit) / 8)


@torch.inference_mode()
def _per_sentence(texts: list[str]) -> tuple[list[float], list[torch.Tensor]]:
    """Each sentence's perplexity with nothing masked, and its embedding."""
    perplexities, embeddings = [], []
    folders = [model_folder(name) for name in (LANGUAGE_MODEL, EMBEDDING_MODEL)]
    tokenizers = [AutoTokenizer.from_pretrained(folder) for folder in folders]
    language, embedder = (
        AutoModelForMaskedLM.from_pretrained(folders[0]),
        AutoModel.from_pretrained(folders[1]),
    )
    for text in texts:
        one, other = (
            t(text, truncation=True, max_length=256, return_tensors="pt") for t in tokenizers
        )
        logits, tokens = language(**one).logits[0, 1:-1], one["input_ids"][0, 1:-1]
        loss = torch.nn.functional.cross_entropy(logits, tokens).nan_to_num(20)
        perplexities.append(loss.exp().item())
        embeddings.append(embedder(**other).last_hidden_state[0].mean(dim=0))
    return perplexities, embeddings


def gruen(replies: Sequence[str], grammar: Classifier) -> dict[str, list[float]]:
    """A reply without a sentence of two words scores 0."""
    split = [sentences(reply) for reply in replies]
    place = {
        text: at for at, text in enumerate(dict.fromkeys(text for parts in split for text in parts))
    }
    perplexities, embeddings = _per_sentence(list(place))
    chances = grammar.predict(list(place))["grammar"]
    # Of two logits that are equal and opposite, each is half the log-odds.
    logits = np.log(chances[:, 1] / chances[:, 0]) / 2
    rows = []
    for parts in split:
        ats = [place[text] for text in parts]
        fluent = (
            grammaticality(float(np.mean([perplexities[at] for at in ats])), logits[ats].mean())
            if ats
            else 0.0
        )
        related = (
            torch.cosine_similarity(embeddings[a], embeddings[b], dim=0) for a, b in pairwise(ats)
        )
        scores = (
            fluent,
            redundancy(parts),
            -0.1 if any(r < UNRELATED_BELOW for r in related) else 0.0,
        )
        rows.append((*scores, min(1.0, max(0.0, sum(scores)))))
    return {name: [row[at] for row in rows] for at, name in enumerate(PARTS)}
