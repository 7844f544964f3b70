"""TRL's fine-tuning, with a loss that suits a CPU.

TRL pads a batch, and computes logits at every position from the head's own weights. Here a batch is
one sequence (see `sampling.Tree`), so the instructions are read once, and only replies get logits.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from trl import SFTTrainer

from counterspeech.models.attention import tree_inputs
from counterspeech.models.sampling import Tree

IGNORED = -100
"""The label of a prompt's tokens and of padding."""


class TreeTrainer(SFTTrainer):
    def compute_loss(
        self, model: Any, inputs: dict[str, Tensor], num_items_in_batch: Tensor, **_: Any
    ) -> Tensor:
        labels, lengths = inputs["labels"][:, 1:], inputs["attention_mask"].sum(dim=1)
        tree = Tree(
            [ids[: n - 1].tolist() for ids, n in zip(inputs["input_ids"], lengths, strict=True)]
        )
        learnt = labels != IGNORED
        before = torch.tensor([tree.paths[row][at] for row, at in learnt.nonzero().tolist()])
        logits = model(**tree_inputs(self.model, *tree.layout(), before)).logits[0]
        right = self.accelerator.gather((logits.argmax(dim=-1) == labels[learnt]).float().mean())
        self._metrics["train"]["mean_token_accuracy"].append(right.mean().item())
        # The count is of all processes' tokens, and their gradients are averaged.
        loss = functional.cross_entropy(logits, labels[learnt], reduction="sum")
        return loss / num_items_in_batch * self.accelerator.num_processes
