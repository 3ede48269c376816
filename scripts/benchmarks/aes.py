"""An AES-128 circuit to measure with, so that the benchmark needs no file.

The S-box inverts in a tower of quadratic extensions of GF(2), where it takes 36 AND gates. Each
level is GF(q)[y] / (y² + y + ν), and an element is its low half followed by its high half.
"""

import functools
from collections.abc import Sequence

from mpc.circuits.builder import Builder, Word
from mpc.circuits.circuit import Circuit
from mpc.circuits.integers import constant

_NU = {1: 1, 2: 2, 4: 8}
"""By the bits of GF(q): an element for which y² + y + ν has no root."""


def _add(c: Builder, *words: Word) -> Word:
    return [functools.reduce(c.xor, bits) for bits in zip(*words, strict=True)]


def _times(c: Builder, x: Word, y: Word) -> Word:
    half = len(x) // 2
    if not half:
        return [c.and_(x[0], y[0])]
    low, high = _times(c, x[:half], y[:half]), _times(c, x[half:], y[half:])
    cross = _times(c, _add(c, x[:half], x[half:]), _add(c, y[:half], y[half:]))
    return _add(c, low, _times(c, high, constant(_NU[half], half))) + _add(c, cross, low)


def _product(x: int, y: int, bits: int = 8) -> int:
    """On constants, the builder does the arithmetic itself."""
    word = _times(Builder(), constant(x, bits), constant(y, bits))
    return sum(bit << i for i, bit in enumerate(word))


def _linear(c: Builder, images: Sequence[int], x: Word) -> Word:
    terms = [
        [bit * (image >> i & 1) for i in range(len(x))]
        for image, bit in zip(images, x, strict=True)
    ]
    return _add(c, *terms)


@functools.cache
def _squares(bits: int, factor: int) -> list[int]:
    return [_product(_product(1 << i, 1 << i, bits), factor, bits) for i in range(bits)]


def _inverse(c: Builder, x: Word) -> Word:
    half = len(x) // 2
    if half == 1:
        return _linear(c, _squares(2, 1), x)
    low, high = x[:half], x[half:]
    both = _add(c, low, high)
    norm = _add(c, _times(c, low, both), _linear(c, _squares(half, _NU[half]), high))
    scale = _inverse(c, norm)
    return _times(c, both, scale) + _times(c, high, scale)


@functools.cache
def _bases() -> tuple[list[int], list[int]]:
    """The maps from AES's field into the tower, and back through the S-box's linear part."""
    for root in range(2, 256):
        powers = [1]
        for _ in range(8):
            powers.append(_product(powers[-1], root))
        if powers[8] == powers[4] ^ powers[3] ^ powers[1] ^ 1:
            break
    images = [0]
    for power in powers[:8]:
        images += [image ^ power for image in images]
    back = [images.index(1 << i) for i in range(8)]
    spread = [x ^ x << 1 ^ x << 2 ^ x << 3 ^ x << 4 for x in back]
    return powers[:8], [(x ^ x >> 8) & 255 for x in spread]


def _substitute(c: Builder, x: Word) -> Word:
    into, back = _bases()
    return _add(c, _linear(c, back, _inverse(c, _linear(c, into, x))), constant(0x63, 8))


def _mix(c: Builder, column: list[Word]) -> list[Word]:
    pairs = [_add(c, column[i], column[(i + 1) % 4]) for i in range(4)]
    doubled = [_linear(c, [2, 4, 8, 16, 32, 64, 128, 0x1B], pair) for pair in pairs]
    return [_add(c, column[(i + 1) % 4], pairs[(i + 2) % 4], doubled[i]) for i in range(4)]


def aes_circuit() -> Circuit:
    """From a key and a block to the ciphertext, each read as a big-endian number."""
    c = Builder()
    key, state = ([w[i : i + 8] for i in range(120, -1, -8)] for w in (c.input(128), c.input(128)))
    for step in (1, 2, 4, 8, 16, 32, 64, 128, 27, 54):
        state = [_substitute(c, _add(c, *pair)) for pair in zip(state, key, strict=True)]
        state = [state[(i + 4 * (i % 4)) % 16] for i in range(16)]
        if step != 54:
            state = [byte for i in range(0, 16, 4) for byte in _mix(c, state[i : i + 4])]
        grown = [_substitute(c, key[i]) for i in (13, 14, 15, 12)]
        grown[0] = _add(c, grown[0], constant(step, 8))
        for byte in key:
            grown.append(_add(c, grown[-4], byte))
        key = grown[4:]
    block = [_add(c, *pair) for pair in zip(state, key, strict=True)]
    return c.finish([[bit for byte in reversed(block) for bit in byte]])
