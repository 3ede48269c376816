"""What a model says of each person of a frame. Nothing is opened.

The trees are public, so each holder knows whether a person meets its own conditions on the way to a
leaf. One OT for each slot and leaf multiplies the two holders' bits.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

import mpc
from mpc.typing import Array
from protocols.frames import Frame
from protocols.frames.series import Exact, Series, applied, cast, condition
from protocols.frames.slots import Slots
from protocols.trees import BoostedTrees, Tree
from protocols.trees.boosted import LEAF_BITS
from protocols.trees.paths import Leaves, boosted_leaves, tree_leaves

UNIT = 1 << LEAF_BITS
"""The steps in a score of 1."""
SURE = 12 * UNIT
"""Log-odds beyond this, either way, count as equal."""


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """A model's view of each person.

    Args:
        value: Of two classes, the second's log-odds in whole steps of 1/`UNIT`, within `SURE`.
            Of a number, its prediction less `center`, over `scale`. Of more classes, None.
        label: The category of the predicted class, or None for a number.
        reach: For each of this party's people, the least and the greatest `value` that its own
            columns allow.
    """

    value: Series | None
    label: Series | None
    reach: tuple[Array, Array] | None = None
    center: float = 0.0
    scale: float = 1.0


def steps_of(chances: Array | Sequence[float]) -> Array:
    """For each probability, the least `value` of two classes that reaches it."""
    chances = np.asarray(chances, float)
    with np.errstate(divide="ignore"):
        steps = np.ceil(np.log(chances / (1 - chances)) * UNIT - 1e-9)
    return np.asarray(steps.clip(-SURE, SURE).astype(np.int64))


def of_two_classes(steps: Series, classes: tuple[str, ...], reach: tuple[Array, Array]) -> Scores:
    """From log-odds in whole steps, where the second class is predicted above 0."""
    bound = min(SURE, steps.exact.bound) if steps.exact else SURE
    exact = Exact(Fraction(1), bound)

    def clipped(x: Series) -> Series:
        data = np.clip(np.where(x.is_null, 0, x.data) if x.is_nullable else x.data, -bound, bound)
        return Series("number", cast(data, exact.type), x.is_null, exact=exact)

    value = applied(clipped, steps)
    label = applied(lambda x: _category(x.data > 0, classes), value)
    return Scores(value, label, (reach[0].clip(-bound, bound), reach[1].clip(-bound, bound)))


def of_trees(model: Tree | BoostedTrees, people: Frame, attributes: Sequence[Series]) -> Scores:
    """Apply either kind of model.

    Args:
        attributes: For each of the schema's, the category of its values, without NULL. It may
            have one further value, for all that the schema does not list.
    """
    schema, classes = model.schema, model.schema.classes
    trees = [_decisions(model)] if isinstance(model, Tree) else _in_steps(model)
    bound = max(1, sum(int(abs(values).max()) for _, values in trees))
    reach = _reach(trees, attributes, people)
    with people.s.section("scores"):
        sums = reach[0] if people.is_pooled else _sums(trees, attributes, people, bound)
    first = Series("number", sums[:, 0], exact=Exact(Fraction(1), bound))
    own = reach[0][:, 0], reach[1][:, 0]
    if schema.scale:
        return Scores(first, None, None, schema.center, schema.scale / UNIT)
    if isinstance(model, Tree):
        label = _category(sums[:, -1], classes)
        return Scores(first, label, own) if len(classes) == 2 else Scores(None, label)
    if len(classes) == 2:
        return of_two_classes(first, classes, own)
    return Scores(None, _category(sums.argmax(axis=1), classes))


def is_right(people: Frame, label: Series, target: Series) -> Series:
    """The condition that two categories with the same first values are equal."""
    return people.apply(lambda a, b: condition(a.data == b.data), label, target)


def _category(indices: Array | mpc.Secret, classes: tuple[str, ...]) -> Series:
    type = Series("category", 0, values=classes).secret_type
    return Series("category", cast(indices, type), values=classes)


def _in_steps(model: BoostedTrees) -> list[Leaves]:
    trees = boosted_leaves(model)
    return [Leaves(paths, np.rint(values * UNIT).astype(np.int64)) for paths, values in trees]


def _decisions(tree: Tree) -> Leaves:
    """With each leaf's class in the last column, and before it the log-odds, if there are two."""
    paths, outcomes = tree_leaves(tree)
    labels, chances = outcomes[:, :1].astype(np.int64), outcomes[:, 1:]
    if chances.shape[1] != 2:
        return Leaves(paths, labels)
    return Leaves(paths, np.column_stack([steps_of(chances[:, 1]), labels]))


def _reach(
    trees: Sequence[Leaves], attributes: Sequence[Series], people: Frame
) -> tuple[Array, Array]:
    """By own person and output, bounds on the sum of the leaves. In pooled rows they are equal."""
    me = None if people.is_pooled else people.s.me
    own = {i: each.data for i, each in enumerate(attributes) if each.is_private_to(me)}
    shape = (max(map(len, own.values()), default=1), trees[0].values.shape[1])
    least, most = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
    for paths, values in trees:
        low, high = np.tile(values.max(0), (shape[0], 1)), np.tile(values.min(0), (shape[0], 1))
        for path, value in zip(paths, values, strict=True):
            passes = np.ones(shape[0], bool)
            for number in path.keys() & own.keys():
                passes &= path[number][own[number]]
            np.minimum(low, value, out=low, where=passes[:, None])
            np.maximum(high, value, out=high, where=passes[:, None])
        least += low
        most += high
    return least, most


def _sums(
    trees: Sequence[Leaves], attributes: Sequence[Series], people: Frame, bound: int
) -> mpc.Secret:
    """By row of a linked frame and output."""
    type = mpc.Int(bound.bit_length() + 1)
    slots = Slots(people, attributes, 2 ** max(16, 2 ** math.ceil(math.log2(type.bits))))
    paths = [
        {number: allowed[: len(attributes[number].values)] for number, allowed in path.items()}
        for each in trees
        for path in each.paths
    ]
    by_slot = slots.sum_of_values(paths, np.concatenate([values for _, values in trees]))
    return slots.to_rows(by_slot).to_secret(type)
