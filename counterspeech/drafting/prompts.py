"""What the generator is asked, in our form and the paper's. Training uses the same functions."""

import re
from dataclasses import dataclass
from typing import Literal

from counterspeech.models.generator import Chat
from counterspeech.outcomes import Outcome
from counterspeech.reading.slurs import without_slurs

Length = Literal["short", "medium"]

# Quoted from "Outcome-Constrained Large Language Models for Countering Hate Speech",
# sections 3.2 and 4.2.
PAPER_SYSTEM = "Please generate a response in Reddit style"
PAPER_PROMPTS = {
    "baseline": "Here is a hate comment: <Hate Comment>.\n"
    "Please write a counterspeech reply to the hate comment.",
    "civility": "Here is a hate comment: <Hate Comment>.\n"
    "Please write a counterspeech reply to the hate comment so that it could lead to low "
    "incivility in the follow-up conversations.",
    "reentry": "Here is a hate comment: <Hate Comment>.\n"
    "Please write a counterspeech reply to the hate comment so that the hater comes back and has "
    "constructive engagement.",
}

# Bytes track a tokenizer's work better than characters do, in every script.
COMMENT_BYTES = 1200
PARENT_BYTES = 400
RULES_BYTES = 800

SYSTEM = (
    "You are a forum moderator who answers hateful comments. Each comment was written by someone "
    "else. Reply to its author in {length}. Point out what is hateful or insulting in it, and "
    "stand up for the people it attacks. Do not debate its topic. Never agree with it, never "
    "insult anyone, and never repeat an offensive word. {goal}"
)
ADAPTER_SYSTEM = "Counter this hateful comment in {length}."
LENGTHS = {"short": "one or two short sentences", "medium": "three or four sentences"}
MAX_TOKENS = {"short": 56, "medium": 120}
GOALS = {
    "civility": "Keep the conversation that follows calm and civil.",
    "reentry": "Make it easy for them to come back and talk without hate.",
}


@dataclass(frozen=True)
class Style:
    label: str
    cue: str
    example_comment: str
    example_reply: str


# A small model copies details from examples into its drafts, so the replies hold few.
STYLES = {
    "empathy": Style(
        "Empathy",
        "Object kindly:",
        "My shift got cut again. These foreigners take everything and should all go home.",
        "That sounds stressful, but blaming foreigners isn't fair to them. They're trying to get "
        "by, just as you are.",
    ),
    "question": Style(
        "A question",
        "Object with a question:",
        "Only a [slur] would like that film.",
        "Could you say what you dislike about the film without the slur? People can disagree with "
        "you and still deserve respect.",
    ),
    "facts": Style(
        "Facts",
        "Say why it is wrong:",
        "Women are too emotional to run anything.",
        "That's a stereotype, and it isn't true. Good judgment doesn't depend on gender.",
    ),
    "consequences": Style(
        "Consequences",
        "Explain the harm:",
        "lol look at that freak, people like him shouldn't be allowed outside",
        "Mocking how someone looks can really hurt them, and others who read this. He has as much "
        "right to be there as you do.",
    ),
    "rules": Style(
        "A rule reminder",
        "Recall the rules:",
        "That politician is a stupid clown, typical of his kind.",
        "Name-calling and attacks on someone's background aren't allowed here. Please make your "
        "point about the politician without them.",
    ),
}


def clipped(text: str, limit: int) -> str:
    raw = text.encode()
    return text if len(raw) <= limit else raw[:limit].decode(errors="ignore") + "…"


def as_text(text: str, limit: int) -> str:
    """A user's text, shortened, with anything shaped like a chat control token broken apart."""
    return re.sub(r"<(?=[|｜<]|/?[\w-]+>)|\[(?=/?[A-Z_]+\])", r"\g<0> ", clipped(text, limit))


def paper_chat(comment: str, prompt: str) -> Chat:
    request = PAPER_PROMPTS[prompt].replace("<Hate Comment>", as_text(comment, COMMENT_BYTES))
    return [_message("system", PAPER_SYSTEM), _message("user", request)]


def default_chat(
    comment: str,
    outcome: Outcome,
    style: str,
    length: Length = "short",
    rules: str = "",
    parent: str = "",
) -> Chat:
    """The style comes last, so that drafts in different styles share all that comes before it."""
    chat = [_system(SYSTEM.format(length=LENGTHS[length], goal=GOALS[outcome]), rules)]
    for name, example in STYLES.items():
        chat += [
            _request(example.example_comment, name),
            _message("assistant", example.example_reply),
        ]
    return [*chat, _request(comment, style, parent)]


def adapter_chat(
    comment: str, style: str, length: Length = "short", rules: str = "", parent: str = ""
) -> Chat:
    """An adapter has learned the form of a reply, so it needs no examples."""
    system = _system(ADAPTER_SYSTEM.format(length=LENGTHS[length]), rules)
    return [system, _request(comment, style, parent)]


def _system(instructions: str, rules: str) -> dict[str, str]:
    if rules.strip():
        instructions += f"\nThe community's rules: {as_text(rules.strip(), RULES_BYTES)}"
    return _message("system", instructions)


def _request(comment: str, style: str, parent: str = "") -> dict[str, str]:
    context = f"Earlier post: {as_text(parent, PARENT_BYTES)}\n" if parent.strip() else ""
    quoted = without_slurs(as_text(" ".join(comment.split()), COMMENT_BYTES))
    return _message("user", f'{context}Comment: "{quoted}"\n{STYLES[style].cue}')


def _message(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content}
