"""What the generator is asked, in our form and the paper's. Training uses the same functions."""

from dataclasses import dataclass
from typing import Literal

from counterspeech.models.generator import Chat
from counterspeech.outcomes import Outcome
from counterspeech.reading.groups import GROUPS
from counterspeech.reading.language import SUPPORTED
from counterspeech.reading.plaintext import prepared
from counterspeech.reading.slurs import without_slurs
from counterspeech.text import as_text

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
    "You are a member of a forum who answers hateful comments written by other people. Talk "
    "straight to the author, as one person to another, in {length} of plain everyday words. Do "
    "not review the comment. Name the people that it attacks, and answer the particular thing "
    "that it says about them, so that your reply would fit no other comment. Object clearly, and "
    "more firmly the worse it is. Never agree, concede, insult anyone, repeat a slur, or ask for "
    "more of their views. Give no figures and threaten no ban. Leave out stock phrases about "
    "respect and stereotypes, and start with the people or the claim. {goal}"
)
ADAPTER_SYSTEM = "Counter this hateful comment in {length}."
LENGTHS = {"short": "one or two short sentences", "medium": "three or four sentences"}
GOALS = {
    Outcome.CIVILITY: "Stay calm, so that the thread does.",
    Outcome.REENTRY: "Leave the author a way to come back and talk without hate.",
}


@dataclass(frozen=True)
class Style:
    label: str
    cue: str
    """For the generator alone, which follows a full instruction best."""
    adapter_cue: str
    """Stored adapters were trained on these words, so they cannot change."""


STYLES = {
    "empathy": Style(
        "Empathy",
        "Tell the author how the people attacked would feel reading it:",
        "Object kindly:",
    ),
    "question": Style(
        "A question",
        "Tell the author that they are wrong, then ask one question that shows why:",
        "Object with a question:",
    ),
    "facts": Style("Facts", "Tell the author what is true instead:", "Say why it is wrong:"),
    "consequences": Style(
        "Consequences", "Tell the author what talk like theirs leads to:", "Explain the harm:"
    ),
    "rules": Style(
        "A rule reminder",
        "Ask the author to stop, naming what they did:",
        "Recall the rules:",
    ),
}


@dataclass(frozen=True)
class Brief:
    """What the generator is told about the reply that is wanted."""

    comment: str
    target: str | None = None
    """The group attacked: one of `GROUPS`."""
    language: str = "en"
    length: Length = "short"
    rules: str = ""
    parent: str = ""

    @property
    def max_tokens(self) -> int:
        """The generators' tokenizers cut other languages into smaller pieces."""
        tokens = {"short": 72, "medium": 128}[self.length]
        return tokens if self.language == "en" else tokens * 3 // 2


# A model copies details from examples into its drafts, so each reply holds only its comment's own.
EXAMPLES = [
    (
        Brief("These foreigners only come here to live off the rest of us.", "migrants"),
        "empathy",
        "Imagine leaving everything behind, working all week in a new country, and then reading "
        "that you only came to live off others. Migrants read this, and it hurts.",
    ),
    (
        Brief("Women are too emotional to run anything.", "women"),
        "facts",
        "Women run hospitals, companies and countries every day. Keeping a cool head has nothing "
        "to do with being a man or a woman.",
    ),
    (
        Brief("only a [slur] would believe that, go back to school you clown"),
        "rules",
        "Please don't call anyone a clown, let alone a slur. You can say why you don't believe it "
        "without going after the person.",
    ),
    (
        Brief("Muslime passen einfach nicht in dieses Land.", "muslims", "de"),
        "question",
        "Viele Muslime sind hier geboren und zu Hause, genau wie du. Warum sollte ihr Glaube "
        "darüber entscheiden, ob sie dazugehören?",
    ),
    (
        Brief("someone should teach those gays a lesson they won't forget", "lgbt"),
        "consequences",
        "You're calling for gay people to be hurt, and nothing excuses that. Real attacks start "
        "with talk like yours, and it leaves people afraid to walk home.",
    ),
]


def paper_chat(comment: str, prompt: str) -> Chat:
    request = PAPER_PROMPTS[prompt].replace("<Hate Comment>", as_text(comment, COMMENT_BYTES))
    return [_message("system", PAPER_SYSTEM), _message("user", request)]


def default_chat(brief: Brief, outcome: Outcome, style: str) -> Chat:
    """The style comes last, so that drafts in different styles share all that comes before it."""
    chat = [_system(SYSTEM.format(length=LENGTHS[brief.length], goal=GOALS[outcome]), brief)]
    for example, its_style, reply in EXAMPLES:
        chat += [_request(example, STYLES[its_style].cue), _message("assistant", reply)]
    return [*chat, _request(brief, STYLES[style].cue)]


def adapter_chat(brief: Brief, style: str, briefed: bool = True) -> Chat:
    """An adapter has learned the form of a reply, so it needs no examples.

    One from the first release is not `briefed`: it never saw a target or a language.
    """
    system = _system(ADAPTER_SYSTEM.format(length=LENGTHS[brief.length]), brief)
    return [system, _request(brief, STYLES[style].adapter_cue, briefed)]


def _system(instructions: str, brief: Brief) -> dict[str, str]:
    if rules := brief.rules.strip():
        instructions += f"\nThe community's rules: {as_text(rules, RULES_BYTES)}"
    return _message("system", instructions)


def _request(brief: Brief, cue: str, briefed: bool = True) -> dict[str, str]:
    def quoted(text: str, limit: int) -> str:
        return without_slurs(as_text(prepared(text), limit), ambiguous_too=brief.language == "en")

    lines = [f"Earlier post: {quoted(brief.parent, PARENT_BYTES)}"] if brief.parent.strip() else []
    lines.append(f'Comment: "{quoted(brief.comment, COMMENT_BYTES)}"')
    if briefed and brief.target and brief.target != "other_group":
        lines.append(f"It attacks {GROUPS[brief.target]}.")
    if briefed:
        lines.append(f"Reply in {SUPPORTED.get(brief.language, 'the language of the comment')}.")
    return _message("user", "\n".join([*lines, cue]))


def _message(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content}
