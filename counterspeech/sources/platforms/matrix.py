"""One Matrix room, through the client-server API."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar
from urllib.parse import quote

from counterspeech.sources.exports.format import text_at
from counterspeech.sources.platforms.inert import inert
from counterspeech.sources.platforms.protocol import FIRST_POLL_POSTS, Page, Rejected
from counterspeech.sources.platforms.web import Web
from counterspeech.store.posts import Arrival

API = "/_matrix/client/v3"
MESSAGE, REDACTION, ENCRYPTED = "m.room.message", "m.room.redaction", "m.room.encrypted"
UNREADABLE = "This room is encrypted, so its messages cannot be read."
NOT_A_MEMBER = "The account is not in this room. Join it first."
# Older clients start a reply by quoting its parent.
_QUOTED_PARENT = re.compile(r"\A(?:>.*\n)+\n")

Event = dict[str, Any]


def _relation(event: Event, *keys: str) -> str:
    return text_at(event, "content", "m.relates_to", *keys)


class Matrix:
    label: ClassVar[str] = "Matrix"
    settings: ClassVar[Mapping[str, str]] = {
        "address": "The homeserver's address",
        "room": "The room's id or alias",
    }
    secrets: ClassVar[Mapping[str, str]] = {"token": "Access token"}
    reports_changes: ClassVar[bool] = True

    def __init__(self, given: Mapping[str, str]) -> None:
        self._web = Web(given["address"], {"authorization": f"Bearer {given['token']}"})
        self._room = given["room"]

    def _room_id(self) -> str:
        if self._room.startswith("#"):
            found = self._web("GET", f"{API}/directory/room/{quote(self._room, safe='')}")
            self._room = found["room_id"]
        return self._room

    def _in_room(self, method: str, *path: str, **request: Any) -> Any:
        parts = "/".join(quote(part, safe="") for part in (self._room_id(), *path))
        return self._web(method, f"{API}/rooms/{parts}", **request)

    def _post(self, event: Event) -> Arrival:
        # The server attaches the latest edit, and only one by the message's own sender.
        edit = event.get("unsigned", {}).get("m.relations", {}).get("m.replace")
        body = text_at(edit, "content", "m.new_content", "body") or text_at(
            event, "content", "body"
        )
        answered = _relation(event, "m.in_reply_to", "event_id")
        in_thread = _relation(event, "rel_type") == "m.thread"
        return Arrival(
            event["event_id"],
            _QUOTED_PARENT.sub("", body) if answered else body,
            parent_key=answered or (_relation(event, "event_id") if in_thread else ""),
            author=event["sender"],
            link=f"https://matrix.to/#/{quote(self._room)}/{quote(event['event_id'])}",
            written_at=event["origin_server_ts"] / 1000,
            deleted="redacted_because" in event.get("unsigned", {}) or not event["content"],
        )

    def _event(self, key: str) -> Event | None:
        return self._in_room("GET", "event", key, absent=["M_NOT_FOUND"])

    def _posts(self, events: list[Event]) -> list[Arrival]:
        """An edit or a redaction stands for its target, as that is now."""
        posts = []
        for event in events:
            if event["type"] == REDACTION:
                target = event.get("redacts") or text_at(event, "content", "redacts")
            else:
                edits = _relation(event, "rel_type") == "m.replace"
                target = _relation(event, "event_id") if edits else ""
            now = self._event(target) if target else event
            if now and now["type"] == MESSAGE and _relation(now, "rel_type") != "m.replace":
                posts.append(self._post(now))
        return posts

    def _back(self, wanted: Mapping[str, Any], **ends: str) -> Iterator[Event]:
        """Newest first."""
        query = {"dir": "b", "limit": 100, "filter": json.dumps(wanted), **ends}
        while True:
            page = self._in_room("GET", "messages", params=query)
            yield from page["chunk"]
            if page.get("end") in (None, query.get("from")):
                return
            query["from"] = page["end"]

    def account(self) -> str:
        if self._room_id() not in self._web("GET", f"{API}/joined_rooms")["joined_rooms"]:
            raise Rejected(NOT_A_MEMBER)
        if self._in_room("GET", "state", "m.room.encryption", absent=["M_NOT_FOUND"]):
            raise Rejected(UNREADABLE)
        return str(self._web("GET", f"{API}/account/whoami")["user_id"])

    def poll(self, cursor: Mapping[str, Any]) -> Iterator[Page]:
        room, nothing = self._room_id(), {"not_types": ["*"]}
        wanted = {"types": [MESSAGE, REDACTION, ENCRYPTED]}
        timeline = {**wanted, "limit": FIRST_POLL_POSTS}
        parts = {"rooms": [room], "timeline": timeline, "state": nothing, "ephemeral": nothing}
        only = json.dumps({"room": parts, "presence": nothing, "account_data": nothing})
        query = {"filter": only, "timeout": 0, "set_presence": "offline", **cursor}
        synced = self._web("GET", f"{API}/sync", params=query)
        rooms = synced.get("rooms", {})
        if room in rooms.get("leave", {}):
            raise Rejected(NOT_A_MEMBER)
        latest = rooms.get("join", {}).get(room, {}).get("timeline", {})
        events = latest.get("events", [])
        if cursor and latest.get("limited"):  # A sync gives only the end of a burst.
            gap = self._back(wanted, **{"from": latest["prev_batch"], "to": cursor["since"]})
            events = [*list(gap)[::-1], *events]
        encrypted = any(event["type"] == ENCRYPTED for event in events)
        yield Page(self._posts(events), {"since": synced["next_batch"]}, UNREADABLE * encrypted)

    def fetch(self, key: str) -> Arrival:
        event = self._event(key)
        return self._post(event) if event else Arrival(key, deleted=True)

    def own_replies(self, key: str, since: float) -> list[Arrival]:
        found = []
        for post in map(self._post, self._back({"types": [MESSAGE], "senders": [self.account()]})):
            if (post.written_at or 0) < since:
                break
            found += [post] * (post.parent_key == key)
        return found

    def reply(self, key: str, text: str, transaction_id: str) -> Arrival:
        comment = self._event(key) or {}
        relation: dict[str, Any] = {"m.in_reply_to": {"event_id": key}}
        if _relation(comment, "rel_type") == "m.thread":
            relation |= {"rel_type": "m.thread", "event_id": _relation(comment, "event_id")}
        # With empty mentions, no name in the body notifies anyone.
        content = {
            "msgtype": "m.text",
            "body": inert(text),
            "m.mentions": {},
            "m.relates_to": relation,
        }
        sent = self._in_room("PUT", "send", MESSAGE, transaction_id, json=content)
        return Arrival(sent["event_id"], inert(text), key, written_at=time.time())
