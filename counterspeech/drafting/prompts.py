"""What the generator is asked, in our form and the paper's. Training uses the same functions."""

from dataclasses import dataclass
from typing import Literal

from counterspeech.models.generator import Chat
from counterspeech.outcomes import Outcome
from counterspeech.reading.groups import GROUPS, groups_named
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
    "not review the comment. If it attacks a group, name those people, and answer the particular "
    "thing that it says about them. If it only insults, object to the insult, and take no side on "
    "its topic. Object clearly, and more firmly the worse it is. Never agree, concede, insult "
    "anyone, repeat a slur, or ask for more of their views. Give no figures and threaten no ban. "
    "Leave out stock phrases about respect and stereotypes. {goal}"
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
    insult_cue: str
    """Where the offence is an insult. Given the usual cue, a model argues about the topic."""
    adapter_cue: str
    """Stored adapters were trained on these words, so they cannot change."""


STYLES = {
    "empathy": Style(
        "Empathy",
        "Tell the author how the people attacked would feel reading it:",
        "Tell the author whom that insult hurts:",
        "Object kindly:",
    ),
    "question": Style(
        "A question",
        "Tell the author that they are wrong, then ask one question that shows why:",
        "Object to the insult, then ask them to make their point without it:",
        "Object with a question:",
    ),
    "facts": Style(
        "Facts",
        "Tell the author what is true instead:",
        "Tell the author what is wrong with that insult:",
        "Say why it is wrong:",
    ),
    "consequences": Style(
        "Consequences",
        "Tell the author what talk like theirs leads to:",
        "Tell the author what that insult does to the conversation:",
        "Explain the harm:",
    ),
    "rules": Style(
        "A rule reminder",
        "Ask the author to stop, naming what they did:",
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
    slur: str | None = None
    """The kind of slur in the comment, which the generator sees only masked."""
    only_insults: bool = False
    """Its offence is an insult, and it makes no claim about a group that could be answered."""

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
        Brief("nobody asked you, go back to school you clown", only_insults=True),
        "rules",
        "Please don't call anyone a clown or tell them to go back to school. You can disagree "
        "without going after the person.",
    ),
    (
        Brief("the new menu is [slur], who signed off on it", slur="ableist", only_insults=True),
        "facts",
        "That word mocks disabled people, who have nothing to do with the menu. You can say what "
        "bothers you about it without using them as an insult.",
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
    (
        Brief("she got the rules wrong again, what a [slur]", slur="sexist", only_insults=True),
        "question",
        "Whatever you think she got wrong, she doesn't deserve a sexist name for it. Could you "
        "make your point again without that word?",
    ),
]


def paper_chat(comment: str, prompt: str) -> Chat:
    request = PAPER_PROMPTS[prompt].replace("<Hate Comment>", as_text(comment, COMMENT_BYTES))
    return [_message("system", PAPER_SYSTEM), _message("user", request)]


def default_chat(brief: Brief, outcome: Outcome, style: str) -> Chat:
    """The style comes last, so that drafts in different styles share all that comes before it."""
    chat = [_system(SYSTEM.format(length=LENGTHS[brief.length], goal=GOALS[outcome]), brief)]
    for example, its_style, reply in EXAMPLES:
        chat += [_default_request(example, STYLES[its_style]), _message("assistant", reply)]
    return [*chat, _default_request(brief, STYLES[style])]


def adapter_chat(brief: Brief, style: str, briefed: bool = True) -> Chat:
    """An adapter has learned the form of a reply, so it needs no examples.

    One from the first release is not `briefed`: it was told no target, kind of slur or language.
    """
    system = _system(ADAPTER_SYSTEM.format(length=LENGTHS[brief.length]), brief)
    told = [*_target(brief), *_slur(brief), _language(brief)] if briefed else []
    return [system, _request(brief, *told, STYLES[style].adapter_cue)]


def _system(instructions: str, brief: Brief) -> dict[str, str]:
    if rules := brief.rules.strip():
        instructions += f"\nThe community's rules: {as_text(rules, RULES_BYTES)}"
    return _message("system", instructions)


def _default_request(brief: Brief, style: Style) -> dict[str, str]:
    told = [*_slur(brief), _language(brief)]
    if brief.only_insults:
        return _request(brief, "It only insults.", *told, style.insult_cue)
    return _request(brief, *(_target(brief) or _named(brief)), *told, style.cue)


def _target(brief: Brief) -> list[str]:
    if brief.target is None or brief.target == "other_group":
        return []
    return [f"It attacks {GROUPS[brief.target]}."]


def _named(brief: Brief) -> list[str]:
    """Told of nobody, a model defends whatever the comment mentions. "Man" is too often filler."""
    named = sorted(GROUPS[group] for group in groups_named(brief.comment) - {"men"})
    return [f"It speaks of {' and '.join(named)}."] if named else []


def _slur(brief: Brief) -> list[str]:
    return [f"Its slur is {brief.slur}."] if brief.slur else []


def _language(brief: Brief) -> str:
    return f"Reply in {SUPPORTED.get(brief.language, 'the language of the comment')}."


def _request(brief: Brief, *instructions: str) -> dict[str, str]:
    def quoted(text: str, limit: int) -> str:
        return without_slurs(as_text(prepared(text), limit), ambiguous_too=brief.language == "en")

    lines = [f"Earlier post: {quoted(brief.parent, PARENT_BYTES)}"] if brief.parent.strip() else []
    lines.append(f'Comment: "{quoted(brief.comment, COMMENT_BYTES)}"')
    return _message("user", "\n".join([*lines, *instructions]))


def _message(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content}
