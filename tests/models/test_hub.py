"""Downloads, from a mock hub. Each runs in a process of its own, which reads the hub's address."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

COMMIT = "a" * 40
SHARDS = {"one": "model-1.safetensors", "two": "model-2.safetensors"}
FILES = {
    "config.json": b"{}",
    "tokenizer.json": b"{ }",
    "model.safetensors.index.json": json.dumps({"weight_map": SHARDS}).encode(),
    "model-1.safetensors": b"1" * 2_000_000,
    "model-2.safetensors": b"2" * 1_000_000,
}
SCRIPT = """
import admin
from counterspeech.errors import UserError
from counterspeech.models.hub import model_folder
try:
    print(model_folder("team/model"))
except UserError as error:
    print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        name, status, headers = self.path.rpartition("/")[2], 200, {"X-Repo-Commit": COMMIT}
        self.server.asked.append(f"{self.command} {name}")
        if self.server.away or (self.command == "GET" and name in self.server.broken):
            status, body = 403, b"{}"
        elif "/tree/" in self.path:
            listed = [
                {"type": "file", "path": n, "size": len(b), "oid": n} for n, b in FILES.items()
            ]
            body = json.dumps(listed).encode()
        elif "/api/" in self.path:
            body = json.dumps({"id": "team/model", "sha": COMMIT}).encode()
        elif self.server.gated:
            status, body, headers = 401, b"{}", {"X-Error-Code": "GatedRepo"}
        else:
            body = FILES[name]
        self.send_response(status)
        headers |= {"ETag": hashlib.sha1(body).hexdigest(), "Content-Length": str(len(body))}
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body * (self.command == "GET"))

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as mock:
        mock.asked, mock.broken, mock.away, mock.gated = [], set(), False, False
        environment = {name: value for name, value in os.environ.items() if "HF_" not in name}
        environment["HF_HOME"] = str(tmp_path)
        environment["HF_ENDPOINT"] = f"http://127.0.0.1:{mock.server_port}"

        def fetch():
            mock.asked.clear()
            command = [sys.executable, "-c", SCRIPT]
            ended = subprocess.run(command, env=environment, capture_output=True, check=True)
            return ended.stdout.decode().strip(), ended.stderr.decode()

        mock.fetch = fetch
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_one_bar_shows_size_and_time_and_a_second_start_asks_nothing(hub):
    folder, terminal = hub.fetch()
    assert contents(folder) == FILES
    drawn = [line for line in terminal.splitlines() if line.strip()]
    assert [line for line in drawn if not line.startswith("Downloading team/model")] == []
    assert "3.00MB of 3.00MB, 00:00 left" in drawn[-1]
    assert (hub.fetch(), hub.asked) == ((folder, ""), [])


def test_a_partial_download_is_not_taken_for_whole_and_is_finished_later(hub, tmp_path):
    hub.broken = {"model-2.safetensors"}
    assert "could not be downloaded" in hub.fetch()[0]
    # The first release noted such a folder as finished.
    note = tmp_path / "counterspeech" / "downloads" / "team--model"
    note.parent.mkdir(parents=True)
    note.write_text(str(next(tmp_path.glob(f"hub/*/snapshots/{COMMIT}"))))
    hub.away = True
    assert "could not be downloaded" in hub.fetch()[0]
    hub.away, hub.broken = False, set()
    assert contents(hub.fetch()[0]) == FILES
    assert "GET model-1.safetensors" not in hub.asked


def test_a_cache_that_another_program_filled_works_without_the_hub(hub, tmp_path):
    folder, _ = hub.fetch()
    (tmp_path / "counterspeech" / "downloads" / "team--model").unlink()
    hub.away = True
    assert hub.fetch()[0] == folder


def test_a_gated_model_says_how_to_log_in(hub):
    hub.gated = True
    said = hub.fetch()[0]
    assert "is gated" in said
    assert "hf auth login" in said
