"""How the time for an evaluation's metrics grows with its rows.

python -m benchmarks.metrics PAIRS [--rows 50]
"""

import argparse
import random
import time
from pathlib import Path

from admin.data.corpora import read_corpus
from admin.evaluation.metrics import Reply, evaluate
from benchmarks.harness.scripted import quiet
from counterspeech.drafting.scoring import Scorer
from counterspeech.models.library import Library
from counterspeech.settings import load_settings


def main(table, rows):
    settings, pairs = load_settings(), read_corpus(table)
    scorer, dice = Scorer(Library(settings)), random.Random(0)
    for count in (2, 2, rows, 10 * rows):  # The first loads the libraries; the second, models.
        chosen = dice.sample(pairs, 2 * count)
        replies = [
            Reply(f"method {at % 2}", one["comment"], one["reply"], [other["reply"]])
            for at, (one, other) in enumerate(zip(chosen[::2], chosen[1::2], strict=True))
        ]
        start = time.perf_counter()
        evaluate(replies, scorer, settings, quiet)
        print(f"{count} rows: {time.perf_counter() - start:.1f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--rows", type=int, default=50)
    main(**vars(parser.parse_args()))
