"""From a table's columns to the normalised values of fields and blocks."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from mpc.typing import Array
from protocols.linkage.kinds import COMPARED_AS, MAX_LETTERS
from protocols.linkage.records import Values, are_ids, placeholders, same_rows, variants
from protocols.linkage.records.normalization import is_whole_name, name_words, normalize
from protocols.tables import Table, dates, fold
from protocols.tables.cells import Cells
from protocols.tables.text import counted, is_rounded, listing, quoted

_GROUP = 20
"""From so many rows on, a value that a large part of them has is worth a note."""
_FEW_CATEGORIES = 10
_GARBLED = re.compile("[\xa1-\xff]{4}|[¡-©«¬®¯±-³µ¶¸¹»-¿×÷ƒ‚†‡ˆ‰‹›™]")
"""What the letters of other encodings become when they are read as cp1252."""
_READINGS: dict[str, Callable[[str], str]] = {
    "phone": variants.national_number,
    "company": variants.without_legal_form,
}
_ZIP_PLUS_FOUR = re.compile(r"\s*\d{3,5}[- ]\d{4}\s*")


class FieldReader:
    """Reads the fields, then the blocks, and collects the `notes` for the holder."""

    def __init__(
        self,
        table: Table,
        date_options: dates.DateOptions,
        missing: Sequence[str],
        not_missing: Sequence[str],
    ) -> None:
        self._table, self._date_options = table, date_options
        self._missing, self._not_missing = {*map(fold, missing)}, {*map(fold, not_missing)}
        self._fields: dict[tuple[str, str], Values] = {}
        self.notes: dict[str, None] = {}
        self.is_filled = np.zeros(len(table), bool)
        """The rows with something in a field, if only a placeholder."""
        self.foreign_text = ""
        self.hints: list[str] = []

    def note(self, text: str) -> None:
        self.notes[f"{self._table.source}: {text}"] = None

    def fields(self, named: Sequence[tuple[str, str]]) -> list[Values]:
        """The values of each column and kind."""
        kinds = [COMPARED_AS[kind] for _, kind in named]
        columns = [self._cells(name) for name, _ in named]
        fields = []
        for cells, (_, given) in zip(columns, named, strict=True):
            if given == "exact":
                variants.refuse_case_sensitive_ids(cells)
            self.hints += variants.better_kinds(cells, given)
            texts = self._texts(cells, given, may_be_whole=kinds.count("name") == 1)
            self.is_filled |= _is_filled(cells, texts, given)[cells.codes]
            fields.append(self._without_listed(cells, texts, given))
        fields = self._without_doubtful_names(columns, fields, kinds)
        self._fields = {(fold(n), kind): v for (n, kind), v in zip(named, fields, strict=True)}
        results = []
        for number, (cells, (_, given)) in enumerate(zip(columns, named, strict=True)):
            kind, others = kinds[number], fields[:number] + fields[number + 1 :]
            if given == "category":  # where no value is too common
                results.append(fields[number])
                continue
            values = self._without_common(cells, fields[number], kind, others)
            self._describe(cells, values, kind)
            is_personal = (
                are_ids([values], others) if kind == "exact" else _is_personal(cells, values)
            )
            results.append(Values(values.texts, values.codes, is_personal))
        return results

    def block(self, parts: Sequence[tuple[str, str]]) -> Values:
        """A row's key is all of its parts, or nothing if one is missing.

        A value that is merely too common stays, since a block is no evidence and loses no link.
        """
        columns = [self._block_part(name, kind) for name, kind in parts]
        if len(columns) == 1:
            return columns[0]
        cells = ([each.texts[code] for code in each.codes.tolist()] for each in columns)
        return Values.of([" ".join(row) if all(row) else "" for row in zip(*cells, strict=True)])

    def _block_part(self, name: str, kind: str) -> Values:
        cells = self._cells(name)
        base = {"year": "date", "initial": "name"}.get(kind, kind)
        if kind.startswith("first"):
            base = "digits"
        elif (
            kind == "text"
            and cells.share(np.flatnonzero(cells.written.str.contains(dates.WRITTEN))) > 0.5
        ):
            base = "date"
        values = self._fields.get((fold(name), base))
        if values is None:
            values = self._without_listed(cells, self._texts(cells, base), base)
        texts = values.texts
        if kind.startswith("first"):
            texts = _starts(cells, int(kind.removeprefix("first")))
            return Values.of([*texts, ""], np.where(values.is_present, cells.codes, len(texts)))
        if kind in ("year", "initial"):
            texts = [text[: 4 if kind == "year" else 1] for text in texts]
        elif base == "date" and any(0 < len(text) < 8 for text in texts):
            self.note(
                f"{quoted(name)} has dates without a day, which meet no whole date in a block. "
                f"Block on {name}:year."
            )
        elif re.search("zip|post", fold(name)):
            texts = _without_plus_four(cells, values)
        return Values.of(texts, values.codes)

    def _cells(self, name: str) -> Cells:
        cells = Cells(self._table, name, lambda text: self.notes.setdefault(text))
        if self._missing:
            cells.texts = ["" if fold(text) in self._missing else text for text in cells.texts]
        foreign = [i for i, text in enumerate(cells.texts) if not text.isascii()]
        if foreign and not self.foreign_text:
            self.foreign_text = cells.texts[foreign[0]]
            garbled = [index for index in foreign if _GARBLED.search(cells.texts[index])]
            if 3 * len(garbled) > len(foreign):
                cells.note(
                    garbled, "which looks garbled. Name the file's `encoding=`, such as gbk."
                )
        return cells

    def _texts(self, cells: Cells, kind: str, may_be_whole: bool = False) -> list[str]:
        """The normalised form of each of the cells' texts, or nothing for an unreadable one."""
        rounded = [i for i, text in enumerate(cells.texts) if is_rounded(text)]
        remedy = "Export that column as text."
        cells.tolerate(rounded, "which a spreadsheet has rounded", remedy, most=0.5)
        if kind == "date":
            return dates.read_dates(cells, self._date_options)
        if kind == "name":
            texts = _names(cells, may_be_whole)
        else:
            reading = _READINGS.get(kind, str)
            texts = [normalize(reading(text), COMPARED_AS[kind]) for text in cells.texts]
        long = [i for i, text in enumerate(texts) if len(text) - text.count(" ") > MAX_LETTERS]
        cells.tolerate(long, f"which has more than {MAX_LETTERS} letters", "Shorten it.")
        for index in (*rounded, *long):
            texts[index] = ""
        return texts

    def _without_listed(self, cells: Cells, texts: list[str], kind: str) -> Values:
        found = placeholders.listed(cells.texts, texts, COMPARED_AS[kind])
        if kind == "verbatim":
            texts = [t and variants.as_written(c) for t, c in zip(texts, cells.texts, strict=True)]
        elif kind == "name":
            found += placeholders.in_another_case(cells.texts, texts)
        elif kind == "date":
            words = [
                normalize(c, "text") * (not t) for c, t in zip(cells.texts, texts, strict=True)
            ]
            found += placeholders.listed(cells.texts, words, "text")
        values = Values.of(texts, cells.codes)
        return self._without(cells, values, np.isin(cells.codes, found), "a placeholder")

    def _without_doubtful_names(
        self, columns: Sequence[Cells], fields: Sequence[Values], kinds: Sequence[str]
    ) -> list[Values]:
        """Null is a name beside a real field, but not alone, nor beside another such name."""
        if "name" not in kinds or len(fields) == 1:
            return list(fields)
        is_doubtful = np.zeros((len(fields), len(self._table)), bool)
        for marks, values, kind in zip(is_doubtful, fields, kinds, strict=True):
            if kind == "name":
                marks[:] = np.isin(values.codes, placeholders.doubtful(values.texts))
        is_real = np.array([values.is_present for values in fields]) & ~is_doubtful
        is_doubtful &= ~is_real.any(axis=0) | (is_doubtful.sum(axis=0) > 1)
        return [
            self._without(cells, values, marks, "a placeholder")
            for cells, values, marks in zip(columns, fields, is_doubtful, strict=True)
        ]

    def _without_common(
        self, cells: Cells, values: Values, kind: str, others: Sequence[Values]
    ) -> Values:
        if kind in ("name", "text"):
            return values
        # Rows that are equal in the other fields are one person, who makes no value common.
        people = same_rows(others) if others else np.arange(len(cells.codes))
        common = [values.texts.index(t) for t in placeholders.too_common(values, kind, people)]
        values = self._without(cells, values, np.isin(values.codes, common), "far too common")
        if kind != "date":
            return values
        texts = _by_cell(cells, values)
        return Values.of(dates.without_fillers(cells, texts), cells.codes)

    def _without(self, cells: Cells, values: Values, is_dropped: Array, reason: str) -> Values:
        """`values` with the marked rows missing, except where the user says otherwise."""
        found = np.unique(cells.codes[is_dropped]).tolist()
        found = [i for i in found if fold(cells.texts[i]) not in self._not_missing]
        if not found:
            return values
        is_dropped = is_dropped & np.isin(cells.codes, found)
        texts = [cells.texts[index] for index in found]
        self.note(
            f"{quoted(cells.name)} counts as missing in {counted(int(is_dropped.sum()), 'row')}, "
            f"where it is {reason}: {listing(texts, 6)}. If one is a real value, name it, as "
            f"`not_missing=` {quoted(texts[0])}."
        )
        return Values.of([*values.texts, ""], np.where(is_dropped, len(values.texts), values.codes))

    def _describe(self, cells: Cells, values: Values, kind: str) -> None:
        counts = np.bincount(values.codes[values.is_present], minlength=1)
        if not counts.any():
            self.note(f"{quoted(cells.name)} has no {kind} in any row.")
        elif kind == "exact" and np.count_nonzero(counts) <= _FEW_CATEGORIES:
            return  # such as sex
        elif kind != "text" and counts.max() >= max(_GROUP, len(self._table) / 5):
            cell = cells.texts[cells.codes[(values.codes == counts.argmax()).argmax()]]
            if fold(cell) not in self._not_missing:
                self.note(
                    f"{quoted(cells.name)} is {quoted(cell)} in {counts.max():,} rows. If that "
                    "stands for no value, name it with `missing=`."
                )


