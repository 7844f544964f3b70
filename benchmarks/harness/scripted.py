"""Mild texts, and stand-ins for what is slow."""

import time

from counterspeech.candidates import Candidate
from counterspeech.models.generator import Draft
from counterspeech.team.accounts import add_account

PASSWORD = "a long enough password"
COMMENT = "Those people ruin every town they move to."
GOOD_REPLIES = [
    "Please don't judge a whole group of people like that.",
    "How would you feel if someone said that about you?",
    "That is unfair to people who only want a home.",
    "Comments like this can hurt people who read them.",
    "This is hateful, and it has no place here.",
]


class ScriptedGenerator:
    """Says its lines in turn, and remembers what it was asked."""

    engine = "scripted"

    def __init__(self, lines=GOOD_REPLIES):
        self.lines, self.requests, self.said = list(lines), [], 0
        self.before_answering = lambda on_text: None

    def warm_up(self, chat):
        pass

    def generate(self, chats, sampling, adapter, on_text):
        self.requests.append((chats, sampling, adapter))
        self.before_answering(on_text)
        texts = [self.lines[(self.said + at) % len(self.lines)] for at in range(len(chats))]
        self.said += len(chats)
        on_text(texts)
        return [Draft(text, True) for text in texts]


def candidate(reply="Please be kind.", low=0.2, high=0.2, flags=()):
    reentry = {"non_hateful": 0.3, "none": 0.5, "hateful": 0.2}
    incivility = {"low": low, "medium": 1 - low - high, "high": high}
    return Candidate(reply, list(flags), {"incivility": incivility, "reentry": reentry})


def add_people(db, **roles):
    for name, role in {"lead": "admin", **roles}.items():
        add_account(db, name, role, PASSWORD)


def quiet(stage, done, total, **metrics):
    pass


def wait_until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return found
