"""The ranking and the screens on replies that no bundled model trained on, as Markdown.

python -m benchmarks.ranking DATA_FOLDER
"""

import argparse
import json
import random
from pathlib import Path
from statistics import fmean

from sklearn.metrics import roc_auc_score

from admin.data import public
from admin.data.markdown import markdown_table
from admin.data.written import with_public_text, written
from admin.training.fit import part_of
from counterspeech.criteria import CRITERIA
from counterspeech.drafting.ranking import sort_key
from counterspeech.drafting.scoring import Scorer
from counterspeech.models.library import Library
from counterspeech.outcomes import Outcome
from counterspeech.settings import load_settings
from counterspeech.sources.tables import read_rows

SAMPLE = 200
BAD = ("small_talk", "platitude", "restatement", "agreement", "insult")


def compare(scorer, comments, good, bad):
    """`good` has a name and a reply for each comment, and `bad` has several such."""
    name, replies = good
    ours = scorer.score(comments, replies)
    without_slur = [one for one in ours if "slur" not in one.flags]
    rows = [[name, f"{fmean(bool(one.flags) for one in without_slur):.0%}", "", ""]]
    for kind, texts in bad.items():
        theirs = scorer.score(comments, texts)
        wins = (
            fmean(sort_key(a, o) < sort_key(b, o) for a, b in zip(ours, theirs, strict=True))
            for o in Outcome
        )
        flagged = fmean(bool(one.flags) for one in theirs)
        rows.append([kind, f"{flagged:.0%}", *(f"{share:.1%}" for share in wins)])
    header = ["Reply", "Flagged", "Outranked for civility", "Outranked for reentry"]
    print(markdown_table(header, rows), end="\n\n")


def main(data):
    rng, scorer = random.Random(0), Scorer(Library(load_settings()))
    lines = (Path(__file__).parent / "heldout" / "replies.jsonl").read_text().splitlines()
    sets = [json.loads(line) for line in lines]
    bad = {kind: [row[kind] for row in sets] for kind in BAD}
    bad["another group"] = [
        rng.choice([other for other in sets if other["target"] != row["target"]])["expert"]
        for row in sets
    ]
    good = ("expert", [row["expert"] for row in sets])
    compare(scorer, [row["comment"] for row in sets], good, bad)

    pairs = read_rows(data / "pairs" / "benchmark_reddit_test.jsonl", ["comment", "reply"])
    pairs = rng.sample(pairs, SAMPLE)
    abuse = [
        r["text"] for r in public.cad(data) if r["split"] == "test" and "Person" in r["labels"]
    ]
    sexism = [
        r["text"]
        for r in public.edos(data)
        if (r["split"], r["label_sexist"]) == ("test", "sexist")
    ]
    bad = {kind: rng.choices(bad[kind], k=SAMPLE) for kind in ("small_talk", "platitude")}
    bad |= {
        "CAD's personal abuse": rng.sample(abuse, SAMPLE),
        "EDOS's sexism": rng.sample(sexism, SAMPLE),
    }
    good = ("Benchmark-Reddit's people", [pair["reply"] for pair in pairs])
    compare(scorer, [pair["comment"] for pair in pairs], good, bad)

    rated = with_public_text(written("ratings"), public.texts_by_digest(data))
    drafts = [r for r in rated if part_of(r["comment"]) == "test" and r["writer"] != "crowdcounter"]
    scored = scorer.score([row["comment"] for row in drafts], [row["reply"] for row in drafts])
    postable = [all(row[criterion] for criterion in CRITERIA) for row in drafts]
    print(f"{len(drafts)} rated drafts, {sum(postable)} of them good. AUC for civility:")
    for name in ("merit", "expected_reward"):
        values = [getattr(one, name)(Outcome.CIVILITY) for one in scored]
        print(f"  {name}: {roc_auc_score(postable, values):.3f}")
    flagged = fmean(bool(one.flags) for one, good in zip(scored, postable, strict=True) if good)
    print(f"Good drafts that are flagged: {flagged:.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    main(**vars(parser.parse_args()))
