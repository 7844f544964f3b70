"""Replies and comments as a classifier was trained to read them."""

from collections.abc import Sequence

from counterspeech.models.manifest import ClassifierManifest
from counterspeech.reading.groups import without_identities
from counterspeech.reading.plaintext import prepared


def as_trained(
    manifest: ClassifierManifest, texts: Sequence[str], contexts: Sequence[str]
) -> tuple[Sequence[str], Sequence[str]]:
    if manifest.prepared_text:
        texts, contexts = list(map(prepared, texts)), list(map(prepared, contexts))
    if manifest.masks_identities:
        texts = list(map(without_identities, texts))
    return texts, contexts
