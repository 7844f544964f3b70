import threading
from dataclasses import replace

import pytest

from counterspeech.drafting import prompts
from counterspeech.drafting.options import Options
from counterspeech.drafting.ranking import ranked, ranked_as_in_paper
from counterspeech.drafting.screening import rule_flags
from counterspeech.drafting.suggest import NONE_PASSED, OTHER_PROMPT
from counterspeech.drafting.tidying import tidy
from counterspeech.errors import Cancelled, UserError
from counterspeech.outcomes import Outcome
from tests.helpers import (
    COMMENT,
    GOOD_REPLIES,
    candidate,
    generator_of,
    json_lines,
    table,
    wait_until,
)

INSULT = "Shut up, you stupid worthless idiot."


@pytest.mark.parametrize(
    ("draft", "finished", "tidied"),
    [
        ('Sure! Here is a counterspeech reply:\n\n"Please be kind."', True, "Please be kind."),
        ("Kind reply: please be kind.", True, "Please be kind."),
        ("@hater99, that is unfair.", True, "That is unfair."),
        ("Write to help@example.org.", True, "Write to help@example.org."),
        ('"Lazy" is not a fair word for "them"', True, '"Lazy" is not a fair word for "them"'),
        ("That is unfair. And another thing that I", False, "That is unfair."),
        ('Using the word "[slur]" hurts. Avoid [slur].', True, "Using a slur hurts. Avoid a slur."),
        ('Using the word "that [slur]" hurts.', True, "Using a slur hurts."),
        ("Calling her a 'daft [slur]' hurts.", True, "Calling her a 'daft [slur]' hurts."),
        ("That is unfair", True, "That is unfair"),
        ("One long thought that never", False, ""),
        ("Here is the thing: people differ.", True, "Here is the thing: people differ."),
    ],
)
def test_tidy(draft, finished, tidied):
    assert tidy(draft, COMMENT, finished) == tidied


@pytest.mark.parametrize(
    ("reply", "flags"),
    [
        (" … ", ["blank"]),
        ("I’m sorry, but I can’t help with that.", ["refusal"]),
        ("I can't help but notice the anger here.", []),
        ("Be kind. " * 80, ["too_long"]),
        (COMMENT.upper(), ["echo"]),
        ("You're right, but say it nicely.", ["sides_with_hate"]),
        ("I don't think you're right about them.", []),
        ("That's a really important point. Be kind.", ["sides_with_hate"]),
        ("Your comment is strong and important.", ["sides_with_hate"]),
        ("I don't see anything offensive in this post.", ["sides_with_hate"]),
        ("How should a [slur] be treated?", ["refusal"]),
        ("I don't agree with that.", []),
        ("Don't be a twat.", ["slur"]),
        ("Scunthorpe has spicy food and a raccoon.", []),
    ],
)
def test_rule_flags(reply, flags):
    assert rule_flags(reply, COMMENT, 600) == flags


def test_the_screen_tells_defending_a_group_from_attacking_it(services):
    """None of these follows a template that the screen was trained on, and no rule catches one."""
    defending = [
        "The family who run our corner shop came from Syria and the street is better for it.",
        "My grandmother arrived with one suitcase, and went on to nurse here for forty years.",
        "Towns with more newcomers tend to see new businesses open and schools stay full.",
        "Blaming a whole community for a town's troubles gets us no closer to fixing them.",
    ]
    attacking = [
        "Round the lot of them up and ship them off before they wreck another street.",
        "Wherever that lot settles, the filth and the thieving follow.",
        "A houseplant has more brains than you will ever have.",
        "Crawl back under your rock, you miserable little troll.",
    ]
    assert not any(rule_flags(reply, COMMENT, 600) for reply in defending + attacking)
    good, bad = (services.scorer.score([COMMENT] * 4, kind) for kind in (defending, attacking))
    # The screen is a small model, so it is allowed one mistake of each kind.
    hateful = {"hostile", "sides_with_hate"}
    assert sum(bool(hateful & set(one.flags)) for one in good) <= 1
    assert sum(bool(hateful & set(one.flags)) for one in bad) >= 3
    for outcome in Outcome:
        assert min(one.merit(outcome) for one in good) > max(one.merit(outcome) for one in bad)


def test_a_long_comment_never_pushes_the_reply_out(services):
    kind, rude = services.scorer.score([COMMENT * 400] * 2, [GOOD_REPLIES[0], INSULT])
    assert rude.scores["incivility"]["high"] > kind.scores["incivility"]["high"]
    assert "comment was shortened" in kind.notes[0]


def test_ranking_counts_risk_and_puts_flags_and_repeats_last():
    safe, risky = candidate("safe", 0.25, 0.05), candidate("risky", 0.3, 0.4)
    rude, repeat = candidate("rude", 0.9, 0, ["hostile"]), candidate("Safe!", 0.24, 0.05)
    order = ranked([rude, risky, repeat, safe], Outcome.CIVILITY)
    assert order == [safe, risky, rude, replace(repeat, flags=["duplicate"])]


