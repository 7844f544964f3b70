"""Drafting on an OpenAI-compatible server: vLLM, llama.cpp's server, Ollama.

Each draft is a request of its own, sent side by side. Drafts differ in style, and servers disagree
on `n` (some ignore it, some refuse it), so it is never sent. The server's own batching and prefix
cache share the work. Requests are asynchronous, because only a task can be stopped in mid-read.
"""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import aclosing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx

from counterspeech.errors import Refused, UserError
from counterspeech.models.completions import ServerFault, read_pieces
from counterspeech.models.generator import (
    ONLY_THOUGHT,
    Chat,
    Draft,
    OnText,
    Sampling,
    as_draft,
    without_system_role,
)
from counterspeech.settings import Settings

RETRIES = 3
TIMEOUT_RETRIES = 1
"""Fewer, because everyone waits meanwhile."""
FIRST_PAUSE_SECONDS = 0.5
POLL_SECONDS = 0.05
CHARACTERS_PER_TOKEN = 16
"""Four times the usual. A server that writes more has ignored the token limit."""

NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}, "reasoning_effort": "none"}
"""The first is for vLLM and llama.cpp, and the second for Ollama and hosted models."""


@dataclass(frozen=True)
class Dialect:
    """What this server has turned out to need. Nothing unusual is sent until then."""

    limit_field: str = "max_tokens"
    system_role: bool = True
    thinks: bool = False
    refused_switches: frozenset[str] = frozenset()

    def fields(self, chat: Chat, max_tokens: int) -> dict[str, Any]:
        switches = NO_THINKING.keys() - self.refused_switches if self.thinks else ()
        return {
            "messages": chat if self.system_role else without_system_role(chat),
            self.limit_field: max_tokens,
            **{name: NO_THINKING[name] for name in switches},
        }

    def after(self, complaint: str) -> "Dialect":
        """The dialect that answers a server's complaint about a request."""
        if "max_completion_tokens" in complaint and "support" in complaint:
            return replace(self, limit_field="max_completion_tokens")
        if "system role" in complaint.lower() or "roles must alternate" in complaint:
            return replace(self, system_role=False)
        named = {name for name in NO_THINKING if name in complaint}
        return replace(self, refused_switches=self.refused_switches | named)


class ServerGenerator:
    engine = "server"

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._key = settings.server_key.get_secret_value().strip() if settings.server_key else ""
        self._dialect = Dialect()
        self._tls = httpx.create_ssl_context()

    def warm_up(self, chat: Chat) -> None:
        """A request may cost money, and the server keeps its own cache."""

    def generate(
        self, chats: Sequence[Chat], sampling: Sampling, adapter: Path | None, on_text: OnText
    ) -> list[Draft]:
        """Here `adapter` is the name under which the server offers it."""
        model = adapter.as_posix() if adapter else self._settings.generator
        texts, stop = [""] * len(chats), threading.Event()
        with ThreadPoolExecutor(1) as pool:
            work = pool.submit(asyncio.run, self._write_all(model, chats, sampling, texts, stop))
            try:
                while wait([work], timeout=2 * POLL_SECONDS).not_done:
                    on_text(list(texts))
            finally:
                stop.set()
        results = work.result()
        faults = [result for result in results if isinstance(result, ServerFault)]
        if len(faults) == len(chats):
            lasting = [fault for fault in faults if not fault.refusal]
            raise (UserError if lasting else Refused)(self._explained((lasting or faults)[0]))
        drafts = [
            one if isinstance(one, Draft) else Draft("", False, self._explained(one))
            for one in results
        ]
        on_text([draft.text for draft in drafts])
        return drafts

    def _client(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(
            base_url=self._settings.server_url or "",
            headers={"Authorization": f"Bearer {self._key or 'none'}"},
            timeout=None,
            follow_redirects=True,
            verify=self._tls,
            # Comments for this machine must not pass through a proxy that the environment names.
            trust_env=bool(self._settings.remote_host),
        )

    async def _write_all(
        self,
        model: str,
        chats: Sequence[Chat],
        sampling: Sampling,
        texts: list[str],
        stop: threading.Event,
    ) -> list[Draft | ServerFault]:
        async def write(at: int) -> Draft | ServerFault:
            own = replace(sampling, seed=(sampling.seed * len(chats) + at) % 2**31)

            def show(text: str) -> None:
                texts[at] = text

            return await self._with_retries(client, model, chats[at], own, show)

        async with self._client() as client:
            tasks = [asyncio.create_task(write(at)) for at in range(len(chats))]
            while (await asyncio.wait(tasks, timeout=POLL_SECONDS))[1]:
                if stop.is_set():
                    for task in tasks:
                        task.cancel()
            return [] if stop.is_set() else [task.result() for task in tasks]

    async def _with_retries(
        self,
        client: httpx.AsyncClient,
        model: str,
        chat: Chat,
        sampling: Sampling,
        show: Callable[[str], None],
    ) -> Draft | ServerFault:
        failures = timeouts = 0
        while True:
            dialect = self._dialect
            show("")
            try:
                async with asyncio.timeout(self._settings.server_timeout):
                    if draft := await self._request(client, model, chat, sampling, show):
                        return draft
                continue
            except TimeoutError:
                timeouts += 1
                advice = "timed out. Raise COUNTERSPEECH_SERVER_TIMEOUT, or try again."
                fault = ServerFault(advice, passing=timeouts <= TIMEOUT_RETRIES)
            except (httpx.ConnectError, httpx.UnsupportedProtocol, httpx.ProxyError):
                advice = "could not be reached. Check COUNTERSPEECH_SERVER_URL."
                fault = ServerFault(advice, passing=True)
            except httpx.HTTPError:
                fault = ServerFault("broke off its answer. Try again.", passing=True)
            except ServerFault as raised:
                fault = raised
            if fault.refusal and dialect.after(fault.said) != dialect:
                self._dialect = self._dialect.after(fault.said)
            elif fault.passing and failures < RETRIES:
                await asyncio.sleep(fault.pause or FIRST_PAUSE_SECONDS * 2**failures)
                failures += 1
            else:
                return fault

    async def _request(
        self,
        client: httpx.AsyncClient,
        model: str,
        chat: Chat,
        sampling: Sampling,
        show: Callable[[str], None],
    ) -> Draft | None:
        """None if the model began to think, and has not yet been asked not to."""
        dialect, text, thought = self._dialect, "", ""
        body = {
            "model": model,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "seed": sampling.seed,
            "stream": True,
            **dialect.fields(chat, sampling.max_tokens),
        }
        draft, limit = Draft("", False), sampling.max_tokens * CHARACTERS_PER_TOKEN
        async with (
            client.stream("POST", "chat/completions", json=body) as response,
            aclosing(read_pieces(response, sampling.max_tokens)) as pieces,
        ):
            async for piece in pieces:
                text, thought = (text + piece.text)[:limit], thought + piece.thought
                draft = as_draft(text, piece.finish == "stop" and len(text) < limit, sampling)
                if (thought.strip() or draft.failure) and not dialect.thinks:
                    self._dialect = replace(self._dialect, thinks=True)
                    return None
                show(draft.text)
                if draft.finished or piece.finish or len(text) + len(thought) >= limit:
                    break
        return Draft("", False, ONLY_THOUGHT) if thought and not draft.text else draft

    def _explained(self, fault: ServerFault) -> str:
        # A server may quote the key in its complaint.
        said = (fault.said.replace(self._key, "[key]") if self._key else fault.said)[:300]
        host = urlsplit(self._settings.server_url or "").hostname
        return f"The server at {host} {fault} {said}".strip()
