"""The Reply tab: paste one comment and see ranked replies."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import gradio as gr

from counterspeech.drafting.options import MAX_DRAFTS, Options
from counterspeech.drafting.prompts import STYLES
from counterspeech.drafting.suggest import Suggestion
from counterspeech.errors import Cancelled, UserError, reported
from counterspeech.moderation.replies import keep_suggestion
from counterspeech.moderation.triage import threshold
from counterspeech.reading.cautions import cautions
from counterspeech.reading.detector import Reading
from counterspeech.reading.second_reading import SecondReader
from counterspeech.services import Services
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.team.voice import team_voice
from counterspeech.text import MAX_CHARACTERS, checked
from counterspeech.ui.access import Guard
from counterspeech.ui.cards import METHODS, OUTCOMES, Cards
from counterspeech.ui.panel import panel, this_tab
from counterspeech.ui.render import render

STYLE_CHOICES = [("A different one for each draft", ""), *((s.label, n) for n, s in STYLES.items())]
LENGTH_CHOICES = [("Short", "short"), ("Medium", "medium")]
FORMS = [
    ("Ours", "default"),
    ("Ours, by outcome alone", "outcome"),
    ("The paper's", "paper"),
    ("The paper's baseline", "baseline"),
]
REFRESH_SECONDS = 0.2


def _cautions(services: Services, comment: str, options: Options) -> list[str]:
    """A second reading delays the drafts, so it is asked for only to check a caution."""
    detector, writer = services.detector, services.writer

    def about(reading: Reading) -> list[str]:
        hostile = reading.severity >= threshold(services.db, detector)
        return cautions(comment, hostile, detector.threatens(reading))

    (first,) = detector.read([comment])
    found = about(first)
    if not found or writer.model(options) != services.settings.generator:
        return found
    second = SecondReader(detector, writer.next_token_logits)
    if not second.obstacle and second.wanted(comment, first):
        return about(second.read(comment, first))
    return found


def _results(
    services: Services, cards: Cards, person: Person, found: Suggestion, options: Options
) -> str:
    shown = keep_suggestion(services.db, services.scorer, found, options)
    notes = _cautions(services, found.comment, options) + found.notes
    made_by = [
        METHODS[found.method][0],
        OUTCOMES[found.outcome],
        *["The paper's form"] * options.paper,
    ]
    return render(
        "results",
        title=" · ".join(made_by),
        notes=notes,
        cards=cards.listed(person, shown, options),
    )


def build(services: Services, guard: Guard, page: gr.Blocks) -> None:
    tab, cards = this_tab(), Cards(services, "reply")
    stops: dict[str, threading.Event] = {}
    # Requests take turns anyway, and each further thread would keep its own spare memory.
    worker = ThreadPoolExecutor(1, "reply")
    with gr.Row():
        with gr.Column(scale=2, min_width=340):
            comment = gr.Textbox(
                label="Hate comment",
                placeholder=f"Paste one comment, of up to {MAX_CHARACTERS:,} characters",
                lines=4,
                max_lines=12,
            )
            methods = [(label, name) for name, (label, _) in METHODS.items()]
            method = gr.Radio(methods, value="select", label="Method", elem_classes="tight")
            about = gr.HTML(elem_classes="cs", apply_default_css=False)
            outcome = gr.Radio(
                [(v, k) for k, v in OUTCOMES.items()], value="civility", label="Aim for"
            )
            k = gr.Slider(1, MAX_DRAFTS, value=5, step=1, label="Drafts")
            with gr.Accordion("More options", open=False):
                style = gr.Dropdown(STYLE_CHOICES, value="", label="Style")
                length = gr.Radio(LENGTH_CHOICES, value="short", label="Length")
                parent = gr.Textbox(label="The post that it answers", lines=2)
                form = gr.Radio(FORMS, value="default", label="Prompt and ranking")
                seed = gr.Textbox(label="Seed", placeholder="Random")
            with gr.Row():
                go = gr.Button("Draft replies", variant="primary", scale=3)
                stop = gr.Button("Stop", scale=1, min_width=80)
        with gr.Column(scale=4, min_width=420):
            results = panel(guard, Role.MODERATOR, "results", cards.actions)
            results.value = render("welcome")

    @guard.on(
        [page.load, tab.select, method.change, outcome.change],
        Role.ANNOTATOR,
        [method, outcome],
        [about],
    )
    def explain_method(person: Person, method: str, outcome: str) -> str:
        options = Options.checked({"method": method, "outcome": outcome})
        obstacle = services.writer.obstacle(options)
        notice = f"Unavailable. {obstacle}" if obstacle else services.writer.caveat(options)
        return render(
            "method", about=METHODS[method][1], notice=person.may(Role.MODERATOR) and notice
        )

    @guard.on([method.input], Role.MODERATOR, [method], [k])
    def usual_drafts(person: Person, method: str) -> int:
        return Options.checked({"method": method}).drafts

    @guard.on([stop.click], Role.MODERATOR)
    def stop_drafting(person: Person) -> None:
        stops.get(person.name, threading.Event()).set()

    inputs = [comment, parent, method, outcome, k, style, length, form, seed]

    @guard.on([go.click, comment.submit], Role.MODERATOR, inputs, [results])
    def draft(person: Person, comment: str, parent: str, *choices: Any) -> Iterator[str]:
        options = _options(services, *choices)
        comment = checked(comment or "")
        stopped = stops[person.name] = threading.Event()
        so_far: list[str] = []

        def on_text(texts: list[str]) -> None:
            so_far[:] = texts
            if stopped.is_set():
                raise Cancelled

        work = worker.submit(services.suggester.suggest, comment, options, parent or "", on_text)
        try:
            while wait([work], REFRESH_SECONDS).not_done and not stopped.is_set():
                yield render("writing", id="results", texts=so_far, ready=services.writer.ready)
            if stopped.is_set():
                raise Cancelled
            yield _results(services, cards, person, work.result(), options)
        except Exception as error:
            problem = "Stopped." if isinstance(error, Cancelled) else reported(error)
            yield render("results", notes=[problem], cards="")
        finally:
            stopped.set()  # Also when the page is closed.


def _options(services: Services, *choices: Any) -> Options:
    method, outcome, k, style, length, form, seed = choices
    seed = (seed or "").strip()
    if seed and not (seed.isdecimal() and len(seed) < 19):
        raise UserError("The seed must be a whole number of up to 18 digits, or blank.")
    return Options.checked(
        {
            "method": method,
            "outcome": outcome,
            "k": int(k or 1),
            "seed": int(seed) if seed else None,
            "rank": "outcome" if form == "outcome" else "merit",
            "paper": form in ("paper", "baseline"),
            "baseline": form == "baseline",
            "style": style or None,
            "length": length,
            **team_voice(services.db).model_dump(include={"rules", "language"}),
        }
    )
