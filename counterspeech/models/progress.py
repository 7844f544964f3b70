"""The one progress bar for getting a model ready. The terminal draws it, and the page reads it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tqdm import tqdm

_bars: list[tqdm] = []


@dataclass(frozen=True)
class Progress:
    share: float
    text: str


@contextmanager
def progress_bar(label: str, total_bytes: int) -> Iterator[Callable[[int], object]]:
    """Yields a function that takes the number of bytes that are newly done."""
    with tqdm(
        desc=label,
        total=total_bytes,
        unit="B",
        unit_scale=True,
        mininterval=0.5 if sys.stderr.isatty() else 10,  # A log keeps every redrawing.
        bar_format="{desc} |{bar}| {n_fmt}B of {total_fmt}B, {remaining} left",
    ) as bar:
        _bars.append(bar)
        try:
            yield bar.update
        finally:
            # Bars are equal if they have the same place on the screen.
            _bars[:] = [other for other in _bars if other is not bar]


def current_progress() -> Progress | None:
    for bar in _bars[:1]:
        text = f"{bar.desc}: {bar.n / 1e9:.2f} of {bar.total / 1e9:.2f} GB"
        if bar.n:
            seconds = bar.format_dict["elapsed"] * (bar.total - bar.n) / bar.n
            text += f", {tqdm.format_interval(seconds)} left"
        return Progress(bar.n / max(bar.total, 1), text)
    return None
