"""The text that `mpc link evaluate` and `mpc link experiments` print."""

from collections.abc import Sequence

import numpy as np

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


def experiments_report(results: dict[str, Trials], precision: float = 0.7) -> str:
    """Each figure at one precision, and the table of times."""
    lines = []
    for title, settings in FIGURES.items():
        lines.append(_row(title, [f"recall at {precision}", "least", "most"]))
        for name, _ in settings:
            recalls = results[name].summary[:, PRECISIONS.index(precision)]
            lines.append(_row(f"  {name}", [f"{each:.3f}" for each in recalls]))
    lines.append(_row("Table 1: mean seconds", ["embedding", "matching", "total"]))
    for name in TIMED:
        seconds = np.mean(results[name].seconds, axis=0)
        lines.append(_row(f"  {name}", [f"{each:.2f}" for each in (*seconds, seconds.sum())]))
    return "\n".join(lines)


def _row(label: str, cells: Sequence[str]) -> str:
    return f"{label:<40}{cells[0]:>14}{cells[1]:>10}{cells[2]:>8}"
