import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from counterspeech.outcomes import decide
from counterspeech.threads import Formula, Post, find_pairs, incivility_level
from tests.helpers import CASES, json_lines

HEADER = "id,parent_id,author,body,hostile\n"


@pytest.fixture
def label(cli, tmp_path):
    def run(content, *options):
        (tmp_path / "threads.csv").write_text(content)
        cli("label", tmp_path / "threads.csv", "--out", tmp_path / "pairs.jsonl", *options)
        rows = json_lines((tmp_path / "pairs.jsonl").read_bytes())
        return {
            row["reply_id"]: (round(row["incivility_score"], 4), row["reentry"]) for row in rows
        }

    return run


def test_the_worked_thread(label):
    expected = {"b": (0.9314, "non_hateful"), "f": (0, "none"), "g": (0.8, "hateful")}
    assert label((CASES / "thread.csv").read_text()) == expected


def test_reddit_names_and_the_detector(label):
    content = (
        "id,parent_id,link_id,author_id,body\n"
        "a,t3_x,t3_x,1,You are a stupid worthless idiot and I hate you.\n"
        "b,t1_a,t3_x,2,Please keep it civil.\n"
        "c,t1_b,t3_x,1,Thanks for the reminder. I will read the article again.\n"
    )
    assert label(content) == {"b": (-0.2, "non_hateful")}


def test_all_replies_also_pairs_those_to_civil_comments(label):
    content = HEADER + "a,,ann,x,0\nb,a,bob,x,0\nc,b,ann,x,1\nd,c,ann,x,0\n"
    assert label(content) == {}
    assert label(content, "--all-replies") == {"b": (0.6, "hateful"), "c": (-0.2, "none")}


def test_a_deleted_author_matches_nobody(label):
    rows = "a,,[deleted],x,1\nb,a,[deleted],x,0\nc,b,[deleted],x,0\nd,b,,x,0\n"
    assert label(HEADER + rows) == {"b": (-0.4, "none")}


def test_cycles_and_orphans(label):
    rows = "a,b,ann,x,1\nb,a,bob,x,1\nc,a,cat,x,0\ns,s,sam,x,1\no,gone,ann,x,1\np,o,bob,x,0\n"
    assert label(HEADER + rows) == {"c": (0, "none"), "p": (0, "none")}


def test_a_chain_ten_thousand_deep(label):
    found = label(HEADER + "".join(f"{at},{at - 1},u{at},x,1\n" for at in range(1, 10_001)))
    assert len(found) == 9_999
    assert found["2"] == (pytest.approx(0.8 * 9_998), "none")


def test_two_posts_with_one_id_are_refused(cli, tmp_path):
    (tmp_path / "t.csv").write_text(HEADER + "a,,ann,x,1\na,,bob,y,1\n")
    assert "row 3" in cli("label", tmp_path / "t.csv", "--out", tmp_path / "o.csv", fails=True)


@given(st.lists(st.tuples(st.integers(0, 30), st.sampled_from("abc"), st.booleans()), max_size=25))
def test_scores_match_the_formula_written_out(drawn):
    posts = [Post(parent % at if at else None, *rest) for at, (parent, *rest) in enumerate(drawn)]

    def below(at):
        return [
            p
            for child, post in enumerate(posts)
            if post.parent == at
            for p in (post, *below(child))
        ]

    for pair in find_pairs(posts, Formula()):
        counts = Counter((post.author, post.hostile) for post in below(pair.reply))
        score = sum((0.8 if hostile else -0.2) * math.sqrt(n) for (_, hostile), n in counts.items())
        assert pair.incivility_score == pytest.approx(score, abs=1e-6)


def test_levels():
    assert [incivility_level(s, (-0.2, 0.8)) for s in (-0.2, 0, 0.8, 0.81)] == [
        "low",
        "medium",
        "medium",
        "high",
    ]
    assert incivility_level(0, (0, 0)) == incivility_level(0, (-2, -1)) == "medium"


def test_a_label_is_decided_with_the_base_rates_divided_out():
    assert (
        decide({"low": 0.3, "medium": 0.6, "high": 0.1}, {"low": 0.2, "medium": 0.6, "high": 0.2})
        == "low"
    )
