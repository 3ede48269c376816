"""Quartiles by group. Nothing is opened.

The rows are put in the order of their numbers: by the holder who knows them, or else by a secret
sort. A running count of each group's members then shows where a rank lies.
"""

import math
from typing import Any

import numpy as np

import mpc
from protocols.frames.grids import OwnGrid, Scale, hidden_grid
from protocols.frames.groups import COUNT, NUMBER_BITS, Groups
from protocols.frames.layout import Layout
from protocols.frames.series import FRACTION, Series


def quartiles(groups: Groups, number: Series) -> tuple[Any, Any, mpc.Secret]:
    """Each group's three, as secret floats along a further axis. Nobody who counts may have NULL.

    As in NumPy and R, a quartile lies between the two nearest numbers. Then come what the numbers
    were rounded to, or 0, and whether an extreme value has made that coarse.
    """
    steps, members, scale = _in_order(groups, number)
    with groups.people.s.section("quartiles"):
        found = mpc.stack([_of_group(steps, each) for each in members.to_shares().T])
    values = found / 4 * scale.step.astype(float) + scale.origin.astype(float)
    rounding = mpc.where(scale.is_rounded, scale.step, 0).astype(float)
    return (
        np.ldexp(values, -FRACTION).reshape(*groups.shape, 3),
        np.ldexp(rounding, -FRACTION),
        scale.is_coarse,
    )


def _in_order(groups: Groups, number: Series) -> tuple[mpc.Shares, mpc.Secret, Scale]:
    """By rising number: its steps on a grid, and a bit for each group."""
    people, members = groups.people, groups.members()
    s, layout, holder = people.s, people.layout, str(number.holder)
    if number.is_hidden or number.fetched or not isinstance(layout, Layout):
        grid = hidden_grid(people, number, NUMBER_BITS)
        steps, members = mpc.sort((grid.steps, members), key=grid.steps, axis=0)
        return steps.to_shares(), members, grid.scale
    own = OwnGrid.of(people, number, NUMBER_BITS)
    laid = layout.by_place(holder, own.steps)
    [members] = layout.to_places(holder, [members])
    members = s.permute(members, laid.argsort(), owner=holder, distinct=True, shape=len(laid))
    return s.shares(np.sort(laid), bits=NUMBER_BITS + 1), members, own.scale(s, holder)


def _of_group(steps: mpc.Shares, is_member: mpc.Shares) -> mpc.Secret:
    """Four times each quartile's steps. A rank is looked for among √n blocks, and then in one."""
    width = math.isqrt(len(steps)) + 1
    rows = np.minimum(np.arange(width * width), len(steps) - 1).reshape(width, width)
    running = is_member.cumsum()[rows]
    people = running[-1, -1].to_secret(COUNT)
    quarters = (people - 1).astype(mpc.Int(COUNT.bits + 2)) * np.arange(1, 4)
    ranks = mpc.minimum((quarters >> 2) + np.array([[1], [2]]), people).reshape(6, 1)
    block: Any = _first(running[:, -1].to_secret(COUNT) >= ranks) @ np.hstack(
        [running, steps[rows]]
    )
    is_at = _first(block[:, :width].to_secret(COUNT) >= ranks)
    found = (block[:, width:] * is_at).sum(axis=1).to_secret(mpc.Int(NUMBER_BITS + 4))
    low, high = found.reshape(2, 3)
    total: mpc.Secret = 4 * low + (high - low) * (quarters & 3).astype(mpc.UInt(2))
    return total


def _first(reached: mpc.Secret) -> Any:
    """Of rows of bits that rise from 0 to 1, only the first 1."""
    return mpc.concatenate([reached[:, :1], reached[:, 1:] ^ reached[:, :-1]], axis=1)
