"""From a study file to a `Study` in which every name, expression and analysis has been checked."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast, get_args

from mpc import InputError
from mpc.files import FilePath, parse_toml, read_text
from protocols.frames import Cohort, Frame
from protocols.linkage.kinds import COMPARED_AS
from protocols.linkage.settings import Settings, as_keys, field_numbers
from protocols.release import Rules
from protocols.schema import Column
from protocols.schema.column import HOLDERS, ColumnType
from protocols.schema.file import to_numbers
from protocols.statistics import Describe, KaplanMeier, Model, Rates, Table
from protocols.study.entries import Entries, nearest
from protocols.study.plan import Analysis, Exclusion, Holder, Link, Method, Study
from protocols.study.training import OPTIONS, Training
from protocols.tables.text import name_key, quoted

FORMAT = 1
MAX_STUDY_BYTES = 200_000

_TEXTS, _LITERALS = tuple[str, ...], tuple[str | bool | int | float, ...]
_KINDS: dict[str, tuple[type[Method], tuple[str, ...], tuple[str, ...]]] = {
    "table": (Table, ("by",), ("mean",)),
    "describe": (Describe, ("columns",), ("by",)),
    "rates": (Rates, ("time", "event"), ("by",)),
    "km": (KaplanMeier, ("time", "event", "at"), ("by",)),
    "linear": (Model, ("formula",), ()),
    "logistic": (Model, ("formula",), ()),
    "poisson": (Model, ("formula",), ("exposure",)),
    "cox": (Model, ("formula", "time", "event"), ("strata",)),
}
"""For each kind of analysis its class, the entries that it needs, and those that it may have."""
_LISTS = {"by": _TEXTS, "columns": _TEXTS, "strata": _TEXTS, "at": tuple[float, ...]}
_OF_TREES = ("target", "use", "test", "bins", "cuts", "event", "max_rows")

_FILE_NAME = re.compile(r"\w(?:[\w .-]{0,58}\w)?")
_TAKEN_NAME = re.compile(r"(?i)flow|report|(?:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?")
"""The folder's own files, and the names of Windows' devices."""
_QUOTED_OR_LAYOUT = re.compile(r"""('[^']*'|"[^"]*")|(?:\s|--[^\n]*|/\*.*?\*/)+""", re.DOTALL)


def load_study(path: FilePath) -> Study:
    """Read and check a study file. It needs no data.

    Example:
        study = load_study("study.toml")
    """
    return parse_study(read_text(path, MAX_STUDY_BYTES), str(path))


def parse_study(text: str, source: str = "The study") -> Study:
    """As `load_study`, for the file's text.

    Args:
        text: TOML.
        source: What a message calls it.

    Example:
        parse_study('[columns]\\nage = { type = "number" }').columns
    """
    file = Entries(source, text, parse_toml(text, source, FORMAT))
    parts = ("title", "link", *HOLDERS, "columns", "release", "derive", "exclude", "analysis")
    file.allow(("format", *parts), "A study")
    _check_layout(file)
    link = _link(file) if "link" in file else None
    columns = _linked_columns(file) if link else _columns(file.table("columns"), None)
    study = Study(file.get("title", str, "Study"), link, columns, rules=_rules(file))
    with file.blamed("link" if link else "columns"):
        frame = study.empty_frame()
    derived, frame = _derived(file.table("derive"), frame, columns)
    exclusions = tuple(_exclusion(each, frame) for each in file.tables("exclude"))
    analyses: list[Analysis] = []
    for each in file.tables("analysis"):
        analyses.append(_analysis(each, frame, study, analyses))
    return replace(study, derived=derived, exclusions=exclusions, analyses=tuple(analyses))


def _check_layout(file: Entries) -> None:
    if "link" in file and "columns" in file:
        raise file.mistake(
            "[columns] is for pooled rows. With [link], use [alice.columns] and [bob.columns].",
            "columns",
        )
    for holder in HOLDERS:
        if holder in file and "link" not in file:
            raise file.mistake(
                f"[{holder}] is for linked rows, which need [link]. Pooled ones have [columns].",
                holder,
            )
        if holder not in file and "link" in file:
            raise file.mistake(f"With [link], a study needs [{holder}] and its `id`.", "link")
    if "link" not in file and not file.table("columns").content:
        raise file.mistake("A study needs [link] for linked rows, or [columns] for pooled ones.")


