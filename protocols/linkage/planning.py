"""What both methods without a matcher settle before they compare: padding, and the cost."""

import mpc

_SLOW_RATE = 12.5e6
"""Bytes a second at 100 Mbit/s."""


def check_pad_to(pad_to: int | None, most: int) -> None:
    if pad_to is not None and not (isinstance(pad_to, int) and 0 < pad_to <= most):
        raise mpc.InputError(f"`pad_to=` must be from 1 to {most:,}.")


def check_padding(rows: int, pad_to: int | None) -> None:
    if pad_to is not None and rows > pad_to:
        raise mpc.InputError(
            f"A file has more than {pad_to:,} records. Raise `pad_to=`, on both sides alike."
        )


def expectation(traffic: int, seconds: float) -> str:
    size = f"{traffic / 1e9:,.1f} GB" if traffic >= 1e9 else f"{traffic / 1e6:.1f} MB"
    return (
        f"Expect {size} of traffic, and about {_duration(seconds)} on one machine or "
        f"{_duration(max(seconds, traffic / _SLOW_RATE))} at 100 Mbit/s."
    )


def _duration(seconds: float) -> str:
    for name, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {name}"
    return f"{max(seconds, 1):.0f} s"
