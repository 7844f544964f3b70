import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from counterspeech.drafting.options import Options
from counterspeech.drafting.suggest import Suggester
from counterspeech.errors import Cancelled, UserError
from counterspeech.models import server
from counterspeech.settings import Settings
from tests.browser import free_port
from tests.helpers import COMMENT, GOOD_REPLIES

KEY = "secret-key-123"


@pytest.fixture
def remote(services, monkeypatch):
    """A server that plays the statuses in `script` and then answers."""
    monkeypatch.setattr(server, "RETRIES", 1)
    script, heard = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            status = script.pop(0) if script else 200
            if status == "slow":
                return time.sleep(1.5)
            self.send_response(status if isinstance(status, int) else 200)
            self.send_header("retry-after-ms", "1")
            self.end_headers()
            if isinstance(status, threading.Event):
                chunk = {"choices": [{"index": 0, "delta": {"content": "Please"}}]}
                self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
                return status.wait(10)
            delta = {"content": GOOD_REPLIES[heard[-1]["seed"] % 5] if status == 200 else None}
            chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": "stop"}]}
            body = (
                f"data: {json.dumps(chunk)}\n\n"
                if status in (200, "empty")
                else json.dumps({"error": {"message": f"bad: {KEY}"}})
            )
            self.wfile.write(body.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{listening.server_port}/v1"
        adapters = {"finetuned": "team/lora"}
        suggester = Suggester.open(
            Settings(server_url=url, server_key=KEY, server_timeout=1, server_adapters=adapters)
        )
        suggester.scorer = services.scorer
        yield suggester, script, heard
        listening.shutdown()


def test_k_drafts_need_no_n_and_adapters_are_model_names(remote):
    suggester, _, heard = remote
    found = suggester.suggest(COMMENT, Options(method="finetuned", k=3))
    assert len(found.candidates) == len({request["seed"] for request in heard}) == 3
    assert all(request["model"] == "team/lora" and "n" not in request for request in heard)
    assert KEY not in json.dumps(found.as_json()) + repr(suggester.writer.settings) + str(
        suggester.writer.settings.as_environment()
    )
    assert "names no model for rl_civility" in suggester.writer.obstacle(Options(method="rl"))


def test_an_unfinished_draft_is_shown_and_can_be_cancelled(remote):
    suggester, script, _ = remote
    hang_up = threading.Event()
    script.append(hang_up)

    def on_text(texts):
        if texts == ["Please"]:
            hang_up.set()
            raise Cancelled

    with pytest.raises(Cancelled):
        suggester.suggest(COMMENT, Options(method="prompt"), on_text=on_text)


@pytest.mark.parametrize("first", [429, 503, "empty"])
def test_a_passing_fault_is_tried_again(remote, first):
    suggester, script, heard = remote
    script.append(first)
    assert suggester.suggest(COMMENT, Options(method="prompt")).candidates[0].reply in GOOD_REPLIES
    assert len(heard) == 2


@pytest.mark.parametrize(
    ("status", "cause"),
    [(401, "SERVER_KEY"), (429, "limiting"), (400, r"bad: \[key\]"), ("slow", "timed out")],
)
def test_a_lasting_fault_names_the_cause_without_the_key(remote, status, cause):
    suggester, script, _ = remote
    script += [status] * 2
    with pytest.raises(UserError, match=cause) as raised:
        suggester.suggest(COMMENT, Options(method="prompt"))
    assert KEY not in str(raised.value)


def test_only_another_machine_counts_as_leaving(home):
    assert Settings(server_url=f"http://127.0.0.1:{free_port()}/v1").remote_host is None
    assert Settings(server_url="https://user:pass@gpu.example/v1").remote_host == "gpu.example"