def _is_filled(cells: Cells, texts: Sequence[str], kind: str) -> Array:
    """Which texts are more than empty, if unreadable. A date needs a digit other than 0."""
    mark = re.compile("[1-9]" if kind == "date" else "[^\\W_]")
    pairs = zip(texts, cells.texts, strict=True)
    return np.array([bool(text or mark.search(cell)) for text, cell in pairs], bool)


def _is_personal(cells: Cells, values: Values) -> bool:
    addresses = cells.share(i for i, text in enumerate(cells.texts) if "@" in text)
    return addresses > 0.5 or any(" " in text for text in values.texts)


def _matching(pattern: re.Pattern[str], texts: Sequence[str]) -> list[int]:
    return [index for index, text in enumerate(texts) if pattern.fullmatch(text)]


def _by_cell(cells: Cells, values: Values) -> list[str]:
    """The normalised form of each of the cells' texts."""
    codes = np.zeros(len(cells.texts), np.int64)
    codes[cells.codes] = values.codes
    return [values.texts[code] for code in codes.tolist()]


def _names(cells: Cells, may_be_whole: bool) -> list[str]:
    """A run's only name may be a whole name, whose words come in any order.

    Beside other names, only a column of "Surname, Given" shows that it has whole names.
    """
    texts = cells.texts
    if may_be_whole:
        plain = [normalize(text, "name") for text in texts]
        whole = cells.share(i for i, text in enumerate(texts) if is_whole_name(text))
        if 2 * whole + cells.share(placeholders.listed(texts, plain, "text")) <= 1:
            return plain
        return [" ".join(name_words(text)) for text in texts]
    if cells.share(i for i, text in enumerate(texts) if "," in text) > 0.5:
        texts = ["".join(text.partition(",")[::-1]) for text in texts]
    return [normalize(text, "name") for text in texts]


def _starts(cells: Cells, length: int) -> list[str]:
    """The first characters of each code, counting the zeros that a number has lost."""
    codes = [normalize(text, "digits") for text in cells.texts]
    lengths = np.bincount([len(code) for code in codes], cells.counts, minlength=2)
    usual = int(lengths[1:].argmax()) + 1
    widths = [usual if len(code) > length else length for code in codes]
    return [
        (code.zfill(width) if code.isdigit() else code)[:length]
        for code, width in zip(codes, widths, strict=True)
    ]


def _without_plus_four(cells: Cells, values: Values) -> list[str]:
    """A ZIP+4 code is in the block of its ZIP code."""
    marked = np.isin(cells.codes, _matching(_ZIP_PLUS_FOUR, cells.texts))
    is_zip = "zip" in fold(cells.name)
    long = set(values.codes[marked].tolist())
    return [
        text[:-4] if text.isdigit() and len(text) in (8, 9) and (is_zip or code in long) else text
        for code, text in enumerate(values.texts)
    ]
