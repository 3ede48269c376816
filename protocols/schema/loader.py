"""From the files of a command to the schema and each party's rows. Each file is read once."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from mpc import InputError
from mpc.files import FilePath
from protocols.linked import Linked
from protocols.schema.choices import DraftOptions
from protocols.schema.column import HOLDERS, matching_columns, split_holder
from protocols.schema.draft import Draft, check_shared_codes, draft_schema, draft_tables
from protocols.schema.linked import draft_linked, draft_parts
from protocols.schema.merge import merge_drafts
from protocols.schema.order import no_and_yes
from protocols.schema.rows import Declared, Rows, check_kind, encode_rows, read_people, with_target
from protocols.schema.schema import Schema
from protocols.tables import ReadOptions, Source, Table
from protocols.tables.text import listing, quoted

Sources = Mapping[str, Source | Linked]


class Loaded(NamedTuple):
    """What `load` gives. The `notes` say how the schema was drafted, if it was."""

    schema: Schema
    rows: dict[str, Rows]
    notes: list[str]


def load(
    sources: Sources,
    names: Sequence[str] | None = None,
    schema: Schema | FilePath | None = None,
    choices: DraftOptions | None = None,
    grouped: Sequence[str] = (),
    two_classes: str | None = None,
    options: ReadOptions | None = None,
    *,
    target: str | None = None,
    skip_unlabelled: bool = False,
    max_rows: int | None = None,
) -> Loaded:
    """The schema of an analysis, and the rows of the parties that run here.

    Args:
        sources: By party, its file, frame or `Linked`. Give none to get only the schema.
        names: The columns to read by their types. Without them, the rows are for a model.
        schema: The agreed schema, or its file. Without one, it is drafted from both tables.
        choices: What the user says about the columns.
        grouped: The columns to read by their bins or categories, as `schema.column` gives them.
        two_classes: A column whose last value is to be the event. In a draft, that must be
            evident, as with no and yes, or be given as `choices.event`.
        options: How to read the files.
        target: The column that a model predicts, if the schema does not say.
        skip_unlabelled: Whether to skip rows without it, rather than refuse them.
        max_rows: The most rows that a party may have.

    Example:
        schema, rows, notes = load({"alice": "a.csv", "bob": "b.csv"}, ["sbp", "age"])
        rows["alice"]["age"]
    """
    choices = choices or DraftOptions()
    is_linked = any(isinstance(each, Linked) for each in sources.values())
    reading = dict(zip(sources, (options or ReadOptions()).for_files(len(sources)), strict=True))
    bound = None if skip_unlabelled else max_rows
    notes: list[str] = []
    if schema is None:
        wanted = None if names is None else list(dict.fromkeys([*names, *grouped]))
        tables = _read_for_draft(sources, reading, wanted, target, bound)
        draft = _draft(tables, sources, wanted, target, choices, two_classes, skip_unlabelled)
        schema, notes = _with_event(draft.schema, choices, two_classes), draft.notes
        declared = _declared(schema, names, grouped)
    else:
        schema = open_schema(schema, target)
        schema = schema.adjusted(choices, _predicted(schema, choices, two_classes))
        declared = _declared(schema, names, grouped)
        if sources:
            check_kind(declared, is_linked, schema.linked)
        tables = {
            party: read_people(source, _headers(declared, party), reading[party], bound)
            for party, source in sources.items()
        }
        check_shared_codes(list(tables.values()), [each.header for each in declared], choices)
    rows = {}
    for party, source in sources.items():
        table = tables.pop(party)
        if names is None and declared[-1].holder in (None, party):
            table = with_target(table, declared[-1], skip_unlabelled)
        rows[party] = encode_rows(table, source, party, declared, max_rows)
    return Loaded(schema, rows, notes)


def draft_files(
    paths: Sequence[FilePath],
    target: str | None,
    choices: DraftOptions,
    *,
    linked: bool = False,
    skip_unlabelled: bool = False,
    options: ReadOptions | None = None,
) -> Draft:
    """One schema from tables and from drafts, which are the files that end in .toml."""
    parts = [Schema.load(path) if Path(path).suffix.lower() == ".toml" else path for path in paths]
    drafts = [part for part in parts if isinstance(part, Schema)]
    tables = [part for part in parts if not isinstance(part, Schema)]
    reading: dict[str, Any] = {"skip_unlabelled": skip_unlabelled, "options": options}
    if linked or any(each.linked for each in drafts):
        return draft_linked(parts, target, choices=choices, **reading)
    if not drafts:
        return draft_schema(tables, target, choices=choices, **reading)
    own = Draft(drafts[0], [], [])
    if tables:
        own = draft_schema(tables, target or drafts[0].target, choices=choices, **reading)
        drafts.insert(parts.index(tables[0]), own.schema)
        # The table's draft has these already, and a text without a column is for its rows alone.
        choices = replace(choices, drop=(), missing=(), number=())
    drafts = [each.adjusted(DraftOptions(missing=choices.missing)) for each in drafts]
    keep = [*choices.keep, *choices.number]
    merged, notes, _ = merge_drafts(drafts, target, keep, choices.drop)
    return Draft(
        merged.adjusted(choices, _predicted(merged, choices, None)),
        own.notes + notes,
        own.disclosures,
    )


def open_schema(schema: Schema | FilePath, target: str | None = None) -> Schema:
    """A schema, or the one in a file. If it has no target, `target` chooses one."""
    found = schema if isinstance(schema, Schema) else Schema.load(schema)
    if target is None:
        return found
    if found.outcome is None:
        return found.with_target(target)
    if not matching_columns([found.outcome], target):
        source = "The schema" if found is schema else schema
        raise InputError(f"{source} has the target {found.target}, not {target}.")
    return found


def _predicted(schema: Schema, choices: DraftOptions, two_classes: str | None) -> str | None:
    """The column that has an event: the analysis names it, or else it is the model's target."""
    return two_classes or (schema.target if choices.event is not None else None)


