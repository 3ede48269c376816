"""What every trained model offers, whether it is one tree or many."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpc import InputError
from mpc.files import FilePath
from protocols.release import People
from protocols.schema.schema import Schema
from protocols.tables import ReadOptions, Source
from protocols.trees.nodes import Node
from protocols.trees.prediction import Prediction


class Model(ABC):
    """A trained model, with the schema that says how to read a row."""

    schema: Schema
    options: Mapping[str, Any]
    people: People | None
    """Whom it was trained on, unless it was made by hand or saved by an earlier release."""
    holders: Mapping[str, str]
    """By name, who held each column, if it was trained on linked data."""

    def predict(self, source: Source, *, options: ReadOptions | None = None) -> list[Any]:
        """The class or number of each row. It warns of values that the schema does not list.

        Args:
            source: A path, or a pandas or polars frame, with the columns that the model splits on.
            options: How to read it.

        Example:
            model.predict(pl.DataFrame({"Wind": ["Weak", "Strong"]}))  # ["Yes", "No"]
        """
        prediction = self.apply(source, options=options)
        prediction.warn()
        return prediction.labels()

    def predict_proba(
        self, source: Source, *, options: ReadOptions | None = None
    ) -> NDArray[np.float64]:
        """By row, the probability of each of the schema's classes. It takes what `predict` does.

        Example:
            model.predict_proba("new.csv")[:, -1]  # of two classes, that of the event
        """
        prediction = self.apply(source, options=options)
        probabilities = prediction.checked_probabilities()
        prediction.warn()
        return probabilities

    def with_headings(self, numbers: Sequence[int] | None = None) -> list[tuple[str, Node]]:
        """The `captioned` trees, or those of these numbers from 1. An only tree has no heading."""
        roots = self.captioned()
        numbers = numbers or range(1, len(roots) + 1)
        if not all(1 <= number <= len(roots) for number in numbers):
            raise InputError(f"`trees=` is from 1 to {len(roots):,} for this model.")
        return [(f"Tree {number}" * (len(roots) > 1), roots[number - 1]) for number in numbers]

    @abstractmethod
    def apply(
        self, source: Source, *, all_columns: bool = False, options: ReadOptions | None = None
    ) -> Prediction:
        """All that the model says of a table, which needs only the columns that it splits on."""

    @abstractmethod
    def splits_by_column(self) -> dict[str, int]:
        """How many splits each column has, the most used first."""

    @abstractmethod
    def save(self, path: FilePath) -> None:
        """Write its file, whole or not at all."""

    @abstractmethod
    def captioned(self) -> list[Node]:
        """Its trees, with the texts that are printed and drawn as their branches and labels."""
