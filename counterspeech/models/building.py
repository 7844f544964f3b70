"""Building transformers' models one at a time.

While it builds one, transformers swaps torch's default dtype and its own weight tying for the
whole process. Two threads at once would each put back the other's, and spoil every later model.
"""

import threading
from collections.abc import Callable
from typing import Any

_BUILDING = threading.Lock()


def built(build: Callable[..., Any], source: Any, **options: Any) -> Any:
    with _BUILDING:
        return build(source, **options)