def _link(file: Entries) -> Link:
    link = file.table("link")
    link.allow(("fields", "cohort", "must_agree", "missing", "not_missing"), "[link]")
    with link.blamed("fields"):
        fields = [_field(each) for each in link.need("fields", _TEXTS, "[link]")]
        kinds = [kind for _, kind in fields]
        Settings(kinds)
    if "cohort" not in link:
        raise link.mistake(
            '[link] needs `cohort`: "alice" or "bob" for all of that holder\'s people, linked or '
            'not, or "both" for only those who are in both files.'
        )
    cohort = cast(Cohort, link.choice("cohort", get_args(Cohort), "[link]"))
    with link.blamed("must_agree"):
        agreeing = [each.partition("=")[0] for each in link.get("must_agree", _TEXTS, ())]
        numbers = field_numbers(agreeing, [names[0] for names, _ in fields])
        settings = as_keys(Settings(kinds, must_agree=numbers))
    holders = {}
    for side, name in enumerate(HOLDERS):
        own = file.table(name)
        own.allow(("id", "repeated", "columns"), f"[{name}]")
        if len({name_key(names[side]) for names, _ in fields}) < len(fields):
            raise link.mistake("A column is a field twice, so it would count twice.", "fields")
        compared = tuple(f"{names[side]}:{kind}" for names, kind in fields)
        id = own.need("id", str, f"[{name}]")
        holders[name] = Holder(id, compared, own.get("repeated", bool, False))
    return Link(holders, settings, cohort, _texts(link, "missing"), _texts(link, "not_missing"))


def _field(text: str) -> tuple[tuple[str, str], str]:
    """Alice's and bob's column, and the kind."""
    columns, _, kind = text.rpartition(":")
    names, kind = [each.strip() for each in columns.split("=")], kind.strip().lower()
    if len(names) > 2 or not all(names):
        raise InputError(f"Write the field {quoted(text)} as COL:KIND, or as COL_A=COL_B:KIND.")
    if kind not in COMPARED_AS:
        raise InputError(f"A field's kind cannot be {quoted(kind)}. {nearest(kind, COMPARED_AS)}")
    return (names[0], names[-1]), kind


def _linked_columns(file: Entries) -> tuple[Column, ...]:
    """A name that both holders have becomes `alice:COL` and `bob:COL`."""
    alice, bob = (_columns(file.table(each).table("columns"), each) for each in HOLDERS)
    shared = {name_key(each.name) for each in alice} & {name_key(each.name) for each in bob}
    return tuple(
        replace(each, name=f"{each.holder}:{each.name}") if name_key(each.name) in shared else each
        for each in (*alice, *bob)
    )


def _columns(table: Entries, holder: str | None) -> tuple[Column, ...]:
    """They are sorted, since their order in the file means nothing."""
    columns: dict[str, Column] = {}
    for name in table.content:
        if name_key(name) in columns:
            raise table.mistake(f"The column {quoted(name)} is declared twice.", name)
        if holder and name_key(name) == "linked":
            raise table.mistake("`linked` says who is in both files. Rename this column.", name)
        if not isinstance(table.content[name], dict):
            raise table.mistake(
                f'Declare {quoted(name)} as {{ type = "number" }}, or as {{ values = [...] }}.',
                name,
            )
        with table.blamed(name):
            columns[name_key(name)] = _column(table.table(name), name, holder)
    return tuple(column for _, column in sorted(columns.items()))


def _column(entries: Entries, name: str, holder: str | None) -> Column:
    what = f"The column {quoted(name)}"
    entries.allow(("type", "values", "missing", "range", "other", "unit", "real"), what)
    type = "category"
    if "type" in entries or "values" not in entries:
        type = entries.choice("type", get_args(ColumnType), what)
    codes = {}
    if isinstance(entries.content.get("values", []), list):
        values = _texts(entries, "values")
    else:
        codes = entries.get("values", dict[str, str])
        values = tuple(codes.values())
    if type == "category" and not values:
        raise entries.mistake(f'{what} is a category, so it needs `values`, such as ["F", "M"].')
    column = Column(
        name,
        cast(ColumnType, type),
        values,
        tuple(codes),
        other=entries.get("other", str),
        missing=tuple(sorted(_texts(entries, "missing"))),
        unit=entries.get("unit", str, ""),
        real=entries.get("real", bool, False),
        holder=holder,
    )
    if "range" not in entries:
        return column
    ends: Any = entries.content["range"]
    ends = to_numbers(ends if isinstance(ends, list) else [], column, "range")
    return replace(column, range=ends)


