"""Downloads. Gradio's file cache would serve them to any logged-in person who had the address."""

from collections.abc import Callable, Iterable

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import StreamingResponse

from admin.data import export
from admin.data.experiments import stream_experiment
from admin.evaluation import report
from counterspeech.errors import Forbidden, UserError
from counterspeech.services import Services
from counterspeech.store.states import Role
from counterspeech.ui.access import Guard

MEDIA_TYPES = {
    "csv": "text/csv",
    "jsonl": "application/jsonl",
    "zip": "application/zip",
    "html": "text/html",
    "md": "text/markdown",
}


def _download(name: str, format: str, make: Callable[[], Iterable[bytes]]) -> Response:
    try:
        if format not in MEDIA_TYPES:
            raise UserError(f"The format must be one of: {', '.join(MEDIA_TYPES)}.")
        chunks = make()
    except UserError as error:
        return Response(str(error), 400, media_type="text/plain")
    headers = {
        "content-disposition": f'attachment; filename="{name}.{format}"',
        "cache-control": "no-store",
    }
    return StreamingResponse(chunks, headers=headers, media_type=MEDIA_TYPES[format])


def export_routes(services: Services) -> APIRouter:
    db = services.db

    def admin_only(request: Request) -> None:
        try:
            Guard(db).person(request, Role.ADMIN)
        except Forbidden as error:
            raise HTTPException(403, str(error)) from error

    router = APIRouter(prefix="/export", dependencies=[Depends(admin_only)])

    @router.get("/comments")
    def comments(format: str = "csv", pseudonyms: bool = False) -> Response:
        return _download("comments", format, lambda: export.stream_comments(db, format, pseudonyms))

    @router.get("/experiment")
    def experiment(experiment: int, format: str = "zip") -> Response:
        name = f"experiment-{experiment}{'-preregistration' * (format == 'md')}"
        return _download(name, format, lambda: stream_experiment(db, experiment, format))

    @router.get("/judgments")
    def judgments(format: str = "csv", pseudonyms: bool = False) -> Response:
        return _download(
            "judgments", format, lambda: export.stream_judgments(db, format, pseudonyms)
        )

    @router.get("/study")
    def study(
        study: int, format: str = "csv", unblinded: bool = False, pseudonyms: bool = False
    ) -> Response:
        name = f"study-{study}-{'unblinded' if unblinded else 'blind'}"
        return _download(
            name, format, lambda: export.stream_study(db, study, format, unblinded, pseudonyms)
        )

    @router.get("/evaluation")
    def evaluation(name: str, format: str = "html") -> Response:
        if format == "csv":
            return _download(
                "evaluation", "csv", lambda: [report.report_csv(services.settings, name)]
            )
        return _download("evaluation", "html", lambda: [report.report_html(services, name)])

    return router
