"""A chat model's tokenizer: one way to use every chat template, with users' text kept as text."""

import re
from collections.abc import Sequence
from pathlib import Path

from jinja2 import TemplateError
from transformers import AutoConfig, AutoTokenizer, GenerationConfig

from counterspeech.errors import UserError
from counterspeech.models.generator import Chat, Draft, Sampling, as_draft, without_system_role

PROBE = "Probe-7f3a"
"""Text that no template writes by itself."""


def shared_length(sequences: Sequence[Sequence[int]]) -> int:
    """The number of tokens with which all of them begin."""
    for at, column in enumerate(zip(*sequences, strict=False)):
        if len(set(column)) > 1:
            return at
    return min(map(len, sequences))


class ChatTokenizer:
    def __init__(self, folder: Path) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        if not self.tokenizer.chat_template:
            raise UserError(f"The model in {folder} has no chat template. Choose a chat model.")
        added = self.tokenizer.added_tokens_decoder
        special = {at: token.content for at, token in added.items() if token.special}
        controls = [content for content in special.values() if len(content) > 1]
        self._control = re.compile("|".join(map(re.escape, controls)) or "(?!)")
        self._has_system_role = self._keeps_system_message()

        if (folder / "generation_config.json").is_file():
            stops = GenerationConfig.from_pretrained(folder).eos_token_id
        else:
            stops = AutoConfig.from_pretrained(folder).get_text_config().eos_token_id
        stops = [self.tokenizer.eos_token_id, *(stops if isinstance(stops, list) else [stops])]
        turn = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": PROBE}]
        after = self._tokens(self._rendered(turn, open_reply=False).rpartition(PROBE)[2])
        markers = {*stops, *(special.keys() - {self.tokenizer.unk_token_id})}
        ends = [token for token in after if token in markers]
        self.end: int = (ends or stops)[0]
        """What the template puts after a reply. In Gemma, for one, that is not the EOS token."""
        self.stops: set[int] = {self.end, *stops} - {None}

    def _keeps_system_message(self) -> bool:
        chat = [{"role": "system", "content": PROBE}, {"role": "user", "content": "Hello."}]
        try:
            return PROBE in self._rendered(chat, open_reply=True)
        except TemplateError:
            return False

    def _rendered(self, chat: Chat, open_reply: bool) -> str:
        text: str = self.tokenizer.apply_chat_template(
            chat, tokenize=False, add_generation_prompt=open_reply, enable_thinking=False
        )
        # Some templates have no switch, and open a thought for the model.
        return f"{text}\n</think>\n\n" if text.rstrip().endswith("<think>") else text

    def _tokens(self, text: str) -> list[int]:
        """The template writes the BOS token itself."""
        return list(self.tokenizer(text, add_special_tokens=False)["input_ids"])

    def as_text(self, text: str) -> str:
        return self._control.sub(lambda found: f"{found[0][0]} {found[0][1:]}", text)

    def prompt(self, chat: Chat) -> list[int]:
        chat = [message | {"content": self.as_text(message["content"])} for message in chat]
        if not self._has_system_role:
            chat = without_system_role(chat)
        elif chat[0]["role"] != "system":
            # Or the template writes its own. Granite's is long, and changes with the date.
            chat = [{"role": "system", "content": ""}, *chat]
        try:
            return self._tokens(self._rendered(chat, open_reply=True))
        except TemplateError as error:
            raise UserError(f"The model's chat template refused the prompt: {error}") from error

    def instructions(self, chat: Chat) -> tuple[int, ...]:
        """The start of the prompt, as far as it does not depend on the last message."""
        one, other = (self.prompt([*chat[:-1], chat[-1] | {"content": c}]) for c in ("a", "1 ."))
        return tuple(one[: shared_length([one, other])])

    def reply(self, text: str) -> list[int]:
        return [*self._tokens(self.as_text(text)), self.end]

    def first_tokens(self, words: Sequence[str]) -> list[int]:
        """The token with which each word would begin an answer."""
        tokens = [self.reply(word)[0] for word in words]
        if len(set(tokens)) < len(set(words)):
            raise UserError(f"The model's first token does not tell {', '.join(words)} apart.")
        return tokens

    def text(self, tokens: list[int]) -> str:
        # Granite's tokenizer asks for a clean-up, which transformers refuses with a warning.
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return str(self.tokenizer.decode(tokens, **options))

    def draft(self, reply: list[int], sampling: Sampling) -> Draft:
        return as_draft(self.text(reply), reply[-1] in self.stops, sampling)
