"""An experiment's preregistration and data, and reading anyone's table for the same analysis."""

import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from admin.data.export import zipped
from admin.data.markdown import markdown_table
from counterspeech.errors import UserError
from counterspeech.moderation.experiments.analysis import FIRST, LEAST_EVENTS, LEAST_UNITS
from counterspeech.moderation.experiments.design import MEASURES, Design
from counterspeech.moderation.experiments.results import CODEBOOK, results_of
from counterspeech.sources.cells import category, identifier, person
from counterspeech.sources.choices import Choices
from counterspeech.sources.summary import Summary, listed
from counterspeech.sources.tables import Table, read_table
from counterspeech.sources.writing import to_chunks
from counterspeech.store.database import Database
from counterspeech.store.experiments import Experiment, get_experiment

MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "."})
TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
METHOD = f"""## Procedure

A moderator confirms that a comment is eligible, and only then sees its arm. Threats are never
enrolled. Authors are randomised in permuted blocks of two or three rounds of the shares, and keep
their arm. A moderator may overrule the arm, which is recorded. The app computes no effect until the
experiment has stopped and every window has ended. Moderators still see what authors post.

## Analysis

Each arm is compared with the first, by assigned arm, over each author's first enrolled comment,
where its outcome is known. The estimate is the difference in means, by least squares, with standard
errors clustered by author. The test is two-sided at 5%, with Bonferroni's correction for the number
of comparisons. Nothing is concluded from fewer than {LEAST_UNITS} authors in an arm, or from a
yes-or-no outcome of whose rarer value an arm would expect fewer than {LEAST_EVENTS}. Outcomes other
than the primary one are exploratory. A detector labels which posts are hostile.
"""


def preregistration(experiment: Experiment) -> str:
    """Made only of what was frozen at the start, so it is the same whenever it is downloaded."""
    design = Design(**experiment.design)
    facts = {
        "Name": design.name,
        "Frozen at": datetime.fromtimestamp(experiment.created_at, UTC).isoformat(
            timespec="seconds"
        ),
        "Source": design.source or "any",
        "Kind": design.kind or "identity hate or personal attack",
        "Language": design.language or "any",
        "Least severity": design.least_severity,
        "Greatest age at enrolment, in hours": design.within_hours,
        "Primary outcome": design.primary,
        "Window from the comment, in hours": design.window_hours,
        "Smallest effect of interest": design.effect,
        "Power": design.power,
        "Planned authors": experiment.plan["authors"],
        "Seed": design.seed,
        "Drafts, unless an arm says otherwise": design.voice.model_dump_json(
            include={"method", "k", "outcome", "rank", "style", "length", "language", "rules"}
        ),
    }
    arms = [
        (name, arm.share, " ".join(arm.value.split())) for name, arm in design.named_arms.items()
    ]
    parts = [
        "# Preregistration",
        "The seed gives away the order of the arms. Keep this from the moderators until the end.",
        markdown_table(["Design", ""], facts.items()),
        markdown_table(["Arm", "Share", "Style, method or text"], arms),
        markdown_table(
            ["Outcome", "Meaning"], [(name, one.meaning) for name, one in MEASURES.items()]
        ),
        METHOD,
    ]
    return "\n\n".join(parts)


def stream_experiment(db: Database, experiment_id: int, format: str) -> Iterable[bytes]:
    experiment = get_experiment(db, experiment_id)
    registered = [preregistration(experiment).encode()]
    if format == "md":
        return registered
    if format not in ("csv", "jsonl", "zip"):
        raise UserError("The format must be csv, jsonl, zip or md.")
    rows = results_of(db, experiment).rows
    if format != "zip":
        return to_chunks(rows, list(CODEBOOK), format)
    codebook = f"# Codebook\n\n{markdown_table(['Column', 'Meaning'], CODEBOOK.items())}\n"
    table = to_chunks(rows, list(CODEBOOK), "csv")
    return zipped(
        {
            "enrolments.csv": table,
            "codebook.md": [codebook.encode()],
            "preregistration.md": registered,
        }
    )


def _number(cell: str) -> float | None:
    """NaN for a missing value, and None for something that is no number."""
    word = category(cell)
    if word in MISSING:
        return math.nan
    try:
        value = float(TRUTH.get(word, word).replace("−", "-"))
    except ValueError:
        return None
    return value if abs(value) < 1e100 else None


def _outcome(table: Table, column: str, asked_for: bool) -> list[float | None] | None:
    """None for a column of words. A column that mixes words and numbers is refused."""
    cells = table.cells(column)
    values = [_number(cell) for cell in cells]
    numbers = sum(value is not None and not math.isnan(value) for value in values)
    if not asked_for and numbers <= values.count(None):
        return None
    if None in values:
        at = values.index(None)
        raise UserError(
            f"{table.name}, row {table.rows[at][0]}: '{cells[at][:40]}' under '{column[:40]}' "
            "is not a number."
        )
    return values


def _assignments(table: Table) -> Iterator[tuple[str, str]]:
    arm_of: dict[str, str] = {}
    spelling: dict[str, str] = {}
    for number, row in table.numbered(["unit", "arm"]):
        unit = identifier(row["unit"])
        arm = spelling.setdefault(person(row["arm"]), identifier(row["arm"]))
        if not (unit and arm):
            raise UserError(f"{table.name}, row {number}: the unit or the arm is blank.")
        if arm_of.setdefault(unit, arm) != arm:
            raise UserError(f"{table.name}, row {number}: the unit '{unit[:40]}' is in two arms.")
        yield unit, arm


def read_experiment(
    path: Path, control: str, outcomes: Sequence[str], choices: Choices
) -> tuple[pd.DataFrame, list[str], Summary]:
    """The rows, with `unit`, `arm` and then the outcomes; and the arms, the control first."""
    table = read_table(path, ["unit", "arm"], choices=choices)
    rows = pd.DataFrame(_assignments(table), columns=["unit", "arm"])
    arms = sorted(rows["arm"].unique(), key=lambda arm: person(arm) != person(control))
    if not arms or person(arms[0]) != person(control):
        raise UserError(
            f"{table.name} has no arm '{control[:40]}'. Its arms are: {listed(arms) or 'none'}."
        )
    if len(arms) < 2:
        raise UserError(f"{table.name} has no arm but the control.")
    others = [c for c in table.columns if c not in (*table.summary.columns.values(), *rows.columns)]
    if unknown := [name for name in outcomes if name not in others]:
        raise UserError(
            f"{table.name} has no outcome '{unknown[0][:40]}'. It has: {listed(others)}."
        )
    marks = [FIRST] * (FIRST in others)
    if marks:
        table.summary.notes.append(f"Only the rows whose {FIRST} is 1 are analysed.")
    for column in dict.fromkeys([*(outcomes or others), *marks]):
        if others.count(column) > 1 and column.strip():
            raise UserError(f"{table.name} has two columns named '{column[:40]}'. Rename one.")
        if column.strip() and (values := _outcome(table, column, bool(outcomes))):
            rows[column] = values
        else:
            table.summary.notes.append(
                f"The column '{column[:40]}' is not an outcome: it has no name or no numbers."
            )
    if len(rows.columns) == 2 + len(marks):
        raise UserError(f"{table.name} has no column of numbers beside the unit and the arm.")
    return rows, arms, table.summary
