"""What the parts of the Admin tab share."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr

from counterspeech.files import replacing, sha256
from counterspeech.services import Services
from counterspeech.store.states import Role
from counterspeech.ui import render as rendering
from counterspeech.ui.access import Guard


def render(template: str, **values: Any) -> str:
    return rendering.render(template, "admin.ui", **values)


def html() -> gr.HTML:
    return gr.HTML(elem_classes="cs", apply_default_css=False)


def keep_choices_fresh(
    guard: Guard, tab: Any, box: gr.Dropdown, choices: Callable[[], list[Any]]
) -> None:
    """Choices are sent to an admin who opens the tab. Built in, they would reach everyone."""

    @guard.on([tab.select], Role.ADMIN, outputs=[box])
    def refresh_choices(person: object) -> Any:
        return gr.update(choices=choices())


def kept_upload(services: Services, path: str) -> str:
    """A copy that a job can resume from after Gradio has emptied its cache."""
    source = Path(path)
    target = services.settings.home / "jobs" / "uploads" / sha256(source)[:16] / source.name
    with replacing(target) as draft:
        shutil.copyfile(source, draft)
    return str(target)
