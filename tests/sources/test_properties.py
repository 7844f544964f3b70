"""What we export imports as the same rows, and a mangled file never gives a traceback."""

import json
from contextlib import suppress

import pytest
import zstandard
from hypothesis import example, given, settings
from hypothesis import strategies as st

from admin.data.export import stream_comments
from admin.data.labelling import read_threads
from admin.studies.ratings import read_ratings
from counterspeech.errors import UserError
from counterspeech.sources.intake import import_file, new_comments
from counterspeech.sources.tables import read_rows, read_table, to_bytes, write_table
from counterspeech.store.deletion import Selection, delete_comments
from tests.sources.cases import EXPORTS, queued
from tests.sources.test_platforms import THREADS

AWKWARD = st.text("'=+-@\t\r\n\",;| aé😠", max_size=6)
TEXT = st.builds("{}x{}".format, AWKWARD, AWKWARD | st.text(st.characters(codec="utf-8")))
FIELDS = ("source_id", "comment", "author", "link", "parent")


@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl", "parquet"])
@settings(max_examples=15)
@given(
    st.lists(st.fixed_dictionaries({"source_id": AWKWARD, "comment": TEXT}), min_size=1, max_size=4)
)
@example([{"source_id": "007", "comment": "'=1"}, {"source_id": "-1", "comment": "''@a\n\t\n\t"}])
def test_any_text_is_read_as_it_was_written(tmp_path, format, rows):
    write_table(tmp_path / f"t.{format}", rows, ["source_id", "comment"])
    assert read_rows(tmp_path / f"t.{format}", ["comment"], ["source_id"]) == rows


@settings(max_examples=10)
@given(st.lists(st.text("'=+-@\n\",; aé😠", max_size=6).map("{}x".format), min_size=1, max_size=4))
def test_printable_text_is_read_from_a_sheet_as_it_was_written(tmp_path, texts):
    rows = [{"source_id": "007", "comment": text} for text in texts]
    write_table(tmp_path / "t.xlsx", rows, ["source_id", "comment"])
    assert read_rows(tmp_path / "t.xlsx", ["comment"], ["source_id"]) == rows


@pytest.mark.parametrize("format", ["csv", "jsonl"])
@settings(max_examples=20)
@given(st.lists(st.fixed_dictionaries(dict.fromkeys(FIELDS, TEXT)), min_size=1, max_size=3))
def test_the_queues_export_imports_as_the_same_queue(db, tmp_path, format, rows):
    def reimported(path):
        delete_comments(db, Selection(before=2**40))
        import_file(db, path)
        return [{field: row[field] for field in FIELDS} for row in queued(db)]

    write_table(tmp_path / "given.jsonl", rows, FIELDS)
    first = reimported(tmp_path / "given.jsonl")
    assert {row["comment"] for row in first} <= {row["comment"] for row in rows}
    assert first
    (tmp_path / f"ours.{format}").write_bytes(b"".join(stream_comments(db, format)))
    assert import_file(db, tmp_path / f"ours.{format}").added == 0
    assert reimported(tmp_path / f"ours.{format}") == first


def read_every_way(path):
    """Only an error that is written for users may come out."""
    for fields, use in (
        (["comment"], new_comments),
        (["body"], read_threads),
        (["item", "annotator"], read_ratings),
    ):
        with suppress(UserError):
            table = read_table(path, fields)
            use(table)
            # The database and the terminal take only whole characters.
            json.dumps([table.summary.lines(), table.rows], ensure_ascii=False).encode()


@pytest.fixture(scope="module")
def samples():
    found = {path.name: path.read_bytes()[:1500] for path in sorted(EXPORTS.iterdir())}
    rows = [{"id": at, "item": at, "annotator": "a", "comment": "Go home"} for at in range(3)]
    packed = {f"t.{form}": to_bytes(rows, list(rows[0]), form) for form in ("xlsx", "parquet")}
    return {
        "text": list(found.items()),
        "packed": [*packed.items(), ("t.zst", zstandard.compress(found["ytdlp.jsonl"]))],
    }


DAMAGE = st.binary(max_size=3) | st.sampled_from(
    [b'"', b",", b"\n", b"\r", b"\0", b"{", b"\\ud83d"]
)


@pytest.mark.parametrize("kind", ["text", "packed"])
@settings(max_examples=80)
@given(st.data())
def test_mangled_bytes_give_rows_or_a_clear_error(tmp_path, samples, kind, data):
    name, content = data.draw(st.sampled_from(samples[kind]))
    for damage in data.draw(st.lists(DAMAGE, min_size=1, max_size=3)):
        at = data.draw(st.integers(0, len(content)))
        cut = data.draw(st.sampled_from([len(damage), len(damage), 0, 10_000]))
        content = content[:at] + damage + content[at + cut :]
    (tmp_path / name).write_bytes(content)
    read_every_way(tmp_path / name)


def places(value):
    """Every container in a JSON value, with each of its keys."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    return [place for key in keys for place in [(value, key), *places(value[key])]]


@settings(max_examples=100)
@given(st.sampled_from(list(THREADS)), st.data())
def test_an_export_with_wrong_values_gives_rows_or_a_clear_error(tmp_path, name, data):
    content = json.loads(json.dumps(THREADS[name][0]))
    wrong = st.sampled_from([None, True, -1, 1e400, "", "\ud83d<![x", [], [None], {}, [{"a": []}]])
    for holder, key in data.draw(
        st.lists(st.sampled_from(places(content)), min_size=1, max_size=4)
    ):
        holder[key] = data.draw(wrong)
    (tmp_path / "t.json").write_text(json.dumps(content))
    read_every_way(tmp_path / "t.json")
