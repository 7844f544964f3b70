"""One subreddit, through PRAW and a script app. A post's key is its full name, such as t1_abc."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar
from urllib.parse import urlsplit

import requests

from counterspeech.settings import is_loopback
from counterspeech.sources.cells import is_removed
from counterspeech.sources.exports.reddit import SITE
from counterspeech.sources.platforms import web
from counterspeech.sources.platforms.inert import inert_markdown
from counterspeech.sources.platforms.protocol import (
    Page,
    RateLimited,
    Rejected,
    Unavailable,
    newer_than,
)
from counterspeech.store.posts import Arrival

LISTING_POSTS = 900
"""Reddit lists about a thousand posts, and no older ones."""
GAP = "Reddit lists only its latest thousand posts, so some older ones were missed."
RATE_LIMIT_SECONDS = 120


class _WritingOnce(requests.Session):
    """PRAW repeats a request that failed, which could post a reply three times."""

    def request(self, method: Any, url: Any, *more: Any, **options: Any) -> requests.Response:
        if "/api/comment" not in url:
            return super().request(method, url, *more, **options)
        try:
            response = super().request(method, url, *more, **options)
        except requests.RequestException as error:
            raise Unavailable(type(error).__name__) from None
        if response.status_code == 408 or response.status_code >= 500:
            raise Unavailable(str(response.status_code))
        return response


@contextmanager
def _sorted_failures() -> Iterator[None]:
    import prawcore
    from praw.exceptions import RedditAPIException

    try:
        yield
    except RedditAPIException as error:
        if any(item.error_type == "RATELIMIT" for item in error.items):
            raise RateLimited("Reddit wants a pause between replies.", RATE_LIMIT_SECONDS) from None
        raise Rejected(f"Reddit refused: {error}") from None
    except prawcore.ResponseException as error:
        status = error.response.status_code
        if status in (200, 408, 429) or status >= 500:
            raise (RateLimited if status == 429 else Unavailable)(
                f"Reddit answered {status}.", web.retry_after(error.response.headers)
            ) from None
        raise Rejected(f"Reddit answered {status}. Check the subreddit and the account.") from None
    except prawcore.OAuthException:
        raise Rejected("Reddit refused the user name or the password.") from None
    except prawcore.PrawcoreException:
        raise Unavailable("Reddit did not answer.") from None


def _post(thing: Any) -> Arrival:
    fields = vars(thing)  # Asked for a field that it lacks, PRAW would make a request.
    body = fields.get("body", fields.get("selftext", ""))
    author = str(fields["author"] or "")
    return Arrival(
        thing.fullname,
        f"{fields.get('title', '')}\n\n{body}",
        parent_key=fields.get("parent_id", ""),
        author=author.casefold(),
        author_name=author,
        link=SITE + fields["permalink"],
        written_at=fields["created_utc"],
        # A moderator is still shown the words of a removed post.
        deleted=is_removed(body) or bool(fields.get("removed") or fields.get("spam")),
    )


class Reddit:
    label: ClassVar[str] = "Reddit"
    settings: ClassVar[Mapping[str, str]] = {
        "subreddit": "Subreddit",
        "user": "The user name to post as",
        "client_id": "The script app's id",
    }
    secrets: ClassVar[Mapping[str, str]] = {
        "client_secret": "The script app's secret",
        "password": "The user's password",
    }
    reports_changes: ClassVar[bool] = False
    addresses: ClassVar[Mapping[str, Any]] = {
        "reddit_url": SITE,
        "oauth_url": "https://oauth.reddit.com",
    }

    def __init__(self, given: Mapping[str, str]) -> None:
        import praw

        session = _WritingOnce()
        session.trust_env = not is_loopback(urlsplit(self.addresses["oauth_url"]).hostname or "")
        self._reddit: Any = praw.Reddit(
            client_id=given["client_id"],
            client_secret=given["client_secret"],
            username=given["user"],
            password=given["password"],
            user_agent=f"{web.USER_AGENT} (by u/{given['user']})",
            check_for_updates=False,
            check_for_async=False,
            ratelimit_seconds=0,
            timeout=web.TIMEOUT_SECONDS,
            requestor_kwargs={"session": session},
            **self.addresses,
        )
        self._subreddit = self._reddit.subreddit(given["subreddit"].strip("/").removeprefix("r/"))

    def account(self) -> str:
        with _sorted_failures():
            list(self._subreddit.new(limit=1))
            return str(self._reddit.user.me()).casefold()

    def poll(self, cursor: Mapping[str, Any]) -> Iterator[Page]:
        reached = dict(cursor)
        for name, listing in (
            ("submissions", self._subreddit.new),
            ("comments", self._subreddit.comments),
        ):
            with _sorted_failures():
                numbered = ((int(thing.id, 36), _post(thing)) for thing in listing(limit=None))
                posts, reached[name], whole = newer_than(cursor.get(name), numbered)
            yield Page(posts, dict(reached), GAP * (not whole and len(posts) >= LISTING_POSTS))

    def fetch(self, key: str) -> Arrival:
        with _sorted_failures():
            found = [_post(thing) for thing in self._reddit.info(fullnames=[key])]
        return found[0] if found else Arrival(key, deleted=True)

    def own_replies(self, key: str, since: float) -> list[Arrival]:
        with _sorted_failures():
            own = map(_post, self._reddit.user.me().comments.new(limit=100))
            return [post for post in own if post.parent_key == key]

    def reply(self, key: str, text: str, transaction_id: str) -> Arrival | None:
        kind, _, short_id = key.partition("_")
        thing = (
            self._reddit.comment(short_id) if kind == "t1" else self._reddit.submission(short_id)
        )
        with _sorted_failures():
            made = thing.reply(inert_markdown(text))
        return _post(made) if made else None
