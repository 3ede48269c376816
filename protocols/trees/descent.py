"""Taking the rows of a table down an ID3 tree."""

import numpy as np
from numpy.typing import NDArray

from mpc import tiles
from protocols.schema.attribute import Attribute
from protocols.schema.schema import Schema
from protocols.tables import ReadOptions, Source
from protocols.trees.nodes import Leaf, Node, check_nodes, walk
from protocols.trees.prediction import Prediction, read_codes

_ROWS_AT_ONCE = 1 << 18


def predict(
    schema: Schema,
    root: Node,
    source: Source,
    *,
    all_columns: bool = False,
    options: ReadOptions | None = None,
) -> Prediction:
    """Label a file or frame, which needs only the columns that the tree splits on."""
    check_nodes(root, schema)
    flat = _FlatTree(schema, root)
    table, codes = read_codes(schema, flat.attributes, source, all_columns, options)
    ends = np.empty(len(table), np.int32)
    for tile in tiles(len(table), _ROWS_AT_ONCE):
        ends[tile] = flat.descend(codes[:, tile])
    stuck = np.flatnonzero(flat.splits_on[ends] >= 0)
    stuck_on = flat.splits_on[ends[stuck]]
    unseen = {flat.attributes[i].name: stuck[stuck_on == i] for i in np.unique(stuck_on)}
    if not root.probabilities:
        labels = flat.labels_at(ends, np.unique(ends[stuck]))
        rule = "and got the most common label among the leaves below that split"
        return Prediction(schema, table, labels, None, unseen, rule)
    labels, probabilities = outcomes(schema, root)
    rule = "and got the probabilities of that split"
    return Prediction(schema, table, labels[ends], probabilities[ends], unseen, rule)


def outcomes(schema: Schema, root: Node) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """For each node in the order of `walk`, the class and the probabilities of a row that stops
    there. Without probabilities in the tree, that class has 1."""
    flat = _FlatTree(schema, root)
    nodes, splits = np.arange(len(flat.splits_on), dtype=np.int32), flat.splits_on >= 0
    if not root.probabilities:
        labels = flat.labels_at(nodes, nodes[splits])
        return labels, np.eye(len(schema.classes))[labels]
    probabilities = _adding_up(np.array([visit.node.probabilities for visit in walk(root)], float))
    labels = flat.labels_at(nodes, nodes[:0])
    labels[splits] = probabilities[splits].argmax(axis=1)
    return labels, probabilities


def _adding_up(shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rounded shares may miss a sum of 1. Of over 200 classes, all may even round to 0."""
    shares[~shares.any(axis=1)] = 1
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


class _FlatTree:
    """A tree as arrays over its nodes in depth-first order, so that all rows descend together."""

    def __init__(self, schema: Schema, root: Node) -> None:
        used = {visit.attribute for visit in walk(root)}
        self.attributes: list[Attribute] = [a for a in schema.attributes if a.name in used]
        columns = {a.name: i for i, a in enumerate(self.attributes)}
        slots = {a.name: {value: i for i, value in enumerate(a.values)} for a in self.attributes}
        classes = {label: i for i, label in enumerate(schema.classes)}
        nodes: list[tuple[int, int, int]] = []
        children: list[int] = []
        path: list[int] = []
        for number, (depth, attribute, value, node) in enumerate(walk(root)):
            if depth:
                children[path[depth - 1] + slots[attribute][value]] = number
            if isinstance(node, Leaf):
                nodes.append((-1, 0, classes[node.label]))
            else:
                nodes.append((columns[node.attribute], len(children), 0))
                path[depth:] = [len(children)]
                children += [0] * len(node.children)
        self.splits_on, self._first_child, self._label = np.array(nodes, np.int32).T.copy()
        self._children = np.array(children, np.int32)

    def descend(self, codes: NDArray[np.int16]) -> NDArray[np.int32]:
        """The node at which each row stops: a leaf, or a split with no branch for its value."""
        at = np.zeros(codes.shape[1], np.int32)
        moving = np.arange(len(at))
        while len(moving := moving[self.splits_on[at[moving]] >= 0]):
            branch = codes[self.splits_on[at[moving]], moving]
            moving, branch = moving[branch >= 0], branch[branch >= 0]
            at[moving] = self._children[self._first_child[at[moving]] + branch]
        return at

    def labels_at(self, ends: NDArray[np.int32], splits: NDArray[np.int32]) -> NDArray[np.uint8]:
        """The label of each of `ends`, where each of `splits` has its leaves' most common one."""
        labels = self._label.astype(np.uint8)
        for split in splits.tolist():
            below = slice(split, self._last_below(split) + 1)
            labels[split] = np.bincount(self._label[below][self.splits_on[below] < 0]).argmax()
        return np.asarray(labels[ends])

    def _last_below(self, node: int) -> int:
        while (column := self.splits_on[node]) >= 0:
            first = self._first_child[node]
            node = int(self._children[first : first + len(self.attributes[column].values)].max())
        return node
