"""Live platforms, with a module for each. `protocol.Platform` is all that the app sees."""

from counterspeech.sources.platforms.discourse import Discourse
from counterspeech.sources.platforms.matrix import Matrix
from counterspeech.sources.platforms.protocol import Platform
from counterspeech.sources.platforms.reddit import Reddit
from counterspeech.sources.platforms.wordpress import WordPress

PLATFORMS: dict[str, type[Platform]] = {
    "matrix": Matrix,
    "wordpress": WordPress,
    "reddit": Reddit,
    "discourse": Discourse,
}
