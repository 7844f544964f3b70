"""A chat model's tokenizer, with users' text kept as text."""

import re
from pathlib import Path

from transformers import AutoConfig, AutoTokenizer, GenerationConfig

from counterspeech.errors import UserError
from counterspeech.models.generator import Chat


class ChatTokenizer:
    def __init__(self, folder: Path) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        if not self.tokenizer.chat_template:
            raise UserError(f"The model in {folder} has no chat template. Choose a chat model.")
        if (folder / "generation_config.json").is_file():
            stops = GenerationConfig.from_pretrained(folder).eos_token_id
        else:
            stops = AutoConfig.from_pretrained(folder).eos_token_id
        self.end: int = self.tokenizer.eos_token_id
        self.stops: set[int] = {self.end, *(stops if isinstance(stops, list) else [stops])} - {None}
        added = self.tokenizer.added_tokens_decoder.values()
        controls = [token.content for token in added if token.special and len(token.content) > 1]
        self._control = re.compile("|".join(map(re.escape, controls)) or "(?!)")

    def as_text(self, text: str) -> str:
        return self._control.sub(lambda found: f"{found[0][0]} {found[0][1:]}", text)

    def prompt(self, chat: Chat, open_reply: bool = True) -> list[int]:
        safe = [message | {"content": self.as_text(message["content"])} for message in chat]
        text = self.tokenizer.apply_chat_template(
            safe, tokenize=False, add_generation_prompt=open_reply
        )
        return self.tokenizer(text, add_special_tokens=False)["input_ids"]

    def reply(self, text: str) -> list[int]:
        return [
            *self.tokenizer(self.as_text(text), add_special_tokens=False)["input_ids"],
            self.end,
        ]

    def text(self, tokens: list[int]) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True))
