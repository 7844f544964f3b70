"""What counts as breaking the release: anything removed or changed. Additions do not count."""

import json
import math

from tests.release.outside import FIXTURE


def recorded(name):
    return json.loads((FIXTURE / f"{name}.json").read_text(encoding="utf-8"))


def _kind(value):
    return "number" if type(value) in (int, float) else type(value).__name__


def changes(released, now, tolerance=1e-9, where=""):
    """Each released value that is gone or different. An object may have gained fields."""
    if _kind(released) != _kind(now):
        return [f"{where}: {released!r} became {now!r}"]
    if isinstance(released, dict):
        found = [f"{where}/{key} is gone" for key in released if key not in now]
        for key in (key for key in released if key in now):
            found += changes(released[key], now[key], tolerance, f"{where}/{key}")
        return found
    if isinstance(released, list):
        if len(released) != len(now):
            return [f"{where}: {len(released)} entries became {len(now)}"]
        pairs = enumerate(zip(released, now, strict=True))
        return [one for at, pair in pairs for one in changes(*pair, tolerance, f"{where}/{at}")]
    if _kind(released) == "number" and math.isclose(released, now, abs_tol=tolerance):
        return []
    return [] if released == now else [f"{where}: {released!r} became {now!r}"]


def changes_of_form(released, now, nullable=False, where=""):
    """As `changes`, for answers whose values move with the bundled models: only types count."""
    if released is None or (nullable and now is None):
        return []
    if _kind(released) != _kind(now):
        return [f"{where}: a {_kind(released)} became {now!r}"]
    found = []
    if isinstance(released, dict):
        found += [f"{where}/{key} is gone" for key in released if key not in now]
        for key in (key for key in released if key in now):
            found += changes_of_form(released[key], now[key], nullable, f"{where}/{key}")
    elif isinstance(released, list):
        if released and not now and isinstance(released[0], dict):
            found.append(f"{where} is empty")
        for at, pair in enumerate(zip(released, now, strict=False)):
            found += changes_of_form(*pair, nullable, f"{where}/{at}")
    return found
