"""What a holder can see in its own file that would explain a poor result. None of it is sent."""

from collections.abc import Iterator

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from mpc.typing import Array
from protocols.linkage.records import Records, Values, same_rows
from protocols.tables.text import counted, quoted

_FEW_LINKS = 0.2
"""Of the rows of the smaller file, as far as the holder knows it."""
_MANY_REPEATS = 0.02
_ALIKE = 0.6


def explain(
    records: Records, holder: str, many: str | None, links: int, smaller: int
) -> Iterator[str]:
    """Notes for `holder`, who has so many `links`. `smaller` is the rows of the smaller file."""
    is_poor = links < _FEW_LINKS * smaller
    repeats = 0 if many == holder or links == len(records) else _repeats(records)
    if repeats and (is_poor or repeats >= _MANY_REPEATS * len(records)):
        yield _about_repeats(records, repeats, f", or give `many={holder!r}`")
    if is_poor and len(records):
        yield f"{records.source}: few rows are linked. If you expected more, check this:"
        yield from (f"  {hint}" for hint in _hints(records))


def explain_unseen(records: Records) -> Iterator[str]:
    """Notes for a holder who will not see its links, and so cannot tell a poor result."""
    if (repeats := _repeats(records)) and repeats >= _MANY_REPEATS * len(records):
        yield _about_repeats(records, repeats)
    yield from (f"{records.source}: {note}" for note in (*records.hints, *_mostly_empty(records)))


def _about_repeats(records: Records, repeats: int, other_remedy: str = "") -> str:
    return (
        f"{records.source}: {counted(repeats, 'row')} may repeat a person of another row. Links "
        "are one to one, and such rows can leave the person with none. Keep one row for each "
        f"person{other_remedy}."
    )


def _mostly_empty(records: Records) -> Iterator[str]:
    for column, values in zip(records.columns, records.fields, strict=False):
        if len(records) and (empty := 1 - values.is_present.mean()) >= 0.5:
            yield f"{quoted(column)} is mostly empty: it has no value in {empty:.0%} of the rows."


def _hints(records: Records) -> Iterator[str]:
    fields = list(zip(records.columns, records.kinds, records.fields, strict=False))
    yield from records.hints
    yield from _mostly_empty(records)
    if len(fields) > 1:
        order = ", ".join(f"{number} {column}" for number, column in enumerate(records.columns, 1))
        yield f"Fields pair by position, so the other holder must give them in this order: {order}."
    for column, kind, values in fields:
        if kind == "date" and (years := sorted(text[:4] for text in values.texts if text)):
            yield (
                f"{quoted(column)} is read as dates from {years[0]} to {years[-1]}. See "
                "`date_order=`, `date_origin=` and `latest_year=`."
            )
    if records.blocks:
        yield (
            "A block must have the same form in both files. Where one has shorter dates or codes, "
            "block on COL:year, or on a start such as COL:first5."
        )
    if records.foreign_text:
        yield (
            f"One cell is read as {quoted(records.foreign_text)}. If that is garbled, name the "
            "file's encoding, as `encoding='gbk'`."
        )
    elif not records.hints and {"name", "text"} & {*records.kinds}:
        yield "If the other file's names are garbled, it needs an `encoding=`."


def _repeats(records: Records) -> int:
    """The rows that equal an earlier one, except perhaps for the spelling of one name or text."""
    present = np.sum([values.is_present for values in records.fields], axis=0)
    rows = np.flatnonzero(present >= min(len(records.fields), 3))
    fields = [values.take(rows) for values in records.fields]
    is_repeat = np.ones(len(rows), bool)
    is_repeat[np.unique(same_rows(fields), return_index=True)[1]] = False
    for number, kind in enumerate(records.kinds):
        if kind in ("name", "text") and len(fields) > 1:
            others = same_rows(fields[:number] + fields[number + 1 :])
            is_repeat[_alike_in_group(fields[number], others)] = True
    return int(is_repeat.sum())


def _alike_in_group(values: Values, groups: Array) -> Array:
    """The rows whose value is like that of the first row of their group."""
    first = np.unique(groups, return_index=True)[1][groups]
    later = np.flatnonzero(first != np.arange(len(groups)))
    texts = np.array(values.texts, object)[values.codes]
    alike = cpdist(
        texts[later].tolist(), texts[first[later]].tolist(), scorer=OSA.normalized_similarity
    )
    rows: Array = later[alike >= _ALIKE]
    return rows
