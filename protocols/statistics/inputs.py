"""From a party's table to the frame of an analysis, and the checks of what names its columns."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, get_args

import mpc
from protocols.frames import Cohort, Frame
from protocols.frames.coercion import as_condition
from protocols.frames.operations import is_not_negative
from protocols.frames.series import Series
from protocols.schema import Attribute, Column, Rows, Schema, read_rows
from protocols.schema.rows import check_kind, is_linked
from protocols.tables.text import Names, quoted

Columns = Sequence[Attribute | Column]


def own_rows(data: Any, me: str, columns: Columns, for_linked: bool) -> Rows:
    """This party's values of `columns`, from a file, a data frame or a `Linked` one."""
    check_kind(columns, is_linked(data), for_linked)
    return read_rows(data, me, columns)


def frame_of(
    s: mpc.Session, own: Rows, columns: Columns, cohort: Cohort, repeated: Collection[str] = ()
) -> Frame:
    if own.half is None:
        return Frame.pooled(s, own, columns)
    return Frame.linked(s, own, columns, cohort, repeated)


def number(frame: Frame, text: str, role: str) -> Series:
    """The numbers of a column or an expression, which serve as the analysis's `role`."""
    found = value(frame, text)
    if found.type != "number":
        raise mpc.InputError(f"The {role} must be a number, and {quoted(text)} is a {found.type}.")
    return found


def condition(frame: Frame, text: str) -> Series:
    """Whether a person has the event, from a column or an expression."""
    try:
        return frame.apply(as_condition, value(frame, text))
    except mpc.InputError as error:
        raise mpc.InputError(f"For the event {quoted(text)}: {error}") from None


def followed(frame: Frame, time: Series, event: Series) -> Frame:
    """The people who have both, and no negative time, such as an event before entry gives."""
    return frame.complete(time, event).where(frame.apply(is_not_negative, time))


def value(frame: Frame, text: str) -> Series:
    """A column by its name, whatever signs that has, or else an expression."""
    is_name = isinstance(text, str) and Names(frame.columns).find(text)
    return frame[text] if is_name else frame.evaluate(text)


def categories(frame: Frame, names: Sequence[str], most: int) -> dict[str, Series]:
    """The columns to group by, with `?` for NULL. They may make `most` groups."""
    if isinstance(names, str):
        raise mpc.InputError(f"Give a list of column names, and not the text {quoted(names)}.")
    found = {frame.name_of(name): frame.category(name).with_null_as_value() for name in names}
    if len(found) < len(names):
        raise mpc.InputError("A column to group by is named twice. Give each once.")
    if (groups := count_groups(found)) > most:
        raise mpc.InputError(
            f"There would be {groups:,} groups, and the limit is {most:,}. Use fewer columns, or "
            "merge some of their values."
        )
    return found


def count_groups(by: Mapping[str, Series]) -> int:
    return math.prod(len(each.values) for each in by.values())


def labels(by: Mapping[str, Series]) -> tuple[tuple[str, ...], ...]:
    """Each group's values, of which the last varies fastest."""
    return tuple(itertools.product(*(each.values for each in by.values())))


def named(schema: Schema, names: Sequence[str], option: str) -> list[Column]:
    """The columns that `option` names. Each may be named once."""
    if not isinstance(schema, Schema):
        raise mpc.InputError("`schema` must be a Schema, such as Schema.load gives.")
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise mpc.InputError(f"`{option}` takes column names: a text, or a list where many may be.")
    columns = [schema.typed(name) for name in names]
    if repeated := [each for i, each in enumerate(columns) if each in columns[:i]]:
        raise mpc.InputError(f"{quoted(repeated[0].name)} is named twice. Give each column once.")
    return columns


def check_cohort(is_linked: bool, cohort: object) -> None:
    if cohort not in get_args(Cohort):
        raise mpc.InputError(f"`cohort=` is alice, bob or both, not {cohort!r}.")
    if cohort != "both" and not is_linked:
        raise mpc.InputError("`cohort=` is for linked data. Give the alignment too, as `linked=`.")
