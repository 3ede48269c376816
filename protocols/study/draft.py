"""A commented study file to start from. It shows no more of a table than a drafted schema does."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from protocols.schema import Column, DraftOptions
from protocols.schema.choices import SHARED_MIN_ROWS
from protocols.schema.column import HOLDERS, MISSING
from protocols.schema.draft import draft_tables
from protocols.schema.rows import read_people
from protocols.study.file import FORMAT
from protocols.tables import ReadOptions, Source, Table
from protocols.tables.text import counted, fold, name_key, quoted

_FIELDS = [
    ("name", r"(?:first|given|fore|f|vor)names?|given|namefirst|pr[eé]nom|voornaam"),
    ("name", r"(?:last|family|sur|l|nach|familien)name|namelast|nom|achternaam|cognome|apellidos?"),
    ("name", r"(?:full|patient)?name"),
    ("date", r"born|dob|birth(?:date|day|dt)|dateofbirth|geburtsdatum|geboortedatum"),
    ("exact", r"nhs(?:no|number)?|ssn|nationalid"),
]
"""The kind of each usual link field, and its usual headers."""
_ID = re.compile(r"(?:.*id|mrn|(?:patient|pat|person|subject|record)?(?:no|nr|number|key))")
_MOST_VALUES = 20
"""A category with more is drafted as text, for conditions such as LIKE."""

_STEPS = """
# New columns, as SQL expressions, in order. A difference of dates is in days.
[derive]
# years = "(last_seen - entered) / 365.25"
{aggregate}
# [[exclude]]
# reason = "Under 18"
# where = "age < 18"
{table_one}
# Other kinds: table, rates, km, linear, logistic and poisson.
# [[analysis]]
# name = "main"
# kind = "cox"
# formula = "smoking + age"
# time = "years"
# event = "died"
"""


class Draft(NamedTuple):
    """The file's text, and notes for its author that the other party need not see."""

    text: str
    notes: list[str]


@dataclass(frozen=True)
class _Side:
    id: str = "id"
    is_repeated: bool = False
    columns: Sequence[Column] = ()


def draft_study(
    sources: Mapping[str, Source],
    linked: bool | None = None,
    ids: Mapping[str, str] | None = None,
    choices: DraftOptions | None = None,
    options: ReadOptions | None = None,
) -> Draft:
    """Propose a study from one party's table, or from both.

    Args:
        sources: By party, a file or a frame.
        linked: Whether the tables are to be linked or pooled. By default their headers decide.
        ids: By party, the column that names its people, if its header does not say so.
        choices: What the user says about the columns. No listed value has fewer than 8 rows.
        options: How to read the files.

    Example:
        print(draft_study({"alice": "cohort.csv"}).text)
    """
    choices = choices or DraftOptions()
    choices = replace(choices, min_rows=choices.min_rows or SHARED_MIN_ROWS)
    reading = zip(sources.items(), (options or ReadOptions()).for_files(len(sources)), strict=True)
    tables = {party: read_people(source, [], own, others=True) for (party, source), own in reading}
    _check_names([*tables.values()], choices)
    fields = _fields([*tables.values()])
    identifying = {name_key(name) for names, _ in fields for name in names}
    if linked is None:
        linked = bool(ids) or _seem_linked([*tables.values()], identifying)
    notes: list[str] = []
    if not linked:
        columns = _columns([*tables.values()], choices, notes)
        body = ["# The rows are pooled: different people, with the same columns.", "[columns]"]
        return Draft(_text([*body, *map(_declared, columns)], columns, False), notes)
    sides = dict.fromkeys(HOLDERS, _Side())
    for party, table in tables.items():
        sides[party] = _side(table, (ids or {}).get(party), identifying, choices, notes)
    cohort = next((party for party, side in sides.items() if not side.is_repeated), "alice")
    notes.append(f"The draft counts all of {cohort}'s people. Check `cohort`: results rest on it.")
    if not fields:
        notes.append("No header looks like a name or a date of birth, so fill in `fields`.")
    body = [*_link(fields, cohort)]
    for party, side in sides.items():
        body += _holder(party, side, party in tables)
    other = sides[HOLDERS[cohort == "alice"]]
    theirs = {name_key(each.name) for each in other.columns}
    own = [each for each in sides[cohort].columns if name_key(each.name) not in theirs]
    return Draft(_text(body, [] if sides[cohort].is_repeated else own, other.is_repeated), notes)


def _key(header: str) -> str:
    return re.sub(r"[\W_]", "", fold(header))


def _fields(tables: Sequence[Table]) -> list[tuple[list[str], str]]:
    """Each usual field that all tables have: its header in each, and its kind."""
    fields = []
    for kind, pattern in _FIELDS:
        found = [[name for name in t.names if re.fullmatch(pattern, _key(name))] for t in tables]
        if all(found):
            fields.append(([names[0] for names in found], kind))
    return fields


def _seem_linked(tables: Sequence[Table], identifying: set[str]) -> bool:
    """Two tables are pooled if most of their other columns are the same."""
    if len(tables) == 1:
        return bool(identifying)
    ours, theirs = (
        {name_key(name) for name in table.names if not _ID.fullmatch(_key(name))} - identifying
        for table in tables
    )
    return 2 * len(ours & theirs) <= len(ours | theirs)


