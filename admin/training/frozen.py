"""Skipping the layers under the trained ones for tokens that they have already read.

Those layers never change, and PPO reads each reply three times or more.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor, nn

Prefix = tuple[int, ...]
"""A token, with all that it can see before it."""


def prefixes(tokens: Tensor, visible: Tensor) -> list[Prefix]:
    return [tuple(tokens[row].tolist()) for row in visible]


def _is_frozen(layer: nn.Module) -> bool:
    return not any(parameter.requires_grad for parameter in layer.parameters())


class FrozenLayers:
    def __init__(self, policy: Any) -> None:
        self._layers = list(takewhile(_is_frozen, policy.get_decoder().layers))
        self._outputs: dict[Prefix, Tensor] = {}

    def forget(self) -> None:
        self._outputs.clear()

    @contextmanager
    def recording(self, read: Sequence[Prefix]) -> Iterator[None]:
        def keep(layer: Any, inputs: Any, states: Tensor) -> None:
            self._outputs.update(zip(read, states[0].clone(), strict=True))

        hooks = [layer.register_forward_hook(keep) for layer in self._layers[-1:]]
        try:
            yield
        finally:
            for hook in hooks:
                hook.remove()

    @contextmanager
    def skipped(self, read: Sequence[Prefix]) -> Iterator[None]:
        """Every prefix must have been recorded."""
        if self._layers:
            states = torch.stack([self._outputs[prefix] for prefix in read])[None]
        for layer in self._layers:
            layer.forward = lambda *inputs, **options: states
        try:
            yield
        finally:
            for layer in self._layers:
                del layer.forward
