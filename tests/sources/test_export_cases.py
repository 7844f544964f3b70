"""Every file in tests/cases/exports, from the command line."""

import json

import pytest

from admin.data.corpora import corpus_path, read_corpus
from counterspeech.settings import Settings
from tests.helpers import json_lines
from tests.sources import cases
from tests.sources.cases import EXPORTS, queued


@pytest.mark.parametrize("name", cases.IMPORTED)
def test_import(cli, db, name):
    expected, said = cases.IMPORTED[name]
    assert said in cli("import", EXPORTS / name)
    assert queued(db, expected) == expected


def test_an_id_with_a_decimal_point_is_the_same_id(cli):
    cli("import", EXPORTS / "clean_comments.csv")
    assert "Added 0" in cli("import", EXPORTS / "comments_id_point.csv")


def test_our_own_export_adds_nothing(cli, tmp_path):
    cli("import", EXPORTS / "youtube_lines.json")
    cli("export", "comments", "--out", tmp_path / "ours.csv")
    assert "'@orla" in (tmp_path / "ours.csv").read_text(encoding="utf-8")
    assert "Added 0 comments.\nSkipped 2 already" in cli("import", tmp_path / "ours.csv")


def test_a_named_encoding_is_used_and_its_losses_are_counted(cli, db):
    named = cli("import", EXPORTS / "comments_gb2312.csv", "--encoding", "gb2312")
    assert "Encoding: gb2312. If the text looks wrong, choose another with --encoding." in named
    stray = cli("import", EXPORTS / "comments_utf8_one_bad_byte.csv", "--encoding", "utf-8")
    assert "1 unreadable character" in stray
    comments = [row["comment"] for row in queued(db)]
    assert comments[0] == cases.CHINESE
    assert comments[2:] == ["Café owners don’t belong here 😠", "Jos\ufffd too"]
    wrong = cli("import", EXPORTS / "comments_gb2312.csv", "--encoding", "zip", fails=True)
    assert "'zip' is not a text encoding" in wrong


@pytest.mark.parametrize(("name", "count"), cases.PAIRS.items())
def test_label(cli, tmp_path, name, count):
    cli("label", EXPORTS / name, "--out", tmp_path / "pairs.jsonl")
    assert len(json_lines((tmp_path / "pairs.jsonl").read_bytes())) == count


def test_label_needs_authors(cli, tmp_path):
    said = cli("label", EXPORTS / "thread_no_authors.csv", "--out", tmp_path / "p.csv", fails=True)
    assert "Reentry needs authors" in said


def criteria(cli, name, *options):
    return json.loads(cli("agreement", EXPORTS / name, "--json", *options))["criteria"]


@pytest.mark.parametrize("name", cases.SAME_RATINGS)
def test_the_same_ratings_agree_however_they_are_saved(cli, name):
    (found,) = criteria(cli, name).values()
    assert round(found["krippendorff_alpha"], 3) == 0.580


def test_a_name_in_two_unicode_forms_is_one_annotator(cli):
    pairs = criteria(cli, "ratings_annotator_nfd.csv")["suitability"]["cohen_kappa"]
    assert {name for pair in pairs for name in pair["annotators"]} == {"piet", "wren", "sitebué"}


@pytest.mark.parametrize("options", [(), ("--column", "item=id", "--column", "reply=text")])
def test_ids_and_times_are_not_criteria(cli, options):
    found = criteria(cli, "labelstudio.csv", *options)
    assert list(found) == ["suitability"]
    assert (found["suitability"]["items"], round(found["suitability"]["percent"], 3)) == (12, 0.917)


def test_a_cell_that_reads_comment_is_not_a_header(cli):
    command = ("data", "import", EXPORTS / "kind.csv", "--name", "kind")
    assert "Its columns are: Nasty post, Our answer, Kind." in cli(*command, fails=True)
    said = cli(*command, "--column", "comment=Nasty post", "--column", "reply=Our answer")
    assert "Kept 20 rows" in said
    assert "Header: row 1." in said


@pytest.mark.parametrize(
    "codes",
    [
        ("--codes", cases.CODES[0], "--codes", cases.CODES[1]),
        ("--codes", ",".join(cases.CODES)),
        ("--codes", f"reentry={cases.CODES[1]}; incivility={cases.CODES[0]}"),
    ],
)
def test_each_outcome_has_its_own_codes(cli, codes):
    command = ("data", "import", EXPORTS / "coded.csv", "--name", "coded")
    assert "mean for reentry" in cli(*command, "--codes", cases.CODES[0], fails=True)
    cli(*command, *codes)
    rows = read_corpus(corpus_path(Settings(), "coded"))
    assert [(row["incivility"], row["reentry"]) for row in rows[:2]] == cases.FIRST_CODED
