import csv
import io
import json
import zipfile

import pytest

from admin.data.export import stream_comments
from counterspeech.errors import UserError
from counterspeech.sources import limits, tables
from counterspeech.sources.intake import import_file, import_pasted
from counterspeech.sources.tables import read_rows, to_bytes
from counterspeech.store import queue
from tests.helpers import CASES, json_lines

EXPECTED = json.loads((CASES / "comments.expected.json").read_text(encoding="utf-8"))


def queued(db):
    return [
        {key: row[key] for key in EXPECTED[0]} for row in json_lines(stream_comments(db, "jsonl"))
    ]


@pytest.mark.parametrize("path", sorted(CASES.glob("comments_*")), ids=lambda path: path.name)
def test_each_way_to_save_a_table_gives_the_same_rows_once(cli, db, path):
    assert "Added 5" in cli("import", path)
    assert queued(db) == EXPECTED
    assert "Added 0" in cli("import", path)
    assert "Added 0" in cli("import", CASES / "comments_bom.csv")


def test_csv_export_opens_in_excel_with_formulas_inert(db):
    import_file(db, CASES / "comments_bom.csv")
    exported = b"".join(stream_comments(db, "csv"))
    assert exported.startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(io.StringIO(exported.decode("utf-8-sig"), newline="")))
    assert rows[2]["comment"] == EXPECTED[2]["comment"]
    assert rows[3]["comment"] == "'" + EXPECTED[3]["comment"]


@pytest.mark.parametrize("start", "=+-@\t\r")
def test_every_formula_start_is_inert_and_numbers_stay_numbers(start):
    written = to_bytes([{"a": f"{start}1", "b": -0.03}], ["a", "b"], "csv").decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(written, newline="")))[1] == [f"'{start}1", "-0.03"]


@pytest.mark.parametrize(
    ("content", "comments"),
    [
        (
            'Comment\nGo home, all of you\n"Two, and\nlines"\n',
            ["Go home, all of you", "Two, and\nlines"],
        ),
        ("Comments, week 3; by Ann\n\nID;TEXT\n1;a, b\n", ["a, b"]),
        ('id, comment\n1, "a, b"\n', ["a, b"]),
        ("Comments,\nDate,Comment\n2024,a\n", ["a"]),
        ("id|comment\r1|a\r", ["a"]),
        (" id , Comment ,\n1,a,\n2\n", ["a", ""]),
        ("sep=;\nid;comment\n1;a\n", ["a"]),
        ("Exported by,Ann\nid,comment\n1,a\n", ["a"]),
        ("Exported by,Ann\n\nWho,Comment\nBo,a\n", ["a"]),
        ("Week 3\nWho,Comment\nBo,a\n", ["a"]),
        ('"Week 3\nby Ann"\n\nid,comment\n1,a\n', ["a"]),
        ("Name, first;Comment\nBo;a, b\n", ["a, b"]),
        ("text,kind\na,comment\nb,comment\n", ["a", "b"]),
        ("comment\ncomment\nno, comment\nb\n", ["comment", "no, comment", "b"]),
        ("Comment,Text\n1.2K,a\n3,b\n", ["a", "b"]),
        ("comments,body\n,a\n", ["a"]),
        ("id,comment\n1,I <3 &amp; <b>you</b>\n2,'=)\n", ["I <3 &amp; <b>you</b>", "'=)"]),
    ],
)
def test_files_as_people_type_them(tmp_path, content, comments):
    (tmp_path / "t.csv").write_bytes(content.encode())
    assert [row["comment"] for row in read_rows(tmp_path / "t.csv", ["comment"])] == comments


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", b"", "empty"),
        ("t.csv", b"id,words\n1,a\n", "no 'comment' column.*id, words"),
        ("t.csv", b'id,comment\n1,fine\n2,"open\n3,b\n', "row 3: a quotation mark"),
        ("t.csv", b"id,comment\n1,fine\n2,a,b\n", "row 3: 3 cells"),
        ("t.csv", b"comment,Comment\na,b\n", "two columns"),
        ("t.csv", b"Go home\nAll of you\n", "one column"),
        ("t.jsonl", b'{"comment": "a"}\n{"comment": \n', "line 2"),
        ("t.xlsx", b"id,comment", "not a readable xlsx"),
        ("t.parquet", b"id,comment", "not a readable Parquet"),
        ("t.tsv", b'id\tcomment\n1\t"a\n2\tb\n3\t6 foot 2"\n', "row 2: a quotation mark"),
        ("t.csv", b"Page,Comments\nNews,12\n", "'Comments' holds numbers"),
        ("t.csv", b"Post,Kind\nGo home.,post\nAll of you.,comment\nNow.,post\n", "are: Post, Kind"),
        ("t.csv", "id,comment\n1,a\n".encode("utf-16-le"), "UTF-16 with no mark"),
        ("t.json", b'["a", "b"]', "row 1: each record must be a JSON object"),
        ("t.json", b"[]", "empty"),
        ("t.json", b"[" * 5000, "nested too deeply"),
        ("t.zst", b"id,comment", "not a readable zst"),
        ("t.pdf", b"%PDF", "save it as"),
    ],
)
def test_a_bad_file_names_the_cause_and_adds_nothing(db, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=cause):
        import_file(db, tmp_path / name)
    assert queued(db) == []


def test_limits(tmp_path, monkeypatch):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(UserError, match="100 MB"):
        tables.read_table(tmp_path / "big.csv")
    with zipfile.ZipFile(
        tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.write(tmp_path / "big.csv")
    with pytest.raises(UserError, match="once unpacked"):
        tables.read_table(tmp_path / "packed.xlsx")
    monkeypatch.setattr(limits, "MAX_ROWS", 4)
    with pytest.raises(UserError, match="4 rows"):
        tables.read_table(CASES / "comments_bom.csv")


def test_import_reports_what_it_skipped_and_maps_columns(cli, db, tmp_path):
    (tmp_path / "t.csv").write_text(f"Nr,Beitrag\n1,fine\n2, \n3,{'x' * 20_001}\n1,fine\n")
    report = cli("import", tmp_path / "t.csv", "--column", "comment=Beitrag", "--column", "id=nr")
    assert "row 3: The comment is empty" in report
    assert "row 4: The comment has 20,001 characters" in report
    assert "1 already in the queue" in report
    assert queued(db) == [{"source_id": "1", "comment": "fine"}]


def test_pasting_splits_at_blank_lines_if_there_are_any(db):
    assert import_pasted(db, "one\ntwo\r\nthree").added == 3
    assert import_pasted(db, "four\nstill four\n\nfive").added == 2
    assert queue.counts(db)["waiting"] == 5
