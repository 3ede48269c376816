"""The report's pictures: survival curves with numbers at risk, forest plots, ROC curves, trees."""

import base64
import io
import itertools
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import polars as pl
from matplotlib import ticker
from matplotlib.figure import Figure

from mpc.files import printable
from protocols.statistics import Summary
from protocols.tables.text import shortened
from protocols.trees.nodes import Leaf, Node, walk
from protocols.trees.text import hidden_part

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "twoparty",
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's, which the colour-blind can tell apart. Markers do the same in grey print."""
_MARKERS = "os^Dv"
_WIDTH, _LINE = 7.0, 0.22
"""In inches."""
_MOST_BRANCHES = 60


class Term(NamedTuple):
    """A row of a forest plot. A reference has no `interval`."""

    label: str
    estimate: float
    interval: tuple[float, float] | None


@matplotlib.rc_context(_STYLE)
def survival_curves(result: Summary, time: str) -> str:
    """The picture of a `km` analysis. Only the opened times are drawn, so straight
    lines join them where a full curve would have steps."""
    by = list(result.by)
    curves = result.to_frame()[:, len(by) :].with_columns(
        label=pl.Series([", ".join(map("{}={}".format, by, cell)) for cell in result.cells])
    )
    groups = curves.partition_by("label", maintain_order=True)
    groups = [each for each in groups if each["survival"].count()]
    rows = _LINE * (len(groups) + 1)
    figure = Figure((_WIDTH, 3.4 + rows), layout="constrained")
    plot, table = figure.subplots(2, sharex=True, height_ratios=[3, rows])
    labels = [_label(each["label"][0]) for each in groups]
    styles = zip(itertools.cycle(_COLOURS), itertools.cycle(_MARKERS))
    lines = []
    for row, (group, (colour, marker)) in enumerate(zip(groups, styles, strict=False)):
        shown = group.select("time", "survival", "ci_low", "ci_high").drop_nulls("survival")
        times, survival, low, high = np.vstack([[0, 1, 1, 1], shown.to_numpy()]).T
        lines += plot.plot(times, survival, color=colour, marker=marker, markevery=slice(1, None))
        plot.fill_between(times, low, high, color=colour, alpha=0.13, linewidth=0)
        for at, count in group.select("time", "at_risk").iter_rows():
            text = "–" if count is None else f"{count:,}"
            table.text(at, row, text, ha="center", va="center", color=colour)
    if by:
        plot.legend(lines, labels, frameon=False, loc="lower left")
    times = curves["time"].unique().sort().to_list()
    plot.set(xlabel=_label(time), ylabel="Share without the event")
    plot.set_xticks([0, *times], [f"{each:g}" for each in (0, *times)])
    plot.tick_params(labelbottom=True)
    table.set_yticks(range(len(groups)), labels)
    table.set_ylim(len(groups) - 0.5, -0.5)
    table.set_title("Number at risk", loc="left", fontsize=9, fontweight="bold")
    table.tick_params(length=0, labelbottom=False)
    table.spines[:].set_visible(False)
    return _data_url(figure)


@matplotlib.rc_context(_STYLE)
def forest_plot(terms: Sequence[Term], measure: str, are_ratios: bool) -> str:
    """Each estimate with its interval. Ratios lie on a logarithmic scale."""
    figure = Figure((_WIDTH, 0.7 + _LINE * len(terms)), layout="constrained")
    plot = figure.subplots()
    plot.axvline(float(are_ratios), color="#888888", linewidth=0.8)
    for row, (_, estimate, interval) in enumerate(terms):
        if interval:
            plot.plot(interval, [row, row], color=_COLOURS[0])
        face = _COLOURS[0] if interval else "white"
        plot.plot(estimate, row, "s", color=_COLOURS[0], markerfacecolor=face, markersize=5)
    if are_ratios:
        plot.set_xscale("log")
        low, high = plot.get_xlim()
        wide = ticker.LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,))
        narrow = ticker.MaxNLocator(9, steps=[1, 2, 5, 10])
        plot.xaxis.set_major_locator(wide if high > 8 * low else narrow)
        plot.xaxis.set_major_formatter("{x:g}")
        plot.xaxis.set_minor_locator(ticker.NullLocator())
    plot.set_yticks(range(len(terms)), [_label(each.label) for each in terms])
    plot.set(ylim=(len(terms) - 0.5, -0.5), xlabel=f"{measure}, with its 95% interval")
    plot.tick_params(axis="y", length=0)
    plot.spines["left"].set_visible(False)
    return _data_url(figure)


@matplotlib.rc_context(_STYLE)
def roc_curve(points: Sequence[tuple[float, float]], auc: float | None) -> str:
    """Through the false and true positive rates of `points`."""
    figure = Figure((_WIDTH, 3.6), layout="constrained")
    plot = figure.subplots()
    plot.plot([0, 1], [0, 1], color="#888888", linewidth=0.8, linestyle="--")
    plot.plot(
        *zip(*points, strict=True), color=_COLOURS[0], marker="o", markersize=4, clip_on=False
    )
    plot.set(xlim=(0, 1), ylim=(0, 1), aspect="equal", title="ROC curve")
    plot.set(xlabel="False positive rate (1 − specificity)", ylabel="True positive rate")
    if auc is not None:
        plot.text(0.97, 0.04, f"AUC {auc:g}", ha="right")
    return _data_url(figure)


@matplotlib.rc_context(_STYLE)
def tree_outline(root: Node) -> str:
    """A branch a line, below its parent and further in, down to the depth that fits a page."""
    widths = Counter(visit.depth for visit in walk(root))
    totals = itertools.accumulate(widths[depth] for depth in range(len(widths)))
    deepest = min(8, max(1, sum(total <= _MOST_BRANCHES for total in totals) - 1))
    visits = list(itertools.islice(walk(root, deepest), _MOST_BRANCHES + 1))
    figure = Figure((_WIDTH, _LINE * 1.2 * (len(visits) + 1)))
    plot = figure.add_axes((0, 0, 1, 1), xlim=(-0.3, 26), ylim=(len(visits), -1))
    plot.set_axis_off()
    parents: list[int] = []
    for row, (depth, attribute, value, node) in enumerate(visits):
        text = f"{_label(attribute, 25)} = {_label(value, 50)}" if depth else "Everyone"
        if depth:
            corner = [depth - 0.7, depth - 0.7, depth], [parents[depth - 1], row, row]
            plot.plot(*corner, color="#888888", linewidth=0.8)
        parents[depth:] = [row]
        is_end = isinstance(node, Leaf) or depth == deepest
        if is_end:
            text += (
                f"  →  {_label(node.label if isinstance(node, Leaf) else hidden_part(node), 35)}"
            )
        if row == _MOST_BRANCHES:
            text = "… and further branches"
        box = {"boxstyle": "round,pad=0.25", "edgecolor": "#888888", "linewidth": 0.6}
        box["facecolor"] = "#d6eaf7" if is_end else "white"
        plot.text(depth, row, text, va="center", fontsize=8, bbox=box)
    return _data_url(figure)


def _label(text: str, most: int = 45) -> str:
    return printable(shortened(text, most)).replace("\n", " ")


def _data_url(figure: Figure) -> str:
    """As the source of an <img>, an SVG can neither run a script nor fetch anything."""
    svg = io.BytesIO()
    with warnings.catch_warnings():  # The browser draws the text, in fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
