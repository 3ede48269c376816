"""A Waksman network of any size (Beauquier and Darrot 2002): switches that can make any order.

The rows stay in place. A layer of entry switches joins rows 2i and 2i + 1. The even rows then go
through a network of their own, and so do the odd rows, and a layer of exit switches joins the same
pairs again. If the last row is in a pair, that pair needs no exit switch. So at level d a switch
joins row i, whose bit d is 0, with row i + 2^d. n rows take n⌈log₂ n⌉ − 2^⌈log₂ n⌉ + 1 switches.
"""

from dataclasses import dataclass

import numpy as np

from mpc import kernel
from mpc.typing import Array


@dataclass(frozen=True)
class Layer:
    is_exit: bool
    level: int
    switches: int

    def firsts(self, tile: slice) -> Array:
        """The first row of some of the switches. The second is 2^level further on."""
        numbers = np.arange(tile.start, tile.stop)
        numbers += numbers & -(1 << self.level)
        return numbers


def layers(count: int) -> list[Layer]:
    """Those of the network for `count` rows, from its inputs to its outputs."""

    def layer(is_exit: bool, level: int) -> Layer:
        stride = 1 << level
        blocks, rest = divmod(max(0, count - (stride << is_exit)), 2 * stride)
        return Layer(is_exit, level, blocks * stride + min(rest, stride))

    levels = range(max(0, count - 1).bit_length())
    return [layer(False, d) for d in levels] + [layer(True, d) for d in reversed(levels[:-1])]


def switches(count: int) -> int:
    return sum(layer.switches for layer in layers(count))


def route(order: Array) -> Array:
    """Whether each switch crosses, layer after layer, so that output j takes input order[j]."""
    count = len(order)
    if count < 2:
        return np.empty(0, np.uint8)
    settings = np.empty((2, (count - 1).bit_length(), count // 2), np.uint8)
    kernel.current().route(order.astype(np.uint32), settings)
    return np.concatenate(
        [settings[int(each.is_exit), each.level, : each.switches] for each in layers(count)]
    )
