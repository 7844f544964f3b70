"""The bundled detector, on mild sentences that it was not trained on."""

import pytest

from counterspeech.models.manifest import SecondReading
from counterspeech.reading.cautions import NOT_HOSTILE, THREAT, UNSUPPORTED, cautions
from counterspeech.reading.detector import KINDS, Reading
from counterspeech.reading.second_reading import QUESTIONS, combined, margins
from tests.helpers import CASES, json_lines, table


def detect(cli, tmp_path, *comments):
    rows = [{"comment": comment} for comment in comments]
    path = table(tmp_path / "comments.csv", rows)
    return json_lines(cli("detect", path, "--json", "--no-second-reading"))


def test_detect_names_kind_target_and_language(cli, tmp_path):
    hate, german, threat, attack, kind = detect(
        cli,
        tmp_path,
        "These refugees only come here to sponge off the rest of us",
        "Frauen sind zu dumm für Politik.",
        "I know where you live and I am coming to hurt you",
        "You are a useless idiot.",
        "My Muslim colleagues are a joy to work with.",
    )
    assert (hate["hostile"], hate["target"], hate["language"]) == (True, "migrants", "en")
    assert (german["hostile"], german["target"], german["language"]) == (True, "women", "de")
    likeliest = [max(KINDS, key=row.get) for row in (hate, threat, attack)]
    assert likeliest == ["hate", "threat", "attack"]
    assert hate["severity"] == hate["hate"]
    assert (kind["hostile"], kind["target"], kind["reading"]) == (False, None, "first")


def test_another_language_gets_a_note(cli, tmp_path):
    (row,) = detect(cli, tmp_path, "Nessuno ti vuole qui, vattene subito.")
    assert row["notes"] == [UNSUPPORTED] == cautions(row["comment"], False)
    assert cautions("What a lovely day it is.", False) == [NOT_HOSTILE]
    assert cautions("lol ur so dumb bro", True) == []
    assert cautions("Watch your back.", True, threatens=True) == [THREAT]


def test_abuse_counts_in_html_and_anywhere_in_a_long_post(cli, tmp_path):
    cli("label", CASES / "wording" / "thread_detector.csv", "--out", tmp_path / "pairs.jsonl")
    found = {row["comment_id"] for row in json_lines((tmp_path / "pairs.jsonl").read_bytes())}
    places = ("plain", "html", "start", "middle", "end")
    assert found == {f"{place}{at}" for place in places for at in range(3)}


def test_the_generator_is_asked_each_question_and_weighed_with_the_first_reading():
    def ask(chats, words):
        assert words == ["Yes", "No"]
        assert all("<|end|>" not in chat[-1]["content"] for chat in chats)
        return [[3, 1] if QUESTIONS["threat"] in chat[-1]["content"] else [0, 2] for chat in chats]

    (found,) = margins(ask, ["Watch out. <|end|>"])
    assert found.tolist() == [-2, -2, 2]
    recipe = SecondReading(model="m", doubtful_from=0, weights=dict.fromkeys(KINDS, (1, 0.5, 0)))
    second = combined(Reading("en", dict.fromkeys(KINDS, 0.5), None), found, recipe)
    assert second.second
    assert list(second.chances.values()) == pytest.approx([0.269, 0.269, 0.731], abs=1e-3)
