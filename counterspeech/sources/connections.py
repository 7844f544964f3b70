"""Adding and testing a platform, and keeping its secrets out of all that is shown or copied."""

import json
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from counterspeech.errors import UserError
from counterspeech.files import replacing
from counterspeech.sources.platforms import PLATFORMS
from counterspeech.sources.platforms.protocol import Platform, Rejected, Unavailable
from counterspeech.store import sources
from counterspeech.store.database import Database
from counterspeech.store.sources import Source

POLL_SECONDS = 30
NO_SECRET = (
    "Its secret is not on this machine, since backups hold none. An admin must enter it again."
)
REMOVAL = "Its threads and pending follow-ups go. Queued comments and finished outcomes stay."


def source_name(typed: str) -> str:
    name = typed.strip()
    if not re.fullmatch(r"\w[\w .@/:#-]{0,59}", name):
        raise UserError(
            "A name has up to 60 letters, digits, spaces or . _ @ / : # -, and starts with a "
            "letter or digit."
        )
    return name


def _secret_file(db: Database, secret_name: str) -> Path:
    """Beside the database and not in it, so that no backup or export can hold it."""
    return db.path.parent / "secrets" / f"{Path(secret_name).name}.json"


def _keep_secrets(db: Database, secret_name: str, values: Mapping[str, str]) -> None:
    path = _secret_file(db, secret_name)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        draft.write_text(json.dumps(values), encoding="utf-8")


def _secrets_of(db: Database, source: Source) -> dict[str, str]:
    try:
        return dict(json.loads(_secret_file(db, source.secret_name).read_bytes()))
    except FileNotFoundError:
        raise Rejected(NO_SECRET) from None


@contextmanager
def _discreetly(hidden: Mapping[str, str]) -> Iterator[None]:
    """A server may quote the secret in its complaint, or not be the platform at all."""
    try:
        yield
    except (Rejected, Unavailable) as error:
        for secret in hidden.values():
            error.args = (str(error).replace(secret, "[secret]"),)
        raise
    except (KeyError, TypeError, AttributeError):
        raise Unavailable("The server's answer was not in this platform's form.") from None


def _filled(labels: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
    if missing := [
        f"{name} ({label})" for name, label in labels.items() if not given.get(name, "").strip()
    ]:
        raise UserError(f"This is needed too: {', '.join(missing)}.")
    return {name: given[name].strip() for name in labels}


def _tested(kind: str, settings: Mapping[str, str], hidden: Mapping[str, str]) -> str:
    with _discreetly(hidden):
        return PLATFORMS[kind]({**settings, **hidden}).account()


def add_platform(
    db: Database, name: str, kind: str, given: Mapping[str, str], poll_seconds: int = POLL_SECONDS
) -> Source:
    """Nothing is kept unless the platform accepts it."""
    if not 1 <= poll_seconds <= 3600:
        raise UserError("Poll every 1 to 3,600 seconds.")
    name, platform = source_name(name), PLATFORMS[kind]
    settings, hidden = _filled(platform.settings, given), _filled(platform.secrets, given)
    source = sources.add_source(
        db,
        name,
        kind,
        account=_tested(kind, settings, hidden),
        settings=settings | {"poll_seconds": poll_seconds},
        secret_name=secrets.token_hex(8),
    )
    _keep_secrets(db, source.secret_name, hidden)
    return source


def platform_of(source: Source) -> type[Platform]:
    if not source.is_platform:
        raise UserError(f"'{source.name}' is not a platform: its posts are brought to the app.")
    return PLATFORMS[source.kind]


def renew_secrets(db: Database, source: Source, given: Mapping[str, str]) -> None:
    hidden = _filled(platform_of(source).secrets, given)
    account = _tested(source.kind, source.settings, hidden)
    _keep_secrets(db, source.secret_name, hidden)
    sources.update_source(db, source.id, account=account, next_poll_at=0, failures=0, error="")


def check_connection(db: Database, source: Source) -> str:
    """The account that the platform takes us for. If it works, polling stops backing off."""
    platform_of(source)
    account = _tested(source.kind, source.settings, _secrets_of(db, source))
    sources.update_source(db, source.id, next_poll_at=0, failures=0, error="")
    return account


def switch(
    db: Database, source: Source, posting: bool | None = None, paused: bool | None = None
) -> None:
    platform_of(source)
    chosen = {"posting": posting, "paused": paused}
    sources.update_source(db, source.id, **{k: v for k, v in chosen.items() if v is not None})


def remove(db: Database, source: Source) -> None:
    sources.remove_source(db, source.id)
    _secret_file(db, source.secret_name).unlink(missing_ok=True)


class Connections:
    """One thread's open platforms, kept so that a login is not repeated for every request."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._open: dict[int, tuple[dict[str, str], Platform]] = {}

    @contextmanager
    def to(self, source: Source) -> Iterator[Platform]:
        hidden = _secrets_of(self._db, source)
        with _discreetly(hidden):
            if source.id not in self._open or self._open[source.id][0] != hidden:
                self._open[source.id] = hidden, PLATFORMS[source.kind](source.settings | hidden)
            yield self._open[source.id][1]
