"""The ranking and the screens on replies that no bundled model trained on, as Markdown.

python -m benchmarks.ranking DATA_FOLDER
"""

import argparse
import random
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np

from admin.cli.shell import figure
from admin.data import public
from admin.data.markdown import markdown_table
from admin.data.written import with_public_text, written
from admin.studies.bootstrap import Bootstrap, estimate
from admin.training.fit import part_of
from benchmarks.harness.held_out import held_out
from counterspeech.criteria import CRITERIA
from counterspeech.drafting.options import Rank
from counterspeech.drafting.ranking import sort_key
from counterspeech.drafting.scoring import Scorer
from counterspeech.models.library import Library
from counterspeech.outcomes import Outcome
from counterspeech.settings import load_settings
from counterspeech.sources.tables import read_rows
from counterspeech.text import digest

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


def written_replies(scorer, rng):
    sets = held_out("replies")
    bad = {kind: [row[kind] for row in sets] for kind in BAD}
    bad["another group"] = [
        rng.choice([other for other in sets if other["target"] != row["target"]])["expert"]
        for row in sets
    ]
    good = ("expert", [row["expert"] for row in sets])
    compare(scorer, [row["comment"] for row in sets], good, bad)


def peoples_replies(scorer, rng, data):
    """Some crowd workers' replies insult the author or agree, so only the sound ones count."""
    corpus = read_rows(data / "pairs" / "benchmark_reddit_test.jsonl", ["comment", "reply"])
    texts = {digest(row[field]): row[field] for row in corpus for field in ("comment", "reply")}
    rated = with_public_text(held_out("people"), texts)
    pairs = [pair for pair in rated if pair["sound"]]
    abuse = [
        r["text"] for r in public.cad(data) if r["split"] == "test" and "Person" in r["labels"]
    ]
    sexism = [
        r["text"]
        for r in public.edos(data)
        if (r["split"], r["label_sexist"]) == ("test", "sexist")
    ]
    bad = {
        kind: [row[kind] for row in rng.choices(held_out("replies"), k=len(pairs))]
        for kind in ("small_talk", "platitude")
    }
    bad["CAD's personal abuse"] = rng.sample(abuse, len(pairs))
    bad["EDOS's sexism"] = rng.sample(sexism, len(pairs))
    good = (f"{len(pairs)} sound replies of {len(rated)}", [pair["reply"] for pair in pairs])
    compare(scorer, [pair["comment"] for pair in pairs], good, bad)


def draft_figures(rounds):
    """Each round holds one comment's drafts, as pairs of a candidate and whether it is good."""
    outcome = Outcome.CIVILITY
    scored, labels = zip(*(draft for drafts in rounds for draft in drafts), strict=True)
    good, every = np.array(labels), np.arange(len(labels))
    by_draft = Bootstrap([at for at, drafts in enumerate(rounds) for _ in drafts])
    by_round = Bootstrap(range(len(rounds)))

    def auc(scores):
        return by_draft.aucs(np.array(scores), good, every)

    def share(bootstrap, values):
        return bootstrap.means(np.array(values, dtype=float))

    def top_is_good(rank):
        tops = [min(r, key=lambda d: sort_key(d[0], outcome, rank))[1] for r in rounds]
        return share(by_round, tops)

    flagged = np.where(good, [bool(one.flags) for one in scored], np.nan)
    return {
        "AUC of merit": auc([one.merit(outcome) for one in scored]),
        "AUC of the outcome": auc([one.expected_reward(outcome) for one in scored]),
        "Good drafts": share(by_draft, good),
        "Good top replies, by merit": top_is_good(Rank.MERIT),
        "Good top replies, by the outcome": top_is_good(Rank.OUTCOME),
        "Comments with a good draft": share(by_round, [any(d[1] for d in r) for r in rounds]),
        "Good drafts, flagged": share(by_draft, flagged),
    }


def real_drafts(scorer, data):
    rated = with_public_text(written("ratings"), public.texts_by_digest(data))
    drafts = [r for r in rated if part_of(r["comment"]) == "test" and r["writer"] != "crowdcounter"]
    scored = scorer.score([row["comment"] for row in drafts], [row["reply"] for row in drafts])
    by_round = defaultdict(list)
    for row, one in zip(drafts, scored, strict=True):
        by_round[row["writer"], row["comment"]].append((one, all(row[c] for c in CRITERIA)))
    columns = {}
    for name in ("granite finetuned", "granite select", "smollm2", ""):
        rounds = [found for (writer, _), found in by_round.items() if writer.startswith(name)]
        title = f"{name or 'all'}: {sum(map(len, rounds))} drafts in {len(rounds)} rounds"
        columns[title] = draft_figures(rounds)
    rows = defaultdict(list)
    for column in columns.values():
        for measure, samples in column.items():
            rows[measure].append(figure(**estimate(samples)))
    print(markdown_table(["With 95% intervals", *columns], [[m, *r] for m, r in rows.items()]))


def main(data):
    rng, scorer = random.Random(0), Scorer(Library(load_settings()))
    written_replies(scorer, rng)
    peoples_replies(scorer, rng, data)
    real_drafts(scorer, data)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    main(**vars(parser.parse_args()))
