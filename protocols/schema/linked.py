"""Schemas of linked data: each holder drafts its own columns, and the merge unites the drafts."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from mpc import InputError
from protocols.linked import Linked
from protocols.schema.choices import DraftOptions
from protocols.schema.column import HOLDERS, split_holder
from protocols.schema.draft import Draft, draft_tables
from protocols.schema.rows import read_people
from protocols.schema.schema import Schema
from protocols.tables import ReadOptions, Source, Table
from protocols.tables.text import Names, listing, name_key, quoted

Place = tuple[int, str]
"""The number of a holder, and a column's name as that holder spells it."""


def draft_linked(
    sources: Sequence[Source | Linked | Schema],
    target: str | None = None,
    *,
    columns: Sequence[str] | None = None,
    choices: DraftOptions | None = None,
    skip_unlabelled: bool = False,
    options: ReadOptions | None = None,
) -> Draft:
    """Draft one holder's columns, or unite alice's and bob's.

    Args:
        sources: One table, or alice's and then bob's table or draft.
        target: The column that a model is to predict. Any name may be `alice:COL` or `bob:COL`.
        columns: Draft only these and the target.
        choices: What the user says about the columns.
        skip_unlabelled: Whether to skip rows without the target, rather than refuse them.
        options: How to read the files.

    Example:
        draft_linked(["clinic.csv", Schema.load("registry.toml")], "ill").schema.save("both.toml")
    """
    if not isinstance(sources, list | tuple) or len(sources) not in (1, 2):
        raise InputError("Give one holder's table, or alice's and then bob's table or draft.")
    pairs = zip(sources, (options or ReadOptions()).for_files(len(sources)), strict=True)
    parts = [each if isinstance(each, Schema) else _read(each, own) for each, own in pairs]
    return draft_parts(parts, target, columns, choices or DraftOptions(), skip_unlabelled)


def _read(source: Source | Linked, options: ReadOptions | None) -> Table:
    table = read_people(source, (), options, others=True)
    return table.without(source.id) if isinstance(source, Linked) else table


def draft_parts(
    parts: Sequence[Table | Schema],
    target: str | None,
    columns: Sequence[str] | None,
    choices: DraftOptions,
    skip_unlabelled: bool,
) -> Draft:
    """As `draft_linked`, for tables that have been read."""
    if any(isinstance(part, Schema) and part.has_holders for part in parts):
        raise InputError("This schema is already merged. Give each holder's own table or draft.")
    headers = _Headers(parts)
    target = target or _drafted_target(parts)
    named = [*choices.keep, *choices.categorical, *choices.number, *(columns or ())]
    targets = [""] * len(parts)
    notes = []
    if target and len(parts) == 1 and not headers.find(target):
        notes.append(f"There is no column {quoted(target)} here, so the other holder must have it.")
    elif target:
        side, name = headers.only(target)
        targets[side] = name
    wanted = {headers.only(name) for name in named} | set(enumerate(targets))
    dropped = {place for name in choices.drop for place in headers.all(name)}
    for place in headers.places:
        if place in wanted or place in dropped:
            continue
        twins = set(headers.find(place[1])) - dropped
        if columns is not None or twins & wanted:
            dropped.add(place)
        elif len(twins) > 1:
            dropped |= twins
            notes.append(
                f"Left out {quoted(place[1])}: both holders have it. "
                f"To have alice's, use `keep='alice:{place[1]}'`."
            )

    min_rows = choices.least_rows(sum(isinstance(part, Table) for part in parts))
    drafts = []
    for side, (part, own_target) in enumerate(zip(parts, targets, strict=True)):
        own = replace(
            headers.choices_of(side, choices),
            drop=_own(dropped, side),
            event=choices.event if own_target else None,
            min_rows=min_rows,
        )
        if isinstance(part, Schema):
            kept = [each for each in part.columns if each.name not in own.drop]
            schema = Schema("", (), kept, linked=True)
            if part.scale and own_target == part.target:
                schema = replace(schema, outcome=part.outcome, center=part.center, scale=part.scale)
            elif own_target:
                schema = schema.with_target(own_target)
            drafts.append(Draft(schema.adjusted(own, own_target if own.event else None), [], []))
        else:
            needed = _own(map(headers.only, columns or ()), side)
            drafts.append(
                draft_tables([part], own_target, own, skip_unlabelled, needed, linked=True)
            )
    notes += [note for draft in drafts for note in draft.notes]
    schema = drafts[0].schema if len(drafts) == 1 else _unite([each.schema for each in drafts])
    if len(drafts) == 2 and not schema.attributes:
        raise InputError(" ".join(["No column is left for the schema.", *notes[:5]]))
    return Draft(schema, notes, [each for draft in drafts for each in draft.disclosures])


