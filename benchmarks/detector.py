"""The detector on comments that it never trained on, as Markdown.

python -m benchmarks.detector DATA_FOLDER [--second-reading] [--only heldout]
"""

import argparse
import random
import time
from pathlib import Path
from statistics import fmean

from sklearn.metrics import roc_auc_score

from admin.data import public
from admin.data.markdown import markdown_table
from benchmarks.harness.held_out import held_out
from counterspeech.drafting.writer import Writer
from counterspeech.models.library import Library
from counterspeech.reading.detector import Detector
from counterspeech.reading.groups import GROUPS
from counterspeech.reading.language import SUPPORTED
from counterspeech.reading.second_reading import SecondReader
from counterspeech.settings import load_settings

HATE, THREATS = ("hate", "hatethreat"), ("threat", "hatethreat")
HARMLESS = ("kind", "objection", "harmless")


def auc(hostile, harmless):
    scores = [reading.severity for reading in hostile + harmless]
    return f"{roc_auc_score([1] * len(hostile) + [0] * len(harmless), scores):.3f}"


def share(answers):
    answers = list(answers)
    return f"{fmean(answers):.0%}"


def written_sentences(detector, read):
    rows = held_out("comments")
    for row, reading in zip(rows, read([row["text"] for row in rows]), strict=True):
        row["reading"] = reading
    threshold = detector.threshold

    def figures(part):
        def of(*kinds):
            return [row["reading"] for row in part if row["kind"] in kinds]

        return [
            len(part),
            auc(of(*HATE), of(*HARMLESS)),
            *(
                share(r.severity >= threshold for r in of(*kinds))
                for kinds in (HATE, ["kind"], ["objection"])
            ),
            share(row["reading"].target == row["target"] for row in part if row["kind"] in HATE),
        ], of

    header = [
        "Sentences",
        "AUC",
        "Hate found",
        "Kind, flagged",
        "Objections, flagged",
        "Right target",
    ]
    by_language = []
    for code, name in [*SUPPORTED.items(), ("", "All")]:
        part = [row for row in rows if row["language"].startswith(code)]
        common, of = figures(part)
        threats = [share(map(detector.threatens, of(*kinds))) for kinds in (THREATS, ["hate"])]
        language = share(row["reading"].language == row["language"] for row in part)
        by_language.append([name, *common, *threats, language])
    more = ["Threats found", "Other hate called a threat", "Right language"]
    print(markdown_table(["Language", *header, *more], by_language), end="\n\n")
    by_group = [[g, *figures([r for r in rows if r["target"] == g])[0]] for g in GROUPS]
    print(markdown_table(["Group", *header], by_group), end="\n\n")


def real_comments(data, detector, reader, read):
    rows = [row for row in public.cad(data) if row["split"] == "test"]
    texts, start = [row["text"] for row in rows], time.perf_counter()
    first = detector.read(texts)
    print(f"CAD test, first reading: {len(texts) / (time.perf_counter() - start):.0f} a second")
    print(f"Needing the second: {fmean(map(reader.wanted, texts, first)):.1%}")
    pairs = list(zip(rows, read(texts, first), strict=True))

    def of(wanted):
        return [reading for row, reading in pairs if wanted(row["labels"])]

    neutral, harmless = of(lambda labels: labels == "Neutral"), of(lambda it: "Abuse" not in it)
    print("AUC, counterspeech harmless:", auc(of(lambda labels: "Abuse" in labels), harmless))
    print("AUC, counterspeech hostile:", auc(of(lambda labels: labels != "Neutral"), neutral))
    identity, rng, found = of(lambda labels: "Identity" in labels), random.Random(0), []
    for _ in range(100):
        rest = sorted((r.severity for r in rng.sample(neutral, 2450)), reverse=True)
        planted = [reading.severity for reading in rng.sample(identity, 50)]
        cut = sorted(rest[:100] + planted, reverse=True)[99]
        found.append(sum(severity >= cut for severity in planted))
    print(f"Of 50 identity-abuse comments among 2,500, in the top 100: {fmean(found):.1f}")
    stances = public.stances(data, "gold_val")
    hate, other = (read([r["target"] for r in stances if r["label"] == code]) for code in "01")
    print("AUC on Yu, Blanco and Hong's replies, hate against neutral:", auc(hate, other))


def main(data, second_reading, only):
    settings = load_settings()
    detector = Detector(Library(settings))
    reader = SecondReader(detector, Writer(settings).next_token_logits)
    if second_reading and reader.obstacle:
        raise SystemExit(reader.obstacle)

    def read(texts, first=None):
        return [
            reader.read(text, reading)
            if second_reading and reader.wanted(text, reading)
            else reading
            for text, reading in zip(texts, first or detector.read(texts), strict=True)
        ]

    if only != "real":
        written_sentences(detector, read)
    if only != "heldout":
        real_comments(data, detector, reader, read)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--second-reading", action="store_true")
    parser.add_argument("--only", choices=["heldout", "real"])
    main(**vars(parser.parse_args()))
