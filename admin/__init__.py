"""What a study lead uses: training, studies, evaluation and the command line."""

import os

# These libraries read their switches once, at import. Every command and the app start
# here; `counterspeech` itself leaves a notebook's environment alone.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # `models.progress` draws ours.
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
