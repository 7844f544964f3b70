"""What the reader chose is said, and can be overruled, in every command."""

import json

import pytest

from admin.cli import main
from admin.cli.moderation import checked_rows
from admin.data.corpora import corpus_path, read_corpus
from admin.evaluation.metrics import read_replies
from counterspeech.errors import UserError
from counterspeech.settings import Settings
from counterspeech.sources.cells import category, identifier
from counterspeech.sources.choices import Choices
from tests.sources.cases import EXPORTS, RUIN, queued

THREAD = "id,parent_id,author,body,hostile\n"


@pytest.fixture
def saved(tmp_path):
    def save(content, encoding="utf-8"):
        (tmp_path / "t.csv").write_text(content, encoding=encoding)
        return tmp_path / "t.csv"

    return save


@pytest.mark.parametrize(
    ("command", "field"),
    [
        ("import {}", "comment"),
        ("score {}", "comment"),
        ("suggest --file {}", "comment"),
        ("label {} --out p.csv", "body"),
        ("agreement {}", "item"),
        ("data import {} --name n", "comment"),
        ("train label --data {} --name n", "body"),
        ("evaluate --replies {}", "comment"),
        ("evaluate --replies {} --name n", "comment"),
        ("evaluate --data {} --name n", "comment"),
    ],
)
def test_every_command_takes_the_options(cli, saved, command, field):
    path = saved("a,b\nТекст,Ответ\n1,2\n", "cp1251")
    options = ["--encoding", "cp1251", "--header-row", "2", "--column", f"{field}=Absent"]
    said = cli(*(word.format(path) for word in command.split()), *options, fails=True)
    assert "no 'Absent' column. Its columns are: Текст, Ответ." in said


@pytest.mark.parametrize("command", ["label {0} --out {0}.jsonl", "agreement {0} --column item=id"])
def test_the_summary_goes_to_standard_error(home, saved, capsys, command):
    path = saved("Week 3\n\nid,parent_id,author,body,hostile\n1,,a,x,1\n\n2,1,b,y,0\n")
    with pytest.raises(SystemExit):
        main([word.format(path) for word in command.split()])
    said = capsys.readouterr().err
    for part in ("Encoding: utf-8", "Header: row 3, so the 2 rows above", "from 'id'", "1 blank"):
        assert part in said


def test_rows_to_score_have_their_parents_text_and_a_summary(saved, capsys):
    rows = checked_rows(EXPORTS / "ytdlp.jsonl", ["comment"], Choices())
    assert [row["parent"] for row in rows] == ["", RUIN]
    read_replies(saved("text,response\na,b\n"))
    said = capsys.readouterr().err
    assert "parent_id from 'parent_id'" in said
    assert "reply from 'response'" in said


def test_one_column_cannot_be_both_comment_and_reply(saved):
    with pytest.raises(UserError, match="both the comment and the reply"):
        checked_rows(saved("text,x\na,b\n"), ["comment", "reply"], Choices({"reply": "text"}))


def test_a_field_that_the_command_lacks_is_refused(cli, saved):
    said = cli("import", saved("comment\na\n"), "--column", "coment=comment", fails=True)
    assert "'coment' is not a field here" in said


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("comments,message\nSeen,Go home\n", "The comment could also be in: message."),
        ("comment\n12\n", "holds mostly numbers"),
        ("comment,author\na,\n", "No post has an author."),
        ("id,parent_id,comment\n1,7,a\n", "No parent matches any post's id"),
        ("id,comment\n1.29403E+18,a\n", "rounded ids"),
        ("date,comment\n01/02/2024,a\n", "Left out 1 time, such as '01/02/2024'"),
    ],
)
def test_an_import_says_what_is_doubtful(cli, saved, content, note):
    assert note in cli("import", saved(content))


def test_verbatim_keeps_removed_posts(cli, db):
    cli("import", EXPORTS / "reddit_entities.jsonl", "--verbatim")
    assert queued(db)[1]["comment"] == "[removed]"


def test_a_names_unicode_forms_are_one_author_in_the_queue(cli, saved):
    assert "Added 1" in cli("import", saved("author,comment\nZoe\u0308,a\nZo\xeb,a\n"))


def test_threads_whose_parents_match_nothing_are_refused(cli, saved, tmp_path):
    path = saved(THREAD + "1,,a,x,1\n2,77,b,y,0\n")
    assert "have ids such as '77'" in cli("label", path, "--out", tmp_path / "p.csv", fails=True)


def test_a_code_with_a_decimal_point_is_the_same_code(cli, saved):
    path = saved("comment,reply,incivility,thread_id\na,b,2.0,7.0\n")
    cli("data", "import", path, "--name", "n", "--codes", "low,medium,high")
    (row,) = read_corpus(corpus_path(Settings(), "n"))
    assert (row["incivility"], row["thread_id"]) == ("high", "7")


def criteria(cli, path, *options):
    return json.loads(cli("agreement", path, "--json", *options))["criteria"]


def test_which_columns_are_criteria_can_be_overruled(cli, saved):
    path = saved(
        ",item,annotator,tone,on_time,HITId,seen,Response time\n"
        "0,1,a,2,yes,7,2024-03-01,3\n1,1.0,b,2.0,no,7,2024-03-02,3\n"
    )
    found = criteria(cli, path)
    assert {name: figures["percent"] for name, figures in found.items()} == {
        "tone": 1,
        "on_time": 0,
    }
    chosen = criteria(cli, path, "--column", "tone=", "--column", "pace=Response time")
    assert list(chosen) == ["on_time", "pace"]


@pytest.mark.parametrize("rows", ["item,who,tone\n1,a,2\n1,b,2\n", "item,suitability,x\n1,y,n\n"])
def test_a_table_without_annotators_is_not_taken_for_a_wide_one(cli, saved, rows):
    assert "no 'annotator' column" in cli("agreement", saved(rows), fails=True)


def test_a_number_means_the_same_however_it_is_written():
    assert {identifier(cell) for cell in ("100", " 100.0", "100.00", "1E+02", "1.0e+2")} == {"100"}
    assert {category(cell) for cell in ("10", "10.0", "10,0", "１０", "1.0E+01")} == {"10"}
    kept = ["007", "1.10", "1e5", "1.29403E+18"]
    assert [identifier(cell) for cell in kept] == kept


def test_a_parent_in_our_own_export_is_text_even_if_it_looks_like_an_id(saved):
    path = saved("source_id,comment,parent,added_at\n1,a,,\n2,b,1,\n")
    assert checked_rows(path, ["comment"], Choices())[1]["parent"] == "1"
