"""The outcome model against TF-IDF with logistic regression, on the same split and labels.

python -m benchmarks.outcomes LABELLED_PAIRS [--slot judge]
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score

from admin.data.corpora import read_corpus
from admin.data.markdown import markdown_table
from admin.data.splits import split_rows
from admin.training.examples import targets
from admin.training.measure import calibration_error
from admin.training.pairs import pair_splits
from counterspeech.models.library import Library
from counterspeech.outcomes import LEVELS
from counterspeech.reading.inputs import as_trained
from counterspeech.settings import load_settings

SHORT_WORDS, RESAMPLES = 50, 500


def main(pairs, slot):
    settings, rows = load_settings(), read_corpus(pairs)
    splits, _ = pair_splits(rows, settings.formula)
    train, test = splits.train, splits.test
    model = Library(settings).classifier(slot)
    ours = model.predict(
        *as_trained(model.manifest, [e.text for e in test], [e.context for e in test])
    )
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    words.fit([text for e in train for text in (e.text, e.context)])
    known, unseen = (
        hstack(
            [words.transform([e.text for e in part]), words.transform([e.context for e in part])]
        )
        for part in (train, test)
    )
    threads = np.array([row["thread_id"] for row in split_rows(rows)[2]])
    members = [np.flatnonzero(threads == thread) for thread in np.unique(threads)]
    draws = np.random.default_rng(0).integers(len(members), size=(RESAMPLES, len(members)))
    resamples = [np.concatenate([members[at] for at in draw]) for draw in draws]
    short = np.array(
        [len(e.text.split()) <= SHORT_WORDS and e.labels["hostility"] == "civil" for e in test]
    )
    table = []
    for name, levels in LEVELS.items():
        learned, truth = targets(train, name, levels), targets(test, name, levels)
        baseline = LogisticRegression(max_iter=300).fit(known, learned).predict_proba(unseen)
        both = [
            (ours[name], model.manifest.heads[name].decide(ours[name])),
            (baseline, (baseline / np.bincount(learned)).argmax(axis=1)),
        ]

        def figures(at, both=both, truth=truth):
            return np.array(
                [
                    [
                        f1_score(truth[at], chosen[at], average="macro"),
                        roc_auc_score(truth[at] == 2, chances[at, 2]),
                        roc_auc_score(truth[at] == 0, chances[at, 0]),
                    ]
                    for chances, chosen in both
                ]
            )

        found = figures(np.arange(len(test)))
        low, high = np.percentile(
            [np.subtract(*figures(at)) for at in resamples], [2.5, 97.5], axis=0
        )
        for at, figure in enumerate(("macro F1", f"AUC, `{levels[2]}`", f"AUC, `{levels[0]}`")):
            gap = f"{found[0, at] - found[1, at]:+.3f} ({low[at]:+.3f} to {high[at]:+.3f})"
            table.append([f"{name}: {figure}", *(f"{value:.3f}" for value in found[:, at]), gap])
        for which, kept in (("all", np.ones_like(short)), ("short civil", short)):
            chances, happened = ours[name][kept], truth[kept]
            worst = max(calibration_error(chances[:, at], happened == at) for at in range(3))
            print(
                f"{name}, {kept.sum()} pairs, {which}: worst level's calibration error {worst:.3f}"
            )
    print(markdown_table(["", "Ours", "TF-IDF", "Gap (95% interval, by thread)"], table))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--slot", choices=["outcomes", "judge"], default="outcomes")
    main(**vars(parser.parse_args()))
