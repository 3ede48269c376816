"""CSV files in which a spreadsheet finds text, never a formula."""

import codecs
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl

from mpc import InputError
from mpc.files import FilePath, check_writable, printable, replacing

_FORMULA = r"^\s*[=+\-@＝＋－＠]"
_HARMLESS = r"^\s*[+-]?[0-9.,]*(?:[0-9][eE][+-]?[0-9]+)?\s*$"
_OTHER_FORMATS = (".xlsx", ".xls", ".xlsm", ".ods", ".parquet")


def check_csv_path(path: FilePath) -> None:
    """Refuse an output path before the work: it is not writable, or promises another format."""
    if Path(path).suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"The output is CSV, so it cannot be called {path}. Use .csv or .tsv.")
    check_writable(path)


def write_csv(
    path: FilePath | None,
    rows: pl.DataFrame | Iterable[pl.DataFrame],
    header: Sequence[str] | None = None,
) -> None:
    """Write a frame, or a stream of frames, to `path` (whole or not at all) or else to stdout.

    `header` replaces the frames' names. It may repeat a name, and is needed if no frame comes.
    """
    batches = [rows] if isinstance(rows, pl.DataFrame) else rows
    if path is None:
        _print(_pieces(batches, header, ","))
        return
    check_csv_path(path)
    with replacing(path, unnamed=True) as draft:
        draft_csv(draft, path, batches, header)


def draft_csv(
    draft: Path,
    path: FilePath,
    batches: Iterable[pl.DataFrame],
    header: Sequence[str] | None = None,
) -> None:
    """Write the temporary file that is to replace `path`, whose suffix chooses the separator."""
    separator = "\t" if Path(path).suffix.lower() in (".tsv", ".tab") else ","
    with draft.open("w+b") as file:
        ascii_only = True
        for piece in _pieces(batches, header, separator):
            if ascii_only and not piece.isascii():
                # Excel needs the mark to see UTF-8. Other programs are spared it where possible.
                ascii_only = False
                with tempfile.TemporaryFile(dir=draft.resolve().parent) as written:
                    file.seek(0)
                    shutil.copyfileobj(file, written)
                    file.seek(0)
                    file.write(codecs.BOM_UTF8)
                    written.seek(0)
                    shutil.copyfileobj(written, file)
            file.write(piece.encode())


def _print(pieces: Iterable[str]) -> None:
    sys.stdout.flush()
    for piece in pieces:
        sys.stdout.buffer.write((printable(piece) if sys.stdout.isatty() else piece).encode())
    sys.stdout.buffer.flush()


def _pieces(
    batches: Iterable[pl.DataFrame], header: Sequence[str] | None, separator: str
) -> Iterator[str]:
    def names(header: Sequence[str]) -> str:
        return _csv(pl.DataFrame([list(header)], orient="row"), separator)

    if header is not None:
        yield names(header)
    for batch in batches:
        if header is None:
            header = batch.columns
            yield names(header)
        for part in batch.iter_slices(250_000):
            yield _csv(part, separator)


def _csv(frame: pl.DataFrame, separator: str) -> str:
    cells = frame.select(_cell(pl.nth(i), kind, separator) for i, kind in enumerate(frame.dtypes))
    return cells.write_csv(include_header=False, separator=separator, quote_style="never")


def _cell(column: pl.Expr, kind: pl.DataType, separator: str) -> pl.Expr:
    if kind.is_numeric():
        return column
    text = column.cast(pl.String)
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    text = pl.when(runs).then(text.str.replace("^", "'")).otherwise(text)
    # Semicolons and tabs are quoted too, since some spreadsheets split a row at those.
    enclosed = text.str.replace_all('"', '""', literal=True).str.replace("(?s)^.*$", '"${0}"')
    return pl.when(text.str.contains(f'["\r\n;\t{separator}]')).then(enclosed).otherwise(text)
