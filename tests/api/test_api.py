"""The JSON routes and the Python interface."""

import json
import subprocess
import sys

import httpx
import pytest

import counterspeech
from counterspeech.store import followups
from tests.browser import serving
from tests.helpers import add_people, json_lines, table
from tests.platforms.steps import HARMLESS, HATE, REPLY, waiting

pytestmark = pytest.mark.threshold


@pytest.fixture
def api(cli, services):
    services.settings.api_requests_per_minute = 40
    token = cli("tokens", "add", "bot", "--role", "moderator").split()[-1]
    login = {"authorization": f"Bearer {token}"}
    with (
        serving(services) as url,
        httpx.Client(base_url=f"{url}/api/v1", headers=login, timeout=120) as client,
    ):
        yield client


def test_routes_answer_as_the_commands_and_the_python_interface_do(api, cli, db, tmp_path):
    add_people(db)
    pairs = [{"comment": HATE, "reply": REPLY}, {"comment": HARMLESS, "reply": ""}]
    path = table(tmp_path / "pairs.csv", pairs)
    detected = api.post("/detect", json={"comments": [HATE, HARMLESS]}).json()["results"]
    assert (
        detected
        == json_lines(cli("detect", path, "--json"))
        == counterspeech.detect([HATE, HARMLESS])
    )
    assert [one["hostile"] for one in detected] == [True, False]
    scored = api.post("/score", json={"pairs": pairs}).json()["results"]
    assert (
        scored
        == json_lines(cli("score", path, "--json"))
        == counterspeech.score(tuple(p.values()) for p in pairs)
    )
    found = api.post(
        "/suggest", json={"comment": HATE, "k": 2, "seed": 1, "outcome": "reentry"}
    ).json()
    assert (found["method"], found["outcome"], len(found["candidates"])) == ("select", "reentry", 2)
    assert api.post("/detect", json={"comments": []}).json() == {"results": []}
    document = httpx.get(f"{api.base_url}openapi.json").json()
    assert set(document["paths"]) == {"/detect", "/score", "/suggest", "/posts"}
    with pytest.raises(ValueError, match=r"No\. 2: The comment is empty"):
        counterspeech.detect([HATE, " "])


def test_posts_come_in_any_order_and_repeating_them_changes_nothing(api, services, db):
    posts = [
        {
            "id": 3,
            "parent_id": 2,
            "author": "ben",
            "body": "Sorry. \ud83d",
            "created_at": 1_700_000_100,
        },
        {
            "id": "2",
            "parent_id": None,
            "author": "ben",
            "body": HATE,
            "created_at": "2023-11-14T22:13:20Z",
        },
    ]

    def counts(sent):
        body = {
            "content": json.dumps({"posts": sent}),
            "headers": {"content-type": "application/json"},
        }
        return list(api.post("/posts", **body).raise_for_status().json().values())[:3]

    assert [counts(posts[:1]), counts(posts), counts(posts)] == [[1, 0, 0], [1, 0, 1], [0, 0, 2]]
    services.inbox.catch_up()
    assert (waiting(db), followups.followups_of(db, [1])[1].reentry) == ([HATE], "non_hateful")
    assert [counts([{"id": 2, "deleted": True}]), counts(posts)] == [[0, 1, 0], [0, 0, 2]]
    assert waiting(db) == []


def test_tokens_roles_and_limits(api, cli, db):
    def status(route, token=None, **request):
        headers = {"content-type": "application/json"} | (
            {} if token is None else {"authorization": token}
        )
        return api.post(route, headers=headers, **request).status_code

    reader = "Bearer " + cli("tokens", "add", "reader", "--role", "annotator").split()[-1]
    assert (
        reader.split()[1].encode()
        not in db.path.read_bytes() + db.path.with_suffix(".db-wal").read_bytes()
    )
    assert [status("/detect", token, content="{") for token in ("", "Bearer wrong", reader)] == [
        401,
        401,
        422,
    ]
    assert [status(route, reader, json={}) for route in ("/suggest", "/posts")] == [403, 403]
    for route, body in [
        ("/detect", {"comments": HATE}),
        ("/detect", {"comments": [" "]}),
        ("/detect", {"comments": ["a"] * 1001}),
        ("/score", {"pairs": [{"comment": HATE}]}),
        ("/suggest", {"comment": HATE, "k": 11}),
        ("/suggest", {"comment": "a" * 20_001}),
        ("/posts", {"posts": [{"id": "1"}]}),
        ("/posts", {"posts": [{"id": "", "body": HATE}]}),
        ("/posts", {"posts": [{"id": "1", "body": HATE, "created_at": "yesterday"}]}),
    ]:
        assert status(route, json=body) == 422, body
    assert status("/detect", content=b'{"comments": ["\xff"]}') == 422
    assert status("/detect", content=iter([b" " * 1_100_000] * 2)) == 413
    answers = [api.post("/detect", json={"comments": []}) for _ in range(40)]
    assert (answers[0].status_code, answers[-1].status_code) == (200, 429)
    assert 0 < int(answers[-1].headers["retry-after"]) <= 60
    assert status("/detect", reader, json={"comments": []}) == 200
    cli("tokens", "revoke", "reader")
    assert status("/detect", reader, json={"comments": []}) == 401
    assert cli("tokens", "list") == "bot: moderator\n"


def test_importing_the_package_changes_no_environment_variable():
    code = "import os, sys; was = dict(os.environ); import counterspeech; "
    code += "assert dict(os.environ) == was and 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], env={}, check=True)
