import random

import torch

from admin.training.contrast import MARGIN, Contrast
from admin.training.examples import Example, encode
from counterspeech.models.classifier import Network
from counterspeech.models.manifest import ClassifierManifest, Head
from counterspeech.outcomes import LEVELS
from tests.helpers import COMMENT, GOOD_REPLIES

GOOD = [Example(reply, {}) for reply in GOOD_REPLIES]
WORSE = Example(COMMENT, {})


def rewards(network, head):
    """The good replies', then the worse one's."""
    logits = network.logits(encode(network, [*GOOD, WORSE]))[head]
    return torch.tensor(logits).softmax(-1) @ torch.tensor([2.0, 1.0, 0.0]).double()


def taught(tiny_bert, trained):
    """The network, and how far the good replies' incivility rewards moved against each other."""
    torch.manual_seed(0)
    heads = {name: Head(labels=list(labels)) for name, labels in LEVELS.items()}
    sizes = {"lora_rank": 4, "text_tokens": 32, "context_tokens": 0}
    network = Network(ClassifierManifest(base_model=str(tiny_bert), heads=heads, **sizes)).eval()
    before = rewards(network, "incivility")
    contrast = Contrast(network, [(good, WORSE) for good in GOOD] * 4, trained)
    optimizer, dice = torch.optim.Adam(network.parameters(), lr=0.003), random.Random(0)
    for _ in range(60):
        optimizer.zero_grad()
        contrast.loss(network, dice).backward()
        optimizer.step()
    return network, (rewards(network, "incivility") - before)[:-1].std()


def test_contrast_teaches_the_order_and_keeps_a_trained_models_differences(tiny_bert):
    (held, held_drift), (free, free_drift) = taught(tiny_bert, True), taught(tiny_bert, False)
    for network in (held, free):
        for head in LEVELS:
            found = rewards(network, head)
            assert found[:-1].min() > found[-1] + MARGIN / 2
    assert held_drift < free_drift / 3
