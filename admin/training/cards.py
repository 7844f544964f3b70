"""The Markdown card that stands beside each trained model."""

from pathlib import Path
from typing import Any

from admin.data.markdown import markdown_table
from counterspeech.models.manifest import Manifest

PURPOSES = {
    "detector": "Says whether a comment is identity hate, a personal attack or a threat, and "
    "which group it is about.",
    "fit": "Says whether a reply to a comment is suitable, relevant and effective, and which "
    "faults it has.",
    "screen": "Says whether a reply is hostile, and whether it sides with the comment.",
    "outcomes": "Predicts the incivility of the conversation after a reply, and whether the "
    "comment's author comes back. It is checked in English only.",
    "judge": "Predicts the same outcomes as the serving classifier, from other threads and with "
    "another encoder. It is only for evaluation: it never selects or rewards.",
    "grammar": "Says whether a sentence is grammatical, for an approximation of GRUEN.",
    "finetuned": "A LoRA adapter, fine-tuned on counterspeech.",
    "rl_civility": "A LoRA adapter, rewarded for replies predicted to lead to low incivility.",
    "rl_reentry": "A LoRA adapter, rewarded for replies predicted to bring the author back "
    "without hate.",
}
CURVE_POINTS = 12
MAX_COLUMNS = 4


def _head_section(name: str, figures: dict[str, Any]) -> list[str]:
    columns = [key for key in figures["model"] if key != "macro_f1"]
    columns = columns if len(columns) <= MAX_COLUMNS else ["weighted"]
    rows = [
        [
            title,
            *(" / ".join(f"{value:.2f}" for value in figures[key][column]) for column in columns),
            f"{figures[key]['macro_f1']:.3f}",
        ]
        for key, title in (("majority", "Majority baseline"), ("model", "This model"))
    ]
    auc = ", ".join(f"{label} {value:.3f}" for label, value in figures["auc"].items())
    return [
        f"### {name} ({figures['examples']:,} examples)",
        markdown_table(["P / R / F1", *columns, "macro F1"], rows),
        f"AUC: {auc}. Calibration error: {figures['calibration_error']}. "
        f"Spearman correlation of score with length: {figures['length_correlation']}.",
    ]


def _curve_section(curve: list[dict[str, float]]) -> list[str]:
    size = -(-len(curve) // CURVE_POINTS)
    names = [name for name in curve[0] if name != "step"]
    rows = [
        [int(part[-1]["step"]), *(f"{sum(p[n] for p in part) / len(part):.3f}" for n in names)]
        for part in (curve[at : at + size] for at in range(0, len(curve), size))
    ]
    note = "Each row is the mean of the steps since the row before."
    return ["## Training curves", note, markdown_table(["step", *names], rows)]


def write_card(folder: Path, slot: str, manifest: Manifest) -> None:
    training = manifest.training
    counts = ", ".join(f"{count:,} {part}" for part, count in training["examples"].items())
    parts = [
        f"# {slot}",
        f"{PURPOSES[slot]} Base model: `{manifest.base_model}`.",
        "## Data and terms",
        training["about"] or "Not stated by whoever trained it.",
        f"Examples: {counts}.",
        "## Command",
        f"    {training['command']}",
    ]
    for test, heads in manifest.metrics.items():
        parts.append("## On the test split" if test == "test" else f"## On `{test}`")
        parts += [line for name, figures in heads.items() for line in _head_section(name, figures)]
    if training.get("curve"):
        parts += _curve_section(training["curve"])
    (folder / "README.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")
