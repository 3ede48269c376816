"""A linear or logistic fit as its file has it, and its scores. Nothing is opened."""

import functools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

import mpc
from mpc.files import FilePath
from mpc.typing import Array
from protocols.frames import Frame, operations
from protocols.frames.coercion import as_number, floats
from protocols.frames.expressions import names_in
from protocols.frames.series import Series, applied
from protocols.schema import Column
from protocols.schema.column import HOLDERS
from protocols.schema.values import read_values
from protocols.scoring.scores import UNIT, Scores, of_two_classes
from protocols.statistics import Fit, inputs
from protocols.statistics.regression.design import product
from protocols.statistics.regression.formula import in_sql
from protocols.tables import read_table
from protocols.tables.text import Names, listing, quoted, tidy

_INTERCEPT = "(Intercept)"
_BRACKET_OR_SIGN = re.compile(r"[()]|[:=]")

IsColumn = Callable[[str], bool]


class _Factor(NamedTuple):
    name: str
    """A column, or an expression as a formula has it."""
    value: str | None
    """For a category, the value that it stands for."""


@dataclass(frozen=True)
class Equation:
    """What a linear or logistic fit predicts by.

    Args:
        outcome: The target, or for a logistic fit such as `stroke=yes`.
        terms: Named as in a `Fit`, with the intercept first.

    Example:
        Equation("stroke=yes", ("(Intercept)", "age", "smoking=current"), (-6.0, 0.05, 0.7))
    """

    outcome: str
    terms: tuple[str, ...]
    estimates: tuple[float, ...]

    def __post_init__(self) -> None:
        if self.terms[:1] != (_INTERCEPT,) or len(self.terms) < 2:
            raise _only_two_kinds()
        if len(self.estimates) != len(self.terms) or not all(map(math.isfinite, self.estimates)):
            raise mpc.InputError("Each term of a fit needs a number as its estimate.")
        if len(set(self.terms)) < len(self.terms):
            raise mpc.InputError("The fit has a term twice.")

    @classmethod
    def of(cls, fit: Fit) -> "Equation":
        """That of the result of a regression."""
        if fit.kind not in ("linear", "logistic"):
            raise _only_two_kinds()
        return cls(fit.to_frame()["outcome"][0], fit.terms, fit.estimates)

    @classmethod
    def load(cls, path: FilePath) -> "Equation":
        """Read the file of a regression, or of such an analysis of a study."""
        table = read_table(path, ["term", "estimate", "outcome", "events"])
        terms, outcomes, events = (
            [tidy(table[name].cell(row)) for row in range(len(table))]
            for name in ("term", "outcome", "events")
        )
        estimates = read_values(table, Column("estimate", "number", real=True))
        try:
            if len(set(outcomes)) != 1:
                raise mpc.InputError("All terms of a fit must have the same `outcome`.")
            if len(_parted(outcomes[0], "=")) == 1 and any(events):
                raise _only_two_kinds()
            return cls(outcomes[0], tuple(terms), tuple(estimates.tolist()))
        except mpc.InputError as error:
            raise mpc.InputError(f"{path}: {error}") from None

    @property
    def target(self) -> str:
        return _factor(self.outcome).name

    @property
    def event(self) -> str | None:
        """The class whose odds it gives, or None for a linear fit."""
        return _factor(self.outcome).value

    def columns(self, is_column: IsColumn) -> dict[str, bool]:
        """The columns that it names, and whether each is taken for a category."""
        found: dict[str, bool] = {}
        every = [each for term in self.terms[1:] for each in _factors(term, is_column)]
        for name, value in (*every, _factor(self.outcome)):
            if is_column(name) or "(" not in name:
                found[name] = found.get(name, False) or value is not None
            else:
                found = dict.fromkeys(names_in(in_sql(name)), False) | found
        return found

    def applied_to(self, frame: Frame) -> tuple[Frame, Series, list[Series]]:
        """Those of a frame who have all its values, their target, and the value of each term."""

        def is_column(name: str) -> bool:
            return bool(Names(frame.columns).find(name))

        @functools.cache
        def column(name: str) -> Series:
            return inputs.value(frame, name if is_column(name) else in_sql(name))

        def value_of(factor: _Factor) -> Series:
            found = column(factor.name)
            if factor.value is None:
                return applied(as_number, found) if found.type != "date" else found
            if factor.value not in found.values:
                raise mpc.InputError(
                    f"The fit has {quoted(f'{factor.name}={factor.value}')}, but that column's "
                    f"values are: {listing(found.values) or 'not listed'}."
                )
            return found.equals(found.values.index(factor.value))

        factors = [_factors(term, is_column) for term in self.terms[1:]]
        _check_references([*(each for term in factors for each in term)], column)
        terms = [
            functools.reduce(functools.partial(product, frame), map(value_of, each))
            for each in factors
        ]
        target = value_of(_factor(self.outcome))
        if self.event is not None:
            _check_references([_factor(self.outcome)], column)
            target = replace(target.as_category(), values=(f"not {self.event}", self.event))
        used = {each.name for term in factors for each in term} | {self.target}
        return frame.complete(*map(column, sorted(used)), *terms), target, terms

    def scores(self, frame: Frame, terms: Sequence[Series], classes: tuple[str, ...]) -> Scores:
        """From what `applied_to` gave. Each holder adds up its own terms in the clear."""
        unit, parts = 1 if self.event is None else UNIT, defaultdict(list)
        least = most = np.full(1, self.estimates[0] * unit)
        for term, estimate in zip(terms, self.estimates[1:], strict=True):
            part = applied(functools.partial(_times, estimate * unit), replace(term, fetched=None))
            parts[part.holder].append(part)
            low, high = _reach(term, part, estimate * unit, frame.s.me)
            least, most = least + low, most + high
        add = functools.partial(frame.apply, operations.add)
        first, *others = (functools.reduce(add, each) for each in parts.values())
        start = Series("number", np.float64(self.estimates[0] * unit))
        total = functools.reduce(add, others, add(first, start))
        if self.event is None:
            return Scores(total, None)
        steps = applied(lambda x: replace(x, data=np.ceil(x.data)), total)
        return of_two_classes(steps, classes, (np.ceil(least), np.ceil(most)))


