"""Draft, screen and rank replies to hate comments.

The supported interface is the `counterspeech` command and its JSON. Python modules are internal.
"""

import os

__version__ = "0.1.0"

# These libraries read their switches once, at import.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # `models.progress` draws ours.
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
