"""Base OT: Chou and Orlandi's 1-of-N transfer (2015), here with N = 16.

One such transfer stands for four 1-of-2 transfers, at the price of one.

    sender                                   receiver, with choice c
    A = g^a                      ──────▶
                                 ◀──────     B = A^c · g^b
    key x = H(A, B, (B / A^x)^a) ──────▶     key c = H(A, B, A^b)
"""

import hashlib

import numpy as np

from mpc.primitives import group
from mpc.primitives.metered import MeteredChannel
from mpc.typing import Array

CHOICES = 16
OTS = 128
"""The 1-of-2 transfers that a run's base OTs stand for."""


def message_sizes(count: int, size: int) -> list[int]:
    """The three messages for `count` transfers of `size` bytes."""
    return [group.SIZE, count * group.SIZE, count * CHOICES * size]


def _pad(run: bytes, index: int, choice: int, elements: bytes, size: int) -> Array:
    shake = hashlib.shake_256(run + bytes([index, choice]) + elements)
    return np.frombuffer(shake.digest(size), np.uint8)


def send(channel: MeteredChannel, run: bytes, messages: Array) -> None:
    """Offer the bytes `messages[transfer, choice]`."""
    count, _, size = messages.shape
    a = group.random_exponent()
    opening = group.power(group.GENERATOR, a)
    channel.send(group.encode(opening))
    divisor = group.inverse(group.power(opening, a))
    masked = messages.copy()
    for index, answer in enumerate(channel.receive(count * group.SIZE).reshape(count, -1)):
        shared = group.power(group.decode(answer.tobytes(), channel.peer), a)
        for choice in range(CHOICES):
            elements = group.encode(opening) + answer.tobytes() + group.encode(shared)
            masked[index, choice] ^= _pad(run, index, choice, elements, size)
            shared = shared * divisor % group.PRIME
    channel.send(masked)
    channel.ots += OTS


def receive(channel: MeteredChannel, run: bytes, choices: Array, size: int) -> Array:
    """The chosen message of each transfer."""
    exponents = [group.random_exponent() for _ in choices]
    masks = [group.power(group.GENERATOR, b) for b in exponents]
    sent = channel.receive(group.SIZE).tobytes()
    opening = group.decode(sent, channel.peer)
    powers = [pow(opening, choice, group.PRIME) for choice in range(CHOICES)]
    answers = [
        group.encode(powers[choice] * mask % group.PRIME)
        for choice, mask in zip(choices, masks, strict=True)
    ]
    channel.send(b"".join(answers))
    pads = [
        _pad(run, index, int(choice), sent + answer + group.encode(group.power(opening, b)), size)
        for index, (choice, answer, b) in enumerate(zip(choices, answers, exponents, strict=True))
    ]
    masked = channel.receive(len(choices) * CHOICES * size).reshape(len(choices), CHOICES, size)
    channel.ots += OTS
    chosen: Array = masked[np.arange(len(choices)), choices] ^ np.stack(pads)
    return chosen
