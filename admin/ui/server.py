"""The web server: the gate, the routes and the Gradio page, with the threads that run beside
them.
"""

import gc
import socket
import sys
from contextlib import closing
from typing import TYPE_CHECKING

from admin.data.backup import home_to_itself
from admin.jobs.supervisor import Supervisor
from counterspeech.errors import UserError
from counterspeech.services import Services
from counterspeech.settings import Settings, is_loopback
from counterspeech.sources.limits import MAX_BYTES
from counterspeech.store.users import any_users

if TYPE_CHECKING:
    from fastapi import FastAPI


def create_app(services: Services) -> "FastAPI":
    # Imported here, so that a port in use is reported before Gradio has spent its seconds loading.
    import gradio as gr
    from fastapi import FastAPI

    from admin.ui import routes, tab
    from counterspeech.api.routes import create_api
    from counterspeech.ui.gate import API, Gate, login_routes
    from counterspeech.ui.page import appearance, build_page
    from counterspeech.ui.report import report_route

    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)
    app.add_middleware(Gate, db=services.db)
    app.include_router(login_routes(services.db))
    app.include_router(routes.export_routes(services))
    app.include_router(report_route(services))
    app.mount(API, create_api(services))
    app.state.page = build_page(services, tab.build)
    return gr.mount_gradio_app(
        app,
        app.state.page,
        "/",
        footer_links=[],
        run_history=False,
        max_file_size=MAX_BYTES,
        ssr_mode=False,
        enable_monitoring=False,
        **appearance(),
    )


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        reason = (error.strerror or "").partition(" (")[0]
        raise UserError(
            f"Cannot listen on {host}, port {port}: {reason}. Try another --port."
        ) from error


def run_server(settings: Settings, host: str, port: int) -> None:
    import uvicorn

    # By default, imports and large tables rescan the libraries' million objects many times.
    gc.set_threshold(100_000)
    services = Services.open(settings)
    if not is_loopback(host) and not any_users(services.db):
        raise UserError(
            f"Listening on {host} needs accounts, or anyone who could reach it would be an admin. "
            "First run: counterspeech users add NAME --role admin"
        )
    with closing(_listen(host, port)) as listener, home_to_itself(settings.home):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(
            create_app(services), log_level="warning", timeout_graceful_shutdown=2
        )
        services.drafter.start()
        services.courier.start()
        Supervisor(services).start()
        print(
            f"Counterspeech is at http://{f'[{host}]' if ':' in host else host}:{port}",
            file=sys.stderr,
        )
        try:
            uvicorn.Server(config).run([listener])
        finally:
            services.courier.stop()
            services.drafter.stop()
