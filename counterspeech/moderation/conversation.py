"""What a moderator sees beside a comment from a source."""

from dataclasses import dataclass

from counterspeech.moderation.posting import outdated, posts_to
from counterspeech.store import comments, decisions, posts, sources
from counterspeech.store.comments import Comment
from counterspeech.store.database import Database
from counterspeech.store.decisions import Decision
from counterspeech.store.posts import Post
from counterspeech.store.sources import Source

POSTS_ABOVE = 6
EARLIER_COMMENTS = 5


@dataclass(frozen=True)
class Conversation:
    source: Source
    post: Post
    above: list[Post]
    earlier: list[tuple[Comment, Decision | None]]
    """The author's flagged posts before this one, with what the team did about each."""
    outdated: str | None
    posting: bool


def conversation_of(db: Database, comment: Comment) -> Conversation | None:
    if not (post := posts.get_post(db, comment.post_id)):
        return None
    earlier = posts.earlier_flagged(db, post, EARLIER_COMMENTS)
    decided = decisions.decisions_on(db, earlier)
    return Conversation(
        sources.get_source(db, post.source_id),
        post,
        posts.above(db, post, POSTS_ABOVE),
        [(comments.get_comment(db, at), decided.get(at)) for at in earlier],
        outdated(comment, post),
        bool(posts_to(db, post)),
    )
