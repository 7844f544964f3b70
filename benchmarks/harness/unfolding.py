"""Small files that unfold into gigabytes, for the tests and the benchmark."""

import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import zstandard

LONG = "Go home. " * 2111


def repeated(rows=400_000):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, "int32"), [LONG])


def dictionary_parquet(path):
    pq.write_table(pa.table({"comment": repeated()}), path, store_schema=False, compression="zstd")


def nested_parquet(path):
    lists = pa.ListArray.from_arrays([0, 400_000], repeated())
    pq.write_table(pa.table({"comment": lists}), path, store_schema=False)


def wide_csv(path):
    header = ",".join(["comment", *(f"c{at}" for at in range(99_999))])
    path.write_text(header + "\nGo home" * 10_000)


def sparse_jsonl(path):
    path.write_text("".join(f'{{"comment": "a", "k{at}": 1}}\n' for at in range(5000)))


def _sheet(path, rows):
    openpyxl.Workbook().save(blank := path.with_name("blank.xlsx"))
    data = "".join(
        f'<row r="{number}">'
        + "".join(
            f'<c r="{column}{number}" t="inlineStr"><is><t>{text}</t></is></c>'
            for column, text in cells.items()
        )
        + "</row>"
        for number, cells in rows
    )
    space = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    sheet = f'<worksheet xmlns="{space}"><sheetData>{data}</sheetData></worksheet>'
    with zipfile.ZipFile(blank) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as made:
        for name in source.namelist():
            made.writestr(name, sheet if name.endswith("sheet1.xml") else source.read(name))


def stray_header_xlsx(path, rows=30_000):
    below = [(at + 2, {"A": f"Go home {at}"}) for at in range(rows)]
    _sheet(path, [(1, {"A": "comment", "XFD": "stray"}), *below])


def far_row_xlsx(path):
    _sheet(path, [(1, {"A": "comment"}), (2_000_000_000, {"A": "Go home"})])


def _zst(path, piece, times):
    with path.open("wb") as file, zstandard.ZstdCompressor().stream_writer(file) as packed:
        for _ in range(times):
            packed.write(piece)


def blank_zst(path):
    _zst(path, b" " * 1_000_000, 101)


def empty_objects_zst(path):
    _zst(path, b"[{},{},{},{}" * 100_000, 15)


def long_parent_csv(path):
    replies = "".join(f"{at},0,No\n" for at in range(1, 20_000))
    path.write_text(f"id,parent_id,comment\n0,,{LONG}\n{replies}")


def crowd_csv(path):
    rows = (
        f"{item},p{who},{(item + who // 700) % 2}\n" for item in range(10) for who in range(2000)
    )
    path.write_text("item,annotator,suitability\n" + "".join(rows))


# Each file's maker, and the limit that refuses it.
REFUSED = {
    "dictionary.parquet": (dictionary_parquet, "300 MB once unpacked"),
    "nested.parquet": (nested_parquet, "300 MB once unpacked"),
    "wide.csv": (wide_csv, "16,384 columns"),
    "sparse.jsonl": (sparse_jsonl, "10,000,000 cells"),
    "far_row.xlsx": (far_row_xlsx, "1,048,576 rows"),
    "blank.zst": (blank_zst, "100 MB once unpacked"),
    "objects.zst": (empty_objects_zst, "10,000,000 JSON values"),
    "long_parent.csv": (long_parent_csv, "300 MB of parents' text"),
}
