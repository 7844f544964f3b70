"""How often an experiment's interval covers the truth, and whether the planner keeps its promise.

python -m benchmarks.experiments
"""

from benchmarks.harness.simulated import coverage_and_power
from counterspeech.moderation.experiments.design import Design

NO_REPLY, EMPATHY, FACTS = (
    {"kind": "no_reply"},
    *({"kind": "style", "value": s} for s in ("empathy", "facts")),
)
DESIGNS = {
    "A share, two arms": {"arms": [NO_REPLY, EMPATHY], "effect": -0.15},
    "A share, three arms at 2:1:1": {
        "arms": [NO_REPLY | {"share": 2}, EMPATHY, FACTS],
        "effect": -0.15,
    },
    "Incivility, two arms": {"arms": [NO_REPLY, EMPATHY], "primary": "incivility", "effect": -0.4},
    "Incivility, power 0.9": {
        "arms": [NO_REPLY, EMPATHY],
        "primary": "incivility",
        "effect": -0.6,
        "power": 0.9,
    },
}

if __name__ == "__main__":
    for name, values in DESIGNS.items():
        design = Design(name=name, seed=0, **values)
        authors, first, every, power = coverage_and_power(design, runs=1000)
        print(
            f"| {name} | {authors} | {first:.1%} | {every:.1%} | {design.power:.0%} | {power:.1%} |"
        )
