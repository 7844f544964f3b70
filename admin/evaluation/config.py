"""An evaluation run's options."""

from pydantic import Field

from admin.task import Task
from counterspeech.sources.choices import AUTOMATIC, Choices


class EvaluationConfig(Task):
    """Draft with several methods for the same comments, and compare them."""

    kind = "evaluation"

    name: str
    """A name for the run. Using it again with the same data resumes the run, or adds to it."""
    data: str = ""
    """A corpus's name, or the path of a table of comments and reference replies."""
    methods: str = "ours"
    """`ours`, `paper`, or the names of their rows, with commas between. `finetuned@NAME` uses an
    adapter that is not active.
    """
    comments: int = Field(100, ge=1)
    whole: bool = False
    """Sample from the whole corpus, not only from its test split."""
    replies: str | None = None
    """Draft nothing, and measure this file on the server: comment, reply, reference, method."""
    max_tokens: int | None = Field(None, ge=1)
    """Cut drafts off here, to save time. The paper's rows otherwise run to 512 tokens."""
    seed: int = Field(0, ge=0, lt=2**31)
    choices: Choices = AUTOMATIC
