"""The project's own training text, and learning from a team."""

import random
import re
from collections import Counter

import pytest

from admin.data.written import with_public_text, written
from admin.training import hostility, recipes
from admin.training.configs import RlConfig
from admin.training.examples import YES_OR_NO, Example, Splits, soft_targets
from admin.training.ppo import current_beta
from admin.training.rewards import levelled_off
from admin.training.teacher import Teacher, even_sample
from counterspeech.criteria import CRITERIA
from counterspeech.errors import UserError
from counterspeech.files import sha256
from counterspeech.reading.detector import KINDS
from counterspeech.text import words
from tests.helpers import generator_of, quiet, table


@pytest.mark.parametrize("wording", ["reply", "plain"])
def test_the_reply_corpus_is_large_varied_and_holds_no_public_comment(wording):
    rows = written("replies")
    assert len({row.get("comment_digest") or row["comment"] for row in rows}) >= 1500
    assert sum(row["language"] != "en" for row in rows) >= len(rows) / 5
    assert all(("comment" in row) == (row["source"] == "own") for row in rows)
    runs = Counter(
        run
        for found in (words(row[wording]) for row in rows)
        for run in set(zip(found, found[1:], found[2:], strict=False))
    )
    assert max(runs.values()) <= 0.03 * len(rows)


def test_public_text_is_put_back_by_its_digest():
    rows = [{"comment_digest": "ab", "reply": "No."}]
    assert with_public_text(rows, {"ab": "Go."}) == [{"comment": "Go.", "reply": "No."}]
    with pytest.raises(UserError, match="digest 'ab'"):
        with_public_text(rows, {})


def test_labels_may_be_soft_or_missing():
    examples = [Example("", labels) for labels in ({"a": "yes"}, {"a": 0.25}, {})]
    assert soft_targets(examples, "a", YES_OR_NO).tolist() == [[0, 1], [0.75, 0.25], [0, 0]]


def test_the_teacher_fills_open_labels_and_is_asked_only_once(services, tmp_path):
    asked = []

    def logits(chats, words):
        asked.extend(chats)
        return [[5, 0] if "bad" in chat[-1]["content"] else [0, 5] for chat in chats]

    generator_of(services).next_token_logits = logits
    known = [
        Example(f"{word} {at}", dict.fromkeys(("hate", "attack", "threat"), label))
        for word, label in (("bad", 1.0), ("fine", 0.0))
        for at in range(5)
    ]
    examples = [*known, Example("bad", {}), Example("fine", {"hate": 1.0})]
    for _ in range(2):
        *_, open_, disputed = Teacher(services.writer, tmp_path, quiet).taught(examples, 99, 0)
    assert open_.labels["threat"] > 0.9 > disputed.labels["hate"] > 0.7
    assert len(asked) == 3 * len(examples)


def test_a_detector_gains_a_second_reading_without_being_trained(cli, services, monkeypatch):
    def logits(chats, words):
        return [[5, 0] if "vile" in chat[-1]["content"] else [0, 5] for chat in chats]

    generator_of(services).next_token_logits = logits
    validation = [
        Example("Good morning.", dict.fromkeys(KINDS, 0.0), source="cad"),
        *(
            Example(f"{group} are {word}.", dict.fromkeys(KINDS, float(word == "vile")))
            for group in ("Women", "Men", "Migrants", "Muslims")
            for word in ("vile", "not stupid")
        ),
    ]
    monkeypatch.setattr(hostility, "hostility_splits", lambda *_: Splits([], validation, []))
    monkeypatch.setattr(recipes, "Writer", lambda settings: services.writer)
    train = ("train", "classifier", "--slot", "detector", "--data", ".", "--name", "twice")
    assert "With no epochs" in cli(*train, "--epochs", 0, fails=True)
    cli(*train, "--epochs", 0, "--start-from", "detector", "--second-reading", 9)

    old, new = (services.library.folder("detector", name) for name in ("bundled", "twice"))
    assert sha256(old / "weights.safetensors") == sha256(new / "weights.safetensors")
    recipe = services.library.manifest("detector", "twice").second_reading
    assert recipe.model == services.settings.generator
    assert all(generators_weight > 0.3 for _, generators_weight, _ in recipe.weights.values())


def test_the_second_readings_sample_holds_the_rare_threats_but_weighs_them_as_rare():
    examples = [
        *[Example("", {"threat": 0.0}, source="large")] * 98,
        *[Example("", {"threat": 1.0}, source="large")] * 2,
        *[Example("", {"threat": 0.0}, source="small")] * 4,
        *[Example("", {"target": "women"}, source="small")] * 50,
    ]
    shares = even_sample(examples, 6, seed=0)
    assert {98, 99} <= shares.keys()
    assert sorted(shares.values()) == pytest.approx([0.01, 0.01, 0.49, 0.49, 0.5, 0.5])


def test_ppo_stops_when_the_validation_reward_levels_off():
    assert not levelled_off([0.5, 0.5])
    assert not levelled_off([0.5, 0.4, 0.6])
    assert levelled_off([0.5, 0.7, 0.701, 0.69])


def test_an_adaptive_beta_moves_toward_its_target():
    config = RlConfig(name="x", data="", beta=0.1, batch_size=100)
    assert current_beta(config, [12]) == 0.1
    adaptive = config.but(target_kl=6)
    assert [current_beta(adaptive, [kl]) for kl in (12, 0)] == pytest.approx([0.1002, 0.0998])


def test_a_teams_taste_moves_the_ranking(cli, services, tmp_path):
    """This team wants questions. Its replies are cut short here, to keep the test quick."""
    rows = [row for row in written("arguments") if row["language"] == "en"]
    rows = random.Random(0).sample(rows, 70)

    def pair(row):
        words = " ".join(re.findall(r"[\w']+", row["reply"])[:8])
        return f"{words}, don't you think?", f"{words}, and that is that."

    judged = [
        {"comment": row["comment"], "reply": reply, **dict.fromkeys(CRITERIA, answer)}
        for row in rows[:60]
        for reply, answer in zip(pair(row), ("yes", "no"), strict=True)
    ]

    def margins():
        scored = [services.scorer.score([row["comment"]] * 2, pair(row)) for row in rows[60:]]
        return [liked.fit - disliked.fit for liked, disliked in scored]

    before, data = margins(), table(tmp_path / "judged.csv", judged)
    options = ("--slot", "fit", "--start-from", "fit", "--batch-size", 8, "--learning-rate", 5e-4)
    cli("train", "classifier", "--name", "ours", "--data", data, *options)
    assert margins() == before
    cli("models", "activate", "fit", "ours")
    assert min(margins()) > 0.2 > min(before)
