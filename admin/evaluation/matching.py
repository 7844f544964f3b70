"""How well a reply, shown alone, could be matched to its comment."""

import random
from collections.abc import Sequence

import torch

from admin.evaluation.gruen import embeddings

MAX_RIVALS = 1000


def matching(comments: Sequence[str], replies: Sequence[str]) -> list[float]:
    """For each reply, the share of the other comments that are less like it than its own.

    A reply that fits any comment gets about a half. So that this is no echo of the ranking, the
    likeness is the cosine under an encoder that selects and rewards nothing.
    """
    distinct = sorted(set(comments))
    if len(distinct) < 2:
        return [float("nan")] * len(replies)
    vectors = torch.nn.functional.normalize(embeddings([*distinct, *replies]))
    of_comments, of_replies = vectors[: len(distinct)], vectors[len(distinct) :]
    place = {comment: at for at, comment in enumerate(distinct)}
    own = torch.tensor([place[comment] for comment in comments])
    rivals = torch.tensor(random.Random(0).sample(range(len(place)), min(len(place), MAX_RIVALS)))
    is_rival = own[:, None] != rivals
    to_own = (of_replies * of_comments[own]).sum(dim=1, keepdim=True)
    beaten = (of_replies @ of_comments[rivals].T < to_own) & is_rival
    return list((beaten.sum(dim=1) / is_rival.sum(dim=1)).tolist())
