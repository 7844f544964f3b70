"""Twenty annotators saving while the server is killed, and a study with 100,000 judgments.

python -m benchmarks.studies
"""

import random
import re
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
from sqlalchemy import bindparam, select, update

from admin.evaluation import charts
from admin.studies import course
from admin.studies.results import Findings
from benchmarks.harness.llamas import write_talking_llama
from benchmarks.harness.scripted import add_people, wait_until
from benchmarks.harness.served import Client, free_port, serving_apart
from benchmarks.harness.studies import opened
from counterspeech.criteria import CRITERIA
from counterspeech.services import Services
from counterspeech.settings import Settings
from counterspeech.store import schema

NAMES = [f"annotator{at}" for at in range(20)]
rng = random.Random(0)


def kill_midway(services, environment):
    study, port, acknowledged, retries = (
        opened(services, "load", 10, NAMES, 20),
        free_port(),
        {},
        [],
    )

    def annotate(client):
        def act(action, **fields):
            while True:
                try:
                    return client.act("annotate", action, study=study, **fields)
                except httpx.TransportError:
                    retries.append(action)
                    time.sleep(0.5)

        while token := re.search(r'data-item="(\w+)"', act("begin")["html"]):
            for criterion in CRITERIA:
                answer = rng.choice(["yes", "no"])
                if (
                    act("answer", token=token[1], criterion=criterion, answer=answer)["message"]
                    == "Saved."
                ):
                    acknowledged[token[1], criterion] = answer == "yes"

    def stored():
        rows = services.db.rows(select(schema.assignments.c[("token", *CRITERIA)]))
        return {
            (token, c): a
            for token, *answers in rows
            for c, a in zip(CRITERIA, answers, strict=True)
        }

    with ThreadPoolExecutor(len(NAMES)) as pool:
        with serving_apart(port, **environment) as url:
            clients = [Client(url, name) for name in NAMES]
            working = [pool.submit(annotate, client) for client in clients]
            wait_until(lambda: len(acknowledged) > 1200)
        before = dict(acknowledged)
        lost_at_kill = len(before.items() - stored().items())
        with serving_apart(port, **environment):
            [work.result() for work in working]
    changes = Counter(
        services.db.rows(select(schema.answer_history.c["assignment_id", "criterion"]))
    )
    print(
        f"Killed after {len(before):,} of {len(acknowledged):,} acknowledged answers, "
        f"with {len(retries)} "
        f"requests retried. Lost: {lost_at_kill} at the kill, "
        f"{len(acknowledged.items() - stored().items())} "
        f"in the end. Doubled: {sum(count > 1 for count in changes.values())}."
    )


def large_study(services, environment):
    study, table = opened(services, "large", 12_500, NAMES, 2), schema.assignments
    ids = services.db.values(select(table.c.id).where(table.c.study_id == study))
    answers = [
        {"row": row, "answered_at": 1e9} | {c: rng.random() < 0.7 for c in CRITERIA} for row in ids
    ]
    with services.db.writing() as connection:
        connection.execute(update(table).where(table.c.id == bindparam("row")), answers)
    for step in ("close", "unblind"):
        course.take_step(services, study, step)
    with serving_apart(free_port(), **environment) as url:
        lead = Client(url, "lead")
        wait_until(lambda: "Models ready" in lead.act("header", "show")["html"] or time.sleep(1))
        # The generator's warm-up goes on for a moment after that.
        wait_until(lambda: psutil.cpu_percent(interval=1) < 20)
        for what, work in {
            "results page": lambda: lead.act("study", "show", study=study)["html"].index(
                "Share judged"
            ),
            "its heat map": lambda: charts.kappa_heat_map(Findings(services.db, study).agreement()),
            "CSV export": lambda: lead.http.get(
                f"/export/study?study={study}&unblinded=1"
            ).raise_for_status(),
            "JSON Lines export": lambda: lead.http.get(
                f"/export/study?study={study}&format=jsonl"
            ).raise_for_status(),
        }.items():
            start = time.perf_counter()
            work()
            print(f"{len(ids):,} judgments, {what}: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        shared = Services.open(Settings(home=Path(home)))
        add_people(shared.db, **dict.fromkeys(NAMES, "annotator"))
        model = str(write_talking_llama(Path(home) / "model"))
        for benchmark in (kill_midway, large_study):
            benchmark(shared, {"COUNTERSPEECH_HOME": home, "COUNTERSPEECH_GENERATOR": model})
