"""A run's stored results, and the report and CSV that are made from them."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from admin.evaluation import charts
from admin.studies.design import Arm, Design, create_study
from admin.studies.results import Findings
from counterspeech.errors import UserError
from counterspeech.files import replacing
from counterspeech.models.library import checked_name
from counterspeech.services import Services
from counterspeech.settings import Settings
from counterspeech.sources.tables import to_bytes
from counterspeech.store import studies
from counterspeech.store.states import ItemKind, StudyState
from counterspeech.store.studies import NewItem
from counterspeech.ui.render import render, static


def results_file(settings: Settings, name: str) -> Path:
    return settings.home / "evaluations" / checked_name(name) / "results.json"


def list_runs(settings: Settings) -> list[str]:
    return sorted(path.parent.name for path in settings.home.glob("evaluations/*/results.json"))


def save_results(
    settings: Settings, name: str, results: dict[str, Any], replies: Iterable[Any]
) -> None:
    """`replies` holds each method's first reply to a comment, and `further_replies` the rest."""
    first: dict[str, dict[str, str]] = {}
    further = []
    for reply in replies:
        by_method = first.setdefault(reply.comment, {})
        if reply.method in by_method:
            further.append([reply.comment, reply.method, reply.text])
        by_method.setdefault(reply.method, reply.text)
    stored = {"missing": [], "arms": [], **results, "replies": first, "further_replies": further}
    path = results_file(settings, name)
    with replacing(path) as draft:
        draft.write_text(json.dumps(stored))
    for outdated in path.parent.glob("report.*"):
        outdated.unlink()


def load_results(settings: Settings, name: str) -> dict[str, Any]:
    if not results_file(settings, name).is_file():
        raise UserError(f"There is no finished evaluation named '{name}'.")
    return dict(json.loads(results_file(settings, name).read_text()))


def human_results(services: Services, results: dict[str, Any]) -> list[dict[str, Any]]:
    """The arms of unblinded studies that used the same method and models as a row of this run."""

    def identity(arm: dict[str, Any]) -> dict[str, Any]:
        return {"rank": "outcome"} | arm | {"name": None}  # The first release had no other rank.

    found = []
    for study in studies.list_studies(services.db):
        if study.state is StudyState.UNBLINDED:
            judged = Findings(services.db, study.id).conclusions()["arms"]
            found += [
                figures | {"study": study.name, "method": row["name"]}
                for arm, figures in zip(study.design["arms"], judged, strict=True)
                for row in results["arms"]
                if identity(row) == identity(arm)
            ]
    return found


def tables_html(services: Services, results: dict[str, Any]) -> str:
    return render("evaluation", "admin.ui", humans=human_results(services, results), **results)


def report_html(services: Services, name: str) -> bytes:
    results = load_results(services.settings, name)
    figures = list(
        filter(None, [charts.outcome_by_k(results), charts.outcome_by_diversity(results)])
    )
    plots = [f.to_html(full_html=False, include_plotlyjs=at == 0) for at, f in enumerate(figures)]
    tables = tables_html(services, results)
    return render(
        "report", "admin.ui", name=name, css=static("style.css"), tables=tables, plots=plots
    ).encode()


def report_csv(settings: Settings, name: str) -> bytes:
    rows = []
    for method, figures in load_results(settings, name)["methods"].items():
        ends = {
            f"{metric}_{end}": interval and interval[at]
            for metric, interval in figures.pop("intervals").items()
            for at, end in enumerate(("from", "to"))
        }
        rows.append({"method": method, **figures, **ends})
    return to_bytes(rows, list(rows[0]), "csv")


def study_from_run(services: Services, name: str, annotators: list[str]) -> int:
    """A draft study of all replies to the comments that every one of the methods answered."""
    results = load_results(services.settings, name)
    methods = list(results["methods"])
    complete = {
        comment: by for comment, by in results["replies"].items() if len(by) == len(methods)
    }
    replies = [
        (c, method, text) for c, by in results["replies"].items() for method, text in by.items()
    ]
    replies += map(tuple, results.get("further_replies", []))
    if len(replies) < sum(figures["rows"] for figures in results["methods"].values()):
        raise UserError(
            f"'{name}' kept only one reply for each comment and method. Run it again first."
        )
    if not complete:
        raise UserError(f"No comment in '{name}' has a reply from every method.")
    known = {arm["name"]: arm for arm in results["arms"]}
    design = {
        "name": name,
        "source": name,
        "comments": len(complete),
        "arms": [
            Arm.checked(known.get(method, {"name": method, "method": "file"})) for method in methods
        ],
        "annotators": annotators,
        "per_item": min(2, len(annotators)),
    }
    items = [
        NewItem(ItemKind.PAIR, comment, reply, method)
        for comment, method, reply in dict.fromkeys(replies)
        if comment in complete
    ]
    return create_study(services, Design.checked(design), items)
