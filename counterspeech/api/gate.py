"""The token, the role and the limits, all checked before a body is parsed."""

import math
import time
from collections import defaultdict, deque

from fastapi import Request
from fastapi.responses import JSONResponse, Response
from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Receive, Scope, Send

from counterspeech.store.database import Database
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.team.tokens import bearer

OPENAPI = "/openapi.json"
LEAST_ROLE = {
    "/detect": Role.ANNOTATOR,
    "/score": Role.ANNOTATOR,
    "/suggest": Role.MODERATOR,
    "/posts": Role.MODERATOR,
}
MAX_BODY_BYTES = 2_000_000


def problem(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": detail}, status, headers)


class TokenGate:
    def __init__(self, app: ASGIApp, db: Database, per_minute: int) -> None:
        self._app, self._db, self._per_minute = app, db, per_minute
        self._recent: defaultdict[str, deque[float]] = defaultdict(deque)

    def _wait_for(self, name: str) -> int:
        """Seconds until this token may ask again. At 0, this request is counted."""
        now, recent = time.monotonic(), self._recent[name]
        while recent and recent[0] <= now - 60:
            recent.popleft()
        if len(recent) >= self._per_minute:
            return math.ceil(recent[0] + 60 - now)
        recent.append(now)
        return 0

    def _refusal(self, request: Request, path: str, person: Person | None) -> Response | None:
        if person is None:
            return problem(
                401,
                "Send a valid token: Authorization: Bearer TOKEN.",
                {"www-authenticate": "Bearer"},
            )
        if path not in LEAST_ROLE:
            return problem(404, "There is no such route.")
        if not person.may(LEAST_ROLE[path]):
            return problem(403, f"This needs a token with the {LEAST_ROLE[path]} role.")
        if wait := self._wait_for(person.name):
            detail = f"A token may make {self._per_minute} requests a minute."
            return problem(429, detail, {"retry-after": str(wait)})
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, path = Request(scope, receive), scope["path"].removeprefix(scope["root_path"])
        if path == OPENAPI:
            return await self._app(scope, receive, send)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        person = (
            await run_in_threadpool(bearer, self._db, token.strip())
            if scheme.lower() == "bearer"
            else None
        )
        if refusal := self._refusal(request, path, person):
            return await refusal(scope, receive, send)
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                too_large = problem(413, f"A body can have up to {MAX_BODY_BYTES:,} bytes.")
                return await too_large(scope, receive, send)

        async def replay() -> dict[str, object]:
            return {"type": "http.request", "body": bytes(body)}

        return await self._app({**scope, "user": person}, replay, send)
