import json
import select
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from counterspeech.drafting.options import Options
from counterspeech.drafting.suggest import Suggester
from counterspeech.errors import Cancelled, UserError
from counterspeech.models import server
from counterspeech.models.generator import Sampling
from counterspeech.moderation.deciding import awaits_drafts
from counterspeech.moderation.drafter import Drafter
from counterspeech.settings import Settings
from counterspeech.store import queue
from tests.browser import free_port
from tests.helpers import COMMENT, GOOD_REPLIES

KEY = "secret-key-123"
ONE = Options(method="prompt")


class Handler(BaseHTTPRequestHandler):
    """Plays the server's script, a step for each request, and then its usual answer."""

    def do_POST(self):
        self.asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.heard.append(self.asked)
        step = self.server.script.pop(0) if self.server.script else self.server.usual
        with suppress(ConnectionError):
            step(self)

    def log_message(self, *_):
        pass

    def begin(self, status=200, body=""):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def chunk(self, **choice):
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())

    def client_left(self, seconds):
        return bool(select.select([self.connection], [], [], seconds)[0])


def streams(*choices):
    def step(handler):
        handler.begin()
        for choice in choices:
            handler.chunk(**choice)

    return step


def says(text):
    return streams({"delta": {"content": text}, "finish_reason": "stop"})


def answers(handler):
    says(GOOD_REPLIES[handler.asked["seed"] % 5])(handler)


def fails(status, message=f"bad: {KEY}"):
    return lambda handler: handler.begin(status, json.dumps({"error": {"message": message}}))


def silent(handler):
    handler.client_left(30)


def stalls(handler):
    streams({"delta": {"content": "Please"}})(handler)
    handler.client_left(30)


def keeps_alive(handler):
    handler.begin()
    while not handler.client_left(0.05):
        handler.wfile.write(b": keep-alive\n\n")


def floods(handler):
    handler.begin()
    while True:
        handler.wfile.write(b"x" * 4096)


@pytest.fixture
def listening():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.script, mock.heard, mock.usual = [], [], answers
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()


@pytest.fixture
def remote(services, listening, monkeypatch):
    monkeypatch.setattr(server, "RETRIES", 1)
    monkeypatch.setattr(server, "FIRST_PAUSE_SECONDS", 0)
    url = f"http://127.0.0.1:{listening.server_port}/v1"
    adapters = {"finetuned": "team/lora"}
    suggester = Suggester.open(Settings(server_url=url, server_key=KEY, server_adapters=adapters))
    suggester.scorer = services.scorer
    return suggester, listening.script, listening.heard


def test_k_drafts_need_no_n_and_adapters_are_model_names(remote):
    suggester, _, heard = remote
    found = suggester.suggest(COMMENT, Options(method="finetuned", k=3))
    assert len(found.candidates) == len({request["seed"] for request in heard}) == 3
    assert all(request["model"] == "team/lora" and "n" not in request for request in heard)
    assert KEY not in json.dumps(found.as_json()) + repr(suggester.writer.settings) + str(
        suggester.writer.settings.as_environment()
    )
    assert "names no model for rl_civility" in suggester.writer.obstacle(Options(method="rl"))


@pytest.mark.parametrize("begun", [False, True])
def test_cancelling_closes_the_request(remote, begun):
    suggester, script, heard = remote
    closed = threading.Event()

    def step(handler):
        if begun:
            streams({"delta": {"content": "Please"}})(handler)
        if handler.client_left(30):
            closed.set()

    def on_text(texts):
        if heard and texts == ["Please" * begun]:
            raise Cancelled

    script.append(step)
    with pytest.raises(Cancelled):
        suggester.suggest(COMMENT, ONE, on_text=on_text)
    assert closed.wait(30)


@pytest.mark.parametrize("first", [fails(429), fails(503), says(None), streams(), silent, stalls])
def test_a_passing_fault_is_tried_again(remote, first):
    suggester, script, heard = remote
    suggester.writer.settings.server_timeout = 3
    script.append(first)
    assert suggester.suggest(COMMENT, ONE).candidates[0].reply in GOOD_REPLIES
    assert len(heard) == 2


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (fails(401), "SERVER_KEY"),
        (fails(429), "limiting"),
        (fails(400), r"refused the request \(400\)\. bad: \[key\]"),
        (lambda handler: handler.begin(200, "<html>\n<p>Log in</p>"), "sent a web page.*/v1"),
        (lambda handler: handler.begin(502, "<html>Bad gateway</html>"), r"failed \(502\)\.$"),
        (lambda handler: handler.begin(200, 'data: {"error": "No memory"}\n'), "No memory"),
        (floods, "far more than a reply takes"),
    ],
)
def test_a_lasting_fault_names_the_cause_without_the_key(remote, listening, step, cause):
    listening.usual = step
    with pytest.raises(UserError, match=cause) as raised:
        remote[0].suggest(COMMENT, ONE)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("step", [silent, stalls, keeps_alive])
