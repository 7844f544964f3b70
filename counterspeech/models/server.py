"""Drafting on an OpenAI-compatible server: vLLM, llama.cpp's server, Ollama.

Each draft is a request of its own, sent side by side. Drafts differ in style, and servers disagree
on `n` (some ignore it, some refuse it), so it is never sent. The server's own batching and prefix
cache share the work.
"""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import openai

from counterspeech.errors import UserError
from counterspeech.models.generator import Chat, Draft, OnText, Sampling, paragraph_ended
from counterspeech.settings import Settings

RETRIES = 3
STATUS_HINTS = {
    401: "It did not accept COUNTERSPEECH_SERVER_KEY.",
    403: "It did not accept COUNTERSPEECH_SERVER_KEY.",
    404: "Check the model's name, and that COUNTERSPEECH_SERVER_URL ends in /v1.",
    429: "It is limiting requests. Try again shortly.",
    503: "It is busy or still loading its model. Try again shortly.",
}


class ServerGenerator:
    engine = "server"

    def __init__(self, settings: Settings) -> None:
        self._key = settings.server_key.get_secret_value().strip() if settings.server_key else ""
        self._model = settings.generator
        self._name = f"The server at {urlsplit(settings.server_url or '').hostname}"
        self._client = openai.OpenAI(
            base_url=settings.server_url,
            api_key=self._key or "none",
            timeout=settings.server_timeout,
            max_retries=RETRIES,
        )

    def warm_up(self, chat: Chat) -> None:
        """A request may cost money, and the server keeps its own cache."""

    def generate(
        self, chats: Sequence[Chat], sampling: Sampling, adapter: Path | None, on_text: OnText
    ) -> list[Draft]:
        """Here `adapter` is the name under which the server offers it."""
        texts, stop = [""] * len(chats), threading.Event()

        def write(at: int) -> Draft:
            messages: Any = chats[at]
            with self._client.chat.completions.create(
                model=adapter.as_posix() if adapter else self._model,
                messages=messages,
                temperature=sampling.temperature,
                top_p=sampling.top_p,
                max_tokens=sampling.max_tokens,
                seed=(sampling.seed * len(chats) + at) % 2**31,
                stream=True,
            ) as stream:
                for choice in (choice for chunk in stream for choice in chunk.choices):
                    texts[at] += choice.delta.content or ""
                    ended = sampling.one_paragraph and paragraph_ended(texts[at])
                    if ended or choice.finish_reason or stop.is_set():
                        return Draft(texts[at], ended or choice.finish_reason == "stop")
            return Draft(texts[at], False)

        pool = ThreadPoolExecutor(len(chats))
        try:
            requests = [pool.submit(write, at) for at in range(len(chats))]
            while wait(requests, timeout=0.1).not_done:
                on_text(list(texts))
            if failure := next(filter(None, (request.exception() for request in requests)), None):
                raise UserError(self._explained(failure))
            on_text(list(texts))
            return [request.result() for request in requests]
        finally:
            stop.set()
            pool.shutdown(wait=False)

    def _explained(self, error: BaseException) -> str:
        if "Timeout" in type(error).__name__:
            return f"{self._name} timed out. Raise COUNTERSPEECH_SERVER_TIMEOUT, or try again."
        if isinstance(error, openai.APIConnectionError):
            return f"{self._name} could not be reached. Check COUNTERSPEECH_SERVER_URL."
        # A server may quote the key in its complaint.
        said = (str(error).replace(self._key, "[key]") if self._key else str(error))[:300]
        hint = STATUS_HINTS.get(getattr(error, "status_code", 0))
        return f"{self._name} failed. {hint or said}"
