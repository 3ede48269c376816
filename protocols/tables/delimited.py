"""CSV and its relatives, read in batches so that memory does not follow the size of the file.

polars parses every row, the header too. It needs quotes as RFC 4180 has them, so other quoting is
repaired first. Python's csv module cannot do that: it drops the quotes of `"Big" Joe`, and lets a
quote that is never closed swallow the rows after it.
"""

import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np
import polars as pl

from mpc import InputError, tiles
from mpc.files import decode_stream
from protocols.tables.raw import (
    HEADER_SEARCH_ROWS,
    Batch,
    RawTable,
    find_header,
    picking,
    without_empty_rows,
)
from protocols.tables.sources import MAX_COLUMNS
from protocols.tables.table import Indices
from protocols.tables.text import counted, quoted, tidy

SEPARATORS = ",;\t|"
BATCH_LENGTH = 8_000_000
MAX_ROW_LENGTH = 4_000_000
# Cells beyond the header's are parsed this far, to tell a trailing separator from a long row.
_SPARE_COLUMNS = 2


def read_delimited(
    file: BinaryIO, source: str, expected: Sequence[str], encoding: str | None = None
) -> RawTable:
    """The table in a text file, under the separator that gives the best header."""
    decoded = _decoded(file, source, encoding) if encoding else decode_stream(file, source)
    texts = _whole_lines(decoded, source)
    start = next(texts, "")
    top = _top_lines(start)
    # Separators that do not occur all give the same single column, so one stands for them all.
    absent = [separator for separator in SEPARATORS if separator not in top]
    candidates = []
    for separator in (s for s in SEPARATORS if s not in absent[1:]):
        rows, last_lines = _first_rows(top, separator)
        if header := find_header(rows, expected):
            rank = (header.names_found, header.filled > 1, header.spans_table, header.filled)
            names = rows[header.row]
            is_clean = not any('"' in name for name in names)  # A wrong separator leaves quotes.
            candidates.append(((*rank, is_clean), separator, names, last_lines[header.row]))
    if not candidates:
        if _repair_quotes(top, ",").unfinished:
            raise _unclosed(source, top.count("\n", 0, top.index('"')) + 1)
        raise InputError(f"{source} is empty: it has no header row that names the columns.")
    _, separator, names, last_line = max(candidates, key=lambda candidate: candidate[0])
    body = itertools.chain(start.split("\n", last_line)[last_line:], texts)
    pieces = _whole_rows(_bounded(body, len(names)), last_line + 1, separator, source)
    batches = (_checked_rows(text, line, separator, names, source) for text, line in pieces)
    doubtful = range(len(names)) if separator == ";" else ()
    return RawTable(source, names, picking(batches), "line", doubtful)


def _decoded(file: BinaryIO, source: str, encoding: str) -> Iterator[str]:
    try:
        text = io.TextIOWrapper(file, encoding, newline="")
        yield from iter(lambda: text.read(BATCH_LENGTH), "")
    except UnicodeError:
        raise InputError(
            f"{source} is not {encoding:.40} text. Give another `encoding=`."
        ) from None
    except LookupError:
        raise InputError(
            f"There is no encoding {quoted(encoding)}. Give `encoding=` a name such as gbk, "
            "shift_jis, cp1251 or mac_roman, or with two files one for each, as gbk=utf-8."
        ) from None


def _whole_lines(texts: Iterable[str], source: str) -> Iterator[str]:
    """The same text in pieces of about BATCH_LENGTH, whose lines all end in a line feed."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    held = ""
    for text in texts:
        for tile in tiles(len(text), BATCH_LENGTH):
            part = newlines.decode(text[tile])
            end = part.rfind("\n") + 1
            if end and len(held) + len(part) >= BATCH_LENGTH // 2:
                yield held + part[:end]
                held = part[end:]
            else:
                held += part
            if len(held) >= BATCH_LENGTH and len(held) - held.rfind("\n") > MAX_ROW_LENGTH:
                raise InputError(f"{source} has a line of over {MAX_ROW_LENGTH:,} characters.")
    if held := held + newlines.decode("", final=True):
        yield held if held.endswith("\n") else held + "\n"


def _top_lines(text: str) -> str:
    """Enough lines for the rows among which the header is sought, if some cells span lines."""
    end = 0
    for count in range(10 * HEADER_SEARCH_ROWS):
        # A very wide table shows its header as well in a few rows as in many.
        if end == len(text) or end > (200_000 if count > 20 else MAX_ROW_LENGTH):
            break
        end = text.index("\n", end) + 1
        if count >= HEADER_SEARCH_ROWS and text.find('"', 0, end) < 0:
            break
    return text[:end]


def _first_rows(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows among which the header is sought, and the line on which each ends."""
    text = _repair_quotes(text, separator).rows
    if not text:
        return [], []
    widths = _row_widths(text, separator)[:HEADER_SEARCH_ROWS].tolist()
    cells, lines = _parse(text, 1, separator, min(max(widths), MAX_COLUMNS))
    rows = [
        [cell or "" for cell in row[:width]] + [""] * (width - len(row))
        for row, width in zip(cells.head(len(widths)).rows(), widths, strict=True)
    ]
    return rows, [*(lines[1:] - 1).tolist(), text.count("\n")]


def _bounded(texts: Iterable[str], width: int) -> Iterator[str]:
    """The same lines in pieces of limited cells. An empty line costs as much as a full one."""
    most = BATCH_LENGTH // (width + _SPARE_COLUMNS) + 1
    for text in texts:
        if text.count("\n") <= most:
            yield text
        else:
            yield from (found[0] for found in re.finditer(f"(?:.*\n){{1,{most}}}+", text))


