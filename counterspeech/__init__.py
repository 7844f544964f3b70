"""Draft, screen and rank replies to hate comments.

`detect`, `score` and `suggest` are the supported Python interface. The modules are internal.
"""

from counterspeech.notebook import detect, score, suggest

__all__ = ["__version__", "detect", "score", "suggest"]
__version__ = "0.1.0"
