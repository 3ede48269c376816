"""Files of Stata, SPSS and SAS, with their value labels and declared missing values."""

import dataclasses
import functools
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from mpc import InputError
from protocols.tables.frames import as_text, in_batches
from protocols.tables.raw import RawTable
from protocols.tables.sources import check_row_count
from protocols.tables.text import fold, number_text

_STARTS = {
    # Before Stata 13: the format's number, the byte order, and 1.
    "read_dta": rb"<stata_dta>|[\x66-\x73][\x00-\x02]\x01",
    "read_sav": rb"\$FL[23]@\(#\)",
    "read_sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "read_xport": rb"HEADER RECORD\*{7}LIB",
}
_NO_ANSWER = re.compile(
    r"\b(missing|unknown|refus\w*|declined|(do not|don.?t) know|no (answer|response|data)|n/?a|dk"
    r"|not (applicable|available|asked|answered|known|stated|recorded|measured|done))\b"
)


def reader_for(start: bytes) -> str | None:
    """The function of pyreadstat that reads a file which starts so."""
    return next((name for name, pattern in _STARTS.items() if re.match(pattern, start)), None)


def read_labelled(data: bytes, reader: str, source: str, encoding: str | None) -> RawTable:
    """The table, in which a declared missing value is an empty cell."""
    about = _read(reader, data, source, encoding, metadataonly=True)[1]
    names, labels = about.column_names, about.variable_value_labels
    if reader == "read_sas7bdat":
        formats = _sas_formats(source, encoding)
        labels = {name: formats.get(each, {}) for name, each in about.variable_to_label.items()}
    check_row_count(about.number_rows or 0, None, source)
    shown: dict[int, Mapping[str, str]] = {}

    @functools.cache
    def whole(*positions: int) -> list[pl.Series]:
        """The library reads a file from its start, so a column is read once and not in batches."""
        frame = _read(reader, data, source, encoding, usecols=[names[p] for p in positions])[0]
        texts = []
        for position in positions:
            column = frame[name := names[position]]
            if about.readstat_variable_types[name] == "float":  # or 0.1 is 0.10000000149011612
                column = column.cast(pl.Float32) if column.dtype.is_float() else column
            codes = as_text(column, source)
            known = _as_texts(labels.get(name, {}))
            if (codes.is_in(list(known)) | (codes == "")).all():
                shown[position] = known
            texts.append(codes.replace(shown.get(position) or _of_no_answer(known)))
        return texts

    def columns(rows: slice, positions: Sequence[int]) -> list[pl.Series]:
        return [each[rows] for each in whole(*positions)]

    # SPSS and SAS's transport files need not state their number of rows.
    length = about.number_rows or (len(whole(0)[0]) if names else 0)
    return dataclasses.replace(in_batches(source, names, length, columns), value_labels=shown)


def _read(reader: str, data: bytes, source: str, encoding: str | None, **options: Any) -> Any:
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"{source} is a file of Stata, SPSS or SAS. To read those: pip install "
            "'twoparty[readstat]'."
        ) from None
    try:
        read = getattr(pyreadstat, reader)
        return read(io.BytesIO(data), encoding=encoding, output_format="polars", **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as e:
        remedy = "Name its `encoding=`, or save" if re.search("cod(ing|ec)", str(e)) else "Save"
        raise InputError(
            f"Cannot read {source} as a file of Stata, SPSS or SAS: {str(e).rstrip('.')[:200]}. "
            f"{remedy} it again, or as CSV."
        ) from e


def _sas_formats(source: str, encoding: str | None) -> Mapping[str, Mapping[Any, str]]:
    """SAS keeps value labels in a catalog beside the table."""
    for path in (Path(source).with_suffix(".sas7bcat"), Path(source).parent / "formats.sas7bcat"):
        if path.is_file():
            about = _read("read_sas7bcat", path.read_bytes(), str(path), encoding)[1]
            return dict(about.value_labels)
    return {}


def _as_texts(labels: Mapping[Any, str]) -> dict[str, str]:
    """By the text of their codes, and in the order of those."""
    ordered = sorted(labels.items(), key=lambda each: (isinstance(each[0], str), each[0]))
    return {c if isinstance(c, str) else number_text(c): label for c, label in ordered if label}


def _of_no_answer(labels: Mapping[str, str]) -> dict[str, str]:
    """Where only some values have labels, as the ends of a scale do, the column holds numbers. Then
    a label is shown only if it says that there is no answer, so that 97 for "refused" is no age."""
    return {code: label for code, label in labels.items() if _NO_ANSWER.search(fold(label))}
