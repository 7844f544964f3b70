"""Experiments, the arm of each author in them, and the comments that are enrolled."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, func, insert, select, update

from counterspeech.errors import Stale, UserError
from counterspeech.store.database import Database
from counterspeech.store.followups import HOUR
from counterspeech.store.posts import Post
from counterspeech.store.schema import (
    comments,
    enrolments,
    experiments,
    followups,
    posts,
    sources,
    subjects,
)
from counterspeech.store.states import CommentState, ExperimentState, Followed, Tier

_UNFINISHED = experiments.c.state != ExperimentState.STOPPED
_MEASURES = [
    followups.c[name] for name in ("incivility_score", "deleted", "later_posts", "later_hostile")
]


@dataclass(frozen=True)
class Experiment:
    id: int
    name: str
    state: ExperimentState
    design: dict[str, Any]
    plan: dict[str, Any]
    created_at: float
    stopped_at: float | None


@dataclass(frozen=True)
class Enrolment:
    experiment_id: int
    comment_id: int | None
    arm: str | None
    """None where a moderator left the comment out."""


@dataclass(frozen=True)
class Measured:
    """A comment's author and what followed it. The measures mean nothing unless it is `final`."""

    unit: int | str
    final: bool | None
    incivility_score: float | None
    deleted: bool | None
    later_posts: int | None
    later_hostile: int | None


@dataclass(frozen=True)
class Enrolled(Measured):
    arm: str
    latest_id: int | None
    """The comment that has its post's latest words. None once it has been deleted here."""
    ends_at: float | None
    baseline: dict[str, Any]
    created_at: float


@dataclass(frozen=True)
class Past(Measured):
    source: str
    written_at: float
    kind: str
    language: str
    severity: float


def list_experiments(db: Database) -> list[Experiment]:
    return db.all(Experiment, select(experiments).order_by(experiments.c.id.desc()))


def get_experiment(db: Database, experiment_id: int) -> Experiment:
    if found := db.first(Experiment, select(experiments).filter_by(id=experiment_id)):
        return found
    raise Stale("There is no such experiment.")


def running(db: Database) -> Experiment | None:
    return db.first(Experiment, select(experiments).filter_by(state=ExperimentState.RUNNING))


def _open_windows() -> Select[Any]:
    """The arms of the enrolments whose window has not ended."""
    ends_at = func.coalesce(followups.c.ends_at, enrolments.c.created_at + followups.c.hours * HOUR)
    return (
        select(subjects.c.arm)
        .join(enrolments, enrolments.c.subject_id == subjects.c.id)
        .join(followups, followups.c.id == enrolments.c.followup_id)
        .where(ends_at > time.time())
    )


def open_arm(db: Database, post: Post) -> str | None:
    theirs = (subjects.c.source_id == post.source_id, subjects.c.author == post.author)
    return next(iter(db.values(_open_windows().where(*theirs).limit(1))), None)


def start(db: Database, name: str, design: Mapping[str, Any], plan: Mapping[str, Any]) -> int:
    with db.writing() as connection:
        if other := connection.scalar(select(experiments.c.name).where(_UNFINISHED)):
            raise UserError(f"Stop “{other}” first: an author can be in one experiment at a time.")
        if connection.scalar(_open_windows().limit(1)):
            raise UserError(
                "The last experiment's windows are still open, and new replies would spoil its "
                "result. Start once they have ended."
            )
        if connection.scalar(select(experiments.c.id).filter_by(name=name)):
            raise UserError(f"There has already been an experiment named “{name}”.")
        new = insert(experiments).values(
            name=name, design=design, plan=plan, state=ExperimentState.RUNNING
        )
        return int(connection.execute(new.returning(experiments.c.id)).scalar_one())


def set_state(db: Database, experiment_id: int, state: ExperimentState) -> None:
    stopped_at = time.time() if state is ExperimentState.STOPPED else None
    this = update(experiments).filter_by(id=experiment_id).where(_UNFINISHED)
    if not db.change(this.values(state=state, stopped_at=stopped_at)):
        raise Stale("That experiment has been stopped.")


