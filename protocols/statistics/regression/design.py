"""The terms of a model, and the people who have a value for them all."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

import mpc
from protocols.frames import Frame, operations
from protocols.frames.coercion import as_number, number_constant
from protocols.frames.series import Series
from protocols.statistics.regression.formula import Factor, Formula
from protocols.tables.text import listing, quoted

MAX_TERMS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """The columns of a model, without its intercept."""

    people: Frame
    terms: Mapping[str, Series]
    """By names such as `age`, `smoking=current` and `smoking=current:sex=M`."""
    references: Mapping[str, str]
    """For the first term of each category, the value that it is compared with."""
    categories: Sequence[Sequence[Series]]
    """The columns whose values, or combinations of values, each need a minimum of people."""
    outcome: str
    target: Series
    exposure: Series | None = None
    time: Series | None = None
    strata: Sequence[Series] = ()

    @classmethod
    def of(
        cls,
        frame: Frame,
        formula: Formula,
        outcome: str,
        target: Series,
        exposure: Series | None = None,
        time: Series | None = None,
        strata: Sequence[Series] = (),
    ) -> "Design":
        """As in R, a category has a term for each value but its reference. In an interaction whose
        other factors are not in the model by themselves, it has one for each value."""
        columns = {each: _column(frame, each) for each in formula.factors}
        listed = {frozenset(term) for term in ((), *formula.terms)}
        terms: dict[str, Series] = {}
        references, categories = {}, []
        for term in formula.terms:
            parts = [
                _parts(each, columns[each], frozenset(term) - {each} in listed) for each in term
            ]
            if len(terms) + np.prod([len(each) for each in parts], dtype=float) >= MAX_TERMS:
                raise mpc.InputError(
                    f"The model would have over {MAX_TERMS} terms, which is the limit. Use fewer "
                    "columns, or merge some of their values."
                )
            for combination in itertools.product(*(each.items() for each in parts)):
                names, factors = zip(*combination, strict=True)
                terms[":".join(names)] = functools.reduce(
                    functools.partial(product, frame), factors
                )
            if listing_values := [columns[each] for each in term if columns[each].values]:
                categories.append(listing_values)
            if len(term) == 1 and columns[term[0]].type == "category":
                [left_out] = _parts(term[0], columns[term[0]], False).keys() - parts[0].keys()
                references[next(iter(parts[0]))] = left_out
        others = [target, *filter(None, [exposure, time]), *strata]
        people = frame.complete(*columns.values(), *terms.values(), *others)
        if exposure is not None:
            people = people.where(frame.apply(operations.is_positive, exposure))
        if time is not None:
            people = people.where(frame.apply(operations.is_not_negative, time))
        return cls(people, terms, references, categories, outcome, target, exposure, time, strata)

    @property
    def numbers(self) -> dict[str, Series]:
        """The terms and the target that list no values."""
        columns = {**self.terms, self.outcome: self.target}
        return {name: each for name, each in columns.items() if not each.values}

    def log_exposure(self) -> Series:
        assert self.exposure
        return self.people.apply(operations.of_floats(np.log), self.exposure)


def _column(frame: Frame, factor: Factor) -> Series:
    column, name = frame.evaluate(factor.expression), quoted(factor.name)
    if column.type == "text":
        raise mpc.InputError(f"{name} is a text. Derive a condition from it, with LIKE or IN.")
    if factor.is_categorical and not column.values:
        raise mpc.InputError(f"{name} has no list of values. Declare it as a category.")
    if column.type == "category" and len(column.values) < 2:
        raise mpc.InputError(f"{name} has fewer than two values. Leave it out.")
    return column.as_category() if factor.is_categorical else column


def _parts(factor: Factor, column: Series, has_reference: bool) -> dict[str, Series]:
    if column.type not in ("category", "condition"):
        return {factor.name: column}
    reference = column.values[0] if factor.reference is None else factor.reference
    if reference not in column.values:
        raise mpc.InputError(
            f"{quoted(factor.name)} has no value {quoted(reference)} to be its reference. It has: "
            f"{listing(column.values)}."
        )
    return {
        f"{factor.name}={value}": column.equals(i)
        for i, value in enumerate(column.values)
        if value != reference or not has_reference
    }


def product(frame: Frame, a: Series, b: Series) -> Series:
    """The term of two factors. A choice costs far less than a product of floats."""
    if a.type == b.type == "condition":
        return frame.apply(operations.logical_and, a, b)
    if "condition" not in (a.type, b.type):
        return frame.apply(operations.multiply, a, b)
    test, number = (a, b) if a.type == "condition" else (b, a)
    return frame.apply(
        operations.choose, test, frame.apply(as_number, number), number_constant("0")
    )
