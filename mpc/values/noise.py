"""Following noise until it is added to a hidden value, to refuse noise that would not hide it.

A sample that is used twice cancels in a difference. One that is coarser than the value leaves the
value's last digits in plain view.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from mpc.typing import Array
from mpc.values.plain import exactly
from transport.errors import InputError

_SAME_STEPS = {"negative", "narrow", "rescale", "astype", "to_secret", "to_shares"}


@dataclass(frozen=True)
class Samples:
    """What is public about an array of noise."""

    step: Fraction
    """Every sample is a multiple of it."""
    numbers: Array
    """Which sample each element holds."""
    is_used: Array
    """By sample, whether it hides a value. All arrays that come from one draw share it."""

    @classmethod
    def drawn(cls, step: Fraction, shape: tuple[int, ...]) -> "Samples":
        numbers = np.arange(np.prod(shape, dtype=int))
        return cls(step, numbers.reshape(shape), np.zeros(len(numbers), bool))


def follow(name: str, operands: tuple[Any, ...], result: Any) -> Any:
    """The `result` of an operation on noise, marked as noise if it still is nothing else."""
    noise = next(each for each in operands if getattr(each, "_noise", None))
    samples, others = noise._noise, [each for each in operands if each is not noise]
    hidden = [each for each in others if hasattr(each, "_noise") and not each._noise]
    if name in ("add", "subtract") and hidden:
        if result._kind == "float":
            raise InputError(
                "The last digits of a float would show through the noise. Use s.noised(x, b)."
            )
        _use(samples, result.shape, _step(hidden[0]))
        return result
    if name in ("multiply", "divide") and others and not hasattr(others[0], "_noise"):
        if name == "divide" and operands[0] is not noise:
            return result
        factors = [abs(exactly(each)) for each in np.unique(others[0])] or [Fraction(1)]
        step = samples.step * (max(factors) if name == "multiply" else 1 / min(factors))
        samples = replace(samples, step=step.limit_denominator(2**48))  # as 0.01 stands for 1/100
    elif name not in {"add", "subtract", *_SAME_STEPS}:
        return result
    numbers = np.broadcast_to(samples.numbers, result.shape)
    return result._with_noise(Samples(max(samples.step, _step(result)), numbers, samples.is_used))


def _step(x: Any) -> Fraction:
    return Fraction(1, x.scale if x._kind == "shares" else 1 << x.type.fraction)


def _use(samples: Samples, shape: tuple[int, ...], step: Fraction) -> None:
    if step % samples.step:
        raise InputError(
            f"The noise is in steps of {samples.step}, and the value in steps of {step}, so the "
            "value's last digits would show. Use s.noised(x, b)."
        )
    numbers = np.broadcast_to(samples.numbers, shape)
    if len(np.unique(numbers)) < numbers.size or samples.is_used[numbers].any():
        raise InputError(
            "The same noise is added to several values, so it cancels in their differences. Use "
            "s.noised(x, b), which draws a sample for each."
        )
    samples.is_used[numbers] = True
