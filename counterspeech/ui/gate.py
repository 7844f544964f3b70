"""Logging in and out, and the check on every HTTP request before any route sees it."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from urllib.parse import parse_qsl, urlsplit

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from counterspeech.errors import UserError
from counterspeech.settings import is_loopback
from counterspeech.sources.limits import MAX_BYTES
from counterspeech.store.database import Database
from counterspeech.store.states import Role
from counterspeech.team import accounts
from counterspeech.ui.access import COOKIE
from counterspeech.ui.render import render
from counterspeech.ui.sessions import in_own_session

PUBLIC = ("/login",)
API = "/api/v1"
"""Its routes take a token in place of a login, and check it themselves."""
# Only these are served, since Gradio has many routes that we do not use and have not checked. One
# that ends in * is a prefix. Handlers and export routes check the role again.
LEAST_ROLE = {
    "/": Role.ANNOTATOR,
    "/logout": Role.ANNOTATOR,
    "/config": Role.ANNOTATOR,
    "/theme.css": Role.ANNOTATOR,
    "/favicon.ico": Role.ANNOTATOR,
    "/manifest.json": Role.ANNOTATOR,
    "/assets/*": Role.ANNOTATOR,
    "/static/*": Role.ANNOTATOR,
    "/gradio_api/info": Role.ANNOTATOR,
    "/gradio_api/app_id": Role.ANNOTATOR,
    "/gradio_api/queue/join": Role.ANNOTATOR,
    "/gradio_api/queue/data": Role.ANNOTATOR,
    "/gradio_api/component_server": Role.ANNOTATOR,
    "/gradio_api/heartbeat/*": Role.ANNOTATOR,
    "/gradio_api/upload": Role.MODERATOR,
    "/gradio_api/upload_progress": Role.MODERATOR,
    "/gradio_api/file=*": Role.ADMIN,
    "/report": Role.MODERATOR,
    "/export/*": Role.ADMIN,
}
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
    """None for a path that is not served."""
    return next((role for served, role in LEAST_ROLE.items() if fnmatchcase(path, served)), None)


class Gate:
    def __init__(self, app: ASGIApp, db: Database) -> None:
        self._app, self._db = app, db

    def _refusal(self, request: Request, person: accounts.Person | None) -> Response | None:
        headers, host = request.headers, request.headers.get("host", "")
        if "origin" in headers and urlsplit(headers["origin"]).netloc != host:
            return PlainTextResponse("Refused: the request came from another site.", 403)
        proxied = "x-forwarded-for" in headers or "forwarded" in headers
        if person == accounts.LOCAL and (proxied or not is_loopback(request.url.hostname or "")):
            return PlainTextResponse("Refused: without accounts, open the app at 127.0.0.1.", 403)
        if (path := request.scope["path"]) in PUBLIC:
            return None
        if person is None and path == "/":
            return RedirectResponse("/login", 303)
        if person is None:
            return PlainTextResponse("Log in first.", 401)
        if (role := least_role(path)) is None:
            return PlainTextResponse("There is no such page.", 404)
        if not person.may(role):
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

        if scope["path"].startswith(f"{API}/"):
            return await self._app(scope, receive, send_with_headers)
        request = Request(scope)
        token = request.cookies.get(COOKIE, "")
        person = await run_in_threadpool(accounts.identify, self._db, token)
        refusal = self._refusal(request, person)
        if person and not refusal:
            try:
                scope, receive = await in_own_session(person.name, scope, receive)
            except ValueError:
                refusal = PlainTextResponse("The request is not a JSON object.", 400)
            except ClientDisconnect:
                return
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
