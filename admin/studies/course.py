"""A study's course: drafting, opening, reassigning, closing and unblinding."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

from admin.progress import Progress
from admin.studies.design import Design, check_annotators, trained_on
from counterspeech.drafting.options import SEEDS
from counterspeech.errors import UserError
from counterspeech.outcomes import Outcome
from counterspeech.services import Services
from counterspeech.store import studies
from counterspeech.store.database import Database
from counterspeech.store.states import ItemKind, StudyState
from counterspeech.store.studies import Item
from counterspeech.team.accounts import account_name
from counterspeech.text import fraction

STEPS = {
    "open": (StudyState.DRAFT, StudyState.OPEN),
    "close": (StudyState.OPEN, StudyState.CLOSED),
    "reopen": (StudyState.CLOSED, StudyState.OPEN),
    "unblind": (StudyState.CLOSED, StudyState.UNBLINDED),
}


def design_of(db: Database, study_id: int) -> Design:
    return Design(**studies.get_study(db, study_id).design)


def undrafted(items: Sequence[Item]) -> list[Item]:
    return [item for item in items if item.kind is ItemKind.PAIR and item.civility_score is None]


def draft_items(services: Services, study_id: int, progress: Progress) -> None:
    """Write and score what is still missing. Each item is saved as it is done, and never again."""
    design = design_of(services.db, study_id)
    missing, done = undrafted(studies.list_items(services.db, study_id)), 0
    for arm in design.arms:
        suggester = services.suggester.with_generator(arm.model)
        seen = trained_on(suggester, arm)
        for item in (item for item in missing if item.arm == arm.name):
            if item.reply is None:
                seed = int(fraction(f"{design.seed} {item.digest}") * SEEDS)
                best = suggester.suggest(item.comment, arm.options(seed)).candidates[0]
            else:
                (best,) = suggester.scorer.score([item.comment], [item.reply])
            studies.fill_item(
                services.db,
                item,
                reply=best.reply,
                civility_score=best.expected_reward(Outcome.CIVILITY),
                reentry_score=best.expected_reward(Outcome.REENTRY),
                details=best.provenance | {"flags": best.flags, "trained_on": item.digest in seen},
            )
            progress("Drafting", done := done + 1, len(missing))


def warnings(db: Database, study_id: int) -> list[str]:
    details = studies.item_details(db, study_id, ItemKind.PAIR)
    items = studies.list_items(db, study_id)
    overlap = Counter(item.arm for item in items if details.get(item.id, {}).get("trained_on"))
    return [
        f"{count} of the comments were in the training data of '{arm}'."
        for arm, count in overlap.items()
    ]


def _in_order(items: Sequence[Item]) -> list[int]:
    """Practice first. The rest is shuffled without a seed, so that no order can be worked out."""
    rest = [item.id for item in items if item.kind is not ItemKind.PRACTICE]
    random.SystemRandom().shuffle(rest)
    return [item.id for item in items if item.kind is ItemKind.PRACTICE] + rest


def _open(services: Services, study_id: int) -> None:
    """All replies to a comment go to the same people, so that differences between arms are
    paired.
    """
    design = design_of(services.db, study_id)
    items = studies.list_items(services.db, study_id)
    if missing := undrafted(items):
        raise UserError(f"{len(missing)} items are not drafted yet.")
    check_annotators(services, design.annotators)
    by_comment: defaultdict[str, list[Item]] = defaultdict(list)
    for item in items:
        by_comment[item.digest if item.kind is ItemKind.PAIR else ""].append(item)
    for_everyone, rng = by_comment.pop("", []), random.Random(design.seed)
    given = {person: list(for_everyone) for person in design.annotators}
    for group in by_comment.values():
        least_busy = sorted(given, key=lambda person: (len(given[person]), rng.random()))
        for person in least_busy[: design.per_item]:
            given[person] += group
    orders = {person: _in_order(theirs) for person, theirs in given.items()}
    studies.move(services.db, study_id, *STEPS["open"], orders)


def take_step(services: Services, study_id: int, step: str) -> None:
    if step == "open":
        _open(services, study_id)
    else:
        studies.move(services.db, study_id, *STEPS[step])


def reassign(services: Services, study_id: int, leaver: str, heir: str) -> str:
    """Move the pairs that the leaver has not touched, except those that the heir has already."""
    leaver, heir = account_name(leaver), account_name(heir)
    check_annotators(services, [heir])
    items = {item.id: item for item in studies.list_items(services.db, study_id)}
    assigned = studies.list_assignments(services.db, study_id)
    heirs = {row.item_id for row in assigned if row.person == heir}
    untouched = [items[r.item_id] for r in assigned if r.person == leaver and not r.answered_at]
    pairs = [item for item in untouched if item.kind is ItemKind.PAIR]
    moved = [item for item in pairs if item.id not in heirs]
    if not moved:
        raise UserError(f"{leaver} has no unanswered pair that {heir} does not have already.")
    induction = [
        item for item in items.values() if item.kind is not ItemKind.PAIR and item.id not in heirs
    ]
    order = _in_order(induction + moved)
    studies.hand_over(services.db, study_id, leaver, heir, [item.id for item in moved], order)
    kept = len(pairs) - len(moved)
    return f"Moved {len(moved)} items to {heir}." + (
        f" {kept} stay, since {heir} has them too." if kept else ""
    )
