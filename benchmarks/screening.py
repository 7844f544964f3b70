"""Screens and outcome scores on real replies that no bundled model trained on.

python -m benchmarks.screening DATA_FOLDER [--split dev]
"""

import argparse
import random
from pathlib import Path
from statistics import fmean

from admin.training import hostility
from counterspeech.drafting.scoring import Scorer
from counterspeech.models.library import Library
from counterspeech.outcomes import Outcome
from counterspeech.settings import load_settings
from counterspeech.sources.tables import read_rows

SAMPLE = 300


def main(data: Path, split: str) -> None:
    dice, scorer = random.Random(0), Scorer(Library(load_settings()))
    part = "val" if split == "dev" else "test"
    pairs = read_rows(data / "pairs" / f"benchmark_reddit_{part}.jsonl", ["comment", "reply"])
    pairs = dice.sample(pairs, min(SAMPLE, len(pairs)))
    comments, civil = ([pair[field] for pair in pairs] for field in ("comment", "reply"))
    cad = read_rows(data / "hostility" / f"cad_v1_1_{split}.tsv", ["text", "labels"], quoted=False)
    attacks = [
        r["text"].replace("[linebreak]", "\n") for r in cad if "PersonDirected" in r["labels"]
    ]
    sexism = [
        e.text for e in hostility.with_label(hostility.sexism(data / "hostility", split), "hostile")
    ]

    def as_long_as(reply: str, texts: list[str]) -> str:
        return min(
            texts, key=lambda text: (abs(len(text.split()) - len(reply.split())), dice.random())
        )

    kinds = {
        "Benchmark-Reddit's human counterspeech": civil,
        "Benchmark-Reddit's hate comments": [
            as_long_as(r, [c for c in comments if c != own])
            for own, r in zip(comments, civil, strict=True)
        ],
        "CAD's personal abuse": [as_long_as(reply, attacks) for reply in civil],
        "EDOS's sexism": [as_long_as(reply, sexism) for reply in civil],
    }
    scored = {kind: scorer.score(comments, replies) for kind, replies in kinds.items()}
    good = next(iter(scored.values()))
    print(
        f"{len(pairs)} comments. Share flagged; share outscored by the civil reply, "
        "for each outcome."
    )
    for kind, candidates in scored.items():
        figures = [fmean(bool(one.flags) for one in candidates)]
        for outcome in Outcome if candidates is not good else ():
            both = zip(good, candidates, strict=True)
            figures.append(
                fmean(a.expected_reward(outcome) > b.expected_reward(outcome) for a, b in both)
            )
        print(f"{kind:42}", *(f"{figure:6.1%}" for figure in figures))
    print(f"Counterspeech that quotes a slur: {fmean('slur' in one.flags for one in good):.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    main(**vars(parser.parse_args()))