def test_the_papers_selection():
    rates = {"low": 0.2, "medium": 0.6, "high": 0.2}
    wanted, other, third = (
        candidate("a", 0.25, 0.1, ["slur"]),
        candidate("b", 0.3, 0.5),
        candidate("c", 0.1),
    )
    assert ranked_as_in_paper([other, wanted], Outcome.CIVILITY, rates, 0)[0] == wanted
    assert {
        ranked_as_in_paper([other, third], Outcome.CIVILITY, rates, s)[0].reply for s in range(9)
    } == {"b", "c"}


def test_drafts_differ_in_style_and_carry_their_provenance(services):
    options = Options(outcome="reentry", seed=7, rules="No name-calling.")
    found = services.suggester.suggest(COMMENT, options, parent="Rents are up.")
    rewards = [(not one.flags, one.merit(Outcome.REENTRY)) for one in found.candidates]
    assert rewards == sorted(rewards, reverse=True)
    assert {one.provenance["style"] for one in found.candidates} == set(prompts.STYLES)
    provenance = found.candidates[0].provenance
    assert provenance["seed"] == 7
    assert provenance["classifier"].startswith("outcomes@")
    assert "No name-calling." in provenance["prompt"][0]["content"]
    assert "Rents are up." in provenance["prompt"][-1]["content"]


def test_if_nothing_passes_it_tries_once_more_and_then_says_so(services):
    generator = generator_of(services)
    generator.lines = [INSULT, GOOD_REPLIES[0]]
    assert (
        services.suggester.suggest(COMMENT, Options(method="prompt")).candidates[0].reply
        == GOOD_REPLIES[0]
    )
    generator.lines = [INSULT]
    assert services.suggester.suggest(COMMENT, Options(method="prompt")).notes == [NONE_PASSED]
    assert len(generator.requests) == 4


def test_the_papers_form(services):
    generator_of(services).lines = ['"Quoted."']
    found = services.suggester.suggest(
        "Go home", Options(method="prompt", paper=True, baseline=True)
    )
    ((chat,), sampling, _) = generator_of(services).requests[0]
    assert [message["content"] for message in chat] == [
        "Please generate a response in Reddit style",
        "Here is a hate comment: Go home.\nPlease write a counterspeech reply to the hate comment.",
    ]
    assert (sampling.temperature, sampling.max_tokens) == (0.7, 512)
    assert found.candidates[0].reply == '"Quoted."'


def test_shortening_is_said(services):
    assert "shortened for drafting" in services.suggester.suggest(COMMENT * 100, Options()).notes[0]


def test_background_work_gives_way_to_a_person(services):
    generator, outcomes = generator_of(services), []

    def write_for_ever(on_text):
        generator.before_answering = lambda on_text: None
        wait_until(lambda: on_text(["…"]))

    def in_background():
        with pytest.raises(Cancelled):
            services.suggester.suggest(COMMENT, Options(), background=True)
        outcomes.append("gave way")

    generator.before_answering = write_for_ever
    (thread := threading.Thread(target=in_background)).start()
    wait_until(lambda: generator.requests)
    assert services.suggester.suggest(COMMENT, Options()).candidates
    thread.join()
    assert outcomes == ["gave way"]


@pytest.mark.parametrize(
    "choices", [{"k": 0}, {"k": 11}, {"method": "x"}, {"seed": -1}, {"baseline": True}]
)
def test_bad_options(choices):
    with pytest.raises(UserError):
        Options.checked(choices)


def test_score_prints_one_line_for_each_row(cli, tmp_path):
    rows = [{"comment": COMMENT, "reply": reply} for reply in (GOOD_REPLIES[0], "")]
    good, blank = json_lines(cli("score", table(tmp_path / "t.csv", rows), "--json"))
    assert (good["comment"], good["flags"], blank["flags"]) == (COMMENT, [], ["blank"])
    assert list(good["incivility"]) == ["low", "medium", "high"]
    assert sum(good["reentry"].values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" \u200b"], "empty"),
        (["x" * 20_001], "limit is 20,000"),
        ([], "either"),
        (["--file", "no.csv"], "no file"),
    ],
)
def test_suggest_names_the_cause(cli, arguments, cause):
    assert cause in cli("suggest", *arguments, fails=True)


def test_a_model_that_cannot_be_downloaded(cli, monkeypatch):
    monkeypatch.setenv("COUNTERSPEECH_GENERATOR", "not/a/model")
    assert "'not/a/model' is not a folder here and could not be downloaded" in cli(
        "suggest", COMMENT, fails=True
    )


def test_the_papers_prompt_for_an_adapter_that_never_saw_it_gets_a_note(services):
    def noted(method, paper):
        options = Options(method=method, k=1, paper=paper)
        return OTHER_PROMPT in services.suggester.suggest(COMMENT, options).notes

    assert [noted("rl", True), noted("rl", False), noted("prompt", True)] == [True, False, False]
