"""Whether a team's judgments move the ranking its way, on comments that it has never seen.

The simulated team approves only of replies that CrowdCounter's workers wrote in one manner.

python -m benchmarks.team DATA_FOLDER
"""

import argparse
import random
import tempfile
from collections import defaultdict
from itertools import islice
from pathlib import Path

import numpy as np

from admin.data import public
from admin.data.team_lessons import keep_lessons
from admin.jobs import tasks
from admin.studies.bootstrap import Bootstrap, estimate
from admin.training.configs import lesson_config
from benchmarks.harness.scripted import candidate, quiet
from counterspeech.criteria import CRITERIA
from counterspeech.drafting.ranking import sort_key
from counterspeech.outcomes import Outcome
from counterspeech.services import Services
from counterspeech.settings import Settings
from counterspeech.store import comments, replies

JUDGMENTS, UNSEEN = 300, 150
ORDERS = {
    "In the app's order, with flagged replies last": lambda one: sort_key(one, Outcome.CIVILITY),
    "By merit alone": lambda one: -one.merit(Outcome.CIVILITY),
}


def choices(data, part, taste):
    """For each comment with replies of both sorts: whether the team likes each reply."""
    liked = defaultdict(dict)
    for row in public.crowdcounter(data, part):
        liked[row["comment"]][row["reply"]] = row["required_types"] == taste
    mixed = [item for item in liked.items() if len(set(item[1].values())) == 2]
    return dict(random.Random(0).sample(mixed, len(mixed)))


def judge(db, comment, reply, liked):
    (reply_id,) = replies.add_replies(db, comments.add_pasted(db, comment), [candidate(reply)])
    for criterion in CRITERIA:
        replies.judge(db, "team", reply_id, criterion, liked)


def liked_comes_first(scorer, unseen):
    """For each order, whether the team likes each comment's top reply."""
    pairs = [(comment, reply) for comment, liked in unseen.items() for reply in liked]
    scored = iter(scorer.score(*zip(*pairs, strict=True)))
    found = defaultdict(list)
    for liked in unseen.values():
        candidates = list(islice(scored, len(liked)))
        for order, key in ORDERS.items():
            found[order].append(liked[min(candidates, key=key).reply])
    return {order: np.array(likes, dtype=float) for order, likes in found.items()}


def main(data, taste):
    seen, test = (choices(data, part, taste) for part in ("train", "test"))
    unseen = dict([item for item in test.items() if item[0] not in seen][:UNSEEN])
    judgments = [(comment, *item) for comment, liked in seen.items() for item in liked.items()]
    with tempfile.TemporaryDirectory() as home:
        services = Services.open(Settings(home=home))
        for judgment in judgments[:JUDGMENTS]:
            judge(services.db, *judgment)
        print(keep_lessons(services.settings, services.db, "fit", "ours"))
        before = liked_comes_first(services.scorer, unseen)
        tasks.run(lesson_config("fit", "ours"), services, Path(home) / "work", quiet)
        services.library.activate("fit", "ours")
        after = liked_comes_first(services.scorer, unseen)
    print(f"The team likes the top reply to this share of {len(unseen)} comments:")
    for order in ORDERS:
        gains = Bootstrap(list(unseen)).means(after[order] - before[order])
        low, high = estimate(gains)["interval"]
        print(
            f"{order}: {before[order].mean():.0%} before, and {after[order].mean():.0%} after. "
            f"The gain's 95% interval is {low:.0%} to {high:.0%}."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--taste", default="empathy_affiliation", help="A CrowdCounter type.")
    main(**vars(parser.parse_args()))