def _texts(entries: Entries, key: str) -> tuple[str, ...]:
    """People write [1, 2, 3] and [true, false], and mean the texts."""
    items = entries.get(key, _LITERALS, ())
    return tuple(each if isinstance(each, str) else str(each).lower() for each in items)


def _rules(file: Entries) -> Rules:
    release = file.table("release")
    release.allow(("min_cell", "round_to"), "[release]")
    with release.blamed():
        return Rules(**{key: release.get(key, int) for key in release.content})


def _derived(
    table: Entries, frame: Frame, columns: Sequence[Column]
) -> tuple[tuple[tuple[str, str], ...], Frame]:
    derived, taken = {}, {name_key(each.name) for each in columns} | {"linked"}
    for name in table.content:
        if name_key(name) in taken:
            raise table.mistake(f"There is a column {quoted(name)} already. Rename this.", name)
        taken.add(name_key(name))
        derived[name] = _without_layout(table.get(name, str))
        with table.blamed(name):
            frame = frame.with_columns(**{name: derived[name]})
    return tuple(derived.items()), frame


def _exclusion(entries: Entries, frame: Frame) -> Exclusion:
    entries.allow(("reason", "where"), "[[exclude]]")
    return Exclusion(entries.need("reason", str, "[[exclude]]"), _condition(entries, frame))


def _condition(entries: Entries, frame: Frame, key: str = "where") -> str:
    where = _without_layout(entries.need(key, str, "[[exclude]]"))
    with entries.blamed(key):
        frame.filter(where)
    return where


def _without_layout(expression: str) -> str:
    """With single spaces and no comments, so that two copies compare as equal."""
    return _QUOTED_OR_LAYOUT.sub(lambda found: found[1] or " ", expression).strip()


def _analysis(
    entries: Entries, frame: Frame, study: Study, earlier: Sequence[Analysis]
) -> Analysis:
    keys = {kind: needed + optional for kind, (_, needed, optional) in _KINDS.items()}
    keys |= {kind: (*_OF_TREES, *options) for kind, options in OPTIONS.items()}
    if "kind" not in entries:  # It may be misspelt.
        known = {key for each in keys.values() for key in each}
        entries.allow(("name", "title", "kind", "where", *sorted(known)), "[[analysis]]")
    kind = entries.choice("kind", keys, "[[analysis]]")
    what = f"An analysis of the kind {kind}"
    entries.allow(("name", "title", "kind", "where", *keys[kind]), what)
    name = _name(entries, earlier)
    where = _condition(entries, frame) if "where" in entries else None
    with entries.blamed():
        if kind in OPTIONS:
            method: Method = _training(entries, kind, what, frame, study.columns)
        else:
            method = _statistic(entries, kind, what)
        analysis = Analysis(name, kind, method, where, entries.get("title", str))
        method.learns(analysis.people(frame), study.rules)
    return analysis


def _statistic(entries: Entries, kind: str, what: str) -> Method:
    method, needed, optional = _KINDS[kind]
    keys = [*needed, *filter(entries.__contains__, optional)]
    given = {key: entries.need(key, _LISTS.get(key, str), what) for key in keys}
    if method is Model:
        given |= {"kind": kind, "formula": " ".join(given["formula"].split())}
    return method(**given)


def _training(
    entries: Entries, kind: Any, what: str, frame: Frame, columns: Sequence[Column]
) -> Training:
    types = {**OPTIONS[kind], "max_rows": int}
    event = entries.content.get("event")
    return Training(
        kind,
        entries.need("target", str, what),
        entries.need("use", _TEXTS, what),
        test=_condition(entries, frame, "test") if "test" in entries else None,
        options={key: entries.get(key, type) for key, type in types.items() if key in entries},
        bins=entries.get("bins", int),
        cuts=dict(sorted(entries.get("cuts", dict[str, tuple[float, ...]], {}).items())),
        event=str(event).lower() if isinstance(event, int) else entries.get("event", str),
        declared=columns,
    )


def _name(entries: Entries, earlier: Sequence[Analysis]) -> str:
    name: str = entries.need("name", str, "[[analysis]]")
    if not _FILE_NAME.fullmatch(name):
        fault = "must have up to 60 letters, digits, spaces and - _ . between them"
    elif _TAKEN_NAME.fullmatch(name) or any(e.name.casefold() == name.casefold() for e in earlier):
        fault = "is taken"
    else:
        return name
    raise entries.mistake(f"The name {quoted(name)} is that of a file, and {fault}.", "name")
