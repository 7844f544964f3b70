"""A Discourse forum's public posts. A post's key is its topic and its number there."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar

from counterspeech.sources.cells import unix_time
from counterspeech.sources.platforms.inert import inert_markdown
from counterspeech.sources.platforms.protocol import Page, Unavailable, newer_than
from counterspeech.sources.platforms.web import Web
from counterspeech.store.posts import Arrival

GAP = "The forum's list ended before the last post that we had, so some may have been missed."
_QUOTE = re.compile(r"\[quote\b[^\]]{0,300}\]\s*(.{0,5000}?)\s*\[/quote\]", re.DOTALL)


class Discourse:
    label: ClassVar[str] = "Discourse"
    settings: ClassVar[Mapping[str, str]] = {
        "address": "The forum's address",
        "user": "The user name to post as",
    }
    secrets: ClassVar[Mapping[str, str]] = {"key": "API key"}
    reports_changes: ClassVar[bool] = False

    def __init__(self, given: Mapping[str, str]) -> None:
        self._web = Web(given["address"], {"api-key": given["key"], "api-username": given["user"]})

    def _post(self, post: Mapping[str, Any]) -> Arrival:
        topic, number = post["topic_id"], post["post_number"]
        key = f"{topic}/{number}"
        return Arrival(
            key,
            # As quoted lines, which the detector takes for someone else's words.
            _QUOTE.sub(lambda quote: textwrap.indent(quote[1], "> ") + "\n", post.get("raw", "")),
            parent_key=f"{topic}/{post['reply_to_post_number'] or 1}" if number > 1 else "",
            author=f"user {post['user_id']}" if post["user_id"] else "",
            author_name=post["username"] or "",
            link=f"{self._web.address}/t/{post['topic_slug']}/{key}",
            written_at=unix_time(post["created_at"]),
            deleted=bool(post.get("deleted_at") or post.get("user_deleted")),
        )

    def _newest_first(self, before: int | None = None) -> Iterator[tuple[int, Arrival]]:
        query = {"before": before} if before else {}
        while page := self._web("GET", "/posts.json", params=query)["latest_posts"]:
            yield from ((post["id"], self._post(post)) for post in page)
            # Some releases include the post that is named, and some do not.
            if (oldest := min(post["id"] for post in page)) == query.get("before"):
                return
            query = {"before": oldest}

    def account(self) -> str:
        return f"user {self._web('GET', '/session/current.json')['current_user']['id']}"

    def poll(self, cursor: Mapping[str, Any]) -> Iterator[Page]:
        """A long gap meets the rate limit, so the cursor also keeps how far back it has read."""
        last, read = cursor.get("last"), dict[int, Arrival]()

        def noted() -> Iterator[tuple[int, Arrival]]:
            for number, post in self._newest_first(cursor.get("before")):
                read[number] = post
                yield number, post

        try:
            posts, highest, whole = newer_than(last, noted())
        except Unavailable:
            if read and last:
                highest = max(last, cursor.get("highest", 0), *read)
                gap = {"last": last, "before": min(read), "highest": highest}
                yield Page(
                    list(read.values())[::-1], gap if min(read) > last else {"last": highest}
                )
            raise
        caught_up = {"last": max(highest, cursor.get("highest", 0))}
        yield Page(posts, caught_up, "" if whole else GAP)
        if cursor.get("before"):
            yield from self.poll(caught_up)

    def fetch(self, key: str) -> Arrival:
        post = self._web("GET", f"/posts/by_number/{key}.json", absent=["not_found"])
        return self._post(post) if post else Arrival(key, deleted=True)

    def own_replies(self, key: str, since: float) -> list[Arrival]:
        account, found = self.account(), []
        for _, post in self._newest_first():
            if (post.written_at or 0) < since:
                break
            found += [post] * ((post.parent_key, post.author) == (key, account))
        return found

    def reply(self, key: str, text: str, transaction_id: str) -> Arrival | None:
        topic, number = map(int, key.split("/"))
        new = {"topic_id": topic, "reply_to_post_number": number, "raw": inert_markdown(text)}
        made = self._web("POST", "/posts.json", json=new)
        return None if made.get("action") == "enqueued" else replace(self._post(made), text=text)
