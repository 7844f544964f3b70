"""Designing, running and reading experiments."""

from admin.ui.page import render
from counterspeech.drafting.prompts import STYLES
from counterspeech.errors import UserError
from counterspeech.moderation.experiments.design import MAX_ARMS, MEASURES, Design
from counterspeech.moderation.experiments.planning import plan_for
from counterspeech.moderation.experiments.results import results_of
from counterspeech.services import Services
from counterspeech.store import experiments, sources
from counterspeech.store.states import ExperimentState, Role
from counterspeech.team.accounts import Person
from counterspeech.team.periods import team_periods
from counterspeech.team.voice import team_voice
from counterspeech.ui.access import Guard
from counterspeech.ui.cards import METHODS
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, moving_on, panel

PLAIN_FIELDS = (
    "name",
    "source",
    "kind",
    "language",
    "least_severity",
    "within_hours",
    "primary",
    "window_hours",
    "effect",
    "power",
)


def _arm_choices(services: Services) -> dict[str, str]:
    """By "KIND:VALUE". A template goes by its text, so that an older page cannot pick another."""
    return {
        "no_reply:": "No reply",
        **{f"style:{name}": f"Style: {style.label}" for name, style in STYLES.items()},
        **{f"method:{name}": f"Method: {label}" for name, (label, _) in METHODS.items()},
        **{
            f"template:{text}": f"Template: {text[:60]}"
            for text in team_voice(services.db).templates
        },
    }


def _design(services: Services, fields: Fields) -> Design:
    arms = []
    for at in (at for at in range(MAX_ARMS) if fields[f"arm_{at}"]):
        kind, _, value = fields.choice(f"arm_{at}", _arm_choices(services)).partition(":")
        arms.append({"kind": kind, "value": value, "share": fields[f"share_{at}"]})
    voice = team_voice(services.db).but(threshold=None, templates=[])
    plain = {name: fields[name].strip() for name in PLAIN_FIELDS}
    design = Design.checked(plain | {"arms": arms, "voice": voice})
    for arm in (arm for arm in design.arms if arm.kind in ("style", "method")):
        if obstacle := services.writer.obstacle(design.voice_of(arm)):
            raise UserError(obstacle)
        adapter = services.writer.adapter(design.voice_of(arm))
        if arm.kind == "style" and adapter and adapter.paper_prompt:
            raise UserError("The team's adapter uses the paper's prompt, which has no styles.")
    return design


def build(services: Services, guard: Guard) -> None:
    db = services.db

    def show(person: Person, fields: Fields, message: str = "") -> Update:
        listed = experiments.list_experiments(db)
        wanted = (one for one in listed if str(one.id) == fields["experiment"])
        shown = next(wanted, None) or next(iter(listed), None)
        html = render(
            "experiments",
            listed=listed,
            results=shown and results_of(db, shown),
            may_start=all(one.state is ExperimentState.STOPPED for one in listed),
            sources={source.name: source.name for source in sources.list_sources(db)},
            arm_choices=_arm_choices(services),
            max_arms=MAX_ARMS,
            window_hours=team_periods(db).window_hours,
            measures=MEASURES,
        )
        return Update(html, message)

    def plan(person: Person, fields: Fields) -> Update:
        design = _design(services, fields)
        return Update(render("plan", plan=plan_for(db, design), design=design, measures=MEASURES))

    def start(person: Person, fields: Fields) -> Update:
        design = _design(services, fields)
        if not fields["reviewed"]:
            raise UserError(
                "First settle consent and ethical review, and tick the box that says so."
            )
        planned = plan_for(db, design)
        fields.confirm(
            f"Start “{design.name}”? It needs about {planned.authors:,} authors, and its "
            "design cannot be changed afterwards."
        )
        experiments.start(db, design.name, design.model_dump(mode="json"), vars(planned))
        return show(person, Fields({}), "Started. The queue now asks about eligible comments.")

    def move(person: Person, fields: Fields) -> Update:
        state = fields.choice("state", ExperimentState)
        if state is ExperimentState.STOPPED:
            fields.confirm("Stop it for good? Its effects are shown once every window has ended.")
        experiments.set_state(db, fields.number("experiment"), state)
        return show(person, fields, f"It is {state}.")

    actions = {"show": show, "plan": plan, "start": start, "move": moving_on(move, show)}
    panel(guard, Role.ADMIN, "experiments", actions)
