"""From a party's table to the frame of an analysis, and the checks of what names its columns."""

import numbers
from collections.abc import Sequence
from typing import Any, get_args

import mpc
from protocols.frames import Cohort, Frame
from protocols.schema import Attribute, Column, Rows, Schema, read_rows
from protocols.schema.rows import check_kind, is_linked
from protocols.tables.text import quoted


def own_rows(data: Any, me: str, schema: Schema, columns: Sequence[Attribute | Column]) -> Rows:
    """This party's values of `columns`, from a file, a data frame or a `Linked` one."""
    check_kind(columns, is_linked(data), schema.linked)
    return read_rows(data, me, columns)


def frame_of(
    s: mpc.Session, own: Rows, columns: Sequence[Attribute | Column], cohort: Cohort
) -> Frame:
    if own.half is None:
        return Frame.pooled(s, own, columns)
    return Frame.linked(s, own, columns, cohort)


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


def check_cohort(schema: Schema, cohort: object) -> None:
    if cohort not in get_args(Cohort):
        raise mpc.InputError(f"`cohort=` is alice, bob or both, not {cohort!r}.")
    if cohort != "both" and not schema.linked:
        raise mpc.InputError("`cohort=` is for linked data. Give the alignment too, as `linked=`.")


def check_whole(option: str, value: object, least: int, most: int) -> None:
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise mpc.InputError(f"`{option}=` is a whole number from {least} to {most:,}.")
