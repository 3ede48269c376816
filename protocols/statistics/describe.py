"""A paper's Table 1: counts, means, deviations, quartiles and missing values, by group."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

import mpc
from protocols.frames import Frame, Groups, operations
from protocols.frames.series import MISSING, Series
from protocols.release import Cells, Rules, open_cells
from protocols.release.people import people_of
from protocols.statistics import declarations, inputs
from protocols.statistics.summary import Figure, Summary, flat, flat_counts, in_columns, percent
from protocols.tables.text import quoted

MAX_GROUPS, MAX_COLUMNS = 50, 200
PEOPLE = "(people)"
_FIGURES = ("count", "percent", "mean", "sd", "median", "q1", "q3")

_Row = tuple[tuple[str, ...], bool, dict[str, Figure]]
"""A cell's labels, whether it may be large if it is withheld, and its figures."""


@dataclass(frozen=True)
class Describe:
    """For each group of `by`: its people, each category's counts, and each number's figures.

    By `linked` in a cohort, it shows who failed to link.
    """

    columns: Sequence[str]
    by: Sequence[str] = ()

    @property
    def purpose(self) -> str:
        return f"Describe {', '.join(self.columns)}" + f" by {', '.join(self.by)}" * bool(self.by)

    @property
    def expressions(self) -> list[str]:
        return [*self.columns, *self.by]

    def learns(self, frame: Frame, rules: Rules) -> list[mpc.Learns]:
        by, columns = self._columns(frame)
        groups = inputs.count_groups(by)
        each = sum(len(x.with_null_as_value().values) if x.values else 10 for x in columns.values())
        what = (
            f"For each of the {groups:,} groups, and in it for each value of a category and for "
            f"those who lack a value: the {declarations.count_rule(frame, rules)}"
        )
        if not frame.is_pooled:
            what += " A group by its own columns is shown if nine in ten of all its people count."
        if numbers := [name for name, column in columns.items() if not column.values]:
            what += f" {declarations.mean_rule(', '.join(numbers), rules)} So too the quartiles."
        return [declarations.both(what, "cells", groups * (1 + each))]

    def run(self, frame: Frame, rules: Rules) -> "Description":
        by, columns = self._columns(frame)
        groups, labels = list(by.values()), inputs.labels(by)
        rows = _rows(
            open_cells(Groups(frame, groups), rules, describes=True), [(PEOPLE, "")], labels
        )
        totals = [int(figures["count"] or 0) for _, _, figures in rows]
        for done, (name, column) in enumerate(columns.items()):
            frame.s.progress("Columns described", done, len(columns))
            if column.values:
                category = column.with_null_as_value()
                cells = open_cells(
                    Groups(frame, [category, *groups]), rules, describes=True, has_totals=True
                )
                rows += _rows(cells, [(name, value) for value in category.values], labels, totals)
                continue
            known = Groups(frame.complete(column), groups)
            rows += _rows(open_cells(known, rules, column, describes=True), [(name, "")], labels)
            if column.is_nullable:
                lacking = Groups(frame.where(frame.apply(operations.is_null, column)), groups)
                rows += _rows(
                    open_cells(lacking, rules, describes=True), [(name, MISSING)], labels, totals
                )
        every_cell, may_be_large, found = zip(*rows, strict=True)
        figures = {name: tuple(each.get(name) for each in found) for name in _FIGURES}
        people = people_of(frame, sum(totals))
        return Description(
            ("column", "value", *by), every_cell, figures, "count", may_be_large, people, rules
        )

    def _columns(self, frame: Frame) -> tuple[dict[str, Series], dict[str, Series]]:
        if isinstance(self.columns, str) or not 0 < len(self.columns) <= MAX_COLUMNS:
            raise mpc.InputError(f"`columns` is a list of 1 to {MAX_COLUMNS} column names.")
        columns = {frame.name_of(name): frame[name] for name in self.columns}
        for name, column in columns.items():
            if column.type in ("text", "date"):
                raise mpc.InputError(
                    f"{quoted(name)} is a {column.type}. Derive a number or a category from it."
                )
        return inputs.categories(frame, self.by, MAX_GROUPS), columns


def _rows(
    cells: Cells,
    starts: Sequence[tuple[str, str]],
    groups: Sequence[tuple[str, ...]],
    totals: Sequence[int] = (),
) -> list[_Row]:
    """A row for each of `starts` and each group. With the groups' `totals`, it has a percentage."""
    figures = {"count": flat_counts(cells.counts)}
    if totals:
        figures["percent"] = tuple(map(percent, figures["count"], itertools.cycle(totals)))
    if cells.quartiles is not None:
        figures |= {"mean": flat(cells.means), "sd": flat(cells.deviations)}
        figures |= {n: flat(cells.quartiles[..., i]) for i, n in enumerate(("q1", "median", "q3"))}
    return [
        (
            (*start, *group),
            bool(np.ravel(cells.may_be_large)[i]),
            {n: x[i] for n, x in figures.items()},
        )
        for i, (start, group) in enumerate(itertools.product(starts, groups))
    ]


class Description(Summary):
    """The result of `Describe`. Its file has a row for each column, value and group. It is printed
    as in a paper, with a column for each group."""

    def rows(self) -> list[list[str]]:
        """Without a group or a row for missing values in which no count is shown."""
        groups, counts = list(dict.fromkeys(cell[2:] for cell in self.cells)), self.figures["count"]
        kept = [
            i for i, g in enumerate(groups) if MISSING not in g or any(counts[i :: len(groups)])
        ]
        names = (", ".join(map("{}={}".format, self.by[2:], groups[i])) or "all" for i in kept)
        rows = [["", *names]]
        for first in range(0, len(self.cells), len(groups)):
            (column, value, *_), at = self.cells[first], [first + i for i in kept]
            if column == PEOPLE:
                rows.append(["People", *map(self._count, at)])
            elif not value:
                rows.append([f"{column}, mean (sd)", *(self._part(i, "{mean} ({sd})") for i in at)])
                quartiles = (self._part(i, "{median} [{q1}, {q3}]") for i in at)
                rows.append([f"{column}, median [quartiles]", *quartiles])
            elif value != MISSING or any(counts[i] for i in at):
                label = f"{column}: {'missing' if value == MISSING else value}"
                rows.append([label, *(self._count(i) + self._part(i, " ({percent}%)") for i in at)])
        return rows

    def text(self) -> str:
        return in_columns(self.rows(), 1, self.heading())

    def heading(self) -> list[str]:
        meaning = f"A withheld count is below {self.rules.min_cell:,} {self.note}."
        return [*super().heading(), *[meaning] * any(self.may_be_large)]

    @property
    def counts_only_shown(self) -> str:
        counts = zip(self.cells, self.figures["count"], strict=True)
        withheld = (cell for cell, n in counts if cell[0] == PEOPLE and n is None)
        return "groups" if any(MISSING not in cell for cell in withheld) else ""

    def _count(self, row: int) -> str:
        return "withheld" if self.may_be_large[row] else self.shown("count", row)

    def _part(self, row: int, form: str) -> str:
        """Empty if any of its figures is withheld."""
        shown = {name: self.shown(name, row) for name in _FIGURES if f"{{{name}}}" in form}
        return form.format(**shown) if all(shown.values()) else ""
