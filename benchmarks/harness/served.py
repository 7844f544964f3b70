"""A real server and a real Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import httpx

from benchmarks.harness.scripted import PASSWORD, wait_until

QUIET_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, timeout=30).status_code < 500
    return False


@contextmanager
def serving(services, port=None):
    """The app in this process, so that it can use a scripted generator."""
    import uvicorn

    from admin.jobs.supervisor import Supervisor
    from admin.ui.server import create_app

    port, supervisor = port or free_port(), Supervisor(services)
    # Configuring logging closes all handlers, and absl's would close pytest's captured stream.
    config = uvicorn.Config(
        create_app(services), port=port, log_config=None, timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, daemon=True)
    for part in (thread, services.drafter, services.courier, supervisor):
        part.start()
    try:
        wait_until(lambda: server.started)
        yield f"http://127.0.0.1:{port}"
    finally:
        supervisor.stop()
        services.courier.stop()
        services.drafter.stop()
        server.should_exit = True
        thread.join()


@contextmanager
def serving_apart(port, **environment):
    """The app as users start it. It is killed, not stopped."""
    command = [sys.executable, "-m", "admin.cli", "serve", "--port", str(port)]
    with subprocess.Popen(command, env=os.environ | environment) as process:
        try:
            wait_until(lambda: process.poll() is not None or answers(f"http://127.0.0.1:{port}"))
            assert process.poll() is None
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def launch(playwright):
    path = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    )
    return playwright.chromium.launch(executable_path=path, args=QUIET_FLAGS)


def go_to(page, *tabs):
    for tab in tabs:
        page.get_by_role("tab", name=tab, exact=True).click()


class Client:
    """Calls a panel's actions over HTTP, as the page does."""

    def __init__(self, url, name=None):
        self.http = httpx.Client(base_url=url, timeout=120)
        if name:
            assert self.http.post("/login", data={"name": name, "password": PASSWORD}).is_redirect
        components = self.http.get("/config").json()["components"]
        self.panels = {
            part["props"]["elem_id"].removesuffix("-panel"): part["id"]
            for part in components
            if part["props"].get("server_fns")
        }

    def act(self, panel, action, **fields):
        data = {"action": action, "milliseconds": 1000, **fields}
        call = {
            "component_id": self.panels[panel],
            "fn_name": "act",
            "session_hash": "s",
            "data": data,
        }
        return self.http.post("/gradio_api/component_server", json=call).raise_for_status().json()
