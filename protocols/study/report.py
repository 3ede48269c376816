"""report.html: one page that needs no other file, and has only what the study opened."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata, resources
from typing import Any

import jinja2

from protocols.statistics import Fit, KaplanMeier
from protocols.study import methods
from protocols.study.figures import Term, forest_plot, roc_curve, survival_curves, tree_outline
from protocols.study.holding import in_a_study
from protocols.study.plan import Analysis
from protocols.study.results import Results
from protocols.study.training import Trained

_MEASURES = {
    "linear": "Coefficient",
    "logistic": "Odds ratio",
    "poisson": "Rate ratio",
    "cox": "Hazard ratio",
}
_INTERCEPT = "(Intercept)"
_LARGEST_LOG = 200.0
"""A ratio beyond its exponential is drawn there."""


@dataclass(frozen=True)
class _Part:
    """What the page shows of one analysis."""

    analysis: Analysis
    remarks: Sequence[str]
    rows: Sequence[Sequence[str]] = ()
    """A table, with its header first."""
    labels: int = 1
    """How many of its columns name a row."""
    picture: str | None = None
    further: Sequence[tuple[str, str]] = ()
    """More pictures, each after its caption."""


def report_page(results: Results, record: Mapping[str, Any] | None = None) -> str:
    """The page, as HTML.

    Args:
        results: From `run_study`.
        record: The entries of the file that a run's report writes, if there is one.
    """
    study, version = results.study, metadata.version("twoparty")
    parties = record["parties"] if record else {}
    names = {each["role"]: name for name, each in parties.items()}
    alice, bob = names.get("alice", "alice"), names.get("bob", "bob")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    template = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    return environment.from_string(template).render(
        study=study,
        results=results,
        cohort=methods.whom(study, alice, bob),
        linkage=results.about_linkage(alice, bob),
        parts=[_part(each, results) for each in study.analyses],
        described=methods.described,
        methods=methods.paragraph(study, version, alice, bob),
        record=record,
    )


def _part(analysis: Analysis, results: Results) -> _Part:
    if analysis.name in results.failures:
        return _Part(analysis, [f"It could not be fitted. {results.failures[analysis.name]}"])
    result, method = results[analysis.name], analysis.method
    if isinstance(result, Fit):
        return _model(analysis, result)
    if isinstance(result, Trained):
        return _trees(analysis, result)
    remarks, picture = result.heading(), None
    if isinstance(method, KaplanMeier) and result.to_frame()["survival"].count():
        picture = survival_curves(result, method.time)
        remarks.append("Survival was opened at the marked times only. Straight lines join them.")
    if analysis.kind == "describe":
        return _Part(analysis, remarks, result.rows())
    return _Part(analysis, remarks, result.rows(), len(result.by), picture)


def _trees(analysis: Analysis, result: Trained) -> _Part:
    model, measures = result.model, result.measures
    roots = model.captioned()
    caption = "The tree."
    if len(roots) > 1:
        caption = f"The first of {len(roots):,} trees. A leaf shows what it adds to the score."
    if used := model.splits_by_column():
        splits = ", ".join(f"{name} {count:,}" for name, count in list(used.items())[:20])
        caption += f" The splits of the whole model, by column: {splits}."
    pictures = [(caption, tree_outline(roots[0]))]
    if measures.bands:
        caption = (
            "The ROC curve. Its points are the ends of the table's bands, from their rounded "
            "counts, and straight lines join them. The AUC comes from all scores."
        )
        pictures.insert(0, (caption, roc_curve(measures.roc_points(), measures["auc"])))
    remarks = [*map(in_a_study, result.remarks()), *measures.heading()]
    return _Part(analysis, remarks, measures.rows() if measures.bands else (), further=pictures)


def _model(analysis: Analysis, fit: Fit) -> _Part:
    measure, are_ratios = _MEASURES[analysis.kind], analysis.kind != "linear"

    def scaled(x: float) -> float:
        return math.exp(max(-_LARGEST_LOG, min(x, _LARGEST_LOG))) if are_ratios else x

    rows, terms = [["Term", measure, "95% interval", "p"]], []
    for each in fit.to_frame().iter_rows(named=True):
        term = each["term"]
        if term in fit.references:
            rows.append([fit.references[term], "reference", "", ""])
            terms.append(Term(fit.references[term], scaled(0), None))
        estimate, low, high = (scaled(each[key]) for key in ("estimate", "ci_low", "ci_high"))
        shown = _figures(estimate, low, high, are_ratios)
        rows.append([term, shown[0], f"{shown[1]} to {shown[2]}", _p_value(each["p_value"])])
        if term != _INTERCEPT:
            terms.append(Term(term, estimate, (low, high)))
    picture = forest_plot(terms, measure, are_ratios) if terms else None
    return _Part(analysis, fit.heading()[1:], rows, 1, picture)


def _figures(estimate: float, low: float, high: float, are_ratios: bool) -> list[str]:
    """All three to the same place, at which the interval's width has two digits."""
    values = (estimate, low, high)
    unit = min(high - low, low) if are_ratios else high - low
    if not 1e-5 < unit < 1e9 or max(map(abs, values)) > 1e9:
        return [f"{each:.4g}" for each in values]
    places = max(2 * are_ratios, 1 - math.floor(math.log10(unit)))
    return [f"{each:,.{places}f}" for each in values]


def _p_value(p: float) -> str:
    return "< 0.0001" if p < 0.0001 else f"{p:#.2g}"
