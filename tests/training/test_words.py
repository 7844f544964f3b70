import numpy as np
import pytest
from safetensors.torch import load_file

from admin.training.calibration import calibrate_with_words
from admin.training.examples import Example, Splits
from admin.training.words import fit_words
from counterspeech.errors import UserError
from counterspeech.models.classifier import Classifier
from counterspeech.models.manifest import ClassifierManifest, Head
from counterspeech.outcomes import LEVELS
from tests.helpers import pairs, table

PADDING = "the town " * 20
MANIFEST = ClassifierManifest(
    base_model="", lora_rank=1, text_tokens=8, context_tokens=8, heads={}, masks_identities=True
)


def buried(count):
    """Pairs whose telling words lie in the middle, where a short encoder does not read."""
    return [row | {"reply": f"{PADDING}{row['reply']} {PADDING}"} for row in pairs(count)]


def examples(replies):
    return [
        Example(reply, {"incivility": level}, f"Comment {at}")
        for at, (reply, level) in enumerate(zip(replies, LEVELS["incivility"], strict=True))
    ]


def test_words_read_what_the_encoder_leaves_out_and_carry_over(cli, services, tiny_bert, tmp_path):
    data, more = table(tmp_path / "few.csv", buried(90)), table(tmp_path / "more.csv", buried(300))
    train = ("train", "classifier", "--data", data, "--name")
    cli(*train, "short", "--base-model", tiny_bert, "--text-tokens", 8, "--context-tokens", 0)
    cli(*train, "whole", "--start-from", "outcomes/short", "--epochs", 0, "--words", more)
    cli(*train, "later", "--start-from", "outcomes/whole")

    library = services.library
    short, whole, later = (
        library.manifest("outcomes", name).metrics["test"]["reentry"]["model"]["macro_f1"]
        for name in ("short", "whole", "later")
    )
    assert short < 0.5
    assert whole == later == 1
    assert "--words more.csv" in library.manifest("outcomes", "whole").training["command"]
    before, after = (
        load_file(library.folder("outcomes", name) / "weights.safetensors")
        for name in ("short", "whole")
    )
    assert all(after[name].equal(weights) for name, weights in before.items())
    assert Classifier(library.folder("outcomes", "whole")).predict([], [])["reentry"].shape == (
        0,
        3,
    )


def test_words_cannot_stand_in_for_an_untrained_head(cli, tmp_path):
    data = table(tmp_path / "pairs.csv", pairs(90))
    train = ("train", "classifier", "--data", data, "--name", "mine", "--words", data)
    assert "needs some epochs" in cli(*train, "--epochs", 0, "--start-from", "detector", fails=True)
    assert "With no epochs" in cli(*train, "--epochs", 0, fails=True)
    assert "takes none" in cli(*train, "--slot", "fit", fails=True)


def test_words_never_learn_from_a_held_out_comment():
    taught = examples(["why", "no", "fool"])
    held_out = Example("secret", {"incivility": "high"}, "Held out")
    with_it, without_it = (
        fit_words(lesson, Splits(test=[held_out]), MANIFEST)["incivility"].weights
        for lesson in ([*taught, held_out], taught)
    )
    np.testing.assert_array_equal(with_it, without_it)
    with pytest.raises(UserError, match="every level"):
        fit_words(taught, Splits(validation=taught[:1]), MANIFEST)


def test_words_learn_nothing_about_an_identity():
    taught = examples(["why", "no", "gay muslims , fool"])
    words = fit_words(taught, Splits(), MANIFEST)["incivility"]
    insult, *named = words.logits(["fool", "gay", "muslims", "local", "people"], [""] * 5)
    assert insult.argmax() == 2
    assert not np.any(named)


def test_words_that_mislead_on_validation_are_left_out():
    truth, noise = np.arange(300) % 3, np.random.default_rng(0).normal(size=(300, 3))
    telling, head = np.eye(3)[truth], Head(labels=list(LEVELS["reentry"]))
    assert calibrate_with_words(head, telling + noise, -telling, truth) == 0
    assert calibrate_with_words(head, telling + noise, telling, truth) > 0
