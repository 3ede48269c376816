"""A model as a Graphviz picture."""

import textwrap
from collections.abc import Iterator, Sequence

from mpc import InputError
from protocols.schema.attribute import Attribute
from protocols.tables.text import shortened
from protocols.trees.model import Model
from protocols.trees.nodes import Leaf, Node, Split
from protocols.trees.text import escaped, hidden_part, with_bins_joined

MAX_DRAWN_BOXES = 2_000

# Light enough for black text. The label, not the colour, is what tells classes apart.
_FILLS = ["#bfe0f5", "#fbd9a5", "#bfe8cf", "#f3c9de", "#f6f0a8", "#d8cdf0", "#f5c0b0", "#d9e2b0"]
_STYLE = """\
  graph [rankdir=LR, ordering=out, nodesep=0.2, ranksep=0.4, pad=0.2, fontname=Helvetica];
  node [shape=box, style=filled, fillcolor=white, height=0.35, fontname=Helvetica, fontsize=12];
  edge [color="#777777", arrowsize=0.6, fontname=Helvetica, fontsize=10];
"""


def dot_source(
    model: Model,
    max_depth: int | None = None,
    max_boxes: int | None = None,
    trees: Sequence[int] | None = None,
) -> str:
    """The model, or its `trees` of these numbers, in the DOT language.

    A split's branches to equal leaves share an arrow.
    """
    attributes = {attribute.name: attribute for attribute in model.schema.attributes}
    title = _label(f"Predicts {model.schema.target}", width=80)
    lines = [f"digraph tree {{\n{_STYLE}  label={title};\n  labelloc=t;"]
    boxes = 0
    # Graphviz stacks separate trees from the bottom up.
    for heading, root in reversed(model.with_headings(trees)):
        first = boxes
        if heading:
            lines.append(f"  subgraph cluster_{first} {{\n  label={_label(heading)};")
        for parent, name, values, node, is_cut in _boxes(root, max_depth):
            if boxes == max_boxes:
                raise InputError(
                    f"The picture would have more than {max_boxes:,} boxes. Draw the top of the "
                    f"tree with `depth=`{', or some trees with `trees=`' * bool(heading)}, "
                    "or write a .dot file."
                )
            lines.append(f"  n{boxes} [label={_look(node, is_cut, model.schema.classes)}];")
            if values:
                text = _label(*_edge_text(_joined(attributes[name], values)))
                lines.append(f"  n{first + parent} -> n{boxes} [label={text}];")
            boxes += 1
        if heading:
            lines.append("  }")
    return "\n".join([*lines, "}\n"])


def _look(node: Node, is_cut: bool, classes: Sequence[str]) -> str:
    """A box's label and style. A leaf has the colour of the class that its caption begins with."""
    if isinstance(node, Leaf):
        named = [i for i, name in enumerate(classes) if f"{node.label} (".startswith(f"{name} (")]
        fill = _FILLS[max(named, key=lambda i: len(classes[i]), default=0) % len(_FILLS)]
        return f'{_label(node.label)}, style="filled,rounded", fillcolor="{fill}"'
    if is_cut:
        return f"{_label(node.attribute, hidden_part(node))}, style=dashed"
    return _label(node.attribute)


def _joined(attribute: Attribute, branches: list[str]) -> list[str]:
    """The side of a binary split is no value, but already a text for several."""
    is_values = set(branches) <= set(attribute.values)
    return with_bins_joined(attribute, branches) if is_values else branches


def draw(
    model: Model,
    image_format: str,
    max_depth: int | None = None,
    trees: Sequence[int] | None = None,
) -> bytes:
    """The model as "svg", "png" or "pdf", laid out by Graphviz."""
    source = dot_source(model, max_depth, MAX_DRAWN_BOXES, trees)
    try:
        import graphviz  # type: ignore[import-untyped, import-not-found, unused-ignore]
    except ImportError as error:
        raise InputError(
            "Drawing needs the graphviz package: pip install 'twoparty[plot]'. "
            "A .dot file can be written without it."
        ) from error
    try:
        return bytes(graphviz.pipe("dot", image_format, source.encode(), quiet=True))
    except graphviz.ExecutableNotFound as error:
        raise InputError(
            "Drawing needs Graphviz's program `dot` on the PATH: install the system's graphviz "
            "package. A .dot file can be written without it."
        ) from error
    except graphviz.CalledProcessError as error:
        cause = shortened(error.stderr.decode(errors="replace").strip(), 200)
        raise InputError(f"Graphviz could not draw the tree: {cause}") from error


def _boxes(root: Node, max_depth: int | None) -> Iterator[tuple[int, str, list[str], Node, bool]]:
    """Each box's parent, its arrow's attribute and values, its node, and whether it is cut off."""
    waiting: list[tuple[int, int, str, list[str], Node]] = [(0, 0, "", [], root)]
    number = 0
    while waiting:
        depth, parent, name, values, node = waiting.pop()
        yield parent, name, values, node, depth == max_depth
        if isinstance(node, Split) and depth != max_depth:
            arrows: dict[Leaf | str, list[str]] = {}
            for value, child in node.children.items():
                arrows.setdefault(child if isinstance(child, Leaf) else value, []).append(value)
            for shared in reversed(arrows.values()):
                waiting.append(
                    (depth + 1, number, node.attribute, shared, node.children[shared[0]])
                )
        number += 1


def _edge_text(values: list[str]) -> list[str]:
    """Lines that break between values rather than inside one, where they can."""
    lines = [values[0]]
    for value in values[1:]:
        if len(lines[-1]) + len(value) + 2 <= 32:
            lines[-1] += f", {value}"
        else:
            lines[-1] += ","
            lines.append(value)
    return lines if len(lines) <= 40 else [*lines[:40], "…"]


def _label(*texts: str, width: int = 34) -> str:
    """A quoted DOT string. Graphviz gives backslashes and entities a meaning even inside one."""
    lines = [
        line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        for text in texts
        for line in textwrap.wrap(shortened(escaped(text), 200), width, break_on_hyphens=False)
    ]
    return '"' + "\\n".join(lines) + '"'
