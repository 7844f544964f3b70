"""The int8 engine's perplexity on human replies, beside that of the same model in fp32.

python -m benchmarks.int8 PAIRS [--pairs 20]
"""

import argparse
import random
from pathlib import Path

import torch
from torch.nn.functional import cross_entropy

from counterspeech.models.fast import Int8Generator
from counterspeech.models.hub import model_folder
from counterspeech.models.plain import load_causal_model
from counterspeech.prompts import adapter_chat
from counterspeech.settings import load_settings
from counterspeech.tables import read_rows


@torch.inference_mode()
def main(table, pairs):
    folder = model_folder(load_settings().generator)
    fast, plain = Int8Generator(folder), load_causal_model(folder, torch.float32)
    losses = {"int8": [], "fp32": []}
    for row in random.Random(0).sample(read_rows(table, ["comment", "reply"]), pairs):
        reply = fast.tokenizer.reply(row["reply"])
        tokens = torch.tensor(
            fast.tokenizer.prompt(adapter_chat(row["comment"], "facts")) + reply[:-1]
        )
        layout = (torch.arange(len(tokens)), torch.ones(len(tokens), len(tokens)).tril().bool())
        states = fast.model.read(fast.model.empty_memory(), {}, tokens, *layout)
        logits = (
            fast.model.logits(states[-len(reply) :]),
            plain(tokens[None], logits_to_keep=len(reply)).logits[0],
        )
        for found, values in zip(losses.values(), logits, strict=True):
            found.append(cross_entropy(values, torch.tensor(reply), reduction="none"))
    for name, found in losses.items():
        print(
            f"{name}: perplexity {torch.cat(found).mean().exp():.2f} "
            f"over {len(torch.cat(found))} tokens"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--pairs", type=int, default=20)
    main(**vars(parser.parse_args()))
