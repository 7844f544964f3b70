"""The app's threads, one step at a time."""

from counterspeech.moderation import deciding
from counterspeech.moderation.polling import Poller
from counterspeech.moderation.posting import Sender
from counterspeech.sources import connections
from counterspeech.store import queue, sources
from counterspeech.store.schema import outbox
from counterspeech.store.states import CommentState

HATE = "These refugees are all lazy liars."
HARMLESS = "The bus leaves at nine tomorrow."
REPLY = "Calling refugees lazy liars is unfair to people who fled for their lives."


def connect(services, community, posting=True):
    source = connections.add_platform(services.db, "town", community.kind, community.given, 1)
    connections.switch(services.db, source, posting=posting)
    poll(services)
    return source


def poll(services):
    Poller(services.db).poll(sources.find_source(services.db, "town"))
    services.inbox.catch_up()
    return sources.find_source(services.db, "town")


def waiting(db):
    return [one.text for one in queue.upcoming(db, "mod", queue.View(), 1000)]


def use(services, text=REPLY, posting=True):
    """Answer the next comment in the queue, as mod."""
    db, comment = services.db, queue.claim(services.db, "mod", queue.View())
    reply_id = deciding.reply_to_use(db, services.scorer, "mod", comment.id, None, text)
    deciding.decide(db, "mod", comment, CommentState.REPLIED, reply_id, posting=posting)
    return comment


def send(services):
    """One attempt at each reply, without waiting for its time."""
    services.db.change(outbox.update().values(due_at=0))
    sender = Sender(services.db)
    while sender.step():
        pass
