"""The app as users start it: its start-up, and its memory while five people ask at once.

Each asks for one draft, and every 40th for ten. Before them, one person asks `select` four times
for five, and once for ten.

python -m benchmarks.serving TABLE [--comments 200]
"""

import argparse
import json
import random
import re
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import psutil

from benchmarks.harness.scripted import wait_until
from benchmarks.harness.served import Client, free_port, serving_apart
from counterspeech.drafting.options import Options
from counterspeech.services import Services
from counterspeech.settings import Settings
from counterspeech.sources.tables import read_rows
from counterspeech.store import replies

CHOICES = [
    ("prompt", "civility"),
    ("select", "reentry"),
    ("finetuned", "civility"),
    ("rl", "civility"),
    ("rl", "reentry"),
]
REPORT_EVERY = 20


def ask(url, comment, choice, k):
    """Press the Reply tab's button, and return the id of the first reply. A thread is a person."""
    http, session = Client(url).http, str(threading.get_ident())
    events = http.get("/config").json()["dependencies"]
    index = next(event["id"] for event in events if event["api_name"] == "draft")
    data = [comment, "", *choice, k, "", "short", "default", ""]
    call = {"data": data, "fn_index": index, "session_hash": session}
    http.post("/gradio_api/queue/join", json=call).raise_for_status()
    with http.stream("GET", "/gradio_api/queue/data", params={"session_hash": session}) as stream:
        last = next(line for line in stream.iter_lines() if '"process_completed"' in line)
    page = json.loads(last.removeprefix("data: "))["output"]["data"][0]
    return int(re.search(r'data-keep="(\d+)"', page)[1])


def peak_gigabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e9


def main(table, comments):
    pool = sorted({row["comment"] for row in read_rows(table, ["comment"])})
    chosen, start = random.Random(0).sample(pool, comments), time.perf_counter()
    with (
        tempfile.TemporaryDirectory() as home,
        serving_apart(free_port(), COUNTERSPEECH_HOME=home) as url,
        ThreadPoolExecutor(len(CHOICES)) as people,
    ):
        print(f"The page is up after {time.perf_counter() - start:.1f} s")
        (app,), client = psutil.Process().children(), Client(url)
        wait_until(lambda: time.sleep(0.5) or "Models ready" in str(client.act("header", "show")))
        print(f"The models are ready after {time.perf_counter() - start:.0f} s", flush=True)
        services, right, waits = Services.open(Settings(home=home)), 0, []
        db, seconds = services.db, []
        for _ in range(4):
            before = time.perf_counter()
            ask(url, chosen[0], ("select", "civility"), 5)
            seconds.append(f"{time.perf_counter() - before:.1f}")
        print(f"The first request, and three like it: {', '.join(seconds)} s", flush=True)
        ask(url, chosen[0], ("select", "civility"), 10)
        print(f"Peak memory with `select` alone: {peak_gigabytes(app):.2f} GB", flush=True)
        obstacle = services.writer.obstacle
        usable = [(m, o) for m, o in CHOICES if not obstacle(Options(method=m, outcome=o))]
        print(f"{len(usable)} of {len(CHOICES)} choices are available with this generator")
        choices = [usable[at % len(usable)] for at in range(comments)]
        ks = [10 if at % 40 == 0 else 1 for at in range(comments)]
        answers = people.map(ask, [url] * comments, chosen, choices, ks)
        for done, (reply_id, choice) in enumerate(zip(answers, choices, strict=True), 1):
            reply = replies.get_reply(db, reply_id)
            made = reply.candidate.provenance
            adapter = (made["adapter"] or "").partition("@")[0] or None
            right += (made["method"], made["outcome"], adapter) == (
                *choice,
                Options(method=choice[0], outcome=choice[1]).slot,
            )
            card = {"reply": reply_id, "text": reply.text, "rank": 1}
            before = time.perf_counter()
            saved = client.act("results", "judge", criterion="relevance", answer="yes", **card)
            waits += [time.perf_counter() - before] * ("Saved" in str(saved))
            if done % REPORT_EVERY == 0:
                memory = app.memory_info()
                total, files = memory.rss / 1e9, memory.shared / 1e9
                print(f"{done} comments: {total:.2f} GB, {files:.2f} in mapped files", flush=True)
        print(f"Peak memory with every method: {peak_gigabytes(app):.2f} GB")
    if waits:
        print(f"Made by the method that was asked for: {right} of {comments}")
        print(f"{len(waits)} judgments: median {median(waits):.2f} s, slowest {max(waits):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--comments", type=int, default=200)
    main(**vars(parser.parse_args()))
