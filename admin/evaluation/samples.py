"""A run's drafts, stored as they are written, so that rows share them and a run resumes."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from admin.evaluation.config import EvaluationConfig
from admin.evaluation.report import results_file
from admin.studies.design import Arm
from counterspeech.drafting.options import MAX_DRAFTS, SEEDS
from counterspeech.files import replacing
from counterspeech.services import Services
from counterspeech.text import digest, fraction


def sample_folder(services: Services, config: EvaluationConfig, arm: Arm) -> Path:
    """Rows with the same model, adapter and prompt have the same folder."""
    found = services.suggester.with_generator(arm.model).writer.adapter(arm.options())
    adapter = found and found.version
    prompt = "baseline" if arm.baseline or adapter else arm.outcome.value
    key = [arm.model or services.settings.generator, adapter, arm.paper, prompt, config.seed]
    key += [config.max_tokens] if config.max_tokens else []
    return results_file(services.settings, config.name).parent / "samples" / digest(str(key))


def _stored(path: Path) -> list[str]:
    return json.loads(path.read_text()) if path.is_file() else []


def samples(
    services: Services, config: EvaluationConfig, arm: Arm, comments: Sequence[str], count: int
) -> Iterator[tuple[str, list[str]]]:
    """Each comment with `count` drafts or more. Comments share a batch, because a step costs
    nearly as much for one unfinished draft as for five.
    """
    suggester = services.suggester.with_generator(arm.model)
    folder, together = sample_folder(services, config, arm), max(2, MAX_DRAFTS // count)
    for start in range(0, len(comments), together):
        paths = {c: folder / f"{digest(c)}.json" for c in comments[start : start + together]}
        texts = {comment: _stored(path) for comment, path in paths.items()}
        if lacking := {c: count - len(own) for c, own in texts.items() if len(own) < count}:
            first = next(iter(lacking))
            seed = int(fraction(f"{config.seed} {len(texts[first])} {first}") * SEEDS)
            options = arm.options(seed)
            briefs = {suggester.brief(comment, options): n for comment, n in lacking.items()}
            drafted = suggester.writer.write_together(briefs, options, config.max_tokens)
            for comment, new in drafted.items():
                texts[comment] += new
                with replacing(paths[comment]) as draft:
                    draft.write_text(json.dumps(texts[comment]))
        yield from texts.items()
