"""The methods that a run can compare: ours, and every row of the paper's Table 2."""

from typing import Any

from admin.studies.design import Arm
from counterspeech.errors import UserError
from counterspeech.outcomes import Outcome

CORPORA = ("conan", "multiconan", "benchmark-gab", "benchmark-reddit")
LARGER_MODEL = "meta-llama/Llama-2-13b-chat-hf"


def _row(name: str, method: str, **choices: Any) -> Arm:
    return Arm.checked({"name": name, "method": method, **choices})


REFERENCE = _row("reference", "reference")
OURS = [
    *(_row(f"prompt-{o}", "prompt", outcome=o) for o in Outcome),
    *(_row(f"select{k}-{o}", "select", outcome=o, k=k) for o in Outcome for k in (5, 10)),
    _row("finetuned", "finetuned"),
    *(_row(f"rl-{o}", "rl", outcome=o) for o in Outcome),
    REFERENCE,
]
PAPER = [
    _row("paper-baseline", "prompt", paper=True, baseline=True),
    _row("paper-baseline-13b", "prompt", paper=True, baseline=True, model=LARGER_MODEL),
    *(_row(f"paper-{o}", "prompt", paper=True, outcome=o) for o in Outcome),
    *(
        _row(
            f"paper-select{k}-{'baseline-' * plain}{o}",
            "select",
            paper=True,
            baseline=plain,
            outcome=o,
            k=k,
        )
        for k in (5, 10)
        for plain in (True, False)
        for o in Outcome
    ),
    *(
        _row(f"paper-finetuned-{name}", "finetuned", paper=True, adapter=name)
        for name in (*CORPORA, *Outcome)
    ),
    *(
        _row(f"paper-rl-{start}-{o}", "rl", paper=True, outcome=o, adapter=f"from-{start}")
        for start in ("base", "benchmark-reddit")
        for o in Outcome
    ),
    REFERENCE,
]
PRESETS = {"ours": OURS, "paper": PAPER}


def _named(name: str) -> list[Arm]:
    known = PRESETS | {arm.name: [arm] for arm in OURS + PAPER}
    row, _, adapter = (part.strip() for part in name.partition("@"))
    if not (arms := known.get(row.lower())):
        raise UserError(f"There is no method '{row[:60]}'. There are: {', '.join(known)}.")
    if not adapter:
        return arms
    if len(arms) > 1 or arms[0].method not in ("finetuned", "rl"):
        raise UserError(f"'{row}' takes no adapter, so it cannot be followed by @.")
    own = {"name": f"{arms[0].name}@{adapter}", "adapter": adapter}
    return [Arm.checked(arms[0].model_dump() | own)]


def chosen_rows(methods: str) -> list[Arm]:
    return list({arm.name: arm for name in methods.split(",") for arm in _named(name)}.values())


def how_to_get(arm: Arm) -> str:
    """The commands that make what this row needs."""
    train = "counterspeech train"
    if arm.model:
        return f"hf download {arm.model}"
    if arm.adapter in CORPORA:
        return (
            f"counterspeech data download {arm.adapter}; "
            f"{train} lora --paper --data {arm.adapter} --name {arm.adapter}"
        )
    if arm.adapter in list(Outcome):
        return (
            f"{train} lora --paper --data LABELLED_PAIRS --only {arm.adapter} --name {arm.adapter}"
        )
    if (arm.adapter or "").startswith("from-"):
        start = "" if arm.adapter == "from-base" else " --start-from benchmark-reddit"
        return (
            f"{train} rl --paper --data benchmark-reddit --outcome "
            f"{arm.outcome}{start} --name {arm.adapter}"
        )
    kind = "lora" if arm.method == "finetuned" else f"rl --outcome {arm.outcome}"
    return (
        f"{train} {kind} --data CORPUS --name NAME; "
        f"counterspeech models activate {arm.options().slot} NAME"
    )
