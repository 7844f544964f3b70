"""The Admin tab and its parts."""

import gradio as gr

from admin.ui import (
    agreement,
    data,
    design,
    evaluation,
    experiments,
    models,
    people,
    records,
    sources,
    studies,
    training,
)
from counterspeech.services import Services
from counterspeech.ui.access import Guard

PARTS = {
    "Studies": studies.build,
    "New study": design.build,
    "Agreement": agreement.build,
    "Sources": sources.build,
    "Experiments": experiments.build,
    "Data": data.build,
    "Jobs": training.build,
    "Models": models.build,
    "Evaluations": evaluation.build,
    "People": people.build,
    "Export and delete": records.build,
}


def build(services: Services, guard: Guard) -> None:
    with gr.Tabs():
        for label, build_part in PARTS.items():
            with gr.Tab(label):
                build_part(services, guard)