def _only_two_kinds() -> mpc.InputError:
    return mpc.InputError(
        f"Only a linear or a logistic fit can be evaluated. Its first term is {_INTERCEPT}."
    )


def _times(estimate: float, x: Series) -> Series:
    if x.type == "condition":
        return Series("number", np.where(x.data, np.float64(estimate), 0.0))
    return Series("number", floats(x) * estimate, x.is_null)


def _reach(term: Series, part: Series, estimate: float, me: str) -> tuple[Array, Array]:
    """The least and the greatest that a term can add, as far as this party can tell."""
    if part.is_private_to(me):
        own = np.where(part.is_null, 0.0, part.data)
        return own, own
    ends = sorted([0.0, estimate]) if term.type == "condition" else [-np.inf, np.inf]
    return np.array(ends[:1]), np.array(ends[1:])


def _check_references(factors: Sequence[_Factor], column: Callable[[str], Series]) -> None:
    """The file does not name the references, so a second value without a term would pass as one."""
    named: dict[str, set[str | None]] = defaultdict(set)
    for name, value in factors:
        named[name] |= {value} - {None}
    for name, values in named.items():
        if values and len(others := [v for v in column(name).values if v not in values]) > 1:
            raise mpc.InputError(
                f"The fit has no term for these values of {quoted(name)}: {listing(others)}. Only "
                "one can be its reference. Name any that it has not seen with `missing=`."
            )


def _parted(text: str, sign: str) -> list[str]:
    """The parts between those of the `sign` that are outside brackets."""
    parts, start, depth = [], 0, 0
    for found in _BRACKET_OR_SIGN.finditer(text):
        depth = max(0, depth + (found[0] == "(") - (found[0] == ")"))
        if found[0] == sign and not depth:
            parts.append(text[start : found.start()])
            start = found.end()
    return [*parts, text[start:]]


def _factor(text: str) -> _Factor:
    name, *value = _parted(text, "=")
    return _Factor(name, "=".join(value) if value else None)


def _factors(term: str, is_column: IsColumn) -> list[_Factor]:
    """A colon parts the factors, unless it is in a name such as `bob:age`, or in a value."""
    texts: list[str] = []
    for part in _parted(term, ":"):
        name = _factor(part).name
        is_factor = is_column(name) or "(" in name or name in HOLDERS
        if texts and (texts[-1] in HOLDERS or not is_factor):
            texts[-1] += f":{part}"
        else:
            texts.append(part)
    return list(map(_factor, texts))
