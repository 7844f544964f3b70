"""JSON over HTTP, with each failure sorted into those that may pass and those that will not."""

from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import urlsplit

import httpx

from counterspeech import __version__
from counterspeech.settings import is_loopback
from counterspeech.sources.platforms.protocol import RateLimited, Rejected, Unavailable

TIMEOUT_SECONDS = 20
LONGEST_PAUSE_SECONDS = 3600
USER_AGENT = f"counterspeech/{__version__}"


def checked_address(address: str) -> str:
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query:
        raise Rejected("Give the address as https://forum.example, with no login and no query.")
    if url.scheme == "http" and not is_loopback(url.host):
        raise Rejected(
            "The address must start with https://, or the secret would travel in the clear."
        )
    return address.rstrip("/")


def retry_after(headers: Mapping[str, str]) -> float:
    seconds = headers.get("retry-after", "").partition(".")[0]
    return min(int(seconds), LONGEST_PAUSE_SECONDS) if seconds.isdecimal() else 0


def _complaint(body: Any) -> str:
    """Matrix, WordPress and Discourse each name it differently."""
    said = isinstance(body, dict) and (
        body.get("error") or body.get("message") or body.get("errors")
    )
    return (" ".join(map(str, said)) if isinstance(said, list) else str(said or ""))[:300]


class Web:
    def __init__(self, address: str, headers: Mapping[str, str]) -> None:
        self.address = checked_address(address)
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise Rejected("The name or secret holds a character that it cannot. Copy it again.")
        self._client = httpx.Client(
            headers={"user-agent": USER_AGENT, "accept": "application/json", **headers},
            timeout=TIMEOUT_SECONDS,
            trust_env=not is_loopback(urlsplit(address).hostname or ""),
        )

    def __call__(
        self,
        method: str,
        path: str,
        absent: Collection[str] = (),
        passing: Collection[str] = (),
        **request: Any,
    ) -> Any:
        """The answer's JSON. The platform's own error codes in `absent` give None, and those in
        `passing` count as `Unavailable`. A redirect is not followed, lest the secret go elsewhere.
        """
        try:
            response = self._client.request(method, self.address + path, **request)
        except httpx.HTTPError as error:
            raise Unavailable(f"The server did not answer ({type(error).__name__}).") from None
        try:
            body = response.json()
        except ValueError:
            body = None
        status = response.status_code
        if response.is_success and body is None:
            raise Unavailable("The server's answer is not JSON. Check the address.")
        if response.is_success:
            return body
        code = isinstance(body, dict) and (
            body.get("errcode") or body.get("code") or body.get("error_type")
        )
        if code in absent:
            return None
        message = f"The server answered {status}. {_complaint(body)}".strip()
        if status in (408, 429) or status >= 500 or code in passing:
            failure = RateLimited if status == 429 else Unavailable
            raise failure(message, retry_after(response.headers))
        if response.is_redirect:
            message += f" It has moved to {response.headers.get('location', '')[:200]}"
        raise Rejected(message)
