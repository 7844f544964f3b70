"""Small files that unfold are read, or refused with the limit named; and exports stream."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from admin.data.export import stream_comments
from benchmarks.harness import unfolding
from counterspeech.errors import UserError
from counterspeech.sources import limits, parquet
from counterspeech.sources.intake import import_file, import_pasted
from counterspeech.sources.tables import read_rows, read_table
from counterspeech.store import deletion
from counterspeech.store.database import PAGE_ROWS
from tests.helpers import json_lines


@pytest.mark.parametrize("name", unfolding.REFUSED)
def test_the_limit_is_named(db, tmp_path, name):
    make, limit = unfolding.REFUSED[name]
    make(tmp_path / name)
    with pytest.raises(UserError, match=f"over the limit of {limit}"):
        import_file(db, tmp_path / name)


def test_a_stray_header_does_not_widen_the_rows(tmp_path):
    unfolding.stray_header_xlsx(tmp_path / "t.xlsx", rows=1000)
    table = read_table(tmp_path / "t.xlsx", ["comment"])
    assert [cells for _, cells in table.rows] == [[f"Go home {at}"] for at in range(1000)]


def test_parquet_text_stored_by_differences_is_measured_too(tmp_path, monkeypatch):
    texts = pa.table({"comment": [unfolding.LONG] * 200})
    path = tmp_path / "t.parquet"
    pq.write_table(texts, path, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")
    assert read_rows(path, ["comment"]) == texts.to_pylist()
    for module in (limits, parquet):
        monkeypatch.setattr(module, "MAX_TEXT_BYTES", 1_000_000)
    with pytest.raises(UserError, match="1 MB once unpacked"):
        read_table(path)


def test_a_crowd_gets_every_figure_but_cohens(cli, tmp_path):
    unfolding.crowd_csv(tmp_path / "t.csv")
    found = json.loads(cli("agreement", tmp_path / "t.csv", "--json"))["criteria"]["suitability"]
    # On each item, 1,300 give one answer and 700 the other.
    assert found["percent"] == pytest.approx((1300 * 1299 + 700 * 699) / (2000 * 1999))
    assert found["cohen_kappa"] == []
    assert "the limit is 4,000 pairs of annotators" in found["notes"][-1]


def test_an_export_reads_the_queue_as_it_goes(db):
    texts = [f"Go home {at}" for at in range(PAGE_ROWS + 2)]
    import_pasted(db, "\n".join(texts))
    chunks = stream_comments(db, "jsonl")
    first = next(chunks)
    deletion.delete_comments(db, deletion.Selection(len(texts)))
    assert [row["comment"] for row in json_lines([first, *chunks])] == texts[:-1]
