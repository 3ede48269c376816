"""The public description of a table, on which both parties agree before they compute."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import msgspec

from mpc import InputError
from mpc.files import FilePath, read_toml, write_text
from protocols.schema import file
from protocols.schema.adjusting import adjust, with_missing
from protocols.schema.attribute import Attribute
from protocols.schema.choices import DraftOptions
from protocols.schema.column import MISSING, Column, check_texts, find_column
from protocols.schema.quantities import are_plain_numbers
from protocols.schema.scale import check_scale
from protocols.tables.text import quoted, tidy

MAX_ATTRIBUTES = 1_000
MAX_TOTAL_VALUES = 100_000
MAX_CLASSES = 256


@dataclass(frozen=True, init=False)
class Schema:
    """Typed columns, with the branches and the target that a model gives them.

    Args:
        outcome: The column to predict, or its name. A schema for statistics needs none: give "".
        classes: Its values. Of equally common ones, the earlier wins.
        attributes: The other columns. Of equally good ones, the earlier wins.
        missing: Texts for no value, to be added to those of every column.
        linked: Whether it is for linked data. Then every column names its holder, or none does
            while it is one holder's draft.
        center: With `scale`, in place of classes: where about the target's numbers lie.
        scale: About how far they spread.

    Example:
        Schema("Play", ("No", "Yes"), (Attribute("Wind", ("Strong", "Weak")),)).save("schema.toml")
        Schema.load("schema.toml").typed("wind").values  # ("Strong", "Weak")
    """

    outcome: Column | None
    classes: tuple[str, ...]
    attributes: tuple[Attribute, ...]
    linked: bool
    center: float
    scale: float | None

    def __init__(
        self,
        outcome: Column | str | None,
        classes: Iterable[str],
        attributes: Iterable[Attribute],
        missing: Iterable[str] = (),
        linked: bool = False,
        center: float = 0.0,
        scale: float | None = None,
    ) -> None:
        classes, attributes, missing = tuple(classes), tuple(attributes), tuple(missing)
        if isinstance(outcome, str):
            is_number = scale is not None or are_plain_numbers(classes)
            outcome = Column(outcome, "number" if is_number else "category") if outcome else None
        if scale is not None or center:
            check_scale(center, scale)
            if classes or not outcome or outcome.type != "number":
                raise InputError(
                    "A `scale` is for a target that is a number, and has no `classes`."
                )
        elif outcome:
            check_texts(classes, "classes", MAX_CLASSES)
            if MISSING in classes:
                raise InputError(f'"{MISSING}" means a missing value, so it cannot be a class.')
            outcome = Attribute(outcome, classes).typed
        elif classes:
            raise InputError("The schema has `classes`, so it needs `target`.")
        if missing:
            attributes = tuple(with_missing(each, missing) for each in attributes)
            outcome = outcome and replace(outcome, missing=(*outcome.missing, *missing))
        scale = None if scale is None else float(scale)
        vars(self).update(outcome=outcome, classes=classes, attributes=attributes, linked=linked)
        vars(self).update(center=float(center), scale=scale)
        self._check_columns()

    def _check_columns(self) -> None:
        names = [attribute.name for attribute in self.attributes]
        if names or not self.linked:  # One holder may bring only the class, or only its ids.
            check_texts(names, "attributes", MAX_ATTRIBUTES)
        if self.has_holders and not (self.linked and all(c.holder for c in self.typed_columns)):
            raise InputError(
                "With holders, the schema needs `linked = true`, a `holder` for every attribute, "
                "and a `target_holder` for its target."
            )
        if tidy(self.target) in map(tidy, names):
            raise InputError(f"{quoted(self.target)} is the target, so it cannot be an attribute.")
        if sum(len(attribute.values) for attribute in self.attributes) > MAX_TOTAL_VALUES:
            raise InputError(f"The attributes may have {MAX_TOTAL_VALUES:,} values in all.")

    @property
    def target(self) -> str:
        """The name of the `outcome`, or ""."""
        return self.outcome.name if self.outcome else ""

    @property
    def target_holder(self) -> str | None:
        return self.outcome.holder if self.outcome else None

    @property
    def unit(self) -> str:
        """Of a target that is a number."""
        return self.outcome.unit if self.outcome else ""

    @cached_property
    def columns(self) -> tuple[Attribute, ...]:
        """The attributes, and then any target that has classes, with those as its values."""
        if not (self.outcome and self.classes):
            return self.attributes
        return (*self.attributes, Attribute(self.outcome, self.classes))

    @property
    def typed_columns(self) -> tuple[Column, ...]:
        """Every column without its branches, and any target last."""
        return (*(each.typed for each in self.attributes), *filter(None, [self.outcome]))

    @property
    def model_columns(self) -> tuple[Attribute | Column, ...]:
        """What a model is trained on: the attributes, and then the classes or the number."""
        if not self.outcome:
            raise InputError("The schema has no target. Name the column to predict with `target=`.")
        return self.columns if self.classes else (*self.attributes, self.outcome)

    @property
    def has_holders(self) -> bool:
        """Whether it says who holds which column."""
        return any(column.holder for column in self.typed_columns)

    def column(self, name: str) -> Attribute:
        """The one of `columns` that a user means by COL, `alice:COL` or `bob:COL`."""
        return find_column(self.columns, name)

    def typed(self, name: str) -> Column:
        """The same, of `typed_columns`."""
        return find_column(self.typed_columns, name)

    def with_target(self, name: str) -> "Schema":
        """The same columns, with this one as the target."""
        target = self.column(name)
        if target.cuts:
            raise InputError(
                f"{quoted(name)} has bins in the schema, so it cannot be the target. "
                "Draft with `target=`, which lists its values."
            )
        others = [each for each in self.columns if each != target]
        return with_classes(target, others, self.linked)

    def adjusted(self, choices: DraftOptions, two_classes: str | None = None) -> "Schema":
        """The schema with a user's choices for one analysis.

        Args:
            choices: Its `missing`, `number`, `categorical`, `reference` and `event` count. A
                reference becomes its category's first value.
            two_classes: A column that must have two values. It becomes a category, whose last
                value is the event.

        Example:
            schema.adjusted(DraftOptions(event="case"), "ill").typed("ill").values[-1]  # "case"
        """
        columns = self.columns
        if self.outcome and self.scale:  # It has no classes, so one bin stands in for them.
            columns = (*columns, Attribute.binned(self.outcome, [self.center]))
        adjusted = adjust(columns, choices, two_classes)
        if not self.outcome:
            return replace(self, attributes=tuple(adjusted))
        *attributes, target = adjusted
        if self.scale:
            return replace(self, outcome=target.typed, attributes=tuple(attributes))
        return with_classes(target, attributes, self.linked)

    @property
    def holders(self) -> dict[str, str]:
        """By name, who holds each column of linked data."""
        return {each.name: each.holder for each in self.typed_columns if each.holder}

    def held(self, holders: Mapping[str, str]) -> "Schema":
        """The reverse of `joined`: the schema of linked data in which these hold the columns."""
        return replace(
            self,
            outcome=self.outcome and replace(self.outcome, holder=holders[self.target]),
            attributes=tuple(a.with_details(holder=holders[a.name]) for a in self.attributes),
            linked=True,
        )

    def joined(self) -> "Schema":
        """The schema of a table that has both holders' columns."""
        if not self.linked:
            return self
        return replace(
            self,
            outcome=self.outcome and replace(self.outcome, holder=None),
            attributes=tuple(each.with_details(holder=None) for each in self.attributes),
            linked=False,
        )

    @classmethod
    def load(cls, path: FilePath) -> "Schema":
        """Read a schema file of any format."""
        return from_entries(read_toml(path, file.MAX_SCHEMA_BYTES, file.FORMAT), str(path))

    def to_toml(self) -> str:
        """The text of its file."""
        return file.schema_toml(to_entries(self))

    def save(self, path: FilePath) -> None:
        """Write its file, whole or not at all."""
        write_text(path, self.to_toml())


