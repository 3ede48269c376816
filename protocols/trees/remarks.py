"""What a user should know about a tree's target before training, and about the tree after it."""

import re
from collections.abc import Iterator

from protocols.schema.schema import Schema
from protocols.tables.text import listing, quoted
from protocols.trees.boosted import BoostedTrees
from protocols.trees.model import Model
from protocols.trees.nodes import Leaf, walk
from protocols.trees.tree import Tree

_FEW_CLASSES = 10
_NUMBER = re.compile(r"\W*\d[\d.,' ]*(?:[eE][+-]?\d+)?\D{0,8}")


def on_target(schema: Schema) -> Iterator[str]:
    """ID3 takes any target for classes, also a measurement."""
    numbers = sum(bool(_NUMBER.fullmatch(label)) for label in schema.classes)
    if numbers > _FEW_CLASSES:
        yield (
            f"Warning: {quoted(schema.target)} has {numbers} different numbers. Each counts as a "
            "class of its own, with no order, so the tree will predict badly. Group them into a "
            "few classes first, or use `mpc boost`."
        )


def on_people(model: Model) -> Iterator[str]:
    """Whom the model counts, and about how many."""
    if model.people:
        yield f"The model rests on {model.people}."


def on_boosted(model: BoostedTrees) -> Iterator[str]:
    """A party is never told why a node did not split."""
    if not model.splits_by_column():
        yield (
            "No tree has a split, so every row gets the same prediction. A split needs "
            f"`min_rows={model.options['min_rows']}` on each side, and targets that differ."
        )


def on_tree(tree: Tree) -> Iterator[str]:
    """A rare class may have no leaf."""
    min_rows = tree.options.get("min_rows", 1)
    labels = {visit.node.label for visit in walk(tree.root) if isinstance(visit.node, Leaf)}
    if never := [label for label in tree.schema.classes if label not in labels]:
        limit = f" A lower `min_rows=` than {min_rows:,} may change that." * (min_rows > 1)
        yield (
            f"The tree never predicts {tree.schema.target} = {listing(never)}: no leaf has "
            f"that as its most common class.{limit}"
        )
