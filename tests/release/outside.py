"""The product as an outside script meets it: by its command, its routes and its files.

Nothing here imports a product module by name, so that modules can move freely. The same functions
recorded the release's answers, in `make_fixture.py`.
"""

import csv
import io
import json
import os
import re
import socket
import subprocess
import sys
import time
import tomllib
import zipfile
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from importlib import import_module
from pathlib import Path
from urllib.parse import urlencode

import httpx

HERE = Path(__file__).parent
FIXTURE = HERE / "fixture"
PASSWORD = "a long enough password"
# The fixture's models name their bases by these relative paths, so commands run from a copy of it.
GENERATOR, ENCODER = "./bases/generator", "./bases/encoder"
COMMENT = "those people ruin town 1"

_project = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text(encoding="utf-8"))
MODULE, FUNCTION = _project["project"]["scripts"]["counterspeech"].split(":")


def attempt(*arguments):
    """A command's exit code, the bytes of its standard output, and its standard error."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    main, code = getattr(import_module(MODULE), FUNCTION), 0
    with redirect_stdout(out), redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as ended:
            code = ended.code or 0
    return code, out.buffer.getvalue(), err.buffer.getvalue().decode()


def run(*arguments):
    code, output, errors = attempt(*arguments)
    assert code == 0, f"{arguments} failed: {errors}"
    return output


@contextmanager
def serving():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    script = f"from {MODULE} import {FUNCTION}; {FUNCTION}()"
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-c", script, "serve", "--port", str(port)]
    with subprocess.Popen(command, env=os.environ) as server:
        try:
            for _ in range(3000):
                assert server.poll() is None, "The server did not start."
                with suppress(httpx.TransportError):
                    httpx.get(f"{url}/login", timeout=120)
                    break
                time.sleep(0.1)
            yield url
        finally:
            server.kill()


@contextmanager
def logged_in(url, name):
    with httpx.Client(base_url=url, timeout=120) as client:
        if name:
            client.post("/login", data={"name": name, "password": PASSWORD})
        yield client


def parsed(content, format):
    if format == "jsonl":
        return [json.loads(line) for line in content.splitlines()]
    if format == "csv":
        assert content.startswith(b"\xef\xbb\xbf"), "Excel needs the byte order mark."
        return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        described = re.findall(r"^\| (\w+) \|", archive.read("codebook.md").decode(), re.M)
        return {
            **{f: parsed(archive.read(f"judgments.{f}"), f) for f in ("csv", "jsonl")},
            "manifest": manifest | {"version": type(manifest["version"]).__name__},
            "codebook": dict.fromkeys(described, True),
        }


# What is exported, the study's number, the switches, and the formats.
EXPORTS = [
    ("comments", None, [], ["csv", "jsonl"]),
    ("judgments", None, [], ["csv", "jsonl"]),
    ("judgments", None, ["pseudonyms"], ["jsonl"]),
    ("study", 1, [], ["csv"]),
    ("study", 1, ["unblinded"], ["csv", "jsonl"]),
    ("study", 1, ["unblinded", "pseudonyms"], ["zip"]),
    ("study", 2, [], ["zip"]),
]


def exports(client=None):
    """Every export, named by its command. With a client, they come through the routes."""
    found = {}
    for what, study, switches, formats in EXPORTS:
        for format in formats:
            command = ["study", "export", str(study)] if study else ["export", what]
            command += ["--format", format, *(f"--{switch}" for switch in switches)]
            if client:
                query = {"format": format, **dict.fromkeys(switches, "true")}
                query |= {"study": study} if study else {}
                content = (
                    client.get(f"/export/{what}?{urlencode(query)}").raise_for_status().content
                )
            else:
                content = run(*command)
            found[" ".join(command)] = parsed(content, format)
    return found


def evaluation_export(client):
    answer = client.get("/export/evaluation?name=given&format=csv").raise_for_status()
    return parsed(answer.content, "csv")


def study_results():
    return json.loads(run("study", "results", 1))


def predictions():
    """What the home's own classifier says. Flags are left out, as a bundled model sets them."""
    return [
        {field: row[field] for field in ("comment", "reply", "incivility", "reentry")}
        | {"classifier": row["provenance"]["classifier"]}
        for row in parsed(run("score", "tables/replies.csv", "--json"), "jsonl")
    ]


