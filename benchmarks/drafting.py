"""The default method on real comments: its time, its memory, and each top reply for reading.

python -m benchmarks.drafting TABLE [--comments 40] [-k 5]
"""

import argparse
import random
import statistics
import time
from pathlib import Path

import psutil

from counterspeech.settings import load_settings
from counterspeech.suggest import Options, Suggester
from counterspeech.tables import read_rows
from counterspeech.text import distinct

SHORT_WORDS = 60


def timed(suggester, comment, options):
    start, with_text = time.perf_counter(), []
    found = suggester.suggest(
        comment, options, on_text=lambda t: any(t) and with_text.append(time.perf_counter())
    )
    return found.candidates, with_text[0] - start, time.perf_counter() - start


def main(table, comments, k):
    pool = sorted({row["comment"] for row in read_rows(table, ["comment"])})
    start, suggester = time.perf_counter(), Suggester(load_settings())
    suggester.warm_up()
    print(f"Models ready in {time.perf_counter() - start:.0f} s")
    results = []
    for seed, comment in enumerate(random.Random(0).sample(pool, comments)):
        results.append(timed(suggester, comment, Options(k=k, seed=seed)))
        print(
            f"> {comment[:200]!r}\n  {results[-1][0][0].reply} {results[-1][0][0].flags or ''}",
            flush=True,
        )
    drafts, first_text, ranked = zip(*results, strict=True)
    tops = [candidates[0] for candidates in drafts]
    print(
        "Short, unflagged top replies: "
        f"{sum(not t.flags and len(t.reply.split()) <= SHORT_WORDS for t in tops)} of {comments}"
    )
    print(
        "Unflagged drafts: "
        f"{statistics.fmean(not one.flags for some in drafts for one in some):.0%}"
    )
    print(f"Distinct-2 of top replies: {distinct([top.reply for top in tops], 2):.2f}")
    for name, times in (("First text", first_text), (f"{k} ranked drafts", ranked)):
        print(
            f"{name}: quartiles",
            *(f"{seconds:.1f}" for seconds in statistics.quantiles(times)),
            "s",
        )
    print(f"Memory at the end: {psutil.Process().memory_info().rss / 1e9:.1f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--comments", type=int, default=40)
    parser.add_argument("-k", type=int, default=5)
    main(**vars(parser.parse_args()))
