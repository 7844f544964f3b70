"""A real Synapse and a real WordPress on 127.0.0.1, with all outside contact off.

`community` is one room or site, with a member who writes in it. Every platform's has the same
methods, so one test serves for all.
"""

import json
import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest

from tests.browser import answers, free_port
from tests.helpers import wait_until

REAL = [pytest.param(name, marks=pytest.mark.servers) for name in ("matrix", "wordpress")]
MOCKED = ["reddit", "discourse"]
FAST = {"per_second": 10_000, "burst_count": 10_000}

WP_CONFIG = """<?php
define('DB_NAME', 'wp'); define('DB_USER', 'root'); define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:{socket}'); define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', '{url}'); define('WP_SITEURL', '{url}');
define('WP_ENVIRONMENT_TYPE', 'local'); define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true); define('AUTOMATIC_UPDATER_DISABLED', true);
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
"""
WP_NO_CONTACT = """<?php
add_filter('pre_http_request', fn() => new WP_Error('offline', 'offline'));
add_filter('pre_wp_mail', '__return_true');
add_filter('wp_is_comment_flood', '__return_false', 99);
"""
WP_INSTALL = """<?php
(new mysqli('localhost', 'root', '', '', 0, $argv[1]))->query('CREATE DATABASE wp');
define('WP_INSTALLING', true);
require 'wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';
wp_install('Town', 'owner', 'owner@example.invalid', false, '', wp_generate_password());
update_option('comment_previously_approved', 0);
foreach (['team' => 'editor', 'member' => 'subscriber'] as $name => $role) {
    $id = wp_insert_user(['user_login' => $name, 'user_pass' => wp_generate_password(),
        'user_email' => "$name@example.invalid", 'role' => $role]);
    $made[$name] =
        WP_Application_Passwords::create_new_application_password($id, ['name' => 'tests'])[0];
}
echo "\\n", json_encode($made);
"""


def installed():
    if not os.environ.get("TEST_SERVERS"):
        pytest.skip("It needs the real servers: run make test-platforms.")
    return Path(os.environ["TEST_SERVERS"])


class Process:
    def __init__(self, command, ready, **options):
        self._command, self._ready, self._options = list(map(str, command)), ready, options

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._running = subprocess.Popen(self._command, **quiet, **self._options)
        wait_until(lambda: self._running.poll() is not None or self._ready())
        assert self._running.poll() is None, self._command

    def stop(self):
        self._running.terminate()
        self._running.wait()


@pytest.fixture(scope="session")
def synapse(tmp_path_factory):
    python, folder, port = (
        installed() / "synapse/bin/python",
        tmp_path_factory.mktemp("synapse"),
        free_port(),
    )
    listener = {"port": port, "bind_addresses": ["127.0.0.1"], "type": "http"}
    config = {
        "server_name": "town.invalid",
        "listeners": [listener | {"resources": [{"names": ["client"]}]}],
        "database": {"name": "sqlite3", "args": {"database": "homeserver.db"}},
        "signing_key_path": "signing.key",
        "macaroon_secret_key": secrets.token_hex(),
        "report_stats": False,
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "push": {"enabled": False},
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        **dict.fromkeys(("rc_message", "rc_registration", "rc_room_creation"), FAST),
    }
    (folder / "homeserver.yaml").write_text(json.dumps(config))
    command = [python, "-m", "synapse.app.homeserver", "-c", "homeserver.yaml"]
    subprocess.run([*command, "--generate-keys"], cwd=folder, check=True, capture_output=True)
    url = f"http://127.0.0.1:{port}"
    server = Process(command, lambda: answers(f"{url}/health"), cwd=folder)
    server.start()
    yield url, server
    server.stop()


@pytest.fixture(scope="session")
def wordpress_site():
    root, port = installed() / "debian", free_port()
    url = f"http://127.0.0.1:{port}"
    libraries = ":".join(
        map(str, [*root.glob("usr/lib/*-linux-gnu"), *root.glob("lib/*-linux-gnu")])
    )
    environment = os.environ | {"LD_LIBRARY_PATH": libraries}
    php = [
        root / "usr/bin/php8.2",
        "-n",
        "-d",
        f"extension_dir={next(root.glob('usr/lib/php/2*'))}",
    ]
    for extension in ("mysqlnd", "mysqli", "xml", "dom", "ctype"):
        php += ["-d", f"extension={extension}"]
    php += ["-d", "display_errors=0", "-d", "zend_extension=opcache"]
    # A socket's path must be short, and pytest's folders are not.
    with tempfile.TemporaryDirectory() as scratch:
        site, socket, data = (Path(scratch) / name for name in ("site", "socket", "data"))
        data.mkdir()
        mariadb = [root / "usr/sbin/mariadbd", "--no-defaults", f"--basedir={root}/usr"]
        mariadb += [f"--datadir={data}", f"--socket={socket}", "--user=root"]
        mariadb += [
            "--skip-networking",
            "--skip-grant-tables",
            "--innodb-flush-log-at-trx-commit=0",
        ]
        database = Process(mariadb, socket.exists, env=environment)
        shutil.copytree(root / "usr/share/wordpress", site, symlinks=True)
        for name, text in {
            "wp-config.php": WP_CONFIG.format(socket=socket, url=url),
            "wp-content/mu-plugins/no-contact.php": WP_NO_CONTACT,
            "install.php": WP_INSTALL,
        }.items():
            (site / name).parent.mkdir(parents=True, exist_ok=True)
            (site / name).unlink(missing_ok=True)
            (site / name).write_text(text)
        database.start()
        try:
            made = subprocess.check_output([*php, "install.php", socket], cwd=site, env=environment)
            server = Process(
                [*php, "-S", f"127.0.0.1:{port}"],
                lambda: answers(f"{url}/?rest_route=/"),
                cwd=site,
                env=environment,
            )
            server.start()
            yield url, server, json.loads(made.splitlines()[-1])
            server.stop()
        finally:
            database.stop()


