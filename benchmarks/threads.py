"""A large store: opening the next comment, a poll, the report, and saving an outcome.

python -m benchmarks.threads

The rows are written straight into the database, since reading a million posts would take hours.
One post in ten is a comment. All but 1,000 of those have a reply and a finished follow-up.
"""

import json
import sqlite3
import tempfile
import time
from contextlib import closing

from playwright.sync_api import sync_playwright

from benchmarks.harness.scripted import COMMENT, GOOD_REPLIES, ScriptedGenerator, candidate
from benchmarks.harness.served import Client, go_to, launch, serving
from benchmarks.pages import TIME_A_KEY, report
from counterspeech.moderation.polling import CHECKS_PER_POLL
from counterspeech.services import Services
from counterspeech.settings import Settings
from counterspeech.store import followups, sources
from counterspeech.store.posts import Arrival, store_posts
from counterspeech.store.preferences import remember

WAITING, REPEATS, DAYS = 1000, 20, 85
FILL = """
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :posts)
INSERT INTO posts (id, source_id, key, parent_key, author, author_name, link, written_at, severity,
    ours, deleted, erased, unread, superseded, text, created_at)
SELECT i, 1, i, iif(i % 20 = 1, '', i - 1), 'a' || (i * 7919 % 20011),
    'a' || (i * 7919 % 20011), '', :start + i * :gap, 0.1, 0, 0, 0, 0, '', :text || i,
    :start + i * :gap
FROM n;
INSERT INTO post_counts (source_id, day, posts, created_at)
SELECT 1, CAST(written_at / 86400 AS INTEGER), count(*), 0 FROM posts GROUP BY 2;
INSERT INTO comments (id, key, digest, source_id, text, link, author, parent, state, severity,
    hostile, wants_drafts, notes, claimed_until, language, kind, target, reading, post_id,
    created_at)
SELECT id / 10, key, key, key, text, '', author, '', iif(id > :last_decided, 'waiting', 'replied'),
    0.9, 1, 0, '[]', 0, iif(id % 70, 'en', 'de'), iif(id % 30, 'hate', 'attack'),
    iif(id % 110, iif(id % 40, 'migrants', 'women'), ''), 'first', id, written_at
FROM posts WHERE id % 10 = 0;
INSERT INTO replies (id, comment_id, source, text, flags, incivility, reentry, criteria, notes,
    provenance, created_at)
SELECT id, id, 'draft', :reply, '[]', :incivility, :reentry, :criteria, '[]', :provenance,
    created_at
FROM comments;
INSERT INTO decisions (id, comment_id, reply_id, person, action, previous_state, current, seconds,
    observed_incivility, observed_reentry, created_at)
SELECT id, id, id, 'local', 'replied', 'waiting', 1, 5 + id % 37, '', '', created_at + id % 5000
FROM comments WHERE state = 'replied';
INSERT INTO followups (comment_id, decision_id, about, hours, ends_at, stale, final, frozen,
    checked_at, incivility_score, incivility, reentry, deleted, later_posts, later_hostile,
    created_at)
SELECT id, iif(about = 'reply', id, NULL), about, 1, created_at + 3600, 0, 1, 0, 0, 0,
    iif(id % 4, 'medium', 'low'), iif(id % 3, 'none', 'hateful'), 0, 1, 0, created_at
FROM comments, (SELECT 'comment' AS about UNION SELECT 'reply')
WHERE about = 'comment' OR state = 'replied'
"""


def fill(services, posts):
    sources.add_source(services.db, "forum", sources.FILES, known_until=time.time())
    version = services.library.classifier("detector").version
    remember(services.db, "detector of the queue", {"version": version})
    remember(services.db, "incivility cuts", {"cuts": [-0.2, 0.4]})
    criteria = dict.fromkeys(("suitability", "relevance", "effectiveness"), 0.9)
    values = {
        "posts": posts,
        "start": time.time() - (DAYS + 1) * 86_400,
        "gap": DAYS * 86_400 / posts,
        "last_decided": posts - 10 * WAITING,
        "text": f"{COMMENT} " * 4,
        "reply": GOOD_REPLIES[0],
        "provenance": json.dumps(
            {"prompt": [{"content": "As long as a real one. " * 100}], "rules": ""}
        ),
        **{
            name: json.dumps(v) for name, v in (candidate().scores | {"criteria": criteria}).items()
        },
    }
    with closing(sqlite3.connect(services.db.path)) as connection, connection:
        for statement in FILL.split(";"):
            connection.execute(statement, values)


def timed(work):
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def poll_costs(services, posts):
    """All of a poll but the network: storing 20 new posts, reading them, and following up."""

    def poll(round):
        parents = range(posts - 200 * round, posts - 200 * (round + 1), -10)
        new = [
            Arrival(f"new {at}", "See you at the market.", str(at), f"a{at % 20011}")
            for at in parents
        ]
        store_posts(services.db, 1, new, known_until=time.time())
        followups.keys_to_check(services.db, 1, time.time(), CHECKS_PER_POLL)
        services.inbox.catch_up()

    return [timed(lambda round=round: poll(round)) for round in range(REPEATS + 1)][1:]


def open_report(page):
    """On a newly loaded page, the times until the figures show and until the last chart does."""
    page.reload()
    go_to(page, "Follow-up")
    page.locator(".followed").first.wait_for()
    figures = timed(
        lambda: (
            go_to(page, "Report"),
            page.wait_for_function("document.querySelector('#report .tiles')"),
        )
    )
    drawn = "document.querySelectorAll('.js-plotly-plot:has(.main-svg)').length === 7"
    return figures, figures + timed(lambda: page.wait_for_function(drawn))


def measure(browser, posts):
    with tempfile.TemporaryDirectory() as home:
        services = Services.open(Settings(home=home, generator="scripted"), ScriptedGenerator())
        fill(services, posts)
        print(f"{posts:,} posts and {posts // 10:,} comments")
        report("A poll of 20 posts", poll_costs(services, posts))
        with serving(services) as url:
            page, client = (
                browser.new_context(permissions=["clipboard-write"]).new_page(),
                Client(url),
            )
            page.goto(url)
            page.get_by_text("Models ready").wait_for(timeout=120_000)
            go_to(page, "Queue")
            page.locator("#queue-thread").wait_for()
            report(
                "The next comment",
                [page.evaluate(TIME_A_KEY, "1n"[at % 2]) for at in range(REPEATS)],
            )
            saved = {"head": "reentry", "reentry": "none"}
            times = [
                timed(lambda at=at: client.act("followup", "observe", decision=at, **saved))
                for at in range(1, REPEATS)
            ]
            report("Saving an outcome", times)
            report(
                "A page of outcomes",
                [timed(lambda: client.act("followup", "show")) for _ in range(REPEATS)],
            )
            figures, charts = zip(*(open_report(page) for _ in range(5)), strict=True)
            report("The report's figures", figures)
            report("And its charts", charts)
            page.close()


if __name__ == "__main__":
    with sync_playwright() as playwright:
        for size in (20_000, 1_000_000):
            measure(launch(playwright), size)
