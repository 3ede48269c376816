"""A model as a JSON file: what every kind has, and the nodes of an ID3 tree."""

import functools
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import ijson
import msgspec

from mpc import InputError
from mpc.files import FilePath, check_format, read_text, replacing
from protocols.release import People
from protocols.schema.schema import (
    MAX_ATTRIBUTES,
    MAX_TOTAL_VALUES,
    Schema,
    from_entries,
    to_entries,
)
from protocols.tables.text import quoted
from protocols.trees.model import Model
from protocols.trees.nodes import MAX_NODES, Leaf, Node, Split, check_nodes, walk

FORMAT = 4
MAX_TREE_BYTES = 500_000_000
# Indentation without end would make the file's size grow with the square of the depth.
_DEEPEST_INDENT = 20
_MAX_NESTING = 2 * MAX_ATTRIBUTES + 10
_MAX_JSON_VALUES = 10 * MAX_NODES + 2 * MAX_TOTAL_VALUES
# The escape of half a character, which ijson would read as "?", the missing value.
_LONE_SURROGATE = re.compile(r"\\(?<!\\\\)(?:\\\\)*+u[dD][89abAB]..(?!\\u[dD][c-fC-F])")


class _Content(msgspec.Struct, forbid_unknown_fields=True):
    """Nodes are checked one at a time, since msgspec would recurse into a deep tree."""

    schema: dict[str, Any]
    format: int = 1
    options: dict[str, str | int | float | bool | None] = {}
    people: People | None = None
    holders: dict[str, Literal["alice", "bob"]] = {}
    root: Any = None
    trees: list[Any] | None = None


class _LeafEntry(msgspec.Struct, forbid_unknown_fields=True):
    label: str
    probabilities: tuple[float, ...] = ()


class _SplitEntry(msgspec.Struct, forbid_unknown_fields=True):
    attribute: str
    children: dict[str, Any]
    probabilities: tuple[float, ...] = ()


