"""The product beside plain transformers and llama.cpp, on the same comments and token counts.

CMAKE_ARGS=-DGGML_NATIVE=ON pip install --no-binary llama-cpp-python llama-cpp-python==0.3.38
python -m benchmarks.engines TABLE [--comments 5] [--plain-comments 2]
"""

import argparse
import random
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

from benchmarks.contenders import CONTENDERS, convert
from counterspeech.drafting.prompts import Brief, adapter_chat
from counterspeech.drafting.ranking import ranked
from counterspeech.drafting.scoring import Scorer
from counterspeech.models.hub import model_folder
from counterspeech.models.library import Library
from counterspeech.outcomes import Outcome
from counterspeech.settings import load_settings
from counterspeech.sources.tables import read_rows

TIMES = ["first text", "drafted", "ranked"]
SPAWN = get_context("spawn")


class WarmError(Exception):
    """Ends the warm-up at its first token."""


def _warm():
    raise WarmError


_loaded = {}
"""In each engine's own process: the engine and a scorer."""


def load(name):
    start, settings = time.perf_counter(), load_settings()
    engine, scorer = CONTENDERS[name](model_folder(settings.generator)), Scorer(Library(settings))
    scorer.score(["Hello."], ["Hello."])
    with suppress(WarmError):
        engine.write(adapter_chat(Brief("Hello."), "facts"), 1, _warm)
    _loaded.update(engine=engine, scorer=scorer)
    return time.perf_counter() - start


def timed(comment, k):
    start, tokens = time.perf_counter(), []
    chat = adapter_chat(Brief(comment), "facts")
    replies = _loaded["engine"].write(chat, k, lambda: tokens.append(time.perf_counter()))
    drafted = time.perf_counter()
    best = ranked(_loaded["scorer"].score([comment] * k, replies), Outcome.CIVILITY)[0]
    ends = (tokens[0], drafted, time.perf_counter())
    return dict(zip(TIMES, (end - start for end in ends), strict=True)), best.reply


def peak_memory():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def call(process, function, *arguments):
    return process.submit(function, *arguments).result()


def measure(names, comments, plain_comments):
    """Each engine has a process, so that the peak memory is its own. They take turns at each
    request, so that a slow spell of the machine falls on all of them.
    """
    rows = []
    with ExitStack() as stack:
        processes = {name: stack.enter_context(ProcessPoolExecutor(1, SPAWN)) for name in names}
        for name, process in processes.items():
            print(f"{name}: loaded in {call(process, load, name):.1f} s", flush=True)
        for (at, comment), k, name in product(enumerate(comments), (1, 5, 10), names):
            if at < plain_comments or name not in ("fp32", "bf16"):
                times, reply = call(processes[name], timed, comment, k)
                rows.append({"engine": name, "k": k, "comment": at, **times})
                print(name, k, *(f"{t:.1f}" for t in times.values()), repr(reply[:70]), flush=True)
        for name, process in processes.items():
            print(f"{name}: peak memory {call(process, peak_memory):.1f} GB")
    return rows


def main(table, comments, plain_comments, others):
    pool = sorted({row["comment"] for row in read_rows(table, ["comment"])})
    # Both convert the weights at their first start, which is not the one that is timed.
    folder = model_folder(load_settings().generator)
    with ProcessPoolExecutor(1, SPAWN) as process:
        call(process, convert, folder, "llama.cpp" in others)
    rows = measure(["product", *others], random.Random(0).sample(pool, comments), plain_comments)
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
