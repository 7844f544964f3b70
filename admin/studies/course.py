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


def by_comment(items: Sequence[Item]) -> list[list[Item]]:
    """The pairs, in one group for each comment."""
    groups: defaultdict[str, list[Item]] = defaultdict(list)
    for item in items:
        if item.kind is ItemKind.PAIR:
            groups[item.digest].append(item)
    return list(groups.values())


def unjudgeable(items: Sequence[Item]) -> list[Item]:
    """Blank replies and, since arms are compared on the same comments, all of a comment's replies
    if that leaves an arm without one.
    """
    found = []
    for group in by_comment(items):
        blank = [item for item in group if item.reply is not None and not item.reply.strip()]
        answered = {item.arm for item in group if item not in blank}
        found += blank if all(item.arm in answered for item in blank) else group
    return found


def leave_out(db: Database, study_id: int, digest: str) -> None:
    """Take one comment, with every arm's reply to it, out of a draft study."""
    items = studies.list_items(db, study_id)
    studies.remove_items(db, study_id, [item.id for item in items if item.digest == digest])


def warnings(db: Database, study_id: int) -> list[str]:
    details = studies.item_details(db, study_id, ItemKind.PAIR)
    items = studies.list_items(db, study_id)
    overlap = Counter(item.arm for item in items if details.get(item.id, {}).get("trained_on"))
    found = [
        f"{count} of the comments were in the training data of '{arm}'."
        for arm, count in overlap.items()
    ]
    if dropped := unjudgeable(items):
        found.append(
            f"{len(dropped)} items will be left out when the study opens, because their reply, "
            "or another arm's reply to their comment, is blank."
        )
    return found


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
    dropped = {item.id for item in unjudgeable(items)}
    groups = by_comment([item for item in items if item.id not in dropped])
    if not groups:
        raise UserError("No comment is left that has a reply in every arm.")
    studies.remove_items(services.db, study_id, dropped)
    for_everyone = [item for item in items if item.kind is not ItemKind.PAIR]
    given = {person: list(for_everyone) for person in design.annotators}
    rng = random.Random(design.seed)
    for group in groups:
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
    """Give the heir each comment of which the leaver has left a reply untouched.

    The heir gets all of its replies, also those that the leaver did judge, so that one person
    still compares the arms. A comment that the heir has already stays with the leaver.
    """
    leaver, heir = account_name(leaver), account_name(heir)
    check_annotators(services, [heir])
    items = studies.list_items(services.db, study_id)
    assigned = studies.list_assignments(services.db, study_id)
    heirs = {row.item_id for row in assigned if row.person == heir}
    untouched = {row.item_id for row in assigned if row.person == leaver and not row.answered_at}
    unfinished = [group for group in by_comment(items) if any(i.id in untouched for i in group)]
    moved = [group for group in unfinished if not any(item.id in heirs for item in group)]
    if not moved:
        raise UserError(f"{leaver} has no unfinished comment that {heir} does not have already.")
    pairs = [item for group in moved for item in group]
    induction = [item for item in items if item.kind is not ItemKind.PAIR and item.id not in heirs]
    order = _in_order(induction + pairs)
    studies.hand_over(services.db, study_id, leaver, heir, [item.id for item in pairs], order)
    message = f"Gave {heir} {len(pairs)} items, on {len(moved)} comments."
    if kept := len(unfinished) - len(moved):
        message += f" {kept} comments stay, since {heir} has them too."
    return message
