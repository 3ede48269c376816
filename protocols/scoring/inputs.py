"""Who holds which of a model's columns, and from a holder's table to the people whom it scores."""

import functools
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

import mpc
from protocols.frames import Cohort, Frame
from protocols.frames.series import Series, applied, values_with_missing
from protocols.linked import Linked
from protocols.schema import Attribute, Column, Rows, Schema
from protocols.schema.column import HOLDERS, MISSING, matching_columns, split_holder
from protocols.schema.rows import encode_rows, read_people
from protocols.tables import ReadOptions, Table
from protocols.tables.text import counted, listing, quoted
from protocols.trees import BoostedTrees, Tree
from protocols.trees.prediction import branches

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Holding:
    """A holder's people, read for trees. A column has the index of each value, as a number."""

    schema: Schema
    rows: Rows
    id: str
    ids: Sequence[str]


def held_schema(model: Tree | BoostedTrees, schema: Schema | None, needs_target: bool) -> Schema:
    """The model's schema with holders: those that `schema` gives, or else those of its training."""
    if not isinstance(model, Tree | BoostedTrees):
        raise mpc.InputError("`model` must be a trained model, such as load_model gives.")
    if isinstance(model, Tree):
        model.check()
    holders = dict(model.holders)
    if schema is not None:
        if not (isinstance(schema, Schema) and schema.has_holders):
            raise mpc.InputError(
                "`schema=` must be for linked data, and say who holds each column."
            )
        names = (each.name for each in model.schema.typed_columns)
        found = {name: matching_columns(schema.typed_columns, name) for name in names}
        holders = {name: str(each[0].holder) for name, each in found.items() if len(each) == 1}
    return _held(model, holders, needs_target)


def schema_by_headers(
    model: Tree | BoostedTrees, tables: Sequence[Table], needs_target: bool
) -> Schema:
    """The same from alice's and bob's tables, for a model whose file names no holders."""
    holders = {}
    for name in _needed(model, needs_target):
        holder, header = split_holder(name)
        having = [each for each, table in zip(HOLDERS, tables, strict=True) if header in table]
        if holder is None and not having:
            raise mpc.InputError(f"Neither table has the model's column {quoted(name)}.")
        if holder or len(having) == 1:
            holders[name] = holder or having[0]
    return _held(model, holders, needs_target)


def _needed(model: Tree | BoostedTrees, needs_target: bool) -> list[str]:
    return [*model.splits_by_column(), *[model.schema.target] * needs_target]


def _held(model: Tree | BoostedTrees, holders: Mapping[str, str], needs_target: bool) -> Schema:
    if unknown := [name for name in _needed(model, needs_target) if name not in holders]:
        raise mpc.InputError(
            f"It is not known who holds the model's columns {listing(unknown)}. Give a `schema=` "
            "for linked data that has each of them once."
        )
    unused = {each.name: HOLDERS[0] for each in model.schema.typed_columns}
    return model.schema.held({**unused, **holders})


def used_columns(
    model: Tree | BoostedTrees, schema: Schema, needs_target: bool
) -> list[Attribute | Column]:
    """Of the `held_schema`: the attributes that the model splits on, then perhaps its target."""
    used = model.splits_by_column()
    attributes = [each for each in schema.attributes if each.name in used]
    return [*attributes, *[_target(schema)] * needs_target]


def _target(schema: Schema) -> Attribute | Column:
    """A row may lack it, and is left out then."""
    target = schema.model_columns[-1]
    return (
        Attribute(target.typed, (*schema.classes, MISSING))
        if isinstance(target, Attribute)
        else target
    )


def read_holding(
    source: Linked | Holding,
    me: str,
    model: Tree | BoostedTrees,
    schema: Schema,
    needs_target: bool,
    options: ReadOptions | None = None,
) -> Holding:
    """Read a holder's table as `Model.predict` would: a value that the model lacks is no error."""
    if isinstance(source, Holding) and source.schema == schema:
        return source
    if not isinstance(source, Linked):
        raise mpc.InputError("Each party gives a `Linked` table: its own, with the alignment.")
    used = used_columns(model, schema, needs_target)
    table = read_people(source, [each.header for each in used if each.holder == me], options)
    target = used[len(used) - needs_target :]
    rows = encode_rows(table, source, me, target)
    values, declared = dict(rows.values), list(target)
    for each in used[: len(used) - needs_target]:
        assert isinstance(each, Attribute)
        declared.append(Column(each.name, "number", holder=each.holder))
        if each.holder == me:
            codes = branches(table, each)[table[each.header].codes]
            values[each.name] = np.where(codes < 0, len(each.values), codes).astype(float)
            if unseen := np.count_nonzero(codes < 0):
                logger.warning(
                    "Warning: %s has a value that the model does not list in %s.",
                    quoted(each.header),
                    counted(int(unseen), "row"),
                )
    own = Rows(tuple(declared), values, len(table), rows.half, rows.slots)
    return Holding(schema, own, source.id, table.ids(source.id))


def people_of(s: mpc.Session, own: Holding, cohort: Cohort) -> tuple[Frame, list[Series]]:
    """The frame, and its attributes as `scores.of_trees` takes them."""
    frame = Frame.linked(s, own.rows, own.rows.declared, cohort, fetches=False)
    used = {each.name for each in own.rows.declared}
    unused = frame.placed(Series("category", np.int64(0), values=("",)))
    attributes = [
        applied(functools.partial(_category, each), frame.columns[each.name])
        if each.name in used
        else unused
        for each in own.schema.attributes
    ]
    return frame, attributes


def _category(attribute: Attribute, x: Series) -> Series:
    """A person whom the holder lacks has the missing value, whether or not it is listed."""
    absent = values_with_missing(attribute.values).index(MISSING)
    indices = np.where(x.is_null, absent, x.data).astype(np.intp)
    return Series("category", indices, values=(*attribute.values, ""))
