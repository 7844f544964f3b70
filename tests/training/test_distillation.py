import pytest

from admin.training import distillation, hostility
from admin.training.examples import Example, Splits
from counterspeech.errors import UserError
from counterspeech.models.library import BUNDLED
from counterspeech.reading.detector import KINDS, WINDOW_CHARACTERS
from tests.helpers import quiet, table

HATE, HARMLESS = "Migrants are all lazy parasites.", "The bus leaves at nine."


def test_the_teacher_fills_open_labels_and_softens_given_ones():
    examples = [Example(HATE, {}), Example(HARMLESS, {"hate": 1.0, "target": "men"})]
    open_, disputed = distillation.distilled(examples, BUNDLED / "detector", quiet)
    assert open_.labels["hate"] > 0.8 > 0.2 > open_.labels["threat"]
    assert open_.labels["target"] == "migrants"
    assert disputed.labels["hate"] == pytest.approx(1 - distillation.TEACHERS_SHARE, abs=0.05)
    assert disputed.labels["target"] == "men"


def test_only_a_detector_can_teach():
    with pytest.raises(UserError, match="grammar cannot teach"):
        distillation.distilled([Example(HATE, {})], BUNDLED / "grammar", quiet)


def test_spliced_copies_have_no_labels_and_stay_within_their_corpus():
    examples = [
        Example(" ".join([f"{source}{at}"] * 10), {"hate": 1.0}, source=source)
        for source in "ab"
        for at in range(5)
    ]
    copies = distillation.spliced(examples, seed=0)
    assert all(not copy.labels for copy in copies)
    assert all({word[0] for word in copy.text.split()} == {copy.source} for copy in copies)
    assert any(len(set(copy.text.split())) == 2 for copy in copies)


def test_unlabelled_posts_come_in_windows(tmp_path):
    rows = [{"id": 1, "body": "**word** " * 200}, {"id": 2, "body": ""}]
    posts = distillation.unlabelled_posts(table(tmp_path / "posts.csv", rows), seed=0)
    assert " ".join(post.text for post in posts) == " ".join(["word"] * 200)
    assert max(len(post.text) for post in posts) <= WINDOW_CHARACTERS


def test_a_student_trains_on_what_the_teacher_labelled(
    cli, services, tiny_bert, tmp_path, monkeypatch
):
    known = [
        Example(f"{word} {group}", dict.fromkeys(KINDS, label) | {"target": group})
        for group in hostility.HEADS["target"]
        for word, label in ((f"{HATE} You idiot, I will hurt you and", 1.0), (HARMLESS, 0.0))
    ]
    monkeypatch.setattr(hostility, "hostility_splits", lambda *_: Splits(known, known, known))
    posts = table(tmp_path / "posts.csv", [{"body": f"Post {at}."} for at in range(200)])
    train = ("train", "classifier", "--slot", "detector", "--data", ".", "--name", "student")
    assert "need a detector to distil from" in cli(*train, "--unlabelled", posts, fails=True)
    cli(*train, "--base-model", tiny_bert, "--distil-from", "detector", "--unlabelled", posts)
    trained_on = services.library.manifest("detector", "student").training["examples"]["train"]
    assert trained_on > len(known) + 200
