"""Precision-recall plots."""

from pathlib import Path
from typing import Any

from mpc import InputError
from mpc.files import check_writable, replacing
from protocols.linkage.evaluation.accuracy import Curve
from protocols.linkage.evaluation.experiments import FIGURES, PRECISIONS, Trials

_FORMATS = (".png", ".svg", ".pdf")
_MOST_POINTS = 2000


def check_plot(path: str) -> None:
    """Refuse a plot before the work."""
    if Path(path).suffix.lower() not in _FORMATS:
        raise InputError(f"{path} must end in {', '.join(_FORMATS)}.")
    check_writable(path)


def plot_curve(curve: Curve, path: str) -> None:
    figure = _figure(5, 4.5)
    axes = _axes(figure.subplots(), f"{curve.true_pairs:,} true pairs")
    step = len(curve.scores) // _MOST_POINTS + 1
    axes.plot(curve.recall[::-step], curve.precision[::-step], label="a higher threshold")
    axes.plot(curve.recall[-1:], curve.precision[-1:], "o", label="all links")
    axes.legend(loc="lower left")
    _save(figure, path)


def plot_experiments(results: dict[str, Trials], path: str) -> None:
    """The paper's figures: the mean recall at each precision, with caps at the least and most."""
    figure = _figure(14, 9)
    for axes, (title, settings) in zip(figure.subplots(2, 3).flat, FIGURES.items(), strict=True):
        for name, _ in settings:
            mean, least, most = results[name].summary
            spread = abs(mean - least), abs(most - mean)
            axes.errorbar(mean, PRECISIONS, xerr=spread, capsize=3, marker=".", label=name)
        _axes(axes, title).legend(loc="lower left")
    _save(figure, path)


def _figure(width: float, height: float) -> Any:
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def _axes(axes: Any, title: str) -> Any:
    axes.set(title=title, xlabel="Recall", ylabel="Precision", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    return axes


def _save(figure: Any, path: str) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, format=Path(path).suffix.lower()[1:], dpi=120)
