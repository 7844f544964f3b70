"""Giving each person Gradio sessions of their own.

Gradio hands a session's results to whoever names its hash. So the hash that Gradio sees is made
from the one that the browser sent and from who is logged in: another person's leads nowhere.
"""

import hashlib
import json
from urllib.parse import parse_qsl, urlencode

from starlette.requests import Request
from starlette.types import Message, Receive, Scope

HASH_IN_BODY = ("/gradio_api/queue/join", "/gradio_api/component_server")
HASH_IN_PATH = "/gradio_api/heartbeat/"


def _own(person: str, sent: object) -> str:
    return hashlib.sha256(json.dumps([person, sent]).encode()).hexdigest()[:32]


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


async def in_own_session(person: str, scope: Scope, receive: Receive) -> tuple[Scope, Receive]:
    """The request with its session hash replaced. Raises ValueError if a body cannot be read."""
    scope, path = dict(scope), scope["path"]
    # With `deep_link`, the page would be filled from a session that was once saved to disk.
    query = [
        (name, _own(person, value) if name == "session_hash" else value)
        for name, value in parse_qsl(scope["query_string"].decode("latin-1"), True)
        if name != "deep_link"
    ]
    scope["query_string"] = urlencode(query).encode()
    if path.startswith(HASH_IN_PATH):
        scope["path"] = HASH_IN_PATH + _own(person, path.removeprefix(HASH_IN_PATH))
    if path in HASH_IN_BODY:
        call = await Request(scope, receive).json()
        if not isinstance(call, dict):
            raise ValueError("A call must be a JSON object.")
        call["session_hash"] = _own(person, call.get("session_hash"))
        others = [
            pair for pair in scope["headers"] if pair[0] not in (b"content-length", b"content-type")
        ]
        scope["headers"] = [*others, (b"content-type", b"application/json")]
        receive = _replaying(json.dumps(call).encode(), receive)
    return scope, receive
