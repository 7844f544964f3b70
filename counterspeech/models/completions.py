"""Reading a server's answer to a chat completion request, and naming what is wrong with it."""

import json
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any

import httpx
from pydantic import BaseModel, ValidationError

BYTES_PER_TOKEN = 4096
"""A token comes wrapped in a few hundred bytes of JSON."""
SPARE_BYTES = 2**18
LONGEST_PAUSE_SECONDS = 20

REFUSING_STATUSES = (400, 413, 422)
STATUS_HINTS = {
    401: "did not accept COUNTERSPEECH_SERVER_KEY.",
    403: "did not accept COUNTERSPEECH_SERVER_KEY.",
    404: "found nothing. Check the model's name, and that COUNTERSPEECH_SERVER_URL ends in /v1.",
    429: "is limiting requests. Try again shortly.",
    503: "is busy or still loading its model. Try again shortly.",
}
CHECK_URL = "Check that COUNTERSPEECH_SERVER_URL is the API's address, which ends in /v1."


@dataclass(eq=False)
class ServerFault(Exception):
    problem: str
    """It continues the sentence "The server …"."""
    said: str = ""
    """The server's own words."""
    passing: bool = False
    """The same request may succeed later."""
    refusal: bool = False
    """The server works, but will not take this request."""
    pause: float = 0
    """Seconds that the server asked to be left alone."""

    def __str__(self) -> str:
        return self.problem


@dataclass(frozen=True)
class Piece:
    text: str
    thought: str
    finish: str | None


class _Message(BaseModel):
    content: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class _Choice(BaseModel):
    delta: _Message | None = None
    message: _Message | None = None
    """From a server that does not stream."""
    finish_reason: str | None = None


class _Chunk(BaseModel):
    choices: list[_Choice] | None = None
    error: Any = None


def _complaint(body: str) -> str:
    """The message in a JSON error, or else the whole of it. A web page is left out."""
    try:
        error = json.loads(body)["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, TypeError, KeyError):
        return "" if body.lstrip().startswith("<") else body.strip()


def _status_fault(response: httpx.Response, body: str) -> ServerFault:
    status, asked = response.status_code, response.headers.get("retry-after", "")
    if status in REFUSING_STATUSES:
        return ServerFault(f"refused the request ({status}).", _complaint(body), refusal=True)
    return ServerFault(
        STATUS_HINTS.get(status, f"failed ({status})."),
        "" if status in STATUS_HINTS else _complaint(body),
        passing=status in (408, 409, 429) or status >= 500,
        pause=min(int(asked), LONGEST_PAUSE_SECONDS) if asked.isdecimal() else 0,
    )


def _piece(data: str) -> Piece | None:
    """None for a chunk without a choice, such as a count of the tokens used."""
    try:
        chunk = _Chunk.model_validate_json(data)
    except ValidationError:
        kind = "a web page" if data.lstrip().startswith("<") else "something else"
        raise ServerFault(f"sent {kind} in place of a chat completion. {CHECK_URL}") from None
    if chunk.error:
        raise ServerFault("failed while it was writing.", _complaint(data), passing=True)
    if not chunk.choices:
        return None
    choice = chunk.choices[0]
    if choice.finish_reason == "content_filter":
        raise ServerFault("withheld the reply, because of its content filter.", refusal=True)
    said = choice.delta or choice.message or _Message()
    thought = said.reasoning_content or said.reasoning or ""
    return Piece(said.content or "", thought, choice.finish_reason)


async def read_pieces(response: httpx.Response, max_tokens: int) -> AsyncGenerator[Piece, None]:
    """The pieces of a stream of server-sent events, or of one whole answer."""
    left = SPARE_BYTES + max_tokens * BYTES_PER_TOKEN
    unread, other_lines, any_piece = b"", [], False
    async for received in response.aiter_bytes():
        *lines, unread = (unread + received).split(b"\n")
        for line in (line.decode(errors="replace").strip() for line in lines):
            if response.is_error or not line.startswith("data:"):
                other_lines.append(line)
            elif (data := line.removeprefix("data:").strip()) == "[DONE]":
                if any_piece:
                    return
            elif data and (piece := _piece(data)):
                any_piece = True
                yield piece
        if (left := left - len(received)) < 0:
            raise ServerFault(f"sent far more than a reply takes. {CHECK_URL}")
    body = "\n".join([*other_lines, unread.decode(errors="replace")]).strip()
    if response.is_error:
        raise _status_fault(response, body)
    if any_piece:
        return
    # A line that starts with a colon only keeps the connection alive.
    if not body or body.startswith(":") or not (piece := _piece(body)):
        raise ServerFault(f"sent an empty answer. {CHECK_URL}", passing=True)
    yield piece