def _own(places: Iterable[Place], side: int) -> list[str]:
    return [name for owner, name in places if owner == side and name]


class _Headers:
    """The holders' column names."""

    def __init__(self, parts: Sequence[Table | Schema]) -> None:
        self._names = [
            [each.name for each in part.typed_columns] if isinstance(part, Schema) else part.names
            for part in parts
        ]
        self._indexes = [Names(names) for names in self._names]
        self._unread = [name for part in parts if isinstance(part, Table) for name in part.header]
        self.places = [(i, name) for i, names in enumerate(self._names) for name in names if name]

    def find(self, name: str) -> list[Place]:
        """The columns called `name`, or else the one that `alice:COL` means."""
        if found := self._called(name):
            return found
        holder, column = split_holder(name)
        is_alone = len(self._names) == 1  # and then the order of the drafts will give its role
        return [place for place in self._called(column) if is_alone or HOLDERS[place[0]] == holder]

    def _called(self, name: str) -> list[Place]:
        found = enumerate(index.find(name) for index in self._indexes)
        return [(side, self._names[side][at[0]]) for side, at in found if at]

    def all(self, name: str) -> list[Place]:
        """As `find`, but there must be one at least."""
        if found := self.find(name):
            return found
        names = dict.fromkeys([*filter(None, self._unread), *(name for _, name in self.places)])
        raise InputError(
            f"There is no column {quoted(name)}. The columns are: {listing([*names], most=30)}."
        )

    def only(self, name: str) -> Place:
        """As `find`, but there must be exactly one."""
        first, *others = self.all(name)
        if others:
            raise InputError(
                f"Both holders have a column {quoted(name)}. Name one of them, as "
                f"{quoted(f'alice:{name}')} or {quoted(f'bob:{name}')}."
            )
        return first

    def choices_of(self, side: int, choices: DraftOptions) -> DraftOptions:
        """Those about one holder's columns, by the names that it has for them."""

        def names(given: Sequence[str]) -> list[str]:
            return _own(map(self.only, given), side)

        def pairs(given: Iterable[tuple[str | None, str]]) -> list[str]:
            texts = []
            for column, text in given:
                texts += [f"{name}={text}" for name in names([column])] if column else [text]
            return texts

        def is_column(name: str) -> bool:
            return bool(self.find(name))

        return replace(
            choices,
            keep=names(choices.keep),
            categorical=names(choices.categorical),
            number=names(choices.number),
            missing=pairs(choices.missing_pairs(is_column)),
            reference=pairs(choices.reference_pairs(is_column)),
        )


def _drafted_target(parts: Sequence[Table | Schema]) -> str | None:
    """The target of the one draft that has any."""
    targets = [
        f"{holder}:{part.target}"
        for holder, part in zip(HOLDERS, parts, strict=False)
        if isinstance(part, Schema) and part.target
    ]
    if len(targets) > 1:
        raise InputError(
            f"Both drafts have a target. Give `target=`: {' or '.join(map(quoted, targets))}."
        )
    return targets[0] if targets else None


def _unite(drafts: Sequence[Schema]) -> Schema:
    """Alice's columns and then bob's. A name that both have gets its holder's before it."""
    keys = [{name_key(column.name) for column in draft.typed_columns} for draft in drafts]
    shared = keys[0] & keys[1]

    def held(name: str, holder: str) -> dict[str, Any]:
        is_unclear = name_key(name) in shared or name.startswith(f"{holder}:")
        return {"name": f"{holder}:{name}" if is_unclear else name, "holder": holder}

    sides = list(zip(HOLDERS, drafts, strict=True))
    attributes = [
        each.with_details(**held(each.name, holder))
        for holder, draft in sides
        for each in draft.attributes
    ]
    for holder, draft in sides:
        if draft.outcome:
            outcome = replace(draft.outcome, **held(draft.target, holder))
            return replace(draft, outcome=outcome, attributes=tuple(attributes))
    return Schema("", (), attributes, linked=True)
