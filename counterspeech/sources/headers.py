"""Telling a table's header from a title above it, and from the data below."""

from collections.abc import Collection, Sequence

from counterspeech.sources.columns import ALIASES, column_key, keys_of

SEARCH_ROWS = 20
_KNOWN = keys_of(ALIASES)

Cells = Sequence[str]


def known_names(cells: Cells, keys: Collection[str]) -> int:
    """How many columns that we know this row names, if it names one that is expected."""
    names = set(map(column_key, cells))
    return len(names & {*keys, *_KNOWN}) if not names.isdisjoint(keys) else 0


def header_index(rows: Sequence[Cells], keys: Collection[str]) -> int:
    """The first row that is not a title. `keys` are the names of the expected columns.

    A cell that reads "comment" does not make a later row the header: the rows above it must
    look like a preamble too.
    """
    widths = [_width(cells) for cells in rows]
    names = [known_names(cells, keys) for cells in rows]
    filled = [at for at, width in enumerate(widths) if width]
    if not filled:
        return 0
    best = next((at for at in filled if names[at] or not _is_title(rows, widths, at)), filled[0])
    for at in (at for at in filled[:-1] if at > best and names[at]):
        below = [widths[later] for later in filled if later > at]
        wider = widths[at] > max(widths[:at]) and sum(w > 1 for w in below) * 2 >= len(below)
        mostly_names = names[at] > max(1, names[best]) and names[at] * 2 > widths[at]
        # As in "Exported by, Ann", a blank row, and then the table.
        after_gap = widths.index(0, best) == at - 1 if widths[at - 1] == 0 else False
        set_apart = after_gap and not names[best] and all(map(_is_name, rows[at]))
        if (wider and names[at] >= names[best]) or mostly_names or set_apart:
            best = at
    return best


def _width(cells: Cells) -> int:
    """Up to the last cell that is filled."""
    return max((at for at, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _is_title(rows: Sequence[Cells], widths: Sequence[int], at: int) -> bool:
    """A cell alone in its row, above a gap or above rows that are wider."""
    below = widths[at + 1 :]
    if widths[at] > 1 or not any(below):
        return False
    padded = len(rows[at]) > 1
    return padded or not below[0] or (len(below) > 1 and 1 not in below)


def _is_name(cell: str) -> bool:
    text = cell.strip()
    return len(text.split()) <= 2 and not text[:1].isdigit() and not text.endswith((".", "!"))
