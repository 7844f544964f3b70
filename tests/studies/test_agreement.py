import json

import krippendorff
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, roc_auc_score
from statsmodels.stats.inter_rater import fleiss_kappa

from admin.studies.agreement import agreement, everyday_agreement
from admin.studies.bootstrap import Bootstrap
from counterspeech.store import comments, replies
from tests.helpers import CASES, COMMENT, candidate


def suitability(cli, path):
    return json.loads(cli("agreement", path, "--json"))["criteria"]["suitability"]


def test_all_yes(cli):
    found = suitability(cli, CASES / "ratings_all_yes.csv")
    assert (found["percent"], found["fleiss_kappa"], found["krippendorff_alpha"]) == (1, None, None)
    assert "undefined when labels never vary" in cli("agreement", CASES / "ratings_all_yes.csv")


def test_a_missing_rating_is_no_label(cli):
    assert suitability(cli, CASES / "ratings_missing.csv")["krippendorff_alpha"] == 1


def test_one_dissent(cli):
    found = suitability(cli, CASES / "ratings_one_dissent.csv")
    figures = [
        round(found[name], 3)
        for name in ("percent", "krippendorff_alpha", "fleiss_kappa", "gwet_ac1")
    ]
    assert (found["items"], figures) == (10, [0.933, 0, -0.034, 0.929])
    assert "skewed" in found["notes"][0]


def test_any_spelling(cli, tmp_path):
    rows = ["1;a;Yes", "1;b; y", "2;a;1", "2;b;TRUE", "3;a;NO", "3;b;0", "4;a;no", "4;b;N/A"]
    (tmp_path / "r.csv").write_text("\n".join(["Item;Annotator;Suitability?", *rows]))
    found = suitability(cli, tmp_path / "r.csv")
    assert (found["items"], found["percent"]) == (3, 1)
    (tmp_path / "r.csv").write_text("\n".join(["Item;Annotator;Suitability", *rows, "1;A;no"]))
    assert "row 10" in cli("agreement", tmp_path / "r.csv", fails=True)


def random_ratings(seed, labels, gaps):
    dice = np.random.default_rng(seed)
    grid = np.where(
        dice.random((4, 40)) < 0.6,
        dice.integers(labels, size=40),
        dice.integers(labels, size=(4, 40)),
    )
    grid = np.where(gaps(dice), np.nan, grid)
    rows = [
        {"item": item, "comment": item // 2, "annotator": f"r{rater}", "q": str(label)}
        for (rater, item), label in np.ndenumerate(grid)
        if not np.isnan(label)
    ]
    return grid, agreement(pd.DataFrame(rows), ["q"])["criteria"]["q"]


@pytest.mark.parametrize("seed", range(6))
def test_alpha_and_cohen_match_other_libraries(seed):
    grid, found = random_ratings(seed, 2 + seed % 2, lambda dice: dice.random((4, 40)) < 0.35)
    assert found["krippendorff_alpha"] == pytest.approx(
        krippendorff.alpha(grid, level_of_measurement="nominal")
    )
    low, high = found["intervals"]["krippendorff_alpha"]
    assert low < found["krippendorff_alpha"] < high
    assert len(found["cohen_kappa"]) == 6
    for pair in found["cohen_kappa"]:
        both = grid[[int(name[1]) for name in pair["annotators"]]]
        assert pair["value"] == pytest.approx(
            cohen_kappa_score(*both[:, ~np.isnan(both).any(axis=0)])
        )


@pytest.mark.parametrize("seed", range(4))
def test_fleiss_matches_statsmodels_when_each_item_lacks_one_rater(seed):
    grid, found = random_ratings(
        seed, 3, lambda dice: np.arange(4)[:, None] == dice.integers(4, size=40)
    )
    assert found["fleiss_kappa"] == pytest.approx(
        fleiss_kappa(np.stack([(grid == k).sum(0) for k in range(3)], 1))
    )


@pytest.mark.parametrize(
    ("seed", "expected"),
    [
        (0, [0.722222, 0.430159, 0.458031]),
        (1, [0.50463, 0.216632, 0.275584]),
        (2, [0.587719, 0.171758, 0.179087]),
        (3, [0.585714, 0.377932, 0.378891]),
    ],
)
def test_percent_fleiss_and_ac1_match_irrcac_with_gaps(seed, expected):
    """irrCAC 0.4.4 computed these. Its pins on pandas and SciPy keep it out of the requirements."""
    _, found = random_ratings(seed, 2 + seed % 2, lambda dice: dice.random((4, 40)) < 0.35)
    assert [found[name] for name in ("percent", "fleiss_kappa", "gwet_ac1")] == pytest.approx(
        expected, abs=1e-6
    )


def test_intervals_resample_whole_comments():
    values = np.repeat(np.random.default_rng(0).random(25), 16)
    by_comment, by_row = (
        Bootstrap(groups).means(values).std() for groups in (np.arange(400) // 16, np.arange(400))
    )
    assert by_comment / by_row == pytest.approx(4, rel=0.15)


def test_auc_matches_sklearn_with_ties():
    dice = np.random.default_rng(0)
    scores, happened = dice.integers(5, size=60), dice.random(60) < 0.4
    assert Bootstrap(np.arange(60) // 3).aucs(scores, happened, np.arange(60))[0] == pytest.approx(
        roc_auc_score(happened, scores)
    )


def test_everyday_judgments_overlap_on_the_same_words(db):
    assert everyday_agreement(db)["criteria"]["relevance"]["percent"] is None
    first, second = replies.add_replies(
        db, comments.add_pasted(db, COMMENT), [candidate(), candidate()]
    )
    replies.judge(db, "ann", first, "relevance", True)
    replies.judge(db, "bob", second, "relevance", False)
    found = everyday_agreement(db)["criteria"]["relevance"]
    assert (found["items"], found["percent"]) == (1, 0)
