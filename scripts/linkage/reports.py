"""The text that `mpc link evaluate` and `mpc link experiments` print."""

import numpy as np
from rich.console import Console
from rich.table import Column, Table

from mpc.typing import Array
from protocols.linkage.evaluation.accuracy import Curve
from protocols.linkage.evaluation.experiments import FIGURES, PRECISIONS, TIMED, Trials


def accuracy_report(curve: Curve, precision: float) -> str:
    def last(values: Array) -> float:
        return float(values[-1]) if len(values) else 0.0

    lines = [
        f"links {last(curve.links):.0f}",
        f"true pairs {curve.true_pairs}",
        f"false links {last(curve.links - curve.right):.0f}",
        f"precision {last(curve.precision):.4f}",
        f"recall {last(curve.recall):.4f}",
        f"F1 {last(curve.f1):.4f}",
    ]
    if len(curve.scores) > 1:
        best = curve.f1.argmax()
        lines.append(f"best F1 {curve.f1[best]:.4f}, from the score {curve.scores[best]:g} up")
        lines.append(f"recall at precision {precision:g}: {curve.recall_at(precision):.4f}")
    return "\n".join(lines)


def print_experiments(results: dict[str, Trials], precision: float = 0.7) -> None:
    """Each figure at one precision, and the table of times."""
    console = Console()
    for title, settings in FIGURES.items():
        table = _table(title, f"recall at {precision}", "least", "most")
        for name, _ in settings:
            recalls = results[name].summary[:, PRECISIONS.index(precision)]
            table.add_row(f"  {name}", *(f"{each:.3f}" for each in recalls))
        console.print(table)
    table = _table("Table 1: mean seconds", "embedding", "matching", "total")
    for name in TIMED:
        seconds = np.mean(results[name].seconds, axis=0)
        table.add_row(f"  {name}", *(f"{each:.2f}" for each in (*seconds, seconds.sum())))
    console.print(table)


def _table(title: str, *headers: str) -> Table:
    numbers = (Column(header, justify="right") for header in headers)
    return Table(Column(title, min_width=40), *numbers, box=None, pad_edge=False)
