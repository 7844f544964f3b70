"""Reading Parquet, which can describe gigabytes of text in a kilobyte.

The footer states the size of everything but repeated text. That is read still folded, and is
measured before it is unfolded.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from counterspeech.errors import UserError
from counterspeech.sources.cells import cell_text
from counterspeech.sources.choices import Choices
from counterspeech.sources.limits import MAX_ROWS, MAX_TEXT_BYTES, check_shape
from counterspeech.sources.summary import Summary
from counterspeech.sources.table import NumberedCells, Table


def read_parquet(path: Path, choices: Choices) -> Table:
    rows: list[NumberedCells] = []
    try:
        columns = pq.read_schema(path).names
        if not columns:
            raise UserError(f"{path.name} is empty.")
        unfolded = 0
        for batch in _batches(path):
            unfolded += sum(map(_text_bytes, batch.columns))
            check_shape(path.name, text=unfolded)
            rows += enumerate(zip(*map(_texts, batch.columns), strict=True), len(rows) + 1)
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise UserError(f"{path.name} is not a readable Parquet file ({error}).") from error
    return Table(path.name, columns, rows, choices, Summary(["Format: Parquet."]))


def _batches(path: Path) -> Iterator[pa.RecordBatch]:
    footer = pq.read_metadata(path)
    check_shape(path.name, rows=footer.num_rows, columns=footer.num_columns)
    groups = [footer.row_group(at) for at in range(footer.num_row_groups)]
    leaves = [footer.schema.column(at) for at in range(footer.num_columns)]
    chunks = [(leaf, group.column(at)) for group in groups for at, leaf in enumerate(leaves)]
    cells = sum(chunk.num_values for _, chunk in chunks)
    check_shape(path.name, cells=cells, text=sum(_stated_bytes(*pair) for pair in chunks))

    # Text that is stored by its difference from the row before cannot be read folded. No such
    # value is longer than its chunk, so a small batch is safe.
    deltas = [chunk for _, chunk in chunks if "DELTA_BYTE_ARRAY" in chunk.encodings]
    longest_row = sum(chunk.total_uncompressed_size for chunk in deltas)
    batch_rows = max(1, min(MAX_ROWS, MAX_TEXT_BYTES // max(longest_row, 1)))
    folded = {
        leaf.path
        for leaf, chunk in chunks
        if leaf.physical_type == "BYTE_ARRAY" and any("DICTIONARY" in e for e in chunk.encodings)
    } - {chunk.path_in_schema for chunk in deltas}
    with pq.ParquetFile(path, read_dictionary=sorted(folded)) as file:
        for at in range(len(groups)):
            yield from file.iter_batches(batch_rows, row_groups=[at], use_threads=False)


def _stated_bytes(leaf: Any, chunk: Any) -> int:
    """What a column chunk takes when read, as far as the footer tells."""
    if leaf.max_repetition_level and "DELTA_BYTE_ARRAY" in chunk.encodings:
        return int(chunk.num_values * chunk.total_uncompressed_size)  # One row may hold them all.
    return int(max(chunk.total_uncompressed_size, chunk.num_values * leaf.length))


def _text_bytes(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type):
        lengths = pc.binary_length(array.dictionary).take(array.indices)
        return int(pc.sum(lengths).as_py() or 0)
    if pa.types.is_struct(array.type):
        return sum(map(_text_bytes, array.flatten()))
    return _text_bytes(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)


def _texts(array: pa.Array) -> list[str]:
    if pa.types.is_dictionary(array.type):
        words = _texts(array.dictionary)
        return ["" if at is None else words[at] for at in array.indices.to_pylist()]
    if pa.types.is_integer(array.type):
        array = array.cast(pa.string())
    if pa.types.is_string(array.type) or pa.types.is_large_string(array.type):
        return [text or "" for text in array.to_pylist()]
    return [cell_text(value) for value in array.to_pylist()]
