import pytest
from hypothesis import given
from hypothesis import strategies as st

from counterspeech.reading.detector import WINDOW_CHARACTERS, windows
from counterspeech.reading.groups import groups_named, without_identities
from counterspeech.reading.language import language_of
from counterspeech.reading.plaintext import prepared
from counterspeech.reading.slurs import has_slur, without_slurs


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("What a f\u200bo\u200dol.", "What a fool."),
        ("What a f o o l.", "What a fool."),
        ("Such an a.s.s.e.t", "Such an asset"),
        ("What a f00l, you l0$er.", "What a fool, you loser."),
        ("What a fооl.", "What a fool."),
        ("What a ｆｏｏｌ.", "What a fool."),
        ("What a **fooooool**.", "What a fool."),
        ("<p>@ann What a<br>fool &amp; <b>clown</b>.</p>", "What a fool & clown."),
        ("See [this](https://example.org/a) or https://example.org/b", "See this or"),
        ("Nice 👎🏽", "Nice (thumbs down)"),
        ("> They are fools\nNo, they are not.", "No, they are not."),
        ("<blockquote>They are fools</blockquote>No.", "No."),
        ("> They are fools", "> They are fools"),
    ],
)
def test_disguises_come_off(typed, plain):
    assert prepared(typed) == plain


@pytest.mark.parametrize(
    "text",
    [
        "In the 1930s, 10000 people walked 100km for $40 on the 10th.",
        "I <3 my PS4, and 2 < 3 > 1.",
        "Grüße, señora. Où est l'école ?",
        "Ты здесь? 你好",
        "Write to help@example.org.",
    ],
)
def test_honest_text_is_left_alone(text):
    assert prepared(text) == text


@given(st.text(max_size=200))
def test_any_text_becomes_one_line_with_a_language(text):
    assert "\n" not in prepared(text)
    assert language_of(prepared(text)).isalpha()


@given(st.lists(st.text("abc.", min_size=1, max_size=12), min_size=1, max_size=400))
def test_windows_hold_every_word(words):
    parts = windows(" ".join(words))
    assert " ".join(parts).split() == words
    assert max(map(len, parts)) <= WINDOW_CHARACTERS + 20


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("lol ur so dumb bro", "en"),
        ("Diese Leute gehören nicht hierher.", "de"),
        ("Nadie te quiere aquí.", "es"),
        ("Personne ne veut de toi ici.", "fr"),
        ("Nessuno ti vuole qui, vattene subito.", "it"),
    ],
)
def test_languages(text, language):
    assert language_of(text) == language


def test_a_word_that_is_only_sometimes_a_slur_can_be_let_through():
    text = "Le train a du retard."
    assert has_slur(text)
    assert not has_slur(text, ambiguous_too=False)
    assert without_slurs(text, ambiguous_too=False) == text


def test_identities():
    assert groups_named("Jewish women and die Flüchtlinge") == {"jews", "women", "migrants"}
    assert without_identities("Deaf people and Muslims live here.") == (
        "Local people and people live here."
    )
