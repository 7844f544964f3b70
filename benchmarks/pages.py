"""How soon the next comment, and the next study item, show after a key press in Chromium.

python -m benchmarks.pages
"""

import statistics
import tempfile

from playwright.sync_api import sync_playwright

from benchmarks.harness.scripted import COMMENT, GOOD_REPLIES, ScriptedGenerator, candidate
from benchmarks.harness.served import go_to, launch, serving
from benchmarks.harness.studies import opened
from counterspeech.services import Services
from counterspeech.settings import Settings
from counterspeech.sources.intake import import_pasted
from counterspeech.store import replies

PRESSES = 40
# From the key to the frame after the one in which the new item is in the page.
TIME_A_KEY = """key => new Promise(done => {
  const shown = () => [...document.querySelectorAll("[data-item]")]
    .find(e => e.checkVisibility())?.dataset.item;
  const before = shown(), start = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
  const finish = () => done(performance.now() - start);
  const look = () => requestAnimationFrame(shown() === before ? look : finish);
  look();
})"""


def report(what, times):
    print(f"{what}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")


def measure(browser, queued):
    with tempfile.TemporaryDirectory() as home:
        services = Services.open(Settings(home=home, generator="scripted"), ScriptedGenerator())
        import_pasted(services.db, "\n".join(f"{COMMENT} {at}" for at in range(queued)))
        for comment_id in range(1, PRESSES + 2):
            replies.add_replies(services.db, comment_id, list(map(candidate, GOOD_REPLIES)))
        opened(services, "pace", PRESSES, ["local"], per_item=1)
        # Rating and drafting ahead go on meanwhile, as they would.
        with serving(services) as url:
            page = browser.new_context(permissions=["clipboard-write"]).new_page()
            page.goto(url)
            page.get_by_text("Models ready").wait_for(timeout=120_000)
            go_to(page, "Queue")
            page.locator("#queue-card-1").wait_for()
            report(
                f"Next of {queued:,} comments",
                [page.evaluate(TIME_A_KEY, "1n"[at % 2]) for at in range(PRESSES)],
            )
            go_to(page, "Annotate")
            page.get_by_role("button", name="Begin").click()
            times = []
            for _ in range(PRESSES):
                page.locator("#annotate .question.at").wait_for()
                page.keyboard.type("yyn")
                page.locator("#annotate-effectiveness-no[aria-pressed=true]").wait_for()
                times.append(page.evaluate(TIME_A_KEY, "Enter"))
            report("Next study item", times)
            page.close()


if __name__ == "__main__":
    with sync_playwright() as playwright:
        for size in (60, 100_000):
            measure(launch(playwright), size)