def _named(choices: DraftOptions) -> dict[str, list[tuple[str, str]]]:
    """For each option that names columns, each of its texts with the column in it."""
    lists = ("keep", "drop", "categorical", "number")
    pairs = {key: [(each, each) for each in getattr(choices, key)] for key in lists}
    for key in ("missing", "reference"):
        pairs[key] = [(each, each.rpartition("=")[0]) for each in getattr(choices, key)]
    return pairs


def _check_names(tables: Sequence[Table], choices: DraftOptions) -> None:
    for pairs in _named(choices).values():
        for _, column in pairs:
            if column and not any(column in table for table in tables):
                tables[0].spelling(column)  # It raises, with the table's header.


def _side(
    table: Table, id: str | None, identifying: set[str], choices: DraftOptions, notes: list[str]
) -> _Side:
    others = [name for name in table.names if name and name_key(name) not in identifying]
    guesses = [name for name in others if _ID.fullmatch(_key(name))]
    id = table.spelling(id or next(iter([*guesses, *others, *table.names])))
    people = table[id].cells().n_unique()
    if is_repeated := people < len(table):
        notes.append(f"{table.source} has {counted(people, 'id')} in {quoted(id)}, which repeat.")
    for name in table.names:
        if name and (name == id or name not in others) and name not in choices.keep:
            table = table.without(name)
    own = {
        key: [given for given, column in pairs if not column or column in table]
        for key, pairs in _named(choices).items()
    }
    columns = _columns([table], replace(choices, **own), notes)  # type: ignore[arg-type]
    if is_repeated:  # Eight rows may be one person's, so no value is listed.
        columns = [_without_values(each) for each in columns]
    return _Side(id, is_repeated, columns)


def _columns(tables: Sequence[Table], choices: DraftOptions, notes: list[str]) -> list[Column]:
    draft = draft_tables(tables, "", choices, linked=True)
    notes += [each for each in draft.notes if not re.search("a tree|a branch|no bins", each)]
    return [
        _without_values(each) if len(each.values) > _MOST_VALUES else each
        for each in draft.schema.typed_columns
    ]


def _without_values(column: Column) -> Column:
    type = column.type if column.is_numeric else "text"
    return replace(column, type=type, values=(), codes=(), other=None)


def _link(fields: Sequence[tuple[list[str], str]], cohort: str) -> Iterator[str]:
    written = [f"{'='.join(dict.fromkeys(names))}:{kind}" for names, kind in fields]
    yield "[link]"
    yield '# What identifies a person in both files, as "COL:KIND" or "ALICES_COL=BOBS_COL:KIND".'
    yield f"fields = {_list(written)}"
    yield '# "alice" or "bob" counts all of that holder\'s people, linked or not. "both" counts'
    yield "# only those in both files, which is wrong where one is a registry of cases."
    yield f"cohort = {_string(cohort)}"


def _holder(party: str, side: _Side, is_drafted: bool) -> list[str]:
    lines = ["", f"[{party}]", f"id = {_string(side.id)}"]
    if not is_drafted:
        lines.insert(2, f"# To be filled in by {party}, who can copy it from a draft of its own.")
    if side.is_repeated:
        lines.append("repeated = true  # Several rows a person, used through count, min and max.")
    return [*lines, f"[{party}.columns]", *map(_declared, side.columns)]


def _declared(column: Column) -> str:
    entries = {
        "type": column.type != "category" and _string(column.type),
        "values": column.values and _list(column.values),
        "other": column.type == "category"
        and column.other not in (None, MISSING)
        and _string(str(column.other)),
        "unit": column.unit and _string(column.unit),
        "missing": column.missing and _list(column.missing),
        "real": column.real and "true",
    }
    name = column.name if re.fullmatch(r"[A-Za-z0-9_-]+", column.name) else _string(column.name)
    return f"{name} = {{ {', '.join(f'{k} = {v}' for k, v in entries.items() if v)} }}"


def _text(body: Sequence[str], described: Sequence[Column], has_repeats: bool) -> str:
    names = [each.name for each in described if each.type in ("number", "category")]
    table_one = f'\n[[analysis]]\nname = "table1"\nkind = "describe"\ncolumns = {_list(names)}\n'
    aggregate = "# strokes = \"count(*) FILTER (WHERE icd LIKE 'I63%' AND admitted > entered)\"\n"
    head = [
        "# A study. Both parties hold the same copy, so read all of it before you share it.",
        "# Delete the columns that it does not need. A category's first value is its reference.",
        "# A column may also have range = [0, 120] and missing = [999].",
        f"format = {FORMAT}",
        'title = "Untitled study"',
        "",
    ]
    steps = _STEPS.format(aggregate=aggregate * has_repeats, table_one=table_one * bool(names))
    return "\n".join([*head, *body, steps])


def _list(texts: Sequence[str]) -> str:
    return f"[{', '.join(map(_string, texts))}]"


def _string(text: str) -> str:
    """TOML's, with no invisible character: two people agree on this file by reading it."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in escaped) + '"'
