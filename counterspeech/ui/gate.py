"""Logging in and out, and the check on every HTTP request before any route sees it."""

from collections.abc import Iterable
from urllib.parse import parse_qsl, urlsplit

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from counterspeech.errors import UserError
from counterspeech.settings import is_loopback
from counterspeech.sources.tables import MAX_BYTES
from counterspeech.store.database import Database
from counterspeech.store.states import Role
from counterspeech.team import accounts
from counterspeech.ui.access import COOKIE
from counterspeech.ui.render import render

PUBLIC = ("/login",)
# The first prefix that fits gives the least role. Handlers and export routes check again.
LEAST_ROLE = (
    ("/export/", Role.ADMIN),
    ("/gradio_api/upload", Role.MODERATOR),
    ("/gradio_api/file", Role.ADMIN),
    ("/gradio_api/proxy", Role.ADMIN),
    ("/", Role.ANNOTATOR),
)
MAX_LOGIN_BYTES = 16_384
HEADERS = [
    # The browser itself refuses any request to another host.
    (
        b"content-security-policy",
        b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'",
    ),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


def least_role(path: str) -> Role | None:
    return None if path in PUBLIC else next(r for start, r in LEAST_ROLE if path.startswith(start))


class Gate:
    def __init__(self, app: ASGIApp, db: Database) -> None:
        self._app, self._db = app, db

    def _refusal(self, request: Request) -> Response | None:
        headers, host = request.headers, request.headers.get("host", "")
        if "origin" in headers and urlsplit(headers["origin"]).netloc != host:
            return PlainTextResponse("Refused: the request came from another site.", 403)
        person = accounts.identify(self._db, request.cookies.get(COOKIE, ""))
        proxied = "x-forwarded-for" in headers or "forwarded" in headers
        if person == accounts.LOCAL and (proxied or not is_loopback(request.url.hostname or "")):
            return PlainTextResponse("Refused: without accounts, open the app at 127.0.0.1.", 403)
        role = least_role(request.scope["path"])
        if role and person is None:
            if request.scope["path"] == "/":
                return RedirectResponse("/login", 303)
            return PlainTextResponse("Log in first.", 401)
        if role and person and not person.may(role):
            return PlainTextResponse(f"Refused: this needs the {role} role.", 403)
        if int(headers.get("content-length", 0)) > MAX_BYTES + 2**20:
            return PlainTextResponse(f"That is over the limit of {MAX_BYTES // 10**6} MB.", 413)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                sent: Iterable[tuple[bytes, bytes]] = message.get("headers", [])
                message["headers"] = [*sent, *HEADERS]
            await send(message)

        refusal = await run_in_threadpool(self._refusal, Request(scope))
        await (refusal or self._app)(scope, receive, send_with_headers)


def login_routes(db: Database) -> APIRouter:
    router = APIRouter()

    @router.get("/login")
    def login_page(request: Request) -> Response:
        if accounts.identify(db, request.cookies.get(COOKIE, "")):
            return RedirectResponse("/", 303)
        return HTMLResponse(render("login", problem="", name=""))

    @router.post("/login")
    async def log_in(request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > MAX_LOGIN_BYTES:
                return PlainTextResponse("That is too long for a name and a password.", 413)
        form = dict(parse_qsl(body.decode(errors="replace")))
        name, address = form.get("name", ""), request.client.host if request.client else ""
        try:
            token = await run_in_threadpool(
                accounts.log_in, db, name, form.get("password", ""), address
            )
        except UserError as error:
            return HTMLResponse(render("login", problem=str(error), name=name), 401)
        response = RedirectResponse("/", 303)
        secure = request.url.scheme == "https"
        response.set_cookie(COOKIE, token, accounts.LOGIN_SECONDS, httponly=True, secure=secure)
        return response

    @router.post("/logout")
    def log_out(request: Request) -> Response:
        accounts.log_out(db, request.cookies.get(COOKIE, ""))
        response = RedirectResponse("/login", 303)
        response.delete_cookie(COOKIE)
        return response

    return router
