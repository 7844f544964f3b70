"""The whole loop against the real servers: in a browser, and under strain."""

import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from counterspeech.sources.platforms import PLATFORMS
from counterspeech.store import outbox, sources
from counterspeech.store.schema import posts
from tests.browser import go_to, serving
from tests.helpers import generator_of, wait_until
from tests.platforms.servers import REAL
from tests.platforms.steps import HARMLESS, HATE, REPLY, connect, poll, use

pytestmark = pytest.mark.threshold

# The app's polling and posting threads, in a process that starts quickly, with shorter waits.
COURIER = """
import sys, time
from pathlib import Path
from unittest.mock import Mock
from counterspeech.moderation import courier, polling, posting
from counterspeech.store.database import Database
posting.LANDING_SECONDS = polling.LONGEST_BACKOFF_SECONDS = 2
courier.IDLE_SECONDS = 0.05
courier.Courier(Database(Path(sys.argv[1])), Mock(step=lambda: None), Mock()).start()
print(flush=True)
time.sleep(600)
"""


@pytest.mark.parametrize("community", [*REAL, "discourse"], indirect=True)
def test_a_comment_comes_in_one_key_answers_it_and_the_outcome_records_itself(
    services, community, visit, monkeypatch
):
    if community.kind == "discourse":
        monkeypatch.setattr("counterspeech.moderation.posting.UNDO_SECONDS", 0)
    generator_of(services).lines = [REPLY]
    platform = PLATFORMS[community.kind]
    with serving(services) as url:
        page = visit(url)
        expect(page.locator("#posting")).to_contain_text("Posting is off")
        go_to(page, "Settings")
        page.fill("[name=window_hours]", "1")
        page.get_by_role("button", name="Save the periods").click()
        go_to(page, "Admin", "Sources")
        page.get_by_label("Platform").select_option(community.kind)
        for name, label in (platform.settings | platform.secrets).items():
            page.locator("#new-source").get_by_label(label).fill(community.given[name])
        page.get_by_label("A name for it").fill("town")
        page.fill("[name=poll_seconds]", "1")
        page.get_by_role("button", name="Test and add").dblclick()
        page.get_by_role("button", name="Turn posting on").click()
        expect(page.locator("#posting")).to_have_text("Posting is on for town")
        assert community.secret not in page.content()

        go_to(page, "Queue")
        key = community.write(HATE, community.write(HARMLESS))
        expect(page.locator("#queue-comment")).to_have_text(HATE)
        expect(page.locator("#queue-thread")).to_contain_text(HARMLESS)
        expect(page.locator("#queue-card-1-text")).to_have_value(REPLY)
        page.keyboard.press("1")
        expect(page.locator("#cs-toast")).to_contain_text("will be posted")
        ((ours, parent, _),) = wait_until(community.team_replies)
        assert parent == key

        community.write("Fair enough, I will think about it.", ours)
        go_to(page, "Follow-up")
        chosen = page.locator("select[name=reentry] option:checked")

        def shows(text):
            page.click("#followup-refresh")
            page.wait_for_timeout(300)
            return chosen.inner_text() == text

        wait_until(lambda: shows("Back, without hate, so far"))
        expect(page.locator(".followed")).to_contain_text("Pending until")
        go_to(page, "Settings")
        answered = services.db.values(posts.select().with_only_columns(posts.c.written_at))[-2:]
        page.fill("[name=window_hours]", f"{(answered[1] - answered[0] + 1) / 3600:.6f}")
        page.get_by_role("button", name="Save the periods").click()
        go_to(page, "Follow-up")
        wait_until(lambda: shows("Back, without hate (model)"))


@pytest.mark.parametrize("community", REAL, indirect=True)
def test_a_burst_an_outage_and_ten_kills_lose_no_post_and_double_no_reply(
    services, db, home, community, monkeypatch
):
    monkeypatch.setattr("counterspeech.moderation.posting.UNDO_SECONDS", 0)
    connect(services, community)
    hateful = [community.write(f"{HATE} All {at + 2} of them.") for at in range(20)]
    poll(services)
    with ThreadPoolExecutor(4) as pool:
        written = set(pool.map(community.write, (f"{HARMLESS} {at}" for at in range(500))))
    rng = random.Random(0)

    def run_courier(until):
        with subprocess.Popen([sys.executable, "-c", COURIER, home], stdout=subprocess.PIPE) as app:
            try:
                app.stdout.readline()
                until()
            finally:
                app.kill()

    community.server.stop()
    use(services)
    run_courier(
        lambda: wait_until(
            lambda: outbox.troubles_of(db, "mod") and sources.find_source(db, "town").error
        )
    )
    community.server.start()
    for kill in range(10):
        for _ in range(2 if kill else 1):
            use(services)
        written.add(community.write(f"{HARMLESS} Again {kill}."))
        run_courier(lambda: time.sleep(rng.uniform(0, 0.6)))

    def settled():
        stored = set(db.values(posts.select().with_only_columns(posts.c.key)))
        return written <= stored and set(outbox.deliveries(db, range(1, 21)).values()) == {"posted"}

    run_courier(lambda: wait_until(settled))
    assert sorted(parent for _, parent, _ in community.team_replies()) == sorted(hateful)
