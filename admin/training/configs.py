"""Each trainer's options."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from admin.task import Task
from counterspeech.errors import UserError
from counterspeech.outcomes import Outcome
from counterspeech.sources.choices import AUTOMATIC, Choices


class TrainingConfig(Task):
    name: str
    """A name for the result."""
    data: str
    """A corpus's name, or the path of a table."""
    about: str = ""
    """For the model's card: where the data comes from, and its terms."""
    seed: int = Field(0, ge=0, lt=2**31)
    choices: Choices = AUTOMATIC


class LabelConfig(Task):
    """Derive pairs and their outcomes from threads, and keep them as a corpus."""

    kind = "label"

    name: str
    """A name for the corpus."""
    data: str
    """The path of a table of threads."""
    max_posts: int | None = Field(None, ge=1)
    """Use a fixed random sample of whole threads, of about this many posts."""
    all_replies: bool = False
    """Also pair the replies to comments that are not hostile, for a first round of training."""
    choices: Choices = AUTOMATIC


class ClassifierConfig(TrainingConfig):
    """Train, calibrate and measure a classifier."""

    kind = "classifier"
    paper_values: ClassVar = {
        "base_model": "FacebookAI/roberta-base",
        "learning_rate": 1e-5,
        "batch_size": 16,
        "epochs": 5,
        "start_from": None,
    }

    slot: Literal["outcomes", "judge", "detector", "fit", "screen", "grammar"] = "outcomes"
    """What it is for. The last four take the folder of public corpora as their data; the
    detector and the fit model also take the team's decisions or judgments.
    """
    base_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A BERT- or RoBERTa-style encoder: a hub name or a folder."""
    start_from: str | None = None
    """Continue from a model, in its shape: SLOT for its active one, or SLOT/NAME."""
    check: str | None = None
    """Labelled pairs from elsewhere, to measure on as well."""
    words: str | None = None
    """Labelled pairs, the more the better, from which to learn a weight for each word as well."""
    contrast: str | None = None
    """The folder of public corpora: also learn to score a civil reply over an insult as long."""
    teach: int = Field(0, ge=0)
    """For a detector on the public corpora: how many texts the generator labels as well."""
    second_reading: int = Field(0, ge=0)
    """For the same: on how many validation texts the second reading's weights are fitted."""
    balanced: bool = False
    """Leave out examples of the commonest label until it is no commoner than the next."""
    max_examples: int | None = Field(None, ge=1)
    """Use a random sample of this size from each split, for a quick trial."""
    epochs: float = Field(2, ge=0)
    """With 0, the starting encoder stays as it is, and only gains a second reading or words."""
    learning_rate: float = Field(1.5e-3, gt=0, lt=1)
    batch_size: int = Field(32, ge=1)
    """Examples for each step, over all processes."""
    lora_rank: int = Field(16, ge=1)
    text_tokens: int = Field(126, ge=8, le=380)
    """How much of the reply is read (for the detector, of the comment)."""
    context_tokens: int = Field(48, ge=0, le=128)
    """How much of the comment is read beside the reply."""

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not (self.epochs or (self.start_from and (self.second_reading or self.words))):
            raise UserError(
                "With no epochs, start from a model, and add a second reading or words."
            )
        if self.words and self.slot not in ("outcomes", "judge"):
            raise UserError(f"Word weights predict outcomes, so a {self.slot} model takes none.")
        if self.choices != AUTOMATIC and self.slot not in ("outcomes", "judge"):
            raise UserError(f"A {self.slot} model's data has a fixed form: give no table options.")
        return self

    @property
    def model_slot(self) -> str:
        return self.slot


def lesson_config(slot: Literal["fit", "detector"], name: str) -> ClassifierConfig:
    """Continue the active model on the team's corpus: small, so in small steps."""
    return ClassifierConfig(
        name=name,
        data=name,
        slot=slot,
        start_from=slot,
        about="This team's own judgments and decisions, on top of the starting model's data.",
        epochs=3,
        learning_rate=5e-4,
        batch_size=8,
    )


class AdapterConfig(TrainingConfig):
    whole: bool = False
    """Train on the whole corpus, leaving no test split to evaluate on."""
    lora_rank: int = Field(16, ge=1)
    lora_alpha: int = Field(32, ge=1)
    top_layers: int | None = Field(None, ge=1)
    """Train only this many of the last layers, which shortens the backward pass."""
    paper_prompt: bool = False
    """Train, and later draft, with the paper's baseline prompt."""
    int8: bool = False
    """Run the frozen weights in int8, which is faster and smaller. For x86 CPUs."""


class LoraConfig(AdapterConfig):
    """Fine-tune the generator on replies, with LoRA."""

    kind = "lora"
    paper_values: ClassVar = {"learning_rate": 1e-4, "paper_prompt": True, "screened": False}

    only: Outcome | None = None
    """Keep only the pairs that have this outcome."""
    predicted: bool = False
    """Take that outcome from the classifier, not from the corpus's labels."""
    screened: bool = True
    """Leave out replies that fail a screen."""
    max_examples: int | None = Field(None, ge=1)
    epochs: float = Field(1, gt=0)
    learning_rate: float = Field(2e-4, gt=0, lt=1)
    warmup: float = Field(0.1, ge=0, lt=1)
    batch_size: int = Field(8, ge=1)
    """Examples for each step, in each process."""
    lora_dropout: float = Field(0.05, ge=0, lt=1)

    @property
    def model_slot(self) -> str:
        return "finetuned"


class RlConfig(AdapterConfig):
    """Train the generator on the classifiers' reward."""

    kind = "rl"
    paper_values: ClassVar = {
        "algorithm": "ppo",
        "reward": "paper",
        "steps": 100,
        "beta": 0.1,
        "target_kl": 6.0,
        "gae_lambda": 0.95,
        "ppo_epochs": 4,
        "learning_rate": 1.41e-5,
        "batch_size": 32,
        "samples": 1,
        "max_tokens": 256,
        "temperature": 1.0,
        "paper_prompt": True,
    }

    outcome: Outcome = Outcome.CIVILITY
    algorithm: Literal["ppo", "rloo"] = "ppo"
    start_from: str | None = None
    """A fine-tuned adapter's name, such as `bundled`, which also sets the rank, and which
    layers can be trained. Without it, the base model.
    """
    reward: Literal["merit", "expected", "paper"] = "merit"
    """Merit or the expected 2/1/0 value, less a penalty for flags; or the label's 2/1/0."""
    flag_penalty: float = Field(0.2, ge=0)
    steps: int = Field(16, ge=1)
    """At most. More steps raise the reward, and make the replies more alike."""
    validate_every: int = Field(0, ge=0)
    """Measure PPO's reward on validation comments this often, and stop once it levels off."""
    batch_size: int = Field(16, ge=2)
    """Replies for each step, in each process."""
    samples: int = Field(4, ge=1)
    """Replies to each comment."""
    learning_rate: float = Field(2e-4, gt=0, lt=1)
    beta: float = Field(0.002, ge=0)
    """The weight of the KL distance to the starting model."""
    target_kl: float | None = Field(None, gt=0)
    """PPO adapts beta to hold the distance here. Without it, beta is fixed."""
    gae_lambda: float = Field(0.98, ge=0, le=1)
    ppo_epochs: int = Field(2, ge=1)
    max_tokens: int = Field(56, ge=1)
    temperature: float = Field(0.7, gt=0)
    collapse_below: float = Field(0.2, ge=0, le=1)
    """Stop if distinct-2 stays under this for three steps."""

    @property
    def model_slot(self) -> str:
        return f"rl_{self.outcome}"
