"""The outcome model against TF-IDF with logistic regression, on the same split and labels.

python -m benchmarks.outcomes LABELLED_PAIRS [--slot judge] [--all-replies PAIRS]
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from admin.data.corpora import read_corpus
from admin.data.markdown import markdown_table
from admin.data.splits import split_rows
from admin.studies.bootstrap import Bootstrap, estimate
from admin.training.examples import inputs, targets
from admin.training.measure import calibration_error
from admin.training.pairs import as_examples, pair_splits
from counterspeech.models.library import Library
from counterspeech.outcomes import LEVELS
from counterspeech.settings import load_settings

SHORT_WORDS, STRENGTHS = 50, (0.1, 0.3, 1)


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


def figures(chances, chosen, truth, threads):
    """[figure, sample]: macro F1, and the AUCs for the worst level and the best."""
    said, happened, rows = np.eye(3)[chosen], np.eye(3)[truth], np.arange(len(truth))
    f1 = 2 * threads.sums(said * happened) / threads.sums(said + happened)
    aucs = [threads.aucs(chances[:, level], truth == level, rows) for level in (2, 0)]
    return np.array([f1.mean(axis=1), *aucs])


def comparison(ours, baseline, test, threads):
    table = []
    for name, levels in LEVELS.items():
        truth = targets(test, name, levels)
        titles = ("macro F1", f"AUC, `{levels[2]}`", f"AUC, `{levels[0]}`")
        found = (figures(*model[name], truth, threads) for model in (ours, baseline))
        for title, our, their in zip(titles, *found, strict=True):
            low, high = estimate(our - their)["interval"]
            gap = f"{our[0] - their[0]:+.3f} ({low:+.3f} to {high:+.3f})"
            table.append([f"{name}: {title}", f"{our[0]:.3f}", f"{their[0]:.3f}", gap])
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
    predicted = model.predict(*inputs(model.manifest, test))
    print_calibration(predicted, test)
    heads = model.manifest.heads
    ours = {name: (predicted[name], heads[name].decide(predicted[name])) for name in LEVELS}
    threads = Bootstrap([row["thread_id"] for row in split_rows(rows)[2]])
    lessons = {pairs: splits.train}
    if all_replies:
        lessons[all_replies] = as_examples(split_rows(read_corpus(all_replies))[0], cuts)
    for path, train in lessons.items():
        print(f"\nTF-IDF trained on {len(train):,} pairs of {path.name}")
        print(comparison(ours, tf_idf(train, splits), test, threads), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--slot", choices=["outcomes", "judge"], default="outcomes")
    parser.add_argument("--all-replies", type=Path, help="Also train TF-IDF on these pairs.")
    main(**vars(parser.parse_args()))