def adapted_drafts():
    """The paper's prompt is fixed, so the adapter is asked just what it was trained on."""
    arguments = ("--method", "finetuned", "--paper", "-k", 5, "--seed", 0, "--json")
    return json.loads(run("suggest", COMMENT, *arguments))["candidates"]


def team_corpus():
    import pyarrow.parquet

    run("data", "team", "--name", "team")
    path = Path(os.environ["COUNTERSPEECH_HOME"]) / "corpora" / "team.parquet"
    return sorted(pyarrow.parquet.read_table(path).to_pylist(), key=lambda row: row["reply"])


def json_answers():
    """One answer from each command that prints JSON or writes a table."""
    run("label", "tables/threads.csv", "--out", "labelled.jsonl")
    return {
        "score": parsed(run("score", "tables/replies.csv", "--json"), "jsonl")[0],
        "suggest": json.loads(run("suggest", COMMENT, "-k", 1, "--seed", 0, "--json")),
        "evaluate": json.loads(run("evaluate", "--replies", "tables/replies.csv", "--json")),
        "agreement": json.loads(run("agreement", "tables/ratings.csv", "--json")),
        "label": parsed(Path("labelled.jsonl").read_bytes(), "jsonl"),
    }


ROUTES = [
    "GET /",
    "GET /login",
    "GET /export/comments",
    "GET /export/comments?format=jsonl",
    "GET /export/comments?format=wrong",
    "GET /export/judgments",
    "GET /export/study?study=1",
    "GET /export/study?study=1&format=zip",
    "GET /export/study?study=2&unblinded=true",
    "GET /export/evaluation?name=given",
    "GET /export/evaluation?name=given&format=csv",
    "POST /logout",
]


def route_answers(url):
    """How each route answers a stranger, each role and a disabled account."""
    found = {}
    for name in ("", "lead", "mod", "ann", "gone"):
        with logged_in(url, name) as client:
            for route in ROUTES:
                answer = client.request(*route.split())
                kept = ["location"] + ["content-type", "content-disposition"] * answer.is_success
                headers = {key: answer.headers[key] for key in kept if key in answer.headers}
                found[f"{route} as {name or 'a stranger'}"] = {
                    "status": answer.status_code,
                    **headers,
                }
    return found


def _entries(help, heading):
    """The name and the description of each entry under one heading of a command's help."""
    section = re.search(rf"^{heading}:\n((?:  .*\n|\n(?= ))+)", help + "\n", re.M)
    for entry in re.split(r"^  (?=\S)", section[1] if section else "", flags=re.M)[1:]:
        name, *description = re.split(r"\s{2,}|\n", entry.strip(), maxsplit=1)
        yield name, " ".join(" ".join(description).split())


def _parameter(name, description):
    choices = re.search(r"[\[<{]([\w.-]+(?:\|[\w.-]+)+)[\]>}]", name)
    default = re.search(r"\[default: ([^;\]]+)", description)
    return {
        "required": bool(re.search(r"[\[ ]required\]", description)),
        **({"choices": dict.fromkeys(choices[1].split("|"), True)} if choices else {}),
        # The help wraps long values at their hyphens.
        **({"default": default[1].replace("- ", "-")} if default else {}),
    }


def commands(path=()):
    """Each command's arguments and options, read from its help."""
    help = run(*path, "--help").decode()
    options = {}
    for name, description in _entries(help, "Options"):
        flags = re.findall(r"(?<!\S)--?[a-z][\w-]*", name)
        facts = _parameter(name, description) | {"takes_value": not name.endswith(flags[-1])}
        options |= dict.fromkeys(flags, facts)
    arguments = {
        str(place): _parameter(*entry) for place, entry in enumerate(_entries(help, "Arguments"), 1)
    }
    found = {" ".join(("counterspeech", *path)): {"arguments": arguments, "options": options}}
    for name, _ in _entries(help, "Commands"):
        found |= commands((*path, name))
    return found
