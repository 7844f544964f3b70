"""Every file in tests/cases/exports, uploaded in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from admin.data.corpora import corpus_path, read_corpus
from admin.jobs import tasks
from admin.jobs.supervisor import Supervisor
from admin.training.configs import LabelConfig
from counterspeech.moderation.drafter import Drafter
from counterspeech.store.deletion import Selection, delete_comments
from counterspeech.store.jobs import list_jobs
from counterspeech.store.studies import list_items
from tests.browser import choose, go_to, serving
from tests.helpers import quiet
from tests.sources import cases
from tests.sources.cases import EXPORTS, queued


@pytest.fixture
def page(services, visit, monkeypatch):
    """Nothing runs in the background, so no model is loaded."""
    for worker in (Drafter, Supervisor):
        monkeypatch.setattr(worker, "start", lambda self: None)
        monkeypatch.setattr(worker, "stop", lambda self: None)
    with serving(services) as url:
        yield visit(url)


def shown(page, text):
    return page.get_by_text(text).filter(visible=True).first


def box(page, label):
    return page.get_by_label(label, exact=True).filter(visible=True)


def pick(page, label, option):
    box(page, label).click()
    page.get_by_role("option", name=option, exact=True).click()


def upload(page, path):
    clear = page.get_by_label("Clear", exact=True).filter(visible=True)
    if clear.count():
        clear.click()
        expect(shown(page, re.compile("^Read "))).to_have_count(0)
    with page.expect_file_chooser() as chooser:
        shown(page, "Click to Upload").click()
    chooser.value.set_files(path)
    expect(shown(page, f"Read {path.name}:")).to_be_visible()


def add_comments(page, name):
    page.get_by_role("button", name="Add the file's comments").click()
    report = page.locator(".notice", has_text=f"Read {name}:")
    expect(report).to_be_visible()
    return report


def check_comments(page, db, tmp_path):
    go_to(page, "Add comments")
    for name, (expected, said) in cases.IMPORTED.items():
        repeats = name == "comments_id_point.csv"  # Of the file before it.
        if not repeats:
            delete_comments(db, Selection(before=2**40))
        upload(page, EXPORTS / name)
        expect(page.locator(".box", has_text=said)).to_be_visible()
        expect(add_comments(page, name)).to_contain_text(f"Added {0 if repeats else len(expected)}")
        assert queued(db, expected) == expected
        if name == "youtube_lines.json":
            ours = page.request.get(f"{page.url.rstrip('/')}/export/comments").body()
            (tmp_path / "ours.csv").write_bytes(ours)
            upload(page, tmp_path / "ours.csv")
            expect(add_comments(page, "ours.csv")).to_contain_text("Added 0")
    upload(page, EXPORTS / "comments_gb2312.csv")
    pick(page, "Encoding", "gb18030")
    expect(page.get_by_role("cell", name=cases.CHINESE)).to_be_visible()
    add_comments(page, "comments_gb2312.csv")
    assert cases.CHINESE in [row["comment"] for row in queued(db)]
    box(page, "Header row").fill("2")
    expect(shown(page, "Header: row 2")).to_be_visible()


def check_ratings(page):
    go_to(page, "Admin", "Agreement")
    expect(box(page, "Annotator")).to_be_visible()
    figures = dict.fromkeys(cases.SAME_RATINGS, "0.58") | {
        "labelstudio.csv": re.compile(r"AC1\s*Suitability\s*12\s*0\.92[^A-Z]*$"),
        "ratings_annotator_nfd.csv": "Suitability",
    }
    for name, figure in figures.items():
        upload(page, EXPORTS / name)
        expect(page.get_by_role("heading", name=name)).to_be_visible()
        expect(page.locator("#agreement")).to_contain_text(figure)
    names = page.locator(".js-plotly-plot .ytick").filter(visible=True)
    expect(names).to_have_text(["piet", "sitebué", "wren"])
    box(page, "More columns").fill("quality=")
    expect(page.locator("#agreement tr")).to_have_text([re.compile("AC1"), re.compile("Suitab")])


def check_corpora(page, settings):
    def keep(name):
        box(page, "Corpus name").fill(name)
        page.get_by_role("button", name="Keep the table").click()
        expect(shown(page, f"rows as '{name}'")).to_be_visible()
        return read_corpus(corpus_path(settings, name))

    go_to(page, "Data")
    page.get_by_role("button", name="Upload a table of pairs").click()
    expect(box(page, "Corpus name")).to_be_visible()
    upload(page, EXPORTS / "kind.csv")
    pick(page, "Comment", "Nasty post")
    pick(page, "Reply", "Our answer")
    expect(shown(page, "reply from 'Our answer'")).to_be_visible()
    assert len(keep("kind")) == 20
    upload(page, EXPORTS / "coded.csv")
    page.get_by_label("what 0, 1 and 2 mean").fill("; ".join(cases.CODES))
    assert [(row["incivility"], row["reentry"]) for row in keep("coded")[:2]] == cases.FIRST_CODED
    page.get_by_role("button", name="Upload a table of pairs").click()


def check_threads(page, services, tmp_path):
    page.get_by_role("button", name="Label a dump of threads").click()
    expect(box(page, "Corpus name")).to_have_count(0)
    upload(page, EXPORTS / "thread_no_authors.csv")
    expect(shown(page, "Reentry needs authors")).to_be_visible()
    for job, (name, pairs) in enumerate(cases.PAIRS.items(), 1):
        upload(page, EXPORTS / name)
        box(page, "Name for the labelled pairs").fill(f"pairs{job}")
        page.get_by_role("button", name="Start labelling").click()
        expect(shown(page, f"Job {job} is queued")).to_be_visible()
        config = LabelConfig.checked(list_jobs(services.db)[-1].config)
        tasks.KINDS["label"].run(config, services, tmp_path, quiet)
        assert len(read_corpus(corpus_path(services.settings, f"pairs{job}"))) == pairs


def check_study(page, db):
    go_to(page, "New study")
    page.get_by_label("Study name").fill("Pilot")
    choose(page, "Annotators", "local")
    choose(page, "Arm 1", "human references")
    box(page, "Comments").fill("2")
    box(page, "Annotators for each item").fill("1")
    page.get_by_role("button", name="Or take the comments from a table").click()
    upload(page, EXPORTS / "kind.csv")
    pick(page, "Comment", "Kind")
    pick(page, "Human reference", "Our answer")
    expect(shown(page, "comment from 'Kind'")).to_be_visible()
    page.get_by_role("button", name="Create the study").click()
    expect(shown(page, "Created.")).to_be_visible()
    assert {item.comment for item in list_items(db, 1)} == {"post", "comment"}


@pytest.mark.slow
def test_every_file_gives_its_result(page, services, tmp_path):
    """In one visit, since starting the app and the browser costs more than the uploads."""
    check_comments(page, services.db, tmp_path)
    check_ratings(page)
    check_corpora(page, services.settings)
    check_threads(page, services, tmp_path)
    check_study(page, services.db)