def enrolments_of(db: Database, post_id: int) -> list[Enrolment]:
    """Of every wording that this post has had in the queue."""
    joined = comments.join(enrolments).outerjoin(subjects, subjects.c.id == enrolments.c.subject_id)
    query = select(enrolments, subjects.c.arm).select_from(joined)
    return db.all(Enrolment, query.where(comments.c.post_id == post_id))


def leave_out(db: Database, person: str, experiment_id: int, comment_id: int) -> None:
    db.change(
        insert(enrolments).values(experiment_id=experiment_id, comment_id=comment_id, person=person)
    )


def enrol(
    db: Database,
    person: str,
    experiment: Experiment,
    comment_id: int,
    post: Post,
    baseline: Mapping[str, Any],
    arm_at: Callable[[int], str],
) -> None:
    """A new author takes the next place in the sequence of arms. The write lock keeps two
    moderators from taking one place, or two for one author.
    """
    ours = {"experiment_id": experiment.id}
    author = {**ours, "source_id": post.source_id, "author": post.author}
    with db.writing() as connection:
        state = connection.scalar(select(experiments.c.state).filter_by(id=experiment.id))
        if state is not ExperimentState.RUNNING:
            raise Stale("The experiment is no longer running.")
        if connection.scalar(select(comments.c.tier).filter_by(id=comment_id)) == Tier.THREAT:
            raise Stale("This comment may be a threat, so it is not enrolled.")
        subject_id = connection.scalar(select(subjects.c.id).filter_by(**author))
        if subject_id is None:
            position = connection.execute(
                select(func.count()).select_from(subjects).filter_by(**ours)
            ).scalar_one()
            new = insert(subjects).values(**author, position=position, arm=arm_at(position))
            subject_id = connection.scalar(new.returning(subjects.c.id))
        followed = insert(followups).values(
            comment_id=comment_id, about=Followed.ENROLMENT, hours=experiment.design["window_hours"]
        )
        connection.execute(
            insert(enrolments).values(
                **ours,
                comment_id=comment_id,
                subject_id=subject_id,
                followup_id=connection.scalar(followed.returning(followups.c.id)),
                person=person,
                baseline=baseline,
            )
        )


def enrolled(db: Database, experiment_id: int) -> list[Enrolled]:
    joined = enrolments.join(subjects, subjects.c.id == enrolments.c.subject_id).outerjoin(
        followups, followups.c.id == enrolments.c.followup_id
    )
    unit, edited = (subjects.c.position + 1).label("unit"), comments.alias()
    latest = (
        select(func.max(edited.c.id))
        .where(comments.c.id == enrolments.c.comment_id, edited.c.post_id == comments.c.post_id)
        .scalar_subquery()
        .label("latest_id")
    )
    query = select(
        enrolments, unit, latest, subjects.c.arm, followups.c.final, followups.c.ends_at, *_MEASURES
    )
    ours = enrolments.c.experiment_id == experiment_id
    return db.all(Enrolled, query.select_from(joined).where(ours).order_by(enrolments.c.id))


def count_left_out(db: Database, experiment_id: int) -> int:
    query = select(func.count()).select_from(enrolments)
    return int(db.values(query.filter_by(experiment_id=experiment_id, subject_id=None))[0])


def past_comments(db: Database, since: float) -> Sequence[Past]:
    """The hostile comments by known authors, threats aside, from which an experiment is planned."""
    unit = (sources.c.name + " " + posts.c.author).label("unit")
    own = (comments.c.kind, comments.c.language, comments.c.severity)
    query = (
        select(
            unit,
            sources.c.name.label("source"),
            posts.c.written_at,
            *own,
            followups.c.final,
            *_MEASURES,
        )
        .select_from(followups.join(comments).join(posts).join(sources))
        .where(
            followups.c.about == Followed.COMMENT, posts.c.written_at >= since, posts.c.author != ""
        )
        .where(
            comments.c.hostile,
            comments.c.tier == Tier.USUAL,
            comments.c.state != CommentState.NOT_HATE,
        )
    )
    return db.all(Past, query.order_by(posts.c.written_at))
