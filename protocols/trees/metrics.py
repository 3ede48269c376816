"""How well predictions agree with the known targets, as lines of text."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mpc.printing import table_lines
from mpc.typing import Array
from protocols.tables.text import counted
from protocols.trees.text import escaped


def auc(scores: Array, is_event: Array) -> float:
    """The chance that an event scores above a row without one, where a tie counts half."""
    _, rank = np.unique(scores, return_inverse=True)
    events, others = np.bincount(rank, is_event), np.bincount(rank, ~is_event)
    return _ratio(events @ (others.cumsum() - others / 2), events.sum() * others.sum())


def number_lines(actual: Array, predicted: Array) -> Iterator[str]:
    """R² and the errors of predicted numbers."""
    errors = predicted - actual
    spread = np.var(actual) if np.ptp(actual) else 0
    explained = 1 - _ratio(np.mean(errors**2), spread)
    yield f"R²: {_figure(explained)} ({counted(len(actual), 'row')})"
    yield f"Root mean squared error: {np.sqrt(np.mean(errors**2)):.4g}"
    yield f"Mean absolute error: {np.mean(np.abs(errors)):.4g}"


def accuracy_line(actual: Array, predicted: Array) -> str:
    """The share of rows whose class was predicted."""
    right, total = np.count_nonzero(actual == predicted), len(actual)
    return f"Accuracy: {right / total:.4f} ({right:,} of {counted(total, 'row')})"


def probability_lines(
    classes: Sequence[str], actual: Array, predicted: Array, probabilities: Array
) -> Iterator[str]:
    """AUC, sensitivity and specificity of each class against the rest, or of the second of two."""
    grid = [["class", "AUC", "sensitivity", "specificity"]]
    for number, name in enumerate(classes):
        is_event, is_said = actual == number, predicted == number
        figures = (
            auc(probabilities[:, number], is_event),
            _ratio(np.sum(is_event & is_said), np.sum(is_event)),
            _ratio(np.sum(~is_event & ~is_said), np.sum(~is_event)),
        )
        grid.append([escaped(name), *map(_figure, figures)])
    if len(classes) == 2:
        event, area, sensitivity, specificity = grid[-1]
        yield f"AUC: {area}"
        yield f"Sensitivity: {sensitivity} (of the rows that are {event})"
        yield f"Specificity: {specificity}"
    else:
        yield ""
        yield from table_lines(grid)


def confusion_lines(classes: Sequence[str], actual: Array, predicted: Array) -> list[str]:
    """Rows by actual and predicted class. An actual one past the last is not in the schema."""
    count, names = len(classes), [escaped(name) for name in classes]
    cells = actual.astype(np.intp) * count + predicted
    matrix = np.bincount(cells, minlength=(count + 1) * count).reshape(-1, count)
    grid = [["actual \\ predicted", *names]]
    for name, counts in zip([*names, "(not in the schema)"], matrix.tolist(), strict=True):
        grid.append([name, *map(str, counts)])
    return table_lines(grid if matrix[-1].any() else grid[:-1])


def _ratio(part: Any, whole: Any) -> float:
    return float(part / whole) if whole else np.nan


def _figure(value: float) -> str:
    return "undefined" if np.isnan(value) else f"{value:.4f}"
