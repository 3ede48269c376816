"""The nodes of a boosted tree. Such a tree is shallow, so these functions may recurse."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import msgspec

from mpc import InputError
from protocols.schema.attribute import Attribute
from protocols.tables.text import listing, quoted, shortened
from protocols.trees.nodes import Leaf, Node, Split
from protocols.trees.text import with_bins_joined

MAX_DEPTH = 10
MAX_LEAF = 1e6


@dataclass(frozen=True, slots=True)
class BinarySplit:
    """A node that sends a row `left` if its attribute has one of `values`, and else `right`."""

    attribute: str
    values: tuple[str, ...]
    left: "BinaryNode"
    right: "BinaryNode"


BinaryNode: TypeAlias = BinarySplit | tuple[float, ...]
"""A leaf is what it adds to each of the model's scores."""


def splits(node: BinaryNode) -> Iterator[BinarySplit]:
    """Every split from `node` down."""
    if isinstance(node, BinarySplit):
        yield node
        yield from splits(node.left)
        yield from splits(node.right)


def check_node(
    node: BinaryNode, attributes: dict[str, Attribute], outputs: int, depth: int = 0
) -> None:
    """Refuse a tree that does not fit a schema's attributes and number of scores."""
    if not isinstance(node, BinarySplit):
        if len(node) != outputs or not all(math.fabs(value) <= MAX_LEAF for value in node):
            raise InputError(f"Each leaf needs {outputs} number(s) within ±{MAX_LEAF:,.0f}.")
        return
    _check_depth(depth)
    if node.attribute not in attributes:
        raise InputError(f"{shortened(node.attribute)!r} is no attribute of the schema.")
    if odd := set(node.values).difference(attributes[node.attribute].values):
        raise InputError(f"{quoted(node.attribute)} has no value {listing(sorted(odd))}.")
    for child in (node.left, node.right):
        check_node(child, attributes, outputs, depth + 1)


def _check_depth(depth: int) -> None:
    if depth == MAX_DEPTH:
        raise InputError(f"A boosted tree may have {MAX_DEPTH} splits on the way to a leaf.")


def to_entry(node: BinaryNode) -> Any:
    """The tree as the plain data that a file holds."""
    if not isinstance(node, BinarySplit):
        return list(node)
    sides = {"left": to_entry(node.left), "right": to_entry(node.right)}
    return {"attribute": node.attribute, "values": list(node.values), **sides}


class _SplitEntry(msgspec.Struct, forbid_unknown_fields=True):
    attribute: str
    values: tuple[str, ...]
    left: Any
    right: Any


def from_entry(entry: object, depth: int = 0) -> BinaryNode:
    """The tree that plain data describes. Raises msgspec's error for a node of another form."""
    if isinstance(entry, list):
        return msgspec.convert(entry, tuple[float, ...])
    split = msgspec.convert(entry, _SplitEntry)
    _check_depth(depth)
    sides = (from_entry(side, depth + 1) for side in (split.left, split.right))
    return BinarySplit(split.attribute, split.values, *sides)


def in_words(
    node: BinaryNode, attributes: dict[str, Attribute], caption: Callable[[tuple[float, ...]], str]
) -> Node:
    """The tree in the form that is printed and drawn, with a text for each side and leaf."""
    if not isinstance(node, BinarySplit):
        return Leaf(caption(node))
    attribute = attributes[node.attribute]
    others = [value for value in attribute.values if value not in node.values]
    left, right = (with_bins_joined(attribute, side) for side in (node.values, others))
    names = [" or ".join(left), " or ".join(right)]
    if len(right) > 3 or names[0] == names[1] or not right:
        names[1] = "anything else" if names[0] != "anything else" else "any other value"
    sides = (in_words(side, attributes, caption) for side in (node.left, node.right))
    return Split(node.attribute, dict(zip(names, sides, strict=True)))
