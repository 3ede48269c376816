"""Moments of linked data, as sums over all slots of an alignment.

Each holder turns its numbers into integers, between its own least and greatest. That origin and
scale enter the computation as private inputs. The moments of the integers are exact.

A row that lacks a value is left out by its holder, so its slot is like any empty one.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

import mpc
from mpc.typing import Array
from protocols.statistics.regression import sigmoid
from protocols.statistics.regression.design import STEP_BOUND, Design
from protocols.statistics.regression.floats import EXPONENT
from protocols.statistics.regression.solver import Moments, with_origin
from protocols.statistics.sums import binary, bit_sums, cross_sums, from_digits, widened

LINEAR_BITS, LOGISTIC_BITS = 28, 20
"""The bits of a number. A logistic fit pays for each of them in every step."""
MAX_LOGISTIC_SLOTS = 1 << 21

_NOISE = 1 << 13
"""A rounded column must vary by √8192 ≈ 90 of its steps. Then rounding moves an estimate by about
0.3% of its standard error."""
_ORIGIN = mpc.Int(55)
_LIMB = 36
_MOMENT_BITS = 170
_SLOTS_AT_ONCE = 1 << 14

Entries = dict[tuple[int, int], mpc.Shares]


@dataclass(frozen=True, eq=False)
class _Grid:
    """A column's numbers as (`steps` + `origin`)·2^`exponent`."""

    steps: Array
    origin: int = 0
    exponent: int = 0
    is_rounded: bool = False

    @classmethod
    def of(cls, numbers: Array, bits: int) -> "_Grid":
        if bits == 1 or not numbers.any():
            return cls(numbers.astype(np.uint32))
        step = max(np.ptp(numbers) / ((1 << bits) - 2), abs(numbers).max() * 2.0**-52)
        exponent = math.frexp(step)[1]
        scaled = np.ldexp(numbers, -exponent)
        whole = np.rint(scaled)
        steps = (whole - whole.min()).astype(np.uint32)
        return cls(steps, int(whole.min()), exponent, bool((whole != scaled).any()))


def _split(x: mpc.Shares, lengths: list[int]) -> list[mpc.Shares]:
    return [x[a:b] for a, b in itertools.pairwise([0, *itertools.accumulate(lengths)])]


