import re
import socket
from concurrent.futures import ThreadPoolExecutor

import gradio as gr
import httpx
import pytest
from starlette.requests import Request

from admin.jobs import supervisor
from admin.training.configs import ClassifierConfig
from admin.ui.server import create_app
from counterspeech.errors import UserError
from counterspeech.sources.intake import import_pasted
from counterspeech.store import annotation, studies
from counterspeech.store.jobs import get_job
from counterspeech.store.users import find_user
from counterspeech.team import accounts
from counterspeech.ui.access import COOKIE
from tests.browser import Client, serving
from tests.helpers import COMMENT, PASSWORD, add_people, pairs, table, wait_until
from tests.studies.test_studies import opened_study

ANNOTATORS_OWN = {
    "header-panel",
    "annotate-panel",
    "preferences-panel",
    "show_tabs",
    "explain_method",
}


def under_admin_tab(block):
    while block is not None and getattr(block, "label", None) != "Admin":
        block = block.parent
    return block is not None


def test_every_handler_refuses_a_lesser_role(services, db):
    add_people(db, mod="moderator", ann="annotator")
    page = create_app(services).state.page
    tokens = {
        "": "stale",
        **{name: accounts.log_in(db, name, PASSWORD, "") for name in ("mod", "ann")},
    }
    handlers = [
        (fn.name, fn.fn, [page.blocks.get(at) for at, _ in fn.targets])
        for fn in page.fns.values()
        if fn.fn
    ]
    panels = [
        block for block in page.blocks.values() if isinstance(block, gr.HTML) and block.server_fns
    ]
    handlers += [(block.elem_id, fn, [block]) for block in panels for fn in block.server_fns]
    assert len(handlers) > 30
    for name, handler, sources in handlers:
        refused = (
            [""]
            + ["ann"] * (name not in ANNOTATORS_OWN)
            + ["mod"] * any(map(under_admin_tab, sources))
        )
        for person in refused:
            request = Request(
                {"type": "http", "headers": [(b"cookie", f"{COOKIE}={tokens[person]}".encode())]}
            )
            if name.endswith("-panel"):
                assert re.match(
                    "Refused|You are logged out", handler({"action": "show"}, request)["error"]
                ), name
            else:
                with pytest.raises(gr.Error, match=r"Refused|logged out"):
                    list(handler(request, gr.EventData(None, {})))


def routes_of(app, prefix=""):
    for route in app.routes:
        inner = getattr(route, "original_router", None) or (
            route if hasattr(route, "routes") else None
        )
        if inner:
            yield from routes_of(inner, prefix + getattr(route, "path", ""))
        for method in getattr(route, "methods", None) or ():
            yield method, re.sub(r"\{.*?\}", "x", prefix + route.path)


def test_every_route_needs_a_login_and_exports_need_an_admin(services, db):
    add_people(db, mod="moderator", ann="annotator")
    routes = set(routes_of(create_app(services)))
    exports = [path for _, path in routes if path.startswith("/export")]
    assert len(routes) > 50
    assert len(exports) == 5
    with serving(services) as url, httpx.Client(base_url=url) as stranger:
        for method, path in routes:
            if path not in ("/login", "/api/v1/openapi.json"):
                assert stranger.request(method, path).status_code == (
                    303 if path == "/" else 401
                ), path
        ann, mod, lead = (Client(url, name) for name in ("ann", "mod", "lead"))
        assert {client.http.get(path).status_code for client in (ann, mod) for path in exports} == {
            403
        }
        assert ann.http.post("/gradio_api/upload").status_code == 403
        assert lead.http.get("/export/judgments").text.startswith("\ufeffitem,")
        for panel, action in (("study", "step"), ("training", "launch"), ("preferences", "voice")):
            assert "Refused" in ann.act(panel, action, study=1, step="unblind")["error"]

        accounts.set_disabled(db, "ann", True)
        assert ann.http.get("/config").status_code == 401
        cookies = dict(mod.http.cookies)
        mod.http.post("/logout")
        assert httpx.get(f"{url}/config", cookies=cookies).status_code == 401


