"""A WordPress site's comments, through its REST API and an editor's application password."""

import html
from base64 import b64encode
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any, ClassVar

from counterspeech.sources.cells import unix_time
from counterspeech.sources.exports.format import html_text
from counterspeech.sources.platforms.inert import inert
from counterspeech.sources.platforms.protocol import OVERLAP_POSTS, Page, Rejected, newer_than
from counterspeech.sources.platforms.web import Web
from counterspeech.store.posts import Arrival
from counterspeech.text import digest

PAGE_POSTS = 100
HELD_WATCHED = 500

Comment = dict[str, Any]


def _post(comment: Comment) -> Arrival:
    # A guest may type any name, so the address stands for them, and only its digest is kept.
    guest = comment["author_email"] or comment["author_name"]
    account = (
        f"user {comment['author']}" if comment["author"] else guest and f"guest {digest(guest)}"
    )
    return Arrival(
        str(comment["id"]),
        html_text(comment["content"]["raw"]),
        parent_key=str(comment["parent"] or ""),
        author=account,
        author_name=html.unescape(comment["author_name"]),
        link=comment["link"],
        written_at=unix_time(comment["date_gmt"]),
        deleted=comment["status"] in ("trash", "spam", "post-trashed"),
    )


class WordPress:
    label: ClassVar[str] = "WordPress"
    settings: ClassVar[Mapping[str, str]] = {
        "address": "The site's address",
        "user": "An editor's user name",
    }
    secrets: ClassVar[Mapping[str, str]] = {"password": "Application password"}
    reports_changes: ClassVar[bool] = False

    def __init__(self, given: Mapping[str, str]) -> None:
        login = b64encode(f"{given['user']}:{given['password']}".encode()).decode()
        self._web = Web(given["address"], {"authorization": f"Basic {login}"})

    def _call(
        self, route: str, method: str = "GET", query: Mapping[str, Any] = {}, **request: Any
    ) -> Any:
        """This form of address works with and without pretty links."""
        params = {"rest_route": f"/wp/v2/{route}", "context": "edit", **query}
        return self._web(method, "/", params=params, **request)

    def _listed(self, **query: Any) -> Iterator[Comment]:
        """Approved and held comments, newest first."""
        query |= {"status": "all", "orderby": "id", "per_page": PAGE_POSTS}
        # Pages overlap, because a deletion meanwhile moves every later comment up.
        for offset in count(0, PAGE_POSTS - OVERLAP_POSTS):
            page = self._call("comments", query=query | {"offset": offset})
            yield from page
            if len(page) < PAGE_POSTS:
                return

    def account(self) -> str:
        user = self._call("users/me")
        if not user["capabilities"].get("moderate_comments"):
            raise Rejected("This user cannot moderate comments. Use an editor's account.")
        return f"user {user['id']}"

    def poll(self, cursor: Mapping[str, Any]) -> Iterator[Page]:
        """A held comment is not public yet. It keeps its id, so we watch for its approval."""
        held: set[int] = set()

        def noted(comment: Comment) -> tuple[int, Arrival]:
            if comment["status"] == "hold":
                held.add(comment["id"])
            return comment["id"], _post(comment)

        watched = ",".join(map(str, cursor.get("held", ())))
        earlier = (
            [noted(comment)[1] for comment in self._listed(include=watched)] if watched else []
        )
        posts, last, _ = newer_than(cursor.get("last"), map(noted, self._listed()))
        public = [post for post in earlier + posts if int(post.key) not in held]
        yield Page(public, {"last": last, "held": sorted(held)[-HELD_WATCHED:]})

    def _comment(self, key: str) -> Comment | None:
        return self._call(f"comments/{int(key)}", absent=["rest_comment_invalid_id"])

    def fetch(self, key: str) -> Arrival:
        comment = self._comment(key)
        return _post(comment) if comment else Arrival(key, deleted=True)

    def own_replies(self, key: str, since: float) -> list[Arrival]:
        account = self.account()
        return [post for post in map(_post, self._listed(parent=key)) if post.author == account]

    def reply(self, key: str, text: str, transaction_id: str) -> Arrival:
        comment = self._comment(key)
        if not comment or comment["status"] != "approved":
            raise Rejected("The comment is no longer public.")
        # An editor's comment is not filtered, so any tag in it would be live.
        new = {
            "post": comment["post"],
            "parent": comment["id"],
            "content": html.escape(inert(text), quote=False),
        }
        return _post(
            self._call("comments", "POST", json=new, passing=["comment_flood", "comment_duplicate"])
        )
