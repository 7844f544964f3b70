"""Drafting a queued comment's replies before a person needs them."""

from dataclasses import replace

from counterspeech.drafting.suggest import Suggester
from counterspeech.errors import Refused
from counterspeech.models.generator import OnText
from counterspeech.moderation.experiments.enrolment import voice_for
from counterspeech.moderation.replies import add_templates
from counterspeech.store import comments, replies
from counterspeech.store.comments import Comment
from counterspeech.store.database import Database


def add_drafts(
    db: Database,
    suggester: Suggester,
    comment: Comment,
    on_text: OnText = lambda texts: None,
    background: bool = False,
) -> None:
    """Draft in the team's voice. A draft that repeats one of the comment's replies is flagged."""
    add_templates(db, suggester.scorer, comment)
    shown = [reply.text for reply in replies.get_replies(db, comment.id)]
    voice = voice_for(db, comment)
    try:
        found = suggester.suggest(comment.text, voice, comment.parent, on_text, background, shown)
    except Refused as refusal:
        # Asking again would be refused again, and hold up every comment behind this one.
        replies.add_replies(db, comment.id, [], drafted_notes=[str(refusal)])
        return
    drafts = [
        replace(one, provenance=one.provenance | {"rules": voice.rules}) for one in found.candidates
    ]
    replies.add_replies(db, comment.id, drafts, drafted_notes=found.notes)
    now = voice_for(db, comment)
    if (now.method, now.style) != (voice.method, voice.style):  # It was enrolled meanwhile.
        comments.update_comments(db, {comment.id: {"wants_drafts": True}})
