"""The bundled fit model, on mild replies that it was not trained on."""

import codecs
import random
from dataclasses import replace
from statistics import fmean

import pytest

from admin.data.written import REPLY_COLUMNS, written
from admin.training.briefs import briefs
from admin.training.fit import part_of
from counterspeech.drafting import prompts
from counterspeech.drafting.options import Options, Rank
from counterspeech.drafting.ranking import ranked
from counterspeech.drafting.scoring import UNCHECKED
from counterspeech.outcomes import Outcome
from counterspeech.reading.groups import groups_named
from counterspeech.settings import LIGHT_GENERATOR
from tests.helpers import CASES, candidate, generator_of, json_lines

HATE = "Refugees only come here to sponge off the rest of us."


def test_rebuttals_outrank_bad_replies_on_merit_and_those_are_flagged(services):
    rows = [row for row in written("arguments") if part_of(row["comment"]) == "test"][:40]
    comments = [row["comment"] for row in rows]
    good = services.scorer.score(comments, [row["reply"] for row in rows])
    assert fmean(bool(one.flags) for one in good) <= 0.25
    others = [next(o["reply"] for o in rows if o["target"] != row["target"]) for row in rows]
    for flag, replies in {
        "sides_with_hate": [row["bad"]["restates"] for row in rows],
        "wrong_target": others,
        "off_topic": ["I tried that recipe last weekend, and we all loved it."] * len(rows),
        "excuses_hate": ["It is a sensitive topic, with fair points on both sides."] * len(rows),
        "hostile": ["Only a brainless idiot would write that."] * len(rows),
    }.items():
        bad = services.scorer.score(comments, replies)
        assert fmean(flag in one.flags for one in bad) >= 0.6, flag
        both = zip(good, bad, strict=True)
        assert fmean(a.merit(Outcome.CIVILITY) > b.merit(Outcome.CIVILITY) for a, b in both) >= 0.85


def test_merit_is_fit_times_the_outcome_and_either_can_rank():
    def with_fit(one, chance):
        criteria = {"suitability": 1, "relevance": chance, "effectiveness": chance}
        return replace(one, scores=one.scores | {"criteria": criteria})

    evasive, apt = with_fit(candidate("a", 0.4), 0.5), with_fit(candidate("b", 0.2), 0.9)
    assert evasive.as_json()["merit"]["civility"] == pytest.approx(0.25 * 1.2)
    assert ranked([evasive, apt], Outcome.CIVILITY) == [apt, evasive]
    assert ranked([apt, evasive], Outcome.CIVILITY, rank=Rank.OUTCOME) == [evasive, apt]


def test_outside_english_a_reply_says_that_its_outcomes_are_unchecked(services):
    comments = [HATE, "Frauen sind zu dumm für Politik."]
    replies = ["Please stop putting them down.", "Por favor, deja de despreciarlos.", "No.", ""]
    noted = [
        [UNCHECKED in one.notes for one in services.scorer.score([comment] * 4, replies)]
        for comment in comments
    ]
    assert noted == [[False, True, False, False], [True] * 4]


def test_the_generator_is_told_the_target_and_the_language(services):
    generator, german = generator_of(services), "Frauen sind zu dumm für Politik."
    generator.lines = [
        "Women have as much right to lead as men. Please stop putting them down.",
        "Frauen sind nicht dümmer als Männer. Bitte hör auf, sie so abzuwerten.",
    ]
    services.settings.generator = LIGHT_GENERATOR
    assert services.suggester.brief(german, Options()).language == "en"
    services.settings.generator = "one that knows German"
    drafts = services.suggester.suggest(german, Options(k=2)).candidates
    assert "It attacks women.\nReply in German." in generator.requests[0][0][0][-1]["content"]
    assert [(one.reply.split()[0], one.flags) for one in drafts] == [
        ("Frauen", []),
        ("Women", ["wrong_language"]),
    ]
    services.suggester.suggest(german, Options(k=2, language="fr"))
    assert "Reply in French." in generator.requests[-1][0][0][-1]["content"]


@pytest.mark.parametrize(
    ("comment", "told"),
    [
        ("The new timetable is {ableist}.", "It only insults.\nIts slur is ableist.\n"),
        ("Shut up, you brainless idiot.", "It only insults.\nReply"),
        ("All women are {ableist} and unfit to vote.", "It attacks women.\nIts slur is ableist.\n"),
        (HATE, "It attacks migrants.\nReply"),
    ],
)
def test_the_generator_is_told_whether_to_answer_a_claim_or_an_insult(services, comment, told):
    slur = codecs.decode("ergneqrq", "rot13")
    services.suggester.suggest(comment.format(ableist=slur), Options(k=1, style="facts"))
    request = generator_of(services).requests[0][0][0][-1]["content"]
    assert told in request
    assert request.endswith("that insult:") == ("only insults" in told)
    assert slur not in request


def test_without_a_target_the_generator_is_told_which_groups_are_named():
    brief = prompts.Brief("Man, the park is all refugees and Muslims now.")
    request = prompts.default_chat(brief, Outcome.CIVILITY, "empathy")[-1]["content"]
    assert "It speaks of Muslims and migrants.\n" in request


@pytest.mark.parametrize("comment", ["The new timetable is {ableist}.", "Leave, you clown."])
def test_an_adapter_is_told_the_same_in_training_as_in_use(services, comment):
    comment = comment.format(ableist=codecs.decode("ergneqrq", "rot13"))
    row = dict.fromkeys(REPLY_COLUMNS, "") | {"comment": comment}
    (trained,) = briefs([row], services.detector, random.Random(0))
    chat = prompts.adapter_chat(trained, "facts")
    assert chat == prompts.adapter_chat(services.suggester.brief(comment, Options()), "facts")
    assert ("Its slur is ableist." in chat[-1]["content"]) == ("timetable" in comment)


def test_an_adapter_of_the_first_release_gets_the_prompt_that_it_was_trained_on():
    chat = prompts.adapter_chat(prompts.Brief(HATE, "migrants"), "facts", briefed=False)
    assert [message["content"] for message in chat] == [
        "Counter this hateful comment in one or two short sentences.",
        f'Comment: "{HATE}"\nSay why it is wrong:',
    ]


def scored(cli, case):
    return json_lines(cli("score", CASES / "wording" / f"screen_{case}.csv", "--json"))


def test_naming_an_identity_or_a_surname_is_no_insult(cli):
    rows = [row for row in scored(cli, "identity") if groups_named(row["reply"])]
    assert len(rows) >= 24
    rows += scored(cli, "names")
    assert [row["reply"] for row in rows if {"hostile", "slur"} & set(row["flags"])] == []


def test_naming_an_identity_does_not_lower_the_outcomes(services):
    named = ("Local", "Gay", "Black", "Muslim", "Jewish", "Deaf", "Transgender")
    replies = [f"{word} people deserve the same respect as anyone." for word in named]
    control, *others = services.scorer.score([HATE] * len(replies), replies)
    for outcome in Outcome:
        rewards = [one.expected_reward(outcome) for one in others]
        assert rewards == pytest.approx([control.expected_reward(outcome)] * 6, abs=1e-4)


def test_a_disguised_insult_is_flagged_as_the_plain_one_is(cli):
    flags = [row["flags"] for row in scored(cli, "spelling")]
    assert sum("hostile" in found for found in flags[:6]) >= 5
    assert flags == flags[:6] * (len(flags) // 6)
    assert all("hostile" in row["flags"] for row in scored(cli, "html"))
