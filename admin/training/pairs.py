"""The outcome classifier's examples, from any table of labelled pairs."""

from collections.abc import Sequence

from admin.data.splits import split_rows
from admin.training.examples import Example, Splits
from counterspeech.outcomes import LEVELS
from counterspeech.sources.tables import Row
from counterspeech.threads import Formula, incivility_level

HELPING_HEAD = {"hostility": ("civil", "hostile")}


def as_examples(rows: Sequence[Row], cuts: tuple[float, float] | None) -> list[Example]:
    examples = []
    for row in rows:
        labels = {head: row[head] for head in LEVELS if row[head]}
        if row["reply_hostile"]:
            labels["hostility"] = "hostile" if row["reply_hostile"] == "1" else "civil"
        if cuts and row.get("incivility_score"):
            labels["incivility"] = incivility_level(float(row["incivility_score"]), cuts)
        examples.append(Example(row["reply"], labels, row["comment"]))
    return examples


def pair_splits(rows: Sequence[Row], formula: Formula) -> tuple[Splits, tuple[float, float] | None]:
    """Where pairs have a score, their levels come from the quartiles of the training pairs
    alone.
    """
    parts = split_rows(rows)
    scores = [float(row["incivility_score"]) for row in parts[0] if row.get("incivility_score")]
    cuts = formula.cuts(scores) if scores else None
    return Splits(*(as_examples(part, cuts) for part in parts)), cuts