def with_classes(target: Attribute, attributes: Iterable[Attribute], linked: bool) -> Schema:
    """The schema whose classes are the values of `target`."""
    other = None if target.other == MISSING else target.other
    classes = [value for value in target.values if value != MISSING]
    return Schema(replace(target.typed, other=other), classes, attributes, linked=linked)


def to_entries(schema: Schema) -> dict[str, Any]:
    """The schema as the plain data that files hold, without entries that have their default."""
    entries = file.SchemaEntries(
        linked=schema.linked,
        classes=list(schema.classes),
        scale=schema.scale,
        attribute=[file.from_attribute(each) for each in schema.attributes],
    )
    if schema.center:
        entries.center = schema.center
    if column := schema.outcome:
        entries.target, entries.target_type, entries.unit = column.name, column.type, column.unit
        entries.target_holder, entries.target_real = column.holder, column.real
        entries.target_missing, entries.target_codes = list(column.missing), list(column.codes)
        entries.target_range = file.from_numbers(column.range, column)
        entries.target_other = column.other
    return {key: value for key, value in msgspec.to_builtins(entries).items() if value}


def from_entries(content: object, source: str) -> Schema:
    """The schema that plain data of any format describes. `source` names its file."""
    try:
        entries = file.read_entries(content)
        return Schema(
            _outcome(entries),
            file.texts(entries.classes),
            map(file.to_attribute, entries.attribute),
            linked=entries.linked,
            center=entries.center,
            scale=entries.scale,
        )
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _outcome(entries: file.SchemaEntries) -> Column | None:
    if entries.target is None:
        return None
    classes = file.texts(entries.classes)
    is_number = entries.scale is not None or are_plain_numbers(classes)
    column = Column(entries.target, entries.target_type or ("number" if is_number else "category"))
    return replace(
        column,
        values=classes if column.type == "category" else (),
        codes=file.texts(entries.target_codes),
        other=entries.target_other,
        missing=file.texts(entries.target_missing),
        range=file.to_numbers(entries.target_range, column, "target_range") or None,  # type: ignore[arg-type]
        unit=entries.unit,
        real=entries.target_real,
        holder=entries.target_holder,
    )
