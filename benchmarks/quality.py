"""The int8 engine beside the same model unquantised: its drafts, and its perplexity on replies.

Both sample with the same seeds from the default prompt, which is read once for a batch of comments.

python -m benchmarks.quality PAIRS [--comments 100] [--longest 200] [--precision fp32]
"""

import argparse
import random
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import cross_entropy

from admin.data.corpora import read_corpus, references_by_comment
from admin.studies.bootstrap import Bootstrap, estimate
from counterspeech.drafting.prompts import STYLES, Brief, default_chat
from counterspeech.drafting.scoring import Scorer
from counterspeech.drafting.tidying import tidy
from counterspeech.models.attention import KVCache, tree_inputs
from counterspeech.models.chat import ChatTokenizer
from counterspeech.models.fast import Int8Generator
from counterspeech.models.generator import Sampling
from counterspeech.models.hub import model_folder
from counterspeech.models.library import Library
from counterspeech.models.plain import load_causal_model
from counterspeech.models.sampling import Tree, sample
from counterspeech.outcomes import Outcome
from counterspeech.settings import load_settings

BATCH, ROOM_TOKENS = 50, 16_000
PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16}


def plain_reader(folder, dtype):
    model = load_causal_model(folder, dtype)

    def read(cache, *layout, decoding):
        return model(**tree_inputs(model, *layout, cache)).logits[0].float()

    return read


def drafts_and_losses(read, tokenizer, prompts, references, seed):
    """The human replies are read after the drafts, which they cannot see, and as drafts are."""
    cache, sampling, firsts = KVCache(ROOM_TOKENS), Sampling(seed), []

    def step(*layout):
        if firsts:
            return read(cache, *layout, decoding=True)
        firsts.append(read(cache, *layout, decoding=False))
        return firsts[0]

    replies = sample(step, prompts, sampling, lambda r: tokenizer.draft(r, sampling).finished)
    count = len(Tree(prompts).tokens)
    both = Tree([*prompts, *(p + r[:-1] for p, r in zip(prompts, references, strict=True))])
    tokens, positions, visible = (part[count:] for part in both.layout())
    hidden = torch.zeros(len(tokens), cache.get_seq_length() - count, dtype=torch.bool)
    visible = torch.cat([visible[:, :count], hidden, visible[:, count:]], dim=1)
    logits = read(cache, tokens, positions, visible, torch.arange(len(tokens)), decoding=True)
    losses, paths = [], both.paths[len(prompts) :]
    for first, prompt, path, reply in zip(firsts[0], prompts, paths, references, strict=True):
        own = torch.cat([first[None], logits[[at - count for at in path[len(prompt) :]]]])
        losses.append(float(cross_entropy(own, torch.tensor(reply), reduction="sum")))
    return [tokenizer.draft(reply, sampling) for reply in replies], losses


@torch.inference_mode()
def measure(read, tokenizer, pairs):
    rows, styles = [], list(STYLES)
    for start in range(0, len(pairs), BATCH):
        comments, replies = zip(*pairs[start : start + BATCH], strict=True)
        chats = [
            default_chat(Brief(c), "civility", styles[at % 5]) for at, c in enumerate(comments)
        ]
        prompts, references = (
            list(map(tokenizer.prompt, chats)),
            list(map(tokenizer.reply, replies)),
        )
        drafts, losses = drafts_and_losses(read, tokenizer, prompts, references, start)
        texts = [tidy(one.text, c, one.finished) for one, c in zip(drafts, comments, strict=True)]
        rows += zip(comments, texts, losses, map(len, references), strict=True)
        print(len(rows), texts[0], flush=True)
    return pd.DataFrame(rows, columns=["comment", "reply", "loss", "tokens"])


def scored(found, scorer):
    candidates = scorer.score(list(found.comment), list(found.reply))
    rewards = {o: [one.expected_reward(o) for one in candidates] for o in Outcome}
    return found.assign(unflagged=[float(not one.flags) for one in candidates], **rewards)


def main(table, comments, longest, precision):
    settings, references = load_settings(), references_by_comment(read_corpus(table))
    pool = sorted(comment for comment in references if len(comment) <= (longest or len(comment)))
    pairs = [(c, references[c][0]) for c in random.Random(0).sample(pool, comments)]
    folder, scorer = model_folder(settings.generator), Scorer(Library(settings))
    tokenizer = ChatTokenizer(folder)
    fast = scored(measure(Int8Generator(folder).read, tokenizer, pairs), scorer)
    plain = scored(measure(plain_reader(folder, PRECISIONS[precision]), tokenizer, pairs), scorer)
    resamples = Bootstrap([comment for comment, _ in pairs])
    for name in ("unflagged", *Outcome):
        gap = estimate(resamples.means((fast[name] - plain[name]).to_numpy()))
        means = f"int8 {fast[name].mean():.3f}, {precision} {plain[name].mean():.3f}"
        print(f"{name}: {means}, gap {gap}")
    for name, found in (("int8", fast), (precision, plain)):
        print(f"{name} perplexity: {np.exp(found.loss.sum() / found.tokens.sum()):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--comments", type=int, default=100)
    parser.add_argument("--longest", type=int, help="Leave out comments of more characters.")
    parser.add_argument("--precision", choices=PRECISIONS, default="fp32")
    main(**vars(parser.parse_args()))