def test_a_request_that_never_ends_times_out(remote, listening, step):
    listening.usual, remote[0].writer.settings.server_timeout = step, 0.3
    with pytest.raises(UserError, match="timed out"):
        remote[0].suggest(COMMENT, ONE)


def test_endless_text_is_cut_off(remote, listening):
    def endless(handler):
        handler.begin()
        while True:
            handler.chunk(delta={"content": "on and "})

    listening.usual, generator = endless, server.ServerGenerator(remote[0].writer.settings)
    chat = [{"role": "user", "content": "Hi."}]
    (draft,) = generator.generate([chat], Sampling(max_tokens=10), None, lambda texts: None)
    assert (len(draft.text), draft.finished) == (10 * server.CHARACTERS_PER_TOKEN, False)


def test_one_failed_request_leaves_the_other_drafts(remote):
    suggester, script, _ = remote
    script.append(fails(400, "Not that one."))
    found = suggester.suggest(COMMENT, Options(k=5))
    assert len(found.candidates) == 4
    assert any("1 of 5 drafts failed" in note and "Not that one." in note for note in found.notes)


def test_a_refused_comment_says_so_and_drafting_goes_on(remote, listening, services, cli, tmp_path):
    def refuses_one(handler):
        refused = "marmots" in handler.asked["messages"][-1]["content"]
        (fails(400, "Against our policy.") if refused else answers)(handler)

    listening.usual, path = refuses_one, tmp_path / "comments.csv"
    path.write_text(f"comment\nThose marmots are all vermin.\n{COMMENT}\n")
    cli("import", path)
    drafter = Drafter(services.db, remote[0], services.triage)
    for _ in range(4):
        drafter.step()
    assert queue.next_undrafted(services.db, queue.View(), 10) is None
    shown = [queue.claim(services.db, person, queue.View()) for person in ("ann", "bob")]
    told = {"marmots" in one.text: "Against our policy." in str(one.notes) for one in shown}
    assert not any(awaits_drafts(services.db, one) for one in shown)
    assert told == {True: True, False: False}


def test_chunks_without_a_delta_and_whole_answers_are_read(remote):
    suggester, script, _ = remote
    reply = GOOD_REPLIES[0]
    whole = {"choices": [{"message": {"content": reply}, "finish_reason": "stop"}]}
    script.append(streams({"index": 0}, {"delta": {"content": reply}}, {"finish_reason": "stop"}))
    script.append(lambda handler: handler.begin(200, json.dumps(whole, indent=1)))
    assert [suggester.draft(COMMENT, ONE)[0].reply for _ in range(2)] == [reply] * 2


@pytest.mark.parametrize(
    ("complaint", "mended"),
    [
        (
            "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
            lambda asked: "max_completion_tokens" in asked and "max_tokens" not in asked,
        ),
        ("System role not supported", lambda asked: asked["messages"][0]["role"] == "user"),
    ],
)
def test_a_servers_dialect_is_learnt_once(remote, listening, complaint, mended):
    suggester, _, heard = remote
    listening.usual = lambda h: (answers if mended(h.asked) else fails(400, complaint))(h)
    assert all(suggester.draft(COMMENT, ONE)[0].reply in GOOD_REPLIES for _ in range(2))
    assert len(heard) == 3


@pytest.mark.parametrize("delta", [{"content": "<think>\nHm"}, {"reasoning_content": "Hm"}])
def test_thinking_is_turned_off_or_explained(remote, listening, delta):
    suggester, thinks = remote[0], streams({"delta": delta}, {"finish_reason": "length"})

    def obeys_one_switch(handler):
        if "reasoning_effort" in handler.asked:
            return fails(400, "Unknown field: reasoning_effort")(handler)
        off = handler.asked.get("chat_template_kwargs") == {"enable_thinking": False}
        (answers if off else thinks)(handler)

    listening.usual = obeys_one_switch
    assert suggester.draft(COMMENT, ONE)[0].reply in GOOD_REPLIES
    listening.usual = says(f"<think>\nHm.\n</think>\n{GOOD_REPLIES[0]}")
    assert suggester.draft(COMMENT, ONE)[0].reply == GOOD_REPLIES[0]
    listening.usual = thinks
    with pytest.raises(UserError, match="spent its tokens on thinking"):
        suggester.draft(COMMENT, ONE)


def test_comments_for_this_machine_pass_through_no_proxy(remote, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.script, proxy.heard, proxy.usual = [], [], answers
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("no_proxy", "")
        remote[0].writer.warm_up()
        chat = [{"role": "user", "content": COMMENT}]
        (generator,) = remote[0].writer._generators.values()
        generator.generate([chat], Sampling(), None, lambda texts: None)
        proxy.shutdown()
    assert (len(proxy.heard), len(remote[2])) == (0, 1)


def test_only_another_machine_counts_as_leaving(home):
    assert Settings(server_url=f"http://127.0.0.1:{free_port()}/v1").remote_host is None
    assert Settings(server_url="https://user:pass@gpu.example/v1").remote_host == "gpu.example"