@dataclass(frozen=True)
class ModelFile:
    """A file's schema and options, and as plain data either its `root` or its boosted `trees`."""

    path: FilePath
    schema: Schema
    options: dict[str, Any]
    people: People | None
    holders: Mapping[str, str]
    root: object
    trees: list[Any] | None

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        """Puts the file's name before the message of an error in one of its nodes."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None
        except msgspec.ValidationError as error:
            raise InputError(f"{self.path} has a node of the wrong form: {error}.") from None


def read_model(path: FilePath) -> ModelFile:
    """The parts of a model file of either kind."""
    content = _parse(read_text(path, MAX_TREE_BYTES), path)
    if not isinstance(content, dict):
        raise InputError(f"{path} is not a tree file: it must hold one JSON object.")
    check_format(content.get("format"), path, FORMAT)
    try:
        parts = msgspec.convert(content, _Content)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is not a tree file: {error}.") from None
    if (parts.root is None) == (parts.trees is None):
        raise InputError(f"{path} is not a tree file: it must have either `root` or `trees`.")
    schema = from_entries(parts.schema, str(path))
    if parts.holders and parts.holders.keys() != {each.name for each in schema.typed_columns}:
        raise InputError(f"{path}: `holders` must name each of the schema's columns, and no other.")
    options, people = parts.options, parts.people
    return ModelFile(path, schema, options, people, parts.holders, parts.root, parts.trees)


def read_root(file: ModelFile) -> Node:
    """The root of an ID3 tree, checked against its schema."""
    with file.naming_errors():
        if file.trees is not None:
            raise InputError("It holds boosted trees. BoostedTrees.load opens those.")
        root = _nodes(file.root, file.schema)
        check_nodes(root, file.schema)
    return root


def _parse(text: str, path: FilePath) -> object:
    """The JSON value in `text`. The json module recurses, so it fails on a deep tree."""

    def refusal(cause: str) -> InputError:
        return InputError(f"{path} is not a tree file in JSON. {cause}.")

    if _LONE_SURROGATE.search(text):
        raise refusal("It has an escape that is not Unicode")
    builder = ijson.ObjectBuilder()
    names: list[set[str]] = []  # of each object or array that is open
    known: dict[str, str] = {}
    values = 0
    try:
        for event, value in ijson.basic_parse(text.encode(), use_float=True):
            if type(value) is str:  # A tree repeats a few texts very often, so each is held once.
                value = known.setdefault(value, value)
            if event == "map_key":
                if value in names[-1]:
                    raise refusal(f"The name {quoted(value)} is repeated")
                names[-1].add(value)
            elif event in ("end_map", "end_array"):
                names.pop()
            else:
                if (values := values + 1) > _MAX_JSON_VALUES:
                    raise refusal(f"More than {_MAX_JSON_VALUES:,} values")
                if event in ("start_map", "start_array"):
                    names.append(set())
                    if len(names) > _MAX_NESTING:
                        raise refusal("Nested too deeply")
            builder.event(event, value)
    except (ijson.JSONError, UnicodeDecodeError) as error:
        # Its lines are the cause, the text around it, and an arrow.
        cause, near, *_ = [*str(error).splitlines(), ""]
        raise refusal(cause.rstrip(".") + f", near: {near.strip()}" * bool(near.strip())) from error
    return builder.value


def _nodes(root: object, schema: Schema) -> Node:
    branches = {attribute.name: attribute.values for attribute in schema.attributes}
    top: dict[str, Node] = {}
    waiting: list[tuple[dict[str, Node], dict[str, object]]] = [(top, {"": root})]
    leaf = functools.cache(Leaf)
    while waiting:
        children, entries = waiting.pop()
        for value, entry in entries.items():
            if isinstance(entry, dict) and "label" in entry:
                end = msgspec.convert(entry, _LeafEntry)
                children[value] = leaf(end.label, end.probabilities)
                continue
            found = msgspec.convert(entry, _SplitEntry)
            split = children[value] = Split(found.attribute, {}, found.probabilities)
            below = found.children
            # JSON tools may reorder names, so the schema gives the order of the branches.
            if len(order := branches.get(found.attribute, ())) == len(below):
                below = {key: below[key] for key in order if key in below} | below
            waiting.append((split.children, below))
    return top[""]


def write_model(path: FilePath, model: Model, body: Iterable[str]) -> None:
    """Replace `path` with a model, whose nodes are the pieces of `body`."""
    head = {
        "format": FORMAT,
        "schema": to_entries(model.schema.joined()),
        "options": dict(model.options),
        "people": msgspec.to_builtins(model.people),
        "holders": dict(model.holders),
    }
    with replacing(path) as draft:
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            # ASCII with escapes reads back the same whatever an editor or mail program does to it.
            file.write("{" + "".join(f'"{name}": {json.dumps(head[name])},\n' for name in head))
            file.writelines(body)
            file.write("}\n")
        if draft.stat().st_size > MAX_TREE_BYTES:
            raise InputError(
                f"The tree's file would be over the limit of {MAX_TREE_BYTES:,} bytes."
            )


def root_pieces(root: Node) -> Iterator[str]:
    """The body of an ID3 tree's file, one node a line."""
    literal = functools.cache(json.dumps)
    yield '"root": '
    open_splits = 0
    follows_sibling = False
    for depth, _, value, node in walk(root):
        if depth:
            closing = "}}" * (open_splits - depth) + "," * follows_sibling
            yield f"{closing}\n{' ' * min(depth, _DEEPEST_INDENT)}{literal(value)}: "
        follows_sibling = isinstance(node, Leaf)
        open_splits = depth + (not follows_sibling)
        shares = f', "probabilities": {literal(node.probabilities)}' if node.probabilities else ""
        if isinstance(node, Leaf):
            yield f'{{"label": {literal(node.label)}{shares}}}'
        else:
            yield f'{{"attribute": {literal(node.attribute)}{shares}, "children": {{'
    yield "}}" * open_splits