def test_without_accounts_only_this_machines_own_pages_get_in(services):
    with serving(services) as url:
        assert httpx.get(f"{url}/export/comments").status_code == 200
        for header in (
            {"host": "other.example"},
            {"origin": "http://other.example"},
            {"x-forwarded-for": "127.0.0.1"},
        ):
            assert httpx.get(f"{url}/export/comments", headers=header).status_code == 403


def test_serve_names_why_it_cannot_start(cli):
    assert "needs accounts" in cli("serve", "--host", "0.0.0.0", fails=True)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in cli("serve", "--port", taken.getsockname()[1], fails=True)


def test_failed_logins_are_throttled_until_a_reset(cli, db, monkeypatch):
    add_people(db)
    assert find_user(db, "lead").password_hash.startswith("$argon2id$")
    for _ in range(accounts.ATTEMPTS_PER_NAME):
        with pytest.raises(UserError, match="wrong"):
            accounts.log_in(db, "lead", "a guess", "127.0.0.1")
    with pytest.raises(UserError, match="Too many"):
        accounts.log_in(db, "lead", PASSWORD, "127.0.0.1")
    monkeypatch.setattr("admin.cli.people._password", lambda: "another long one")
    cli("users", "reset", "Lead")
    assert (
        accounts.identify(db, accounts.log_in(db, " LEAD", "another long one", "127.0.0.1")).role
        == "admin"
    )


def test_there_is_always_an_admin(cli, db):
    with pytest.raises(UserError, match="enabled admin"):
        accounts.add_account(db, "ann", "annotator", PASSWORD)
    add_people(db)
    assert "enabled admin" in cli("users", "change", "lead", "--disable", fails=True)


def test_three_annotators_save_150_each_during_an_import_and_a_training_job(
    services, db, tmp_path, tiny_bert
):
    names = ("ann", "bob", "cat")
    add_people(db, **dict.fromkeys(names, "annotator"))
    study = opened_study(services, tmp_path, 75, names, per_item=3)
    data = str(table(tmp_path / "train.csv", pairs(90)))
    job = supervisor.submit(
        services,
        ClassifierConfig(name="long", data=data, base_model=str(tiny_bert), epochs=9999),
        "lead",
    )

    def work(name):
        client = Client(url, name)
        while item := annotation.assigned_item(db, name, study):
            sent = {
                "study": study,
                "token": item.token,
                "criterion": "relevance",
                "answer": "no",
            }
            annotation.save_answers(db, name, item.token, 1, suitability=True, effectiveness=True)
            assert client.act("annotate", "answer", **sent)["message"] == "Saved."
            assert annotation.assigned_item(db, name, study, item.token).relevance is False

    with serving(services) as url, ThreadPoolExecutor(4) as pool:
        services.drafter.stop()
        try:
            wait_until(lambda: get_job(db, job).done)
            importing = pool.submit(
                import_pasted, db, "\n".join(f"comment {at}" for at in range(20_000))
            )
            list(pool.map(work, names))
        finally:
            supervisor.cancel(services, job)
    assert importing.result().added == 20_000
    assert (
        sum(None not in row.answers.values() for row in studies.list_assignments(db, study)) == 450
    )


def test_a_session_hash_is_of_no_use_to_another_person(services, db):
    add_people(db, mod="moderator", ann="annotator")

    def results(client):
        query = {"session_hash": "mods"}
        with client.http.stream("GET", "/gradio_api/queue/data", params=query) as stream:
            endings = ("process_completed", "unexpected_error")
            return next(line for line in stream.iter_lines() if any(e in line for e in endings))

    with serving(services) as url:
        mod, ann = Client(url, "mod"), Client(url, "ann")
        events = mod.http.get("/config").json()["dependencies"]
        call = {
            "fn_index": next(event["id"] for event in events if event["api_name"] == "draft"),
            "data": [COMMENT, "", "prompt", "civility", 1, "", "short", "default", ""],
            "session_hash": "mods",
        }
        mod.http.post("/gradio_api/queue/join", json=call).raise_for_status()
        assert "reply-card" not in results(ann)
        assert "reply-card" in results(mod)
        for path in (
            "deep_link?session_hash=mods",
            "call/draft/1",
            "stream/mods/1/1/playlist-file",
        ):
            assert ann.http.get(f"/gradio_api/{path}").text == "There is no such page."
        assert ann.http.post("/gradio_api/queue/join", content="[").status_code == 400
