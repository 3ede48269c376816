"""The terms of a model, and the people who have a value for them all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from protocols.frames import Frame
from protocols.frames.series import Series


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """The columns of a model, without its intercept."""

    people: Frame
    terms: Sequence[Series]
    target: Series
    names: Sequence[str]
    """Of the terms, and then of the target."""
    categories: Sequence[Series]
    """The columns of which each value needs a minimum of people."""
    classes: Series | None
    """The target, if it has two values."""
    references: Mapping[str, str]
    """For the first term of each category, the value that it is compared with."""

    @classmethod
    def of(cls, frame: Frame, use: Sequence[str], target: str) -> "Design":
        """A category has a term for each value but its first, and so has a target of two classes.
        A column of just two numbers is one term, and needs the minimums of a category."""
        columns = [frame[name] for name in (*use, target)]
        terms = {
            name: term
            for each in (*use, target)
            for name, term in _terms(each, frame[each]).items()
        }
        *others, last = terms.values()
        *categories, classes = (each.as_category() if each.values else None for each in columns)
        listed = [each for each in categories if each is not None]
        references = {
            f"{name}={frame[name].values[1]}": f"{name}={frame[name].values[0]}"
            for name in use
            if frame[name].type == "category"
        }
        return cls(frame.complete(*columns), others, last, list(terms), listed, classes, references)


def _terms(name: str, column: Series) -> dict[str, Series]:
    if column.type not in ("category", "condition"):
        return {name: column}
    return {f"{name}={value}": column.equals(i) for i, value in enumerate(column.values) if i}