class LinkedSample:
    """Column 0 is the intercept, and the last is the target."""

    def __init__(self, s: mpc.Session, design: Design, rows: mpc.Alignment, bits: int) -> None:
        self._s, self._design, self._rows = s, design, rows
        self._holders = [None, *design.holders]
        self._widths = [1, *(1 if each else bits for each in design.is_indicator)]
        columns = [np.ones(len(design.columns)), *design.columns.T]
        self._grids = grids = list(map(_Grid.of, columns, self._widths))
        self._steps = rows.spread(np.column_stack([grid.steps for grid in grids]))
        self._origins = self._joined([grid.origin for grid in grids], _ORIGIN)
        self._exponents = self._joined([grid.exponent for grid in grids], EXPONENT)
        self._is_rounded = self._joined([grid.is_rounded for grid in grids], mpc.Bit)

    def _joined(self, own: list[int], type: mpc.Type) -> mpc.Secret:
        """Each column's value from its holder. The other gives 0."""
        first, second = self._s.inputs(own, type, shape=len(own))
        joined: mpc.Secret = first ^ second
        return joined

    def _of(self, party: str) -> list[int]:
        return [i for i, holder in enumerate(self._holders) if holder == party]

    def _own(self, party: str, values: Array) -> Array:
        return values if party == self._s.me else np.zeros_like(values)

    def counts(self) -> mpc.Shares:
        s, design, rows = self._s, self._design, self._rows
        holder = str(self._holders[-1])
        [other] = set(s.parties) - {holder}
        classes, groups = rows.spread(design.classes), rows.spread(design.groups)
        is_held = np.array([each == holder for each in design.group_holders], bool)
        present = self._steps[:, :1] > 0

        def classes_by_group(tile: slice) -> Array:
            both = groups[tile, is_held, None] & classes[tile, None]
            return self._own(holder, np.column_stack([classes[tile], *both.swapaxes(0, 1)]))

        with s.section("counts"):
            inside = cross_sums(
                s, other, rows.size, lambda tile: present[tile], classes_by_group
            ).reshape(-1, classes.shape[1])
            if is_held.all():
                return inside
            across = cross_sums(
                s,
                other,
                rows.size,
                lambda tile: groups[tile][:, ~is_held],
                lambda tile: self._own(holder, classes[tile]),
            )
        counts: mpc.Shares = mpc.concatenate([inside, across])
        return counts

    def moments(self) -> Moments:
        s = self._s
        cheaper, dearer = sorted(s.parties, key=lambda p: sum(self._widths[i] for i in self._of(p)))
        with s.section("moments"):
            entries = self._within(cheaper, dearer) | self._within(dearer, cheaper)
            if self._of(cheaper):
                entries |= self._across(cheaper, dearer)
            return self._in_units(entries, self._origins, self._exponents)

    def _within(self, holder: str, other: str) -> Entries:
        """Products of one holder's columns, which count where the other has a row."""
        pairs = itertools.combinations_with_replacement([0, *self._of(holder)], 2)
        limbs = [
            (i, j, shift)
            for i, j in pairs
            for shift in range(0, self._widths[i] + self._widths[j], _LIMB)
        ]
        left, right, shifts = np.array(limbs).T

        def products(tile: slice) -> Array:
            steps = self._own(holder, self._steps[tile]).astype(np.int64)
            return np.asarray(steps[:, left] * steps[:, right] >> shifts & (1 << _LIMB) - 1)

        present = self._steps[:, :1] > 0
        sums = cross_sums(self._s, other, len(present), lambda tile: present[tile], products)
        wide = widened(sums[0])
        return {
            (i, j): from_digits(wide[(left == i) & (right == j)], _LIMB)
            for i, j, shift in limbs
            if not shift
        }

    def _across(self, chooser: str, other: str) -> Entries:
        """Products of one column of each holder."""
        mine, theirs = self._of(chooser), self._of(other)
        sums = cross_sums(
            self._s,
            chooser,
            len(self._steps),
            lambda tile: np.column_stack([self._bits(i, tile) for i in mine]),
            lambda tile: self._own(other, self._steps[tile][:, theirs]),
        )
        parts = _split(widened(sums), [self._widths[i] for i in mine])
        return {
            (i, j): entry
            for i, part in zip(mine, parts, strict=True)
            for j, entry in zip(theirs, from_digits(part), strict=True)
        }

    def _bits(self, column: int, tile: slice) -> Array:
        return binary(self._steps[tile, column], self._widths[column])

    def newton_moments(self, coefficients: Array) -> Moments:
        s, slots, last = self._s, len(self._steps), len(coefficients)
        # A weight is at most 1/4, and its products with a column must add up within 63 bits.
        fraction = min(30, 65 - LOGISTIC_BITS - (slots - 1).bit_length()) // 2 * 2
        totals: list[mpc.Shares] = []
        for tile in mpc.tiles(slots, _SLOTS_AT_ONCE):
            with s.section("sigmoid"):
                residuals, weights = self._fitted(coefficients, tile, fraction)
            with s.section("moments"):
                sums = self._weighted(tile, residuals, weights)
            totals = [a + b for a, b in zip(totals, sums, strict=True)] if totals else sums
        with s.section("moments"):
            wide = widened(mpc.concatenate([each.ravel() for each in totals]))
            parts = _split(wide, [each.size for each in totals])
            entries: Entries = {}
            for i, (part, total) in enumerate(zip(parts, totals, strict=True)):
                places = [(i, last), *((i, j) for j in (range(1, i + 1) if i else range(last)))]
                entries |= zip(places, from_digits(part.reshape(total.shape)), strict=True)
            gradient = fraction // 2 - sigmoid.RESIDUAL_FRACTION
            entries[last, last] = entries[0, 0] * 0 + (STEP_BOUND << -2 * gradient)
            exponents = (self._exponents - fraction // 2).at[last].set(gradient)
            return self._in_units(entries, self._origins, exponents)

    def _fitted(
        self, coefficients: Array, tile: slice, fraction: int
    ) -> tuple[mpc.Shares, mpc.Shares]:
        """Each holder computes its own part of the linear term, so those parts are shares of it."""
        s, steps = self._s, self._steps[tile]
        own = np.full(len(steps), coefficients[0] / 2)
        for i, grid in enumerate(self._grids[1:-1], 1):
            own += coefficients[i] * np.ldexp(steps[:, i] + float(grid.origin), grid.exponent)
        whole = np.fmod(np.rint(np.ldexp(own, sigmoid.LINEAR_FRACTION)), 2.0**sigmoid.LINEAR_BITS)
        linear = s.shares(whole.astype(np.int64), modulus=1 << sigmoid.LINEAR_BITS + 2)
        first, second = s.inputs(steps[:, 0], mpc.Bit, shape=len(steps))
        is_event = s.input(steps[:, -1], mpc.Bit, owner=str(self._holders[-1]), shape=len(steps))
        return sigmoid.residuals_and_weights(linear, is_event, first & second, fraction)

    def _weighted(self, tile: slice, r: mpc.Shares, w: mpc.Shares) -> list[mpc.Shares]:
        """Σ r, Σ w and each Σ w·xⱼ. Then for each term i, bit by bit, Σ xᵢ·r and each Σ xᵢ·w·xⱼ
        with 0 < j ≤ i."""
        s, products, sums = self._s, [], []
        for i in range(1, len(self._widths) - 1):
            holder, steps = str(self._holders[i]), self._steps[tile, i]
            # The holder multiplies its own share. The other's is the slope of a line through 0.
            own = steps if holder == s.me else np.column_stack([np.zeros_like(w.local), w.local])
            [other] = set(s.parties) - {holder}
            crossed = s.evaluate_polynomial(
                own, owner=other, modulus=w.modulus, point_bits=self._widths[i]
            )
            products.append(s.shares(crossed.local + w.local * steps))
            sums.append(bit_sums(s, holder, self._bits(i, tile), mpc.stack([r, *products], 1)))
        return [mpc.stack([r, w, *products], 1).sum(axis=0, keepdims=True), *sums]

    def _in_units(self, entries: Entries, origins: mpc.Secret, exponents: mpc.Secret) -> Moments:
        size = range(len(self._widths))
        flat = [entries[(i, j) if (i, j) in entries else (j, i)] for i in size for j in size]
        matrix = mpc.stack(flat).reshape(len(size), -1)
        noise = (matrix[0, 0] * self._is_rounded * _NOISE).narrow(_MOMENT_BITS)
        return Moments(with_origin(matrix, origins).narrow(_MOMENT_BITS), exponents, noise)
