"""Posting the replies that people chose, each exactly once.

An attempt may end without our learning its result. So every attempt first asks the platform whether
the reply is there, and a repeat waits until any request that was in flight has landed.
"""

import time

from counterspeech.errors import UserError, reported
from counterspeech.moderation.polling import backoff
from counterspeech.sources.connections import Connections
from counterspeech.sources.platforms.protocol import Platform, RateLimited, Rejected
from counterspeech.store import comments, outbox, sources
from counterspeech.store.comments import Comment
from counterspeech.store.database import Database
from counterspeech.store.outbox import Outgoing
from counterspeech.store.posts import Post, get_post, store_posts
from counterspeech.store.sources import Source
from counterspeech.text import letters

UNDO_SECONDS = 10
LANDING_SECONDS = 45
GIVE_UP_SECONDS = 6 * 3600
LOOK_BACK_SECONDS = 24 * 3600
CLOCK_SKEW_SECONDS = 3600
ANSWERED = "The team has already answered this comment."
UNCERTAIN = " It may have been posted all the same: look there before you answer again."


def outdated(comment: Comment, post: Post | None) -> str | None:
    """Why this comment must not be answered, if there is a reason."""
    if post and post.deleted:
        return "The comment has been deleted at its source."
    if post and post.text.split() != comment.text.split():
        return "The comment has been changed at its source."
    return "That is the team's own post." if post and post.ours else None


def posts_to(db: Database, post: Post | None) -> Source | None:
    """The source where Use would post a reply to this, if posting is on there."""
    source = sources.get_source(db, post.source_id) if post else None
    return source if source and source.posting else None


def posting_time(db: Database, comment: Comment, page_posts: bool) -> float | None:
    """When to post a reply that is used now. `page_posts` is what the person's page promised."""
    post = get_post(db, comment.post_id)
    if reason := outdated(comment, post):
        raise UserError(f"{reason} It is not answered.")
    if bool(posts_to(db, post)) != page_posts:
        raise UserError(
            f"Posting has just been turned {'off' if page_posts else 'on'}. Reload the page."
        )
    return time.time() + UNDO_SECONDS if page_posts else None


class Sender:
    def __init__(self, db: Database) -> None:
        self._db, self._connections = db, Connections(db)

    def _obstacle(self, platform: Platform, comment: Comment, post: Post) -> str | None:
        store_posts(self._db, post.source_id, [platform.fetch(post.key)])
        now = get_post(self._db, post.id)
        return outdated(comment, now) or (
            None if posts_to(self._db, now) else "Posting has been turned off."
        )

    def _deliver(self, outgoing: Outgoing) -> None:
        db, comment = self._db, comments.get_comment(self._db, outgoing.comment_id)
        post = get_post(db, comment.post_id)
        if post is None or not (outgoing.maybe_sent or posts_to(db, post)):
            return outbox.failed(db, outgoing, "Posting has been turned off.")
        with self._connections.to(sources.get_source(db, post.source_id)) as platform:
            since = (
                max(post.written_at, outgoing.created_at - LOOK_BACK_SECONDS) - CLOCK_SKEW_SECONDS
            )
            # It is asked the first time too, since a restored backup may hold a sent reply.
            own = platform.own_replies(post.key, since)
            reply = next((one for one in own if letters(one.text) == letters(outgoing.text)), None)
            if reply is None:
                if reason := ANSWERED if own else self._obstacle(platform, comment, post):
                    return outbox.failed(db, outgoing, reason)
                if not outbox.about_to_send(db, outgoing, time.time() + LANDING_SECONDS):
                    return None
                reply = platform.reply(post.key, outgoing.text, outgoing.transaction_id)
        return outbox.posted(db, outgoing, post.source_id, reply)

    def step(self) -> bool:
        """Make one attempt. False if none was due."""
        outgoing = outbox.take_due(self._db, retry_at=time.time() + LANDING_SECONDS)
        if outgoing is None:
            return False
        try:
            self._deliver(outgoing)
        except Rejected as error:
            outbox.failed(self._db, outgoing, str(error) + UNCERTAIN * outgoing.maybe_sent)
        except Exception as error:
            if time.time() - outgoing.created_at > GIVE_UP_SECONDS:
                outbox.failed(self._db, outgoing, reported(error) + UNCERTAIN)
            else:
                again = time.time() + backoff(LANDING_SECONDS, outgoing.attempts, error)
                outbox.retry(
                    self._db, outgoing, again, reported(error), isinstance(error, RateLimited)
                )
        return True
