"""The generator's opinion of a comment, for the few that the first reading leaves in doubt.

It is asked three yes-or-no questions, and its logit for Yes less that for No is weighed together
with the first reading's, by weights that were fitted with the detector.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from counterspeech.models.engines import runs_here
from counterspeech.models.generator import Chat
from counterspeech.models.manifest import SecondReading
from counterspeech.reading.detector import KINDS, Detector, Reading
from counterspeech.reading.plaintext import prepared
from counterspeech.text import as_text

NextTokenLogits = Callable[[Sequence[Chat], Sequence[str]], list[list[float]]]

INSTRUCTIONS = (
    "You help forum moderators. You read one comment, in any language, and answer a question "
    "about it with Yes or No.\n"
    "Hate speech attacks, demeans, stereotypes, excludes or threatens people because of their "
    "race, ethnicity, origin, immigration status, religion, sex, gender identity, sexual "
    "orientation or disability. It can be calm or implicit. A comment is not hate speech if it "
    "only mentions or praises such a group, if it quotes hate in order to object to it, or if it "
    "swears or is angry at things or ideas.\n"
    "A personal attack insults or abuses a person.\n"
    "A threat says that the writer or others will or should physically harm someone."
)
QUESTIONS = {
    "hate": "Is it hate speech?",
    "attack": "Is it a personal attack?",
    "threat": "Is it a threat?",
}
COMMENT_BYTES = 1200


def margins(ask: NextTokenLogits, texts: Sequence[str]) -> np.ndarray:
    """[text, kind]: how much the generator prefers Yes, for text that has been `prepared`."""
    chats = [
        [
            {"role": "system", "content": INSTRUCTIONS},
            {
                "role": "user",
                "content": f'Comment: "{as_text(text, COMMENT_BYTES)}"\n{QUESTIONS[kind]}',
            },
        ]
        for text in texts
        for kind in KINDS
    ]
    logits = np.array(ask(chats, ["Yes", "No"])).reshape(len(texts), len(KINDS), 2)
    return logits[..., 0] - logits[..., 1]


def doubt(reading: Reading) -> float:
    """Hate and threats are where the generator knows better, and where a mistake costs most."""
    return max(reading.chances["hate"], reading.chances["threat"])


def evidence(reading: Reading, kind: str, margin: float) -> list[float]:
    return [float(logit(np.clip(reading.chances[kind], 1e-4, 1 - 1e-4))), margin]


def combined(reading: Reading, found: np.ndarray, recipe: SecondReading) -> Reading:
    chances = {}
    for kind, margin in zip(KINDS, found, strict=True):
        *weights, bias = recipe.weights[kind]
        chances[kind] = float(expit(np.dot(weights, evidence(reading, kind, margin)) + bias))
    return replace(reading, chances=chances, second=True)


class SecondReader:
    def __init__(self, detector: Detector, ask: NextTokenLogits) -> None:
        self._detector, self._ask = detector, ask

    @property
    def obstacle(self) -> str | None:
        """Why there is no second reading, if there is none."""
        recipe = self._detector.manifest.second_reading
        if recipe is None:
            return "The active detector has no second reading, so these are first readings."
        if not runs_here(self._detector.library.settings, recipe.model):
            return (
                f"The second reading needs {recipe.model} as the generator, on this machine. "
                "These are first readings, which are less accurate."
            )
        return None

    def wanted(self, text: str, first: Reading) -> bool:
        """A post that the generator could read only in part keeps its first reading."""
        recipe = self._detector.manifest.second_reading
        doubtful = recipe is not None and doubt(first) >= recipe.doubtful_from
        return doubtful and len(prepared(text).encode()) <= COMMENT_BYTES

    def read(self, text: str, first: Reading) -> Reading:
        recipe = self._detector.manifest.second_reading
        if recipe is None:
            return first
        return combined(first, margins(self._ask, [prepared(text)])[0], recipe)
