"""The int8 engine beside the same model in fp32: its drafts, and its perplexity on human replies.

Both sample with the same seeds from the default prompt, which is read once for a batch of comments.

python -m benchmarks.quality PAIRS [--comments 100]
"""

import argparse
import random
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import cross_entropy
from transformers import DynamicCache

from admin.data.corpora import read_corpus, references_by_comment
from admin.studies.bootstrap import Bootstrap, estimate
from counterspeech.drafting.prompts import STYLES, default_chat
from counterspeech.drafting.scoring import Scorer
from counterspeech.drafting.tidying import tidy
from counterspeech.models.chat import ChatTokenizer
from counterspeech.models.generator import Sampling, paragraph_ended
from counterspeech.models.hub import model_folder
from counterspeech.models.library import Library
from counterspeech.models.llama import Llama
from counterspeech.models.plain import load_causal_model
from counterspeech.models.sampling import Tree, sample
from counterspeech.outcomes import Outcome
from counterspeech.settings import load_settings

BATCH, ROOM_TOKENS = 20, 10_000


def int8_steps(folder):
    model = Llama(folder)
    while True:
        memory = model.empty_memory(ROOM_TOKENS)
        yield lambda tokens, positions, visible, wanted, memory=memory: model.logits(
            model.read(memory, {}, tokens, positions, visible)[wanted]
        )


def fp32_steps(folder):
    model = load_causal_model(folder, torch.float32)
    while True:
        cache = DynamicCache()
        yield lambda tokens, positions, visible, wanted, cache=cache: model(
            input_ids=tokens[None],
            position_ids=positions[None],
            attention_mask=visible[None, None],
            logits_to_keep=wanted,
            cache=cache,
            use_cache=True,
        ).logits[0]


def drafts_and_losses(step, tokenizer, prompts, references, seed):
    """The human replies are read in the same pass as the prompts, and hidden from the drafts."""
    tree = Tree(prompts)
    both = Tree([*prompts, *(p + r[:-1] for p, r in zip(prompts, references, strict=True))])
    paths, count = both.paths[len(prompts) :], len(tree.tokens)
    before = [path[len(p) - 1 :] for p, path in zip(prompts, paths, strict=True)]
    layout = (torch.tensor(both.tokens), torch.tensor(both.positions), both.visible())
    wanted = torch.tensor([at for places in before for at in places])
    logits = step(*layout, wanted).split(list(map(len, before)))
    first = [torch.stack([rows[0] for rows in logits])]

    def onward(tokens, positions, visible, wanted):
        hidden = torch.zeros(len(tokens), len(both.tokens) - count, dtype=torch.bool)
        visible = torch.cat([visible[:, :count], hidden, visible[:, count:]], dim=1)
        return first.pop() if first else step(tokens, positions, visible, wanted)

    def ended(reply):
        return reply[-1] in tokenizer.stops or paragraph_ended(tokenizer.text(reply))

    drafts = [(tokenizer.text(r), ended(r)) for r in sample(onward, prompts, Sampling(seed), ended)]
    pairs = zip(logits, references, strict=True)
    return drafts, [float(cross_entropy(x, torch.tensor(r), reduction="sum")) for x, r in pairs]


@torch.inference_mode()
def measure(steps, tokenizer, pairs):
    rows, styles = [], list(STYLES)
    for start, step in zip(range(0, len(pairs), BATCH), steps, strict=False):
        comments, replies = zip(*pairs[start : start + BATCH], strict=True)
        chats = [default_chat(c, "civility", styles[at % 5]) for at, c in enumerate(comments)]
        prompts, references = (
            list(map(tokenizer.prompt, chats)),
            list(map(tokenizer.reply, replies)),
        )
        drafts, losses = drafts_and_losses(step, tokenizer, prompts, references, start)
        texts = [tidy(text, c, done) for (text, done), c in zip(drafts, comments, strict=True)]
        rows += zip(comments, texts, losses, map(len, references), strict=True)
        print(len(rows), texts[0], flush=True)
    return pd.DataFrame(rows, columns=["comment", "reply", "loss", "tokens"])


def scored(found, scorer):
    candidates = scorer.score(list(found.comment), list(found.reply))
    rewards = {o: [one.expected_reward(o) for one in candidates] for o in Outcome}
    return found.assign(unflagged=[float(not one.flags) for one in candidates], **rewards)


def main(table, comments):
    settings, references = load_settings(), references_by_comment(read_corpus(table))
    pairs = [(c, references[c][0]) for c in random.Random(0).sample(sorted(references), comments)]
    folder, scorer = model_folder(settings.generator), Scorer(Library(settings))
    fast, plain = (
        scored(measure(steps(folder), ChatTokenizer(folder), pairs), scorer)
        for steps in (int8_steps, fp32_steps)
    )
    resamples = Bootstrap([comment for comment, _ in pairs])
    for name in ("unflagged", *Outcome):
        gap = estimate(resamples.means((fast[name] - plain[name]).to_numpy()))
        print(f"{name}: int8 {fast[name].mean():.3f}, fp32 {plain[name].mean():.3f}, gap {gap}")
    for name, found in (("int8", fast), ("fp32", plain)):
        print(f"{name} perplexity: {np.exp(found.loss.sum() / found.tokens.sum()):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--comments", type=int, default=100)
    main(**vars(parser.parse_args()))
