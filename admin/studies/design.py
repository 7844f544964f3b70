"""What a study lead chooses, and the items that follow from it."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from admin.data.corpora import corpus_path, read_corpus, references_by_comment
from admin.studies.examples import CHECKS, PRACTICE
from counterspeech.config import Config
from counterspeech.drafting.options import MethodSettings, Options
from counterspeech.drafting.suggest import Suggester
from counterspeech.errors import UserError
from counterspeech.services import Services
from counterspeech.sources.choices import AUTOMATIC, Choices
from counterspeech.store import comments, studies
from counterspeech.store.states import ItemKind
from counterspeech.store.studies import NewItem
from counterspeech.team.accounts import account_name, enabled_names
from counterspeech.text import checked, digest

QUEUE = "queue"
ARM_FILE_FORM = (
    "The table options are for the source alone. Save an arm's file as UTF-8, with columns named "
    "comment and reply."
)


class Arm(MethodSettings):
    name: str = Field(min_length=1, max_length=80)
    method: Literal["prompt", "select", "finetuned", "rl", "reference", "file"]
    k: int = Field(1, ge=1, le=10)
    model: str | None = None
    """Another generator, by hub name or folder."""
    file: str | None = None
    """For `file`: a corpus, or a table of comments and replies."""

    @property
    def drafted(self) -> bool:
        return self.method not in ("reference", "file")

    def options(self, seed: int | None = None) -> Options:
        return Options(seed=seed, **self.model_dump(include=set(Options.model_fields)))

    def pinned(self, services: Services) -> "Arm":
        """With its model and adapter named, so that a later activation or setting changes
        nothing.
        """
        if not self.drafted:
            return self.model_copy(update={"file": self.file and Path(self.file).name})
        options, writer = self.options(), services.suggester.with_generator(self.model).writer
        if obstacle := writer.obstacle(options):
            raise UserError(f"The arm '{self.name}' is unavailable. {obstacle}")
        adapter = options.slot and (self.adapter or services.library.active(options.slot))
        return self.model_copy(update={"adapter": adapter, "model": writer.model(options)})


PAPER_ARMS = [
    Arm(name="Prompt", method="select", k=10, paper=True),
    Arm(name="Finetuning", method="finetuned"),
    Arm(name="RL", method="rl"),
]


class Design(Config):
    """The defaults are the paper's: three arms, 50 pairs each, two annotators for each pair."""

    name: str = Field(min_length=1, max_length=100)
    source: str = QUEUE
    """`queue`, a corpus's name, or the path of a table."""
    comments: int = Field(50, ge=1)
    arms: list[Arm] = Field(PAPER_ARMS, min_length=1)
    annotators: list[str] = Field(min_length=1)
    per_item: int = Field(2, ge=1)
    practice: int = Field(0, ge=0, le=len(PRACTICE))
    checks: int = Field(0, ge=0, le=len(CHECKS))
    seed: int = Field(0, ge=0, lt=2**31)


def trained_on(suggester: Suggester, arm: Arm) -> set[str]:
    adapter = suggester.writer.adapter(arm.options()) if arm.drafted else None
    return set(adapter.manifest.comment_digests) if adapter and adapter.manifest else set()


def check_annotators(services: Services, names: Sequence[str]) -> None:
    if unknown := set(names) - set(enabled_names(services.db)):
        raise UserError(f"There is no enabled account named '{min(unknown)}'. Add it under People.")


def _annotators(services: Services, design: Design) -> list[str]:
    annotators = list(dict.fromkeys(map(account_name, design.annotators)))
    check_annotators(services, annotators)
    if design.per_item > len(annotators):
        raise UserError(
            f"{design.per_item} must judge each item, but only {len(annotators)} are chosen."
        )
    return annotators


def change_annotators(
    services: Services, study_id: int, names: Sequence[str], per_item: int
) -> None:
    """Possible until the study opens. After that, items are reassigned."""
    stored = studies.get_study(services.db, study_id).design
    design = Design.checked(stored | {"annotators": names, "per_item": per_item})
    changes = {"annotators": _annotators(services, design), "per_item": per_item}
    studies.revise_draft(services.db, study_id, stored | changes)


def _replies(services: Services, source: str, choices: Choices) -> dict[str, list[str]]:
    if source == QUEUE:
        return {text.strip(): [] for text in comments.queue_texts(services.db)}
    path = corpus_path(services.settings, source)
    return references_by_comment(read_corpus(path, choices, replies=False))


def _file_replies(services: Services, arm: Arm) -> dict[str, list[str]]:
    if not arm.file:
        raise UserError(f"The arm '{arm.name}' needs a file of replies.")
    try:
        return _replies(services, arm.file, AUTOMATIC)
    except UserError as error:
        raise UserError(f"In the arm '{arm.name}': {error}\n{ARM_FILE_FORM}") from error


def create_study(
    services: Services, design: Design, given: Sequence[NewItem] = (), choices: Choices = AUTOMATIC
) -> int:
    """A draft study. Items in `given` are ready-made, as from an evaluation; else they are
    sampled from the source, which is read with `choices`.
    """
    annotators = _annotators(services, design)
    if len({arm.name for arm in design.arms}) < len(design.arms):
        raise UserError("Two arms have the same name.")
    arms = [arm if given else arm.pinned(services) for arm in design.arms]
    items = [
        *(given or _sampled_items(services, design, choices)),
        *PRACTICE[: design.practice],
        *CHECKS[: design.checks],
    ]
    stored = design.model_copy(
        update={"annotators": annotators, "arms": arms, "source": Path(design.source).name}
    )
    return studies.add_study(services.db, stored.model_dump(), items)


def _sampled_items(services: Services, design: Design, choices: Choices) -> list[NewItem]:
    pool = _replies(services, design.source, choices)
    written = {}
    for arm in design.arms:
        if not arm.drafted:
            in_source = arm.method == "reference" or arm.file == design.source
            found = pool if in_source else _file_replies(services, arm)
            written[arm.name] = {digest(comment): replies for comment, replies in found.items()}
    usable = [
        (key, comment)
        for key, comment in {digest(comment): comment for comment in pool}.items()
        if all(replies.get(key) for replies in written.values())
    ]
    if len(usable) < design.comments:
        every = " that have a reply in every reference or file arm" if written else ""
        raise UserError(
            f"The study needs {design.comments} comments, but the source has {len(usable)}{every}."
        )
    rng = random.Random(design.seed)
    return [
        NewItem(
            ItemKind.PAIR,
            checked(comment),
            None if arm.drafted else rng.choice(written[arm.name][key]),
            arm.name,
        )
        for key, comment in rng.sample(usable, design.comments)
        for arm in design.arms
    ]