def _whole_rows(
    texts: Iterable[str], line: int, separator: str, source: str
) -> Iterator[tuple[str, int]]:
    """Pieces that end outside quotes and follow RFC 4180, each with its first line's number."""
    held = ""
    for piece in texts:
        text, held, broken_line = _repair_quotes(held + piece, separator)
        if broken_line is not None:
            raise _unclosed(source, line + broken_line)
        if text:
            yield text, line
            line += text.count("\n")
        if len(held) > MAX_ROW_LENGTH:
            break
    if held:
        raise _unclosed(source, line)


class _Repaired(NamedTuple):
    rows: str
    """Whole rows that follow RFC 4180."""
    unfinished: str = ""
    """A last row that is still inside quotes, as it was written."""
    broken_line: int | None = None
    """The first line, counted from 0, with a cell that goes on after its closing quote."""


def _repair_quotes(text: str, separator: str) -> _Repaired:
    """Mend what people type and polars cannot read: spaces around quotes, and inch marks."""
    plain = f'[^"{separator}\n]'
    end = f"[{separator}\n]"
    regular = f'^(?:(?:"(?:[^"]|"")*"|{plain}*){end})*$'
    if '"' not in text or pl.Series([text]).str.contains(regular).item():
        return _Repaired(text)
    opened = ' *+"(?:[^"]++|"")*+'
    cell = re.compile(
        f' *+(?P<quoted>"(?:[^"]++|"")*+") *+(?={end})'
        f"|(?P<unfinished>{opened}\\Z)"
        f'|(?! *+"(?!{plain}*+"))[^{separator}\n]*+'
        f'|(?P<broken>{opened}"[^{separator}\n]*+)'
    )
    done, position, broken_line = [], 0, None
    while (quote := text.find('"', position)) >= 0:
        row_start = max(position, text.rfind("\n", position, quote) + 1)
        done.append(text[position:row_start])
        row: list[str] = []
        position = row_start
        while not row or row[-1] != "\n":
            found = cell.match(text, position)
            assert found is not None
            if found["unfinished"]:
                return _Repaired("".join(done), text[row_start:], broken_line)
            if found["broken"] and broken_line is None:
                broken_line = text.count("\n", 0, position)
            row.append(found["quoted"] or '"' + found[0].replace('"', '""') + '"')
            row.append(text[found.end()])
            position = found.end() + 1
        done.append("".join(row))
    return _Repaired("".join(done) + text[position:], "", broken_line)


def _unclosed(source: str, line: int) -> InputError:
    return InputError(
        f"{source}, line {line}: a quote opens a cell, but no quote ends that cell. "
        'Close it, and write a quote inside a quoted cell as "".'
    )


def _parse(text: str, line: int, separator: str, width: int) -> Batch:
    """Rows that start at `line`, each cut or filled up to `width` cells and the spare ones."""
    # A first row of empty cells sets the width, and keeps polars from taking a cell such as x^2
    # for a zlib header.
    empty_row = separator * (width + _SPARE_COLUMNS - 1) + "\n"
    cells = pl.read_csv(
        (empty_row + text).encode(),
        has_header=False,
        separator=separator,
        schema={str(i): pl.String for i in range(width + _SPARE_COLUMNS)},
        truncate_ragged_lines=True,
    )[1:]
    lines = np.arange(line, line + len(cells), dtype=np.uint32)
    if '"' in text and len(cells) != text.count("\n"):
        breaks = cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True)))
        lines[1:] += breaks.to_series().to_numpy()[:-1].cumsum(dtype=np.uint32)
    return Batch(cells, lines)


def _row_widths(text: str, separator: str) -> Indices:
    """How many cells each row has as it is written, which polars does not tell."""
    rows = pl.Series([text[:-1]]).str.replace_all('"[^"]*"', "").str.split("\n")[0]
    return np.asarray(rows.str.count_matches(separator, literal=True).to_numpy() + 1)


def _checked_rows(text: str, line: int, separator: str, names: list[str], source: str) -> Batch:
    """The rows of `text`, which must be as wide as the header."""
    width = len(names)
    cells, lines = _parse(text, line, separator, width)
    spare = without_empty_rows(Batch(cells[:, width:], lines))
    if len(spare.positions):
        raise InputError(
            f"{source}, line {spare.positions[0]}: the header has {counted(width, 'column')}, but "
            f"this row goes on with {quoted(' '.join(filter(None, spare.cells.row(0))))}. Name "
            f"every column, and put quotes around a cell that holds {separator!r}."
        )
    batch = Batch(cells[:, :width], lines)
    named = max(number for number, name in enumerate(names, 1) if tidy(name))
    if cells.to_series(named - 1).has_nulls():
        _refuse_short_rows(batch, text, separator, named, source)
    return batch


def _refuse_short_rows(batch: Batch, text: str, separator: str, named: int, source: str) -> None:
    """polars fills a short row up at its end, though any of its cells may be the lost one."""
    counts = _row_widths(text, separator)
    short = without_empty_rows(batch.where(counts < named))
    if len(short.positions):
        line = short.positions[0]
        raise InputError(
            f"{source}, line {line}: the header names {named} columns, but this row has only "
            f"{counted(int(counts[batch.positions == line][0]), 'cell')}. Complete or remove it."
        )
