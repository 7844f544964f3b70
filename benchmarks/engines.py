"""The product beside plain transformers and llama.cpp, on the same comments and token counts.

CMAKE_ARGS=-DGGML_NATIVE=ON pip install --no-binary llama-cpp-python llama-cpp-python==0.3.38
python -m benchmarks.engines TABLE [--comments 5] [--plain-comments 2]
"""

import argparse
import random
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

from benchmarks.contenders import CONTENDERS, q4_0
from counterspeech.drafting.prompts import adapter_chat
from counterspeech.drafting.ranking import ranked
from counterspeech.drafting.scoring import Scorer
from counterspeech.models.hub import model_folder
from counterspeech.models.library import Library
from counterspeech.settings import load_settings
from counterspeech.sources.tables import read_rows

TIMES = ["first text", "drafted", "ranked"]


class WarmError(Exception):
    """Ends the warm-up at its first token."""


def _warm():
    raise WarmError


def _timed(engine, scorer, comment, k):
    start, tokens = time.perf_counter(), []
    chat = adapter_chat(comment, "facts")
    replies = engine.write(chat, k, lambda: tokens.append(time.perf_counter()))
    drafted = time.perf_counter()
    best = ranked(scorer.score([comment] * k, replies), "civility")[0]
    ends = (tokens[0], drafted, time.perf_counter())
    return dict(zip(TIMES, (end - start for end in ends), strict=True)), best.reply


def measure(name, comments):
    """In a process of its own, so that the peak memory is this engine's."""
    start, settings = time.perf_counter(), load_settings()
    engine, scorer = CONTENDERS[name](model_folder(settings.generator)), Scorer(Library(settings))
    scorer.score(["Hello."], ["Hello."])
    with suppress(WarmError):
        engine.write(adapter_chat("Hello.", "facts"), 1, _warm)
    loaded, rows = time.perf_counter() - start, []
    for at, comment in enumerate(comments):
        for k in (1, 5, 10):
            times, reply = _timed(engine, scorer, comment, k)
            rows.append({"engine": name, "k": k, "comment": at, **times})
            print(name, k, *(f"{t:.1f}" for t in times.values()), repr(reply[:70]), flush=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"{name}: loaded in {loaded:.0f} s, peak memory {peak:.1f} GB", flush=True)
    return rows


def main(table, comments, plain_comments, others):
    pool = sorted({row["comment"] for row in read_rows(table, ["comment"])})
    chosen, rows, spawned = random.Random(0).sample(pool, comments), [], get_context("spawn")
    with ProcessPoolExecutor(1, spawned, max_tasks_per_child=1) as apart:
        if "llama.cpp" in others:
            apart.submit(q4_0, model_folder(load_settings().generator)).result()
        for name in ("product", *others):
            count = plain_comments if name in ("fp32", "bf16") else comments
            rows += apart.submit(measure, name, chosen[:count]).result()
    seconds = pd.DataFrame(rows).set_index(["engine", "k", "comment"])
    ratios = (seconds / seconds.loc["product"]).dropna()
    for title, values in (("Seconds", seconds), ("Times the product's", ratios)):
        spread = values.groupby(["engine", "k"]).agg(["median", "min", "max"])
        print(f"\n{title}\n{spread.round(2).to_string()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--comments", type=int, default=5)
    parser.add_argument("--plain-comments", type=int, default=2)
    parser.add_argument("--others", nargs="*", choices=CONTENDERS, default=list(CONTENDERS)[1:])
    main(**vars(parser.parse_args()))
