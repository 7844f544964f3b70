"""An experiment in the queue: a moderator confirms a comment, and only then learns its arm."""

import time
from dataclasses import dataclass

from counterspeech.errors import Stale
from counterspeech.moderation.experiments.design import Arm, Design
from counterspeech.store import comments, experiments, posts, sources
from counterspeech.store.comments import Comment
from counterspeech.store.database import Database
from counterspeech.store.experiments import Experiment
from counterspeech.store.followups import HOUR
from counterspeech.store.posts import Post
from counterspeech.store.replies import Reply
from counterspeech.store.states import CommentState, ReplySource, Tier
from counterspeech.team.voice import Voice, team_voice


@dataclass(frozen=True)
class Standing:
    """Where a comment stands in an experiment."""

    experiment: Experiment
    arm_name: str | None = None
    arm: Arm | None = None
    """None while the comment is only a candidate."""


def _is_candidate(db: Database, design: Design, comment: Comment, post: Post) -> bool:
    if (
        comment.state not in (CommentState.WAITING, CommentState.LATER)
        or comment.tier != Tier.USUAL
    ):
        return False
    if comment.severity is None or not post.author or post.deleted:
        return False
    source = sources.get_source(db, post.source_id)
    recent = time.time() - post.written_at <= design.within_hours * HOUR
    return recent and design.admits(source.name, comment.kind, comment.language, comment.severity)


def standing_of(db: Database, comment: Comment) -> Standing | None:
    """An enrolled comment keeps its arm while its experiment is paused or stopped."""
    if comment.threatens or not (post := posts.get_post(db, comment.post_id)):
        return None
    screened = experiments.enrolments_of(db, post.id)
    for enrolment in screened:
        if enrolment.arm:
            experiment = experiments.get_experiment(db, enrolment.experiment_id)
            return Standing(
                experiment, enrolment.arm, Design(**experiment.design).named_arms[enrolment.arm]
            )
    running = experiments.running(db)
    if running is None or any(one.experiment_id == running.id for one in screened):
        return None
    return Standing(running) if _is_candidate(db, Design(**running.design), comment, post) else None


def screen(db: Database, person: str, comment: Comment, eligible: bool) -> None:
    """Neither answer can be taken back, or an arm that is known could sway who stays in."""
    standing, post = standing_of(db, comment), posts.get_post(db, comment.post_id)
    if standing and standing.arm:
        return
    if standing is None or post is None:
        raise Stale("This comment is no longer open to the experiment.")
    if not eligible:
        return experiments.leave_out(db, person, standing.experiment.id, comment.id)
    baseline = {
        "severity": comment.severity,
        "kind": comment.kind,
        "target": comment.target,
        "language": comment.language,
        "earlier_flagged": len(posts.earlier_flagged(db, post)),
    }
    design = Design(**standing.experiment.design)
    experiments.enrol(db, person, standing.experiment, comment.id, post, baseline, design.arm_at)
    enrolled = standing_of(db, comment)
    if enrolled and enrolled.arm and enrolled.arm.kind in ("style", "method"):
        comments.update_comments(db, {comment.id: {"wants_drafts": True}})


def voice_for(db: Database, comment: Comment) -> Voice:
    """The team's voice, with whatever the comment's arm sets."""
    voice, standing = team_voice(db), standing_of(db, comment)
    if standing is None or (arm := standing.arm) is None or arm.kind == "no_reply":
        return voice
    if arm.kind == "template":
        return voice.but(templates=[*dict.fromkeys([*voice.templates, arm.value])])
    frozen = Design(**standing.experiment.design).voice_of(arm)
    return frozen.but(threshold=voice.threshold, templates=voice.templates)


def arm_to_keep(db: Database, comment: Comment) -> str | None:
    """For a comment that is not enrolled: its author's arm, while their outcome is still open."""
    post = posts.get_post(db, comment.post_id)
    return experiments.open_arm(db, post) if post and not comment.threatens else None


def follows(arm: Arm, reply: Reply | None, before_edit: str | None = None) -> bool:
    """Whether using this reply, or none, is what the arm asks for. An edit of its reply is."""
    if arm.kind == "no_reply" or reply is None:
        return arm.kind == "no_reply" and reply is None
    if arm.kind == "template":
        return reply.source is ReplySource.TEMPLATE and (before_edit or reply.text) == arm.value
    return (
        reply.source is ReplySource.DRAFT and reply.candidate.provenance.get(arm.kind) == arm.value
    )
