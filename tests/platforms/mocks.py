"""Reddit and Discourse on 127.0.0.1, in the shapes of their own APIs.

Discourse's follows its PostsController and LatestPostsQuery, and Reddit's what PRAW asks and reads.
"""

import json
import threading
import time
from base64 import b64encode
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import numpy as np

from tests.browser import free_port


class Mock:
    secret = "s3cret-of-the-mock"

    def __init__(self):
        self.posts, self.server, self._port = [], self, free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self.fault = None
        """A status and headers with which to answer every request."""
        self.lose_answers = 0
        """So many replies are stored, but answered with a gateway's time-out."""

    def start(self):
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                sent = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
                body = json.loads(sent) if sent.startswith("{") else dict(parse_qsl(sent))
                before, headers = len(mock.posts), {}
                if mock.fault:
                    (status, headers), answer = mock.fault, {"errors": [f"Not now, {mock.secret}"]}
                else:
                    status, answer = mock.answer(
                        url.path.strip("/"), dict(parse_qsl(url.query)), body, self.headers
                    )
                if body and len(mock.posts) > before and mock.lose_answers:
                    mock.lose_answers, status, answer = mock.lose_answers - 1, 504, {}
                content = json.dumps(answer).encode()
                self.send_response(status)
                for name, value in (headers | {"content-length": len(content)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            do_POST = do_GET

            def log_message(self, *arguments):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", self._port), Handler)
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self._http.shutdown()
        self._http.server_close()

    def write(self, text, parent=None, author="member"):
        number = len(self.posts) + 1
        post = {"number": number, "key": self.key(number), "parent": parent, "text": text}
        self.posts.append(post | {"author": author, "time": time.time(), "deleted": False})
        return post["key"]

    def find(self, key):
        return next((post for post in self.posts if post["key"] == key), None)

    def edit(self, key, text):
        self.find(key)["text"] = text

    def delete(self, key):
        self.find(key)["deleted"] = True

    def team_replies(self):
        return [(p["key"], p["parent"], p["text"]) for p in self.posts if p["author"] == "team"]


class DiscourseMock(Mock):
    kind = "discourse"

    @property
    def given(self):
        return {"address": self.url, "user": "team", "key": self.secret}

    def key(self, number):
        return f"7/{number}"

    def _json(self, post):
        return {
            "id": 100 + post["number"],
            "topic_id": 7,
            "topic_slug": "town-news",
            "post_number": post["number"],
            "reply_to_post_number": post["parent"] and int(post["parent"].partition("/")[2]),
            "user_id": {"team": 1, "member": 2}[post["author"]],
            "username": post["author"],
            "created_at": datetime.fromtimestamp(post["time"], UTC)
            .isoformat()
            .replace("+00:00", "Z"),
            "raw": post["text"],
            "user_deleted": False,
            "deleted_at": None,
        }

    def answer(self, path, query, body, headers):
        if (headers["api-key"], headers["api-username"]) != (self.secret, "team"):
            return 403, {
                "errors": ["The API username or key is invalid."],
                "error_type": "invalid_access",
            }
        visible = [self._json(post) for post in reversed(self.posts) if not post["deleted"]]
        if path == "session/current.json":
            return 200, {"current_user": {"id": 1, "username": "team"}}
        if path == "posts.json" and body:
            self.write(body["raw"], f"{body['topic_id']}/{body['reply_to_post_number']}", "team")
            return 200, self._json(self.posts[-1])
        if path == "posts.json":
            before = float(query.get("before", "inf"))
            return 200, {"latest_posts": [post for post in visible if post["id"] < before][:50]}
        for post in visible:
            if path == f"posts/by_number/7/{post['post_number']}.json":
                return 200, post
        return 404, {"errors": ["It could not be found."], "error_type": "not_found"}


class RedditMock(Mock):
    kind = "reddit"

    @property
    def given(self):
        app = {"client_id": "app", "client_secret": self.secret}
        return {"subreddit": "r/town", "user": "team", "password": "the team's password", **app}

    def key(self, number):
        return f"t1_{np.base_repr(46_000 + number, 36).lower()}"

    def _json(self, post):
        data = {
            "id": post["key"][3:],
            "name": post["key"],
            "parent_id": post["parent"] or "t3_news",
            "link_id": "t3_news",
            "subreddit": "town",
            "author": "[deleted]" if post["deleted"] else post["author"],
            "body": "[deleted]" if post["deleted"] else post["text"],
            "permalink": f"/r/town/comments/news/_/{post['key'][3:]}/",
            "created_utc": post["time"],
            "replies": "",
        }
        return {"kind": "t1", "data": data}

    def _listing(self, posts, query):
        keys = [post["key"] for post in posts[:1000]]
        start = keys.index(query["after"]) + 1 if "after" in query else 0
        end = min(start + min(int(query.get("limit", 25)), 100), len(keys))
        page = {"children": list(map(self._json, posts[start:end])), "before": None}
        return 200, {
            "kind": "Listing",
            "data": page | {"after": keys[end - 1] if end < len(keys) else None},
        }

    def answer(self, path, query, body, headers):
        if path == "api/v1/access_token":
            if (
                headers["authorization"]
                != f"Basic {b64encode(f'app:{self.secret}'.encode()).decode()}"
            ):
                return 401, {"message": "Unauthorized", "error": 401}
            return 200, {"access_token": "granted", "expires_in": 3600, "scope": "*"}
        if headers["authorization"] != "bearer granted":
            return 401, {"message": "Unauthorized", "error": 401}
        if path == "api/v1/me":
            return 200, {"name": "team", "id": "1"}
        if path == "api/comment":
            self.write(body["text"], body["thing_id"], "team")
            return 200, {"json": {"errors": [], "data": {"things": [self._json(self.posts[-1])]}}}
        visible = [post for post in reversed(self.posts) if not post["deleted"]]
        listings = {
            "r/town/new": [],
            "r/town/comments": visible,
            "user/team/comments": [post for post in visible if post["author"] == "team"],
            "api/info": [post for post in self.posts if post["key"] == query.get("id")],
        }
        return self._listing(listings[path], query) if path in listings else (404, {"error": 404})
