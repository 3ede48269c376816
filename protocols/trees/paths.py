"""A model's leaves, each with the conditions on the way to it, as secure scoring takes them.

A condition has an entry for each of its attribute's values, and a last one for any other value.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mpc.typing import Array
from protocols.frames.slots import Path, narrowed
from protocols.schema.column import MISSING
from protocols.trees.binary import BinaryNode, BinarySplit
from protocols.trees.boosted import BoostedTrees
from protocols.trees.descent import outcomes
from protocols.trees.nodes import Leaf, walk
from protocols.trees.tree import Tree


class Leaves(NamedTuple):
    """Of one tree. Every row passes exactly one of `paths`, and gets that row of `values`."""

    paths: list[Path]
    values: Array


def boosted_leaves(model: BoostedTrees) -> list[Leaves]:
    """The values are what each leaf adds to the scores. An unlisted value counts as missing."""
    attributes = model.schema.attributes
    numbers = {each.name: i for i, each in enumerate(attributes)}

    def below(node: BinaryNode, path: Path) -> Iterator[tuple[Path, tuple[float, ...]]]:
        if not isinstance(node, BinarySplit):
            yield path, node
            return
        number, left = numbers[node.attribute], set(node.values)
        is_left = np.array([each in left for each in (*attributes[number].values, MISSING)])
        yield from below(node.left, narrowed(path, number, is_left))
        yield from below(node.right, narrowed(path, number, ~is_left))

    found = (zip(*below(root, {}), strict=True) for root in model.trees)
    return [Leaves(list(paths), np.array(values, float)) for paths, values in found]


def tree_leaves(tree: Tree) -> Leaves:
    """The values are the index of a class, and then each class's probability.

    A row with an unlisted value stops at the split. A split's equal ends count as one leaf.
    """
    attributes = tree.schema.attributes
    numbers = {each.name: i for i, each in enumerate(attributes)}
    places = [{value: i for i, value in enumerate(each.values)} for each in attributes]
    labels, chances = outcomes(tree.schema, tree.root)
    rows = np.column_stack([labels, chances])
    if isinstance(tree.root, Leaf):
        return Leaves([{}], rows)

    def among(path: Path, number: int, indices: list[int]) -> Path:
        return narrowed(path, number, np.isin(np.arange(len(places[number]) + 1), indices))

    splits: list[tuple[Path, int]] = []
    above: list[int] = []
    ends: dict[tuple[int, tuple[float, ...]], list[int]] = defaultdict(list)
    for (depth, _, value, node), row in zip(walk(tree.root), rows.tolist(), strict=True):
        path: Path = {}
        if depth:
            path, number = splits[above[depth - 1]]
            if isinstance(node, Leaf):
                ends[above[depth - 1], tuple(row)].append(places[number][value])
                continue
            path = among(path, number, [places[number][value]])
        assert not isinstance(node, Leaf)
        above[depth:] = [len(splits)]
        ends[len(splits), tuple(row)].append(len(node.children))
        splits.append((path, numbers[node.attribute]))
    paths = [among(*splits[split], indices) for (split, _), indices in ends.items()]
    return Leaves(paths, np.array([row for _, row in ends]))