def _declared(
    schema: Schema, names: Sequence[str] | None, grouped: Sequence[str]
) -> list[Declared]:
    if names is None:
        return list(schema.model_columns)
    groups = {each.name: each for each in map(schema.column, grouped)}
    return list(({each.name: each for each in map(schema.typed, names)} | groups).values())


def _headers(declared: Sequence[Declared], party: str) -> list[str]:
    return [each.header for each in declared if each.holder in (None, party)]


def _read_for_draft(
    sources: Sources,
    reading: Mapping[str, ReadOptions],
    wanted: Sequence[str] | None,
    target: str | None,
    max_rows: int | None,
) -> dict[str, Table]:
    if tuple(sources) != HOLDERS or (wanted is None and target is None):
        raise InputError(
            "Give the `schema=` that both parties agreed on. Only a local run can draft one"
            + ", if it has a `target=`" * (wanted is None)
            + "."
        )
    names = [str(target)] if wanted is None else wanted
    tables = {}
    for party, source in sources.items():
        required, optional = names, []
        if isinstance(source, Linked):  # Either holder may have a column.
            required, optional = [], [*names, *(split_holder(name)[1] for name in names)]
        tables[party] = read_people(
            source, required, reading[party], max_rows, optional, others=wanted is None
        )
    return tables


def _draft(
    tables: Mapping[str, Table],
    sources: Sources,
    wanted: Sequence[str] | None,
    target: str | None,
    choices: DraftOptions,
    two_classes: str | None,
    skip_unlabelled: bool,
) -> Draft:
    """Whoever has both tables shares the draft with nobody, so it lists every value."""
    choices = replace(choices, min_rows=1, event=None)
    if all(isinstance(each, Linked) for each in sources.values()):
        ids = [each.id for each in sources.values() if isinstance(each, Linked)]
        parts = [table.without(id) for table, id in zip(tables.values(), ids, strict=True)]
        return draft_parts(parts, target, wanted, choices, skip_unlabelled)
    parts = list(tables.values())
    return draft_tables(parts, target or "", choices, skip_unlabelled, wanted, two_classes)


def _with_event(schema: Schema, choices: DraftOptions, two_classes: str | None) -> Schema:
    schema = schema.adjusted(
        DraftOptions(event=choices.event), _predicted(schema, choices, two_classes)
    )
    if two_classes is None or choices.event is not None:
        return schema
    column = schema.typed(two_classes)
    if no_and_yes(column.values) != column.values:
        raise InputError(
            f"{quoted(column.name)} has the classes {listing(column.values)}. Say which one is the "
            f"event, with `event={column.values[0]!r}` or `event={column.values[1]!r}`."
        )
    return schema
