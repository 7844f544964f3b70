"""An approximation of GRUEN (Zhu and Bhat 2020): grammaticality + redundancy + focus, in [0, 1].

It departs from their release in two ways. Their CoLA weights are on no model hub, so ours stand in.
And focus uses sentence embeddings, since their Word Mover's threshold appears to be inverted.
"""

import math
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import combinations, pairwise

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer

from counterspeech.models.building import built
from counterspeech.models.classifier import Classifier
from counterspeech.models.hub import best_device, model_folder

LANGUAGE_MODEL = "google-bert/bert-base-cased"
EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
UNRELATED_BELOW = 0.1
TOKENS_PER_BATCH = 512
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
        + (sum(word in second.split() for word in first.split()) > 0.8 * fewer)
    )


def redundancy(parts: Sequence[str]) -> float:
    return -sum(_flags(*pair) for pair in combinations(parts, 2)) / 10


def grammaticality(perplexity: float, acceptable_logit: float) -> float:
    return max(0.0, 0.5 + (math.exp(-perplexity / 2) + acceptable_logit) / 8)


def _batches(model: str, texts: Sequence[str]) -> Iterator[tuple[list[int], Tensor]]:
    """Places in `texts`, with their tokens. A batch has one length, so nothing is padded."""
    tokenizer = AutoTokenizer.from_pretrained(model_folder(model))
    tokens = [tokenizer(text, truncation=True, max_length=256)["input_ids"] for text in texts]
    by_length: dict[int, list[int]] = {}
    for at, ids in enumerate(tokens):
        by_length.setdefault(len(ids), []).append(at)
    for length, places in by_length.items():
        size = TOKENS_PER_BATCH // length
        for part in (places[start : start + size] for start in range(0, len(places), size)):
            yield part, torch.tensor([tokens[at] for at in part], device=best_device())


@torch.inference_mode()
def _perplexities(texts: Sequence[str]) -> np.ndarray:
    """With nothing masked, and with [CLS] and [SEP] counted, as in their release."""
    model = built(AutoModelForMaskedLM.from_pretrained, model_folder(LANGUAGE_MODEL)).to(
        best_device()
    )
    found = np.zeros(len(texts))
    for places, tokens in _batches(LANGUAGE_MODEL, texts):
        losses = -model(tokens).logits.log_softmax(-1).gather(-1, tokens[..., None])[:, :, 0]
        found[places] = losses.mean(dim=1).exp().tolist()
    return found


@torch.inference_mode()
def embeddings(texts: Sequence[str]) -> Tensor:
    model = built(AutoModel.from_pretrained, model_folder(EMBEDDING_MODEL)).to(best_device())
    found = torch.zeros(len(texts), model.config.hidden_size)
    for places, tokens in _batches(EMBEDDING_MODEL, texts):
        found[places] = model(tokens).last_hidden_state.mean(dim=1).cpu()
    return found


def gruen(replies: Sequence[str], grammar: Classifier) -> dict[str, list[float]]:
    """A reply without a sentence of two words scores 0."""
    split = [sentences(reply) for reply in replies]
    place = {
        text: at for at, text in enumerate(dict.fromkeys(text for parts in split for text in parts))
    }
    perplexities, vectors = _perplexities(list(place)), embeddings(list(place))
    chances = grammar.predict(list(place))["grammar"]
    # Of two logits that are equal and opposite, each is half the log-odds.
    logits = np.log(chances[:, 1] / chances[:, 0]) / 2
    rows = []
    for parts in split:
        ats = [place[text] for text in parts]
        fluent = grammaticality(perplexities[ats].mean(), logits[ats].mean()) if ats else 0.0
        related = (torch.cosine_similarity(vectors[a], vectors[b], dim=0) for a, b in pairwise(ats))
        scores = (
            fluent,
            redundancy(parts),
            -0.1 if any(r < UNRELATED_BELOW for r in related) else 0.0,
        )
        rows.append((*scores, min(1.0, max(0.0, sum(scores)))))
    return {name: [row[at] for row in rows] for at, name in enumerate(PARTS)}