class MatrixRoom:
    kind = "matrix"

    def __init__(self, url, server):
        self.server, self._http = (
            server,
            httpx.Client(base_url=f"{url}/_matrix/client/v3", timeout=60),
        )
        team, self._member = self._register(), self._register()
        self._room = self._call(self._member, "POST", "/createRoom", {"preset": "public_chat"})[
            "room_id"
        ]
        self._call(team, "POST", f"/join/{quote(self._room)}", {})
        self._team = team["user_id"]
        self.given = {"address": url, "room": self._room, "token": team["access_token"]}
        self.secret = team["access_token"]

    def _register(self):
        new = {
            "username": f"u{secrets.token_hex(4)}",
            "password": secrets.token_hex(),
            "auth": {"type": "m.login.dummy"},
        }
        return self._http.post("/register", json=new).raise_for_status().json()

    def _call(self, user, method, path, body=None, **query):
        login = {"authorization": f"Bearer {user['access_token']}"}
        return (
            self._http.request(method, path, json=body, params=query, headers=login)
            .raise_for_status()
            .json()
        )

    def _put(self, path, body):
        path = f"/rooms/{quote(self._room)}/{path}/{secrets.token_hex()}"
        return self._call(self._member, "PUT", path, body)["event_id"]

    def send(self, text, more):
        return self._put("send/m.room.message", {"msgtype": "m.text", "body": text, **more})

    def write(self, text, parent=None):
        return self.send(
            text, {"m.relates_to": {"m.in_reply_to": {"event_id": parent}}} if parent else {}
        )

    def edit(self, key, text):
        relation = {"rel_type": "m.replace", "event_id": key}
        self.send(
            f"* {text}",
            {"m.new_content": {"msgtype": "m.text", "body": text}, "m.relates_to": relation},
        )

    def delete(self, key):
        self._put(f"redact/{quote(key)}", {})

    def team_events(self):
        only = json.dumps({"senders": [self._team], "types": ["m.room.message"]})
        path = f"/rooms/{quote(self._room)}/messages"
        return self._call(self._member, "GET", path, dir="f", limit=1000, filter=only)["chunk"]

    def team_replies(self):
        """Each as its key, its parent's key, and what the platform holds."""
        return [
            (
                event["event_id"],
                event["content"]["m.relates_to"]["m.in_reply_to"]["event_id"],
                event["content"]["body"],
            )
            for event in self.team_events()
        ]


class WordPressArticle:
    kind = "wordpress"

    def __init__(self, url, server, passwords):
        self.server, self._passwords = server, passwords
        self._http = httpx.Client(base_url=url, timeout=60)
        # One site serves every test, so the earlier ones' comments are put away with their
        # articles.
        for article in self._call("team", "GET", "posts"):
            self._call("team", "DELETE", f"posts/{article['id']}", force=1)
        new = {"title": "Town news", "status": "publish", "comment_status": "open"}
        self._article = self._call("team", "POST", "posts", new)["id"]
        self.given = {"address": url, "user": "team", "password": passwords["team"]}
        self.secret = passwords["team"]

    def _call(self, user, method, route, body=None, **query):
        query["rest_route"] = f"/wp/v2/{route}"
        login = (user, self._passwords[user])
        return (
            self._http.request(method, "/", json=body, params=query, auth=login)
            .raise_for_status()
            .json()
        )

    def write(self, text, parent=None):
        new = {"post": self._article, "parent": int(parent or 0), "content": text}
        return str(self._call("member", "POST", "comments", new)["id"])

    def edit(self, key, text):
        self._call("team", "POST", f"comments/{key}", {"content": text})

    def set_status(self, key, status):
        self._call("team", "POST", f"comments/{key}", {"status": status})

    def delete(self, key):
        self._call("team", "DELETE", f"comments/{key}")

    def team_replies(self):
        team = self._call("team", "GET", "users/me")["id"]
        found = self._call(
            "team", "GET", "comments", author=team, per_page=100, order="asc", orderby="id"
        )
        return [(str(one["id"]), str(one["parent"]), one["content"]["rendered"]) for one in found]


@pytest.fixture
def community(request, monkeypatch):
    from tests.platforms.mocks import DiscourseMock, RedditMock

    if request.param == "matrix":
        yield MatrixRoom(*request.getfixturevalue("synapse"))
    elif request.param == "wordpress":
        yield WordPressArticle(*request.getfixturevalue("wordpress_site"))
    else:
        mock = {"reddit": RedditMock, "discourse": DiscourseMock}[request.param]()
        addresses = {"reddit_url": mock.url, "oauth_url": mock.url}
        monkeypatch.setattr("counterspeech.sources.platforms.reddit.Reddit.addresses", addresses)
        mock.start()
        yield mock
        mock.stop()
