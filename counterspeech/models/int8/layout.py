"""Where each bit of a weight lies, for the code that packs weights and the code that reads them.

A weight's upper five bits and its lower three lie in separate arrays, called planes. Decoding
waits for memory, so it reads the upper plane alone. Prompts read both.

    a plane          uint8   [panel, group, step, byte, PANEL, 4]
    weights' scales  float32 [panel, group, PANEL]
    quantised rows   int8    [group, row, GROUP], with a scale and a sum for each [group, row]

A panel is `PANEL` outputs, and a group is `GROUP` inputs that share a scale. The processor
multiplies four unsigned bytes by four signed ones, so a weight is stored plus 128, and a step
takes four channels from each eighth of a group. Eight weights fill five bytes of the upper plane
and three of the lower.
"""

from dataclasses import dataclass

GROUP = 256
PANEL = 32
STEPS = GROUP // 8 // 4

DECODING_BITS = 5
"""With four, Granite's next-token distribution was four times as far from its own."""
PLANE_BITS = (DECODING_BITS, 8 - DECODING_BITS)


@dataclass(frozen=True)
class Field:
    """Some neighbouring bits of a weight, which lie in one byte of a plane."""

    plane: int
    byte: int
    shift: int
    """How far left they move, from that byte into the weight. It may be negative."""
    mask: int
    """Their place in the weight."""


def fields(eighth: int) -> list[Field]:
    """The fields of one of the eight weights that share their bytes."""
    masks: dict[tuple[int, int, int], int] = {}
    for plane, (width, lowest) in enumerate(zip(PLANE_BITS, (PLANE_BITS[1], 0), strict=True)):
        for bit in range(lowest, lowest + width):
            byte, place = divmod(eighth * width + bit - lowest, 8)
            key = (plane, byte, bit - place)
            masks[key] = masks.get(key, 0) | 1 << bit
    return [Field(*key, mask) for key, mask in masks.items()]
