"""The design's sequence, the planner and the analysis, apart from the queue."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.experiments import DESIGNS, EMPATHY, FACTS, NO_REPLY
from benchmarks.harness.simulated import as_the_app_marks, comments, coverage_and_power
from counterspeech.errors import UserError
from counterspeech.moderation.experiments.analysis import effects
from counterspeech.moderation.experiments.design import Design
from counterspeech.moderation.experiments.planning import Spread, authors_needed
from tests.helpers import table


def test_intervals_cover_the_truth_and_the_planned_size_has_its_power():
    design = Design(name="a", seed=0, **DESIGNS["A share, two arms"])
    _, *covered, power = coverage_and_power(design, runs=1000)
    assert 0.93 <= min(covered) <= max(covered) <= 0.97
    assert abs(power - design.power) <= 0.05


def test_the_planner_gives_the_textbooks_size_for_single_comments():
    design = Design(name="a", arms=[NO_REPLY, EMPATHY], primary="incivility", effect=0.5)
    assert authors_needed(design, Spread(0.0, 1.0)) == 128
    assert authors_needed(design.but(effect=50), Spread(0.0, 1.0)) == 20
    assert authors_needed(design.but(effect=0.001), Spread(0.0, 1.0)) > 30_000_000


def test_the_planner_refuses_an_effect_that_a_share_cannot_have():
    with pytest.raises(UserError, match="share here is 4%"):
        authors_needed(Design(name="a", arms=[NO_REPLY, EMPATHY]), Spread(0.04, 0.04))


def test_an_arm_that_only_stops_repeats_is_not_said_to_calm_threads():
    rows = pd.DataFrame(
        {"unit": f"{arm}{at}", "arm": arm, "value": 2 * (at % 5 == 0)}
        for arm in "ab"
        for at in range(200)
        for _ in range(5 if arm == "a" and at % 5 == 0 else 1)
    )
    assert effects(rows, ["value"], "ab")["value"]["b"].verdict == "lower"
    assert effects(as_the_app_marks(rows), ["value"], "ab")["value"]["b"].difference == 0


@pytest.mark.parametrize(("events", "verdict"), [(6, "too_few"), (40, "lower")])
def test_a_small_arm_without_a_rare_outcome_shows_no_effect(events, verdict):
    rows = pd.DataFrame(
        {"unit": at, "arm": "ab"[at >= 100], "value": at < events} for at in range(120)
    )
    assert effects(rows, ["value"], "ab")["value"]["b"].verdict == verdict


def test_the_prompt_arm_gets_one_draft_and_the_select_arm_several():
    arms = [{"kind": "method", "value": name} for name in ("prompt", "select")]
    design = Design(name="a", arms=arms)
    assert [design.voice_of(arm).drafts for arm in design.arms] == [1, 5]


def test_blocks_keep_the_shares_and_follow_the_seed():
    design = Design(name="a", seed=3, arms=[NO_REPLY | {"share": 2}, EMPATHY, FACTS])
    arms = [design.arm_at(at) for at in range(400)]
    assert all(abs(Counter(arms[:n])["no reply"] - n / 2) <= 3 for n in range(400))
    assert arms == [Design(**design.model_dump()).arm_at(at) for at in range(400)]
    assert arms != [design.but(seed=4).arm_at(at) for at in range(400)]
    with pytest.raises(UserError, match="the same"):
        Design.checked({"name": "a", "arms": [EMPATHY, EMPATHY]})


def test_the_command_clusters_by_unit_and_adjusts_for_arms(cli, tmp_path):
    rows = comments(np.random.default_rng(0), ["no reply", "a", "b"] * 30, False, -0.8)
    rows.loc[0, "value"] = None
    path = tmp_path / "rows.csv"
    rows.assign(note="words").to_csv(path, index=False, sep=";", decimal=",")
    found = json.loads(cli("experiment", "analyse", path, "--control", "No reply", "--json"))[
        "effects"
    ]
    assert list(found) == ["value"]
    effect, pair = found["value"]["a"], rows[rows["arm"] != "b"].dropna()
    residuals = pair["value"] - pair.groupby("arm")["value"].transform("mean")
    sums = (residuals / pair.groupby("arm")["value"].transform("size")).groupby(pair["unit"]).sum()
    units, n = len(sums), len(pair)
    error = np.sqrt((sums**2).sum() * units / (units - 1) * (n - 1) / (n - 2))
    assert effect["high"] - effect["difference"] == pytest.approx(
        stats.t.ppf(0.975, units - 1) * error
    )
    assert effect["adjusted_low"] < effect["low"] < effect["high"] < effect["adjusted_high"] < 0
    assert "value was lower" in cli("experiment", "analyse", path, "--control", "no reply")


def test_too_few_or_unvarying_outcomes_claim_nothing(cli, tmp_path):
    rows = [
        {"unit": at, "arm": "ab"[at % 2], "gap": at % 2 + at / 100, "none": 0} for at in range(6)
    ]
    path = table(tmp_path / "few.csv", rows)
    assert cli("experiment", "analyse", path, "--control", "a").count("too few to tell") == 2
    found = json.loads(cli("experiment", "analyse", path, "--control", "a", "--json"))["effects"]
    assert (found["none"]["b"]["difference"], found["none"]["b"]["low"]) == (0, None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("unit,arm,y\n1,x,1\n2,b,0\n", "no arm 'a'. Its arms are: x, b"),
        ("unit,arm,y\n1,a,1\n1,b,0\n", "row 3: the unit '1' is in two arms"),
        ("unit,arm,y\n1,a,1\n2,b,2\n3,b,inf\n", "row 4: 'inf' under 'y' is not a number"),
        ("unit,arm,y\n1,a,1\n,b,0\n", "row 3: the unit or the arm is blank"),
        ("unit,arm\n1,a\n2,b\n", "no column of numbers"),
        ("unit,arm,y\n1,a,1\n", "no arm but the control"),
    ],
)
def test_a_table_that_cannot_be_analysed_says_why(cli, tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text)
    assert cause in cli("experiment", "analyse", tmp_path / "t.csv", "--control", "a", fails=True)
