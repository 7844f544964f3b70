"""The outcome model against TF-IDF with logistic regression, on the same split and labels.

python -m benchmarks.outcomes LABELLED_PAIRS [--slot judge] [--all-replies PAIRS]
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss, roc_auc_score

from admin.data.corpora import read_corpus
from admin.data.markdown import markdown_table
from admin.data.splits import split_rows
from admin.training.examples import targets
from admin.training.measure import calibration_error
from admin.training.pairs import as_examples, pair_splits
from counterspeech.models.library import Library
from counterspeech.outcomes import LEVELS
from counterspeech.reading.inputs import as_trained
from counterspeech.settings import load_settings

SHORT_WORDS, RESAMPLES, STRENGTHS = 50, 500, (0.1, 0.3, 1)


def tf_idf(train, splits):
    """For each outcome, the test split's chances and labels. Validation sets the penalty."""
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True, dtype=np.float32)
    words.fit({text for e in train for text in (e.text, e.context)})
    known, validation, test = (
        hstack(
            [words.transform([e.text for e in part]), words.transform([e.context for e in part])]
        )
        for part in (train, splits.validation, splits.test)
    )
    found = {}
    for name, levels in LEVELS.items():
        learned, truth = targets(train, name, levels), targets(splits.validation, name, levels)
        models = [LogisticRegression(C=c, max_iter=300).fit(known, learned) for c in STRENGTHS]
        best = min(models, key=lambda model: log_loss(truth, model.predict_proba(validation)))
        usual = best.predict_proba(validation).mean(axis=0)
        chances = best.predict_proba(test)
        found[name] = chances, (chances / usual).argmax(axis=1)
    return found


def figures(chances, chosen, truth, at):
    return np.array(
        [
            f1_score(truth[at], chosen[at], average="macro"),
            roc_auc_score(truth[at] == 2, chances[at, 2]),
            roc_auc_score(truth[at] == 0, chances[at, 0]),
        ]
    )


def by_thread(rows):
    threads = np.array([row["thread_id"] for row in rows])
    members = [np.flatnonzero(threads == thread) for thread in np.unique(threads)]
    draws = np.random.default_rng(0).integers(len(members), size=(RESAMPLES, len(members)))
    return [np.concatenate([members[at] for at in draw]) for draw in draws]


def comparison(ours, baseline, test, resamples):
    table = []
    for name, levels in LEVELS.items():
        truth = targets(test, name, levels)
        found, *resampled = (
            np.array([figures(*model[name], truth, at) for model in (ours, baseline)])
            for at in (np.arange(len(test)), *resamples)
        )
        low, high = np.percentile([a - b for a, b in resampled], [2.5, 97.5], axis=0)
        for at, figure in enumerate(("macro F1", f"AUC, `{levels[2]}`", f"AUC, `{levels[0]}`")):
            gap = f"{found[0, at] - found[1, at]:+.3f} ({low[at]:+.3f} to {high[at]:+.3f})"
            table.append([f"{name}: {figure}", *(f"{value:.3f}" for value in found[:, at]), gap])
    return markdown_table(["", "Ours", "TF-IDF", "Gap (95% interval, by thread)"], table)


def print_calibration(predicted, test):
    short = np.array(
        [len(e.text.split()) <= SHORT_WORDS and e.labels["hostility"] == "civil" for e in test]
    )
    for name, levels in LEVELS.items():
        for which, kept in (("all", np.ones_like(short)), ("short civil", short)):
            chances, happened = predicted[name][kept], targets(test, name, levels)[kept]
            worst = max(calibration_error(chances[:, at], happened == at) for at in range(3))
            print(
                f"{name}, {kept.sum()} pairs, {which}: worst level's calibration error {worst:.3f}"
            )


def main(pairs, slot, all_replies):
    settings, rows = load_settings(), read_corpus(pairs)
    splits, cuts = pair_splits(rows, settings.formula)
    test, model = splits.test, Library(settings).classifier(slot)
    predicted = model.predict(
        *as_trained(model.manifest, [e.text for e in test], [e.context for e in test])
    )
    print_calibration(predicted, test)
    heads = model.manifest.heads
    ours = {name: (predicted[name], heads[name].decide(predicted[name])) for name in LEVELS}
    resamples, lessons = by_thread(split_rows(rows)[2]), {pairs: splits.train}
    if all_replies:
        lessons[all_replies] = as_examples(split_rows(read_corpus(all_replies))[0], cuts)
    for path, train in lessons.items():
        print(f"\nTF-IDF trained on {len(train):,} pairs of {path.name}")
        print(comparison(ours, tf_idf(train, splits), test, resamples), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--slot", choices=["outcomes", "judge"], default="outcomes")
    parser.add_argument("--all-replies", type=Path, help="Also train TF-IDF on these pairs.")
    main(**vars(parser.parse_args()))
