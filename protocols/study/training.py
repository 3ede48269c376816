"""An analysis that trains a tree or boosted trees, and measures the model on held-out people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import polars as pl

import mpc
from mpc.files import FilePath
from protocols.frames import Frame
from protocols.frames.series import Series
from protocols.id3 import declaration as id3_declaration
from protocols.id3 import training as id3_training
from protocols.id3.options import pooled_min_rows
from protocols.release import People, Rules, first_that_holds
from protocols.release.fits import has_rare_class
from protocols.release.rules import TooFew, check_whole
from protocols.schema import Column, DraftOptions, Rows, Schema
from protocols.schema.choices import MAX_BINS
from protocols.schema.declarations import BOTH
from protocols.schema.schema import with_classes
from protocols.scoring import Measures, measures, scores
from protocols.tables.sources import check_row_count
from protocols.tables.text import listing, quoted
from protocols.trees import BoostedTrees, Tree, bins, remarks
from protocols.trees.boost import declaration as boost_declaration
from protocols.trees.boost import training as boost_training
from protocols.trees.boost.options import DEFAULT_BINS
from protocols.trees.inputs import Examples

OPTIONS: dict[str, dict[str, type]] = {
    "id3": {"max_depth": int, "min_rows": int, "probabilities": bool, "delta": float, "xlnx": str},
    "boost": {"trees": int, "max_depth": int, "min_rows": int, "learning_rate": float},
}
"""Those of each command that a study may give. Both have `max_rows` too."""

CHECKS = "checks"


@dataclass(frozen=True)
class Trained:
    """The result of a `Training`. The `measures` are of held-out people, if it `has_test`."""

    model: Tree | BoostedTrees
    measures: Measures
    has_test: bool

    @property
    def people(self) -> People | None:
        return self.model.people

    def to_frame(self) -> pl.DataFrame:
        return self.measures.to_frame()

    def save(self, path: FilePath) -> None:
        """Write the measures as CSV, and beside them the model as JSON."""
        self.measures.save(path)
        self.model.save(Path(path).with_suffix(".json"))

    def remarks(self) -> list[str]:
        """Lines about the model, and on whom it was measured."""
        model = self.model
        lines = [*remarks.on_people(model)]
        lines += remarks.on_tree(model) if isinstance(model, Tree) else remarks.on_boosted(model)
        if self.has_test:
            return [*lines, "It is measured on people who were held out of its training."]
        return [*lines, "Without a `test`, it is measured on those same people, which flatters it."]

    def text(self) -> str:
        return "\n".join([*self.remarks(), self.measures.text()])


@dataclass(frozen=True)
class Training:
    """An [[analysis]] of the kind `id3` or `boost`.

    Args:
        target: The column to predict. Anyone who lacks it is left out.
        use: The columns to predict it from.
        test: A condition for the people to hold out, and to measure the model on.
        options: Those of the kind's command.
        bins: The most for a number. By default as the command drafts them.
        cuts: For some numbers, the cuts to use instead.
        event: Of two classes, the one to predict, in place of the second.
        declared: The study's columns, by which the model's file will read a table.
    """

    kind: Literal["id3", "boost"]
    target: str
    use: Sequence[str]
    test: str | None
    options: Mapping[str, Any]
    bins: int | None
    cuts: Mapping[str, Sequence[float]]
    event: str | None
    declared: Sequence[Column]

    @property
    def expressions(self) -> list[str]:
        return [self.target, *self.use]

    def learns(self, frame: Frame, rules: Rules) -> list[mpc.Learns]:
        schema, options = self.planned(frame)
        numbers = {name: frame[name] for name in self._numbers(frame)}
        target = {} if schema.classes else {schema.target: frame[self.target]}
        is_linked = not frame.is_pooled
        if self.kind == "id3":
            model = id3_declaration.learns(schema, rules, is_linked, **options)
        else:
            model = boost_declaration.learns(schema, rules, is_linked, **options)
        checks = (
            f"Whether the people who train it have {rules.min_cell:,} of each class that occurs, "
            f"and differ from those of an earlier model by {rules.people_between_models:,} or more."
        )
        return [
            *model,
            mpc.Learns(BOTH, checks, by=f"reveal in {CHECKS}", most=2),
            *bins.learns(frame, numbers, target, rules),
            *measures.learns(len(schema.classes), rules, frame.is_pooled),
        ]

    def risks(self, frame: Frame) -> list[str]:
        """What a party can work out from the model."""
        risks = id3_declaration.risks if self.kind == "id3" else boost_declaration.risks
        return risks(self.planned(frame)[1]["min_rows"] or 1, not frame.is_pooled)

    def planned(self, frame: Frame) -> tuple[Schema, dict[str, Any]]:
        """From an empty frame: a schema of the full size with made-up cuts, and every option."""
        if self.test is not None:
            frame.filter(self.test)
        made_up = list(map(float, range(self._bins() - 1)))
        schema = self._schema(frame, dict.fromkeys(self._numbers(frame), made_up), (0.0, 1.0))
        train = id3_training.train if self.kind == "id3" else boost_training.train
        public = train.complete({"schema": schema, **self.options})
        return schema, {name: public[name] for name in (*OPTIONS[self.kind], "max_rows")}

    def check_start(self, frame: Frame, is_local: bool) -> None:
        """Refuse, before anything is opened, what a run between sites has no default for."""
        if self.kind == "id3" and self.planned(frame)[1]["min_rows"] is None:
            try:
                pooled_min_rows(False, is_local)
            except mpc.InputError as error:
                raise mpc.InputError(
                    str(error).replace("`min_rows=`", "`min_rows` in the study")
                ) from None

    def run(self, frame: Frame, rules: Rules) -> Trained:
        s, (planned, options) = frame.s, self.planned(frame)
        target = self._target(frame, planned)
        taught = tested = frame.complete(target)
        if self.test is not None:
            taught, tested = taught.filter(f"({self.test}) IS NOT TRUE"), tested.filter(self.test)
        columns = [frame[name] for name in self.use]
        measures.check(tested, Examples(tested, columns, target).telling(), target, rules)
        if planned.classes:
            _check_classes(taught, target, rules)
        cuts = {
            name: bins.agree_on_cuts(taught, frame[name], self._bins(), rules)
            for name in self._numbers(frame)
        }
        scale = (0.0, 1.0) if planned.classes else bins.agree_on_scale(taught, target, rules)
        schema = self._schema(frame, cuts, scale)
        attributes = list(map(bins.category_of, schema.attributes, columns))
        examples = Examples(taught, attributes, target)
        data: Rows | Examples = examples
        if frame.is_pooled:
            data = examples.own_rows(schema)
            check_row_count(len(data), options["max_rows"], "The table")
        else:  # The number of slots is public, so there is no bound to agree on.
            options["max_rows"] = max(options["max_rows"], examples.most)
        model: Tree | BoostedTrees
        if self.kind == "boost":
            model = boost_training.grow(s, data, schema, rules, **options)
        else:
            if not options["min_rows"]:
                options["min_rows"] = pooled_min_rows(options["probabilities"], s.is_local)
            model = id3_training.grow(s, data, schema, rules, **options)
        found = scores.of_trees(model, tested, attributes)
        measured = measures.measure(tested, found, target, schema.target, rules)
        return Trained(model, measured, self.test is not None)

    def telling(self, frame: Frame) -> Frame:
        """Those of a frame who can change the model in a way that no holder could work out."""
        target, columns = frame[self.target], [frame[name] for name in self.use]
        return Examples(frame.complete(target), columns, target).telling()

    def _bins(self) -> int:
        default = DEFAULT_BINS if self.kind == "boost" else DraftOptions().bins
        return check_whole("bins", default if self.bins is None else self.bins, 2, MAX_BINS)

    def _given_cuts(self, frame: Frame) -> dict[str, Sequence[float]]:
        given = {frame.name_of(name): cuts for name, cuts in self.cuts.items()}
        numbers = [name for name in map(frame.name_of, self.use) if bins.needs_cuts(frame[name])]
        for name, cuts in given.items():
            if name not in numbers or not cuts:
                raise mpc.InputError(
                    f"`cuts=` has a list of numbers for each of some of these: {listing(numbers)}."
                )
        return given

    def _numbers(self, frame: Frame) -> list[str]:
        """The columns whose cuts are still to be found."""
        names, given = map(frame.name_of, self.use), self._given_cuts(frame)
        return [name for name in names if bins.needs_cuts(frame[name]) and name not in given]

    def _typed(self, frame: Frame, given: str) -> Column:
        name, column = frame.name_of(given), frame[given]
        if column.type == "text":
            raise mpc.InputError(
                f"{quoted(given)} is a text. Derive a condition from it, with LIKE."
            )
        derived = Column(name, "category" if column.type == "condition" else column.type)  # type: ignore[arg-type]
        typed = next((each for each in self.declared if each.name == name), derived)
        # Unless each column has a holder, the model can only be applied to whole rows.
        has_holders = not any(bins.lacks_holder(frame, frame[each]) for each in self.expressions)
        return replace(typed, holder=column.holder if has_holders else None)

    def _schema(
        self, frame: Frame, found: Mapping[str, Sequence[float]], scale: tuple[float, float]
    ) -> Schema:
        cuts, is_linked = {**found, **self._given_cuts(frame)}, not frame.is_pooled
        if not self.use:
            raise mpc.InputError("`use=` needs a column to predict from.")
        attributes = [
            bins.attribute_of(typed, frame[name], cuts.get(typed.name, ()))
            for name in self.use
            for typed in [self._typed(frame, name)]
        ]
        typed, target = self._typed(frame, self.target), frame[self.target]
        if self.event is not None and len(target.values) != 2:
            raise mpc.InputError("`event=` is for a target with two classes.")
        if target.values:
            schema = with_classes(bins.attribute_of(typed, target, ()), attributes, is_linked)
            if self.event is None:
                return schema
            return schema.adjusted(DraftOptions(event=self.event), schema.target)
        if self.kind == "id3" or target.type != "number":
            other_kind = ' Or use the kind "boost".' * (target.type == "number")
            raise mpc.InputError(
                f"The target {quoted(self.target)} is a {target.type}. Derive classes from it, "
                f"with a condition or with CASE.{other_kind}"
            )
        return Schema(typed, (), attributes, linked=is_linked, center=scale[0], scale=scale[1])

    def _target(self, frame: Frame, schema: Schema) -> Series:
        """The number, or the category of the schema's classes."""
        target = frame[self.target]
        if not schema.classes:
            return target
        if schema.classes != target.values:  # The event is the first of the two.
            target = replace(target.equals(0), is_null=target.is_null, fetched=None)
        return replace(target.as_category(), values=schema.classes)


def _check_classes(people: Frame, target: Series, rules: Rules) -> None:
    with people.s.section(CHECKS):
        if first_that_holds(people.s, has_rare_class(people, target, rules.min_cell)) is not None:
            raise TooFew(
                f"The training needs two classes, and {rules.min_cell:,} people of each class that "
                f"occurs{' at each party' * people.is_pooled}."
            )
