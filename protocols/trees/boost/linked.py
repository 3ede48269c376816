"""Boosting's histograms for linked data, where each holder has some columns of the same people.

Every slot has shared scores, and so shared derivatives. The trees so far are public, so a node's
slots are those that pass both holders' conditions on the way to it. Nothing is opened, and every
step runs over all slots.
"""

from dataclasses import replace

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames.coercion import floats
from protocols.frames.series import Series, applied, cast
from protocols.frames.slots import Path, Slots, narrowed
from protocols.schema import Schema
from protocols.trees.boost.candidates import Candidates
from protocols.trees.boost.histograms import Histograms
from protocols.trees.boost.loss import MAX_GRADIENT, MAX_TARGET, as_scores, shared_derivatives
from protocols.trees.boosted import outputs
from protocols.trees.inputs import Examples

_SCORES_AT_ONCE = 1 << 17
_SLOTS_AT_ONCE = 1 << 17
_WEIGHTS_AT_ONCE = 1 << 22


class LinkedHistograms(Histograms):
    """Of a linked frame. A party's addends are random shares."""

    def __init__(self, examples: Examples, schema: Schema, candidates: Candidates) -> None:
        self._s, self._schema, self.candidates = examples.people.s, schema, candidates
        self._bits = (examples.most * MAX_GRADIENT).bit_length() + 1
        modulus = 2**32 if self._bits <= 32 else 2**64
        self._slots = Slots(examples.people, examples.attributes, modulus, keeps_ots=True)
        target = replace(examples.target, fetched=None)
        if schema.scale:
            columns = [applied(self._as_scores, target)]
        else:  # Of two classes, only the second has an output.
            columns = [target.equals(i) for i in range(len(schema.classes))[-outputs(schema) :]]
        self._targets = mpc.stack([self._slots.shares(each) for each in columns], axis=1)
        self._scores, self._trees = self._targets * 0, 0

    def begin(self) -> None:
        parts = []
        with self._s.section("derivatives"):
            for tile in mpc.tiles(self._slots.size, _SCORES_AT_ONCE // outputs(self._schema)):
                gradients, hessians = shared_derivatives(
                    self._scores[tile], self._targets[tile], self._schema, self._trees
                )
                parts.append(
                    mpc.concatenate([gradients, hessians, hessians[:, :1] * 0 + 1], axis=1)
                )
        self._derivatives = mpc.concatenate(parts)
        self._paths: list[Path] = [{}]
        self._by_value = self._count(self._paths)

    def split(self, chosen: Array) -> None:
        """Only the left sides are counted. The right ones have the rest of their parents' sums."""
        self._paths = self._below(chosen)
        self._by_value = self._by_value.repeat(2, axis=0)
        self._by_value[::2] = self._count(self._paths[::2])
        self._by_value[1::2] -= self._by_value[::2]

    def finish(self, chosen: Array, values: Array) -> None:
        with self._s.section("scores"):
            self._scores += self._slots.sum_of_values(self._below(chosen), values)
        self._trees += 1

    def _below(self, chosen: Array) -> list[Path]:
        conditions = map(self.candidates.condition, chosen)
        return [
            narrowed(path, number, side)
            for path, (number, is_left) in zip(self._paths, conditions, strict=True)
            for side in (is_left, ~is_left)
        ]

    def _count(self, paths: list[Path]) -> Array:
        """By path and value, this party's shares of the sums."""
        size, width = self._derivatives.shape
        # The same tiles at every level, so that the OTs of one serve all.
        tiles = mpc.tiles(size, min(_SLOTS_AT_ONCE, _WEIGHTS_AT_ONCE // width))
        parts = []
        for nodes in mpc.tiles(len(paths), _WEIGHTS_AT_ONCE // (tiles[0].stop * width)):
            first, *others = (self._count_tile(paths[nodes], tile) for tile in tiles)
            parts.append(sum(others, first))
        sums = mpc.concatenate(parts, axis=1).narrow(self._bits).to_shares(2**64)
        return np.array(sums.local.astype(np.int64).swapaxes(0, 1))

    def _count_tile(self, paths: list[Path], tile: slice) -> mpc.Shares:
        slots = self._slots
        with self._s.section("weights"):
            weights = self._derivatives[tile, None] * slots.passing(paths, tile)[..., None]
        tables = [slots.by_value(weights, i, tile) for i in range(len(slots.categories))]
        by_value: mpc.Shares = mpc.concatenate(tables)
        return by_value

    def _as_scores(self, target: Series) -> Series:
        numbers = as_scores(np.where(target.is_null, 0.0, floats(target)), self._schema)
        return Series("number", cast(numbers, mpc.Int(MAX_TARGET.bit_length() + 1)))
