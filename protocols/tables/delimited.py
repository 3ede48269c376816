"""CSV and its relatives, read in blocks so that memory does not follow the size of the file."""

import codecs
import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import numpy as np
import polars as pl

from mpc import InputError
from mpc.files import decode
from protocols.tables.grid import HEADER_SEARCH_ROWS, Block, Grid, find_header, without_empty_rows
from protocols.tables.text import counted, quoted, tidy

SEPARATORS = ",;\t|"
BLOCK_BYTES = 8_000_000
MAX_ROW_LENGTH = 4_000_000
# Cells beyond the header's are parsed this far, to tell a trailing separator from a long row.
_SPARE_COLUMNS = 2


def read_delimited(file: BinaryIO, source: str, expected: Sequence[str]) -> Grid:
    """The table in a text file, under the separator that gives the best header."""
    texts = _texts(file, source)
    start = next(texts, "")
    readings = []
    for separator in SEPARATORS:
        rows, last_lines = _first_rows(start, separator)
        if header := find_header(rows, expected):
            rank = (header.names_found, header.filled > 1, header.spans_table, header.filled)
            readings.append((rank, separator, rows[header.row], last_lines[header.row]))
    if not readings:
        raise InputError(f"{source} is empty: it has no header row that names the columns.")
    _, separator, names, last_line = max(readings, key=lambda reading: reading[0])
    body = itertools.chain(start.split("\n", last_line)[last_line:], texts)
    pieces = _whole_rows(_bounded(body, len(names)), last_line + 1, separator, source)
    blocks = (_parse(text, line, separator, names, source) for text, line in pieces)
    return Grid(source, names, blocks, "line", range(len(names)) if separator == ";" else ())


def _texts(file: BinaryIO, source: str) -> Iterator[str]:
    """The file as pieces of text, each of whole lines that end in a line feed."""
    rest = b""
    while data := rest + (more := file.read(BLOCK_BYTES)):
        rest = b""
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            data += file.read()  # UTF-16 cannot be cut at a line feed's byte.
        elif len(more) == BLOCK_BYTES:
            end = (data.rfind(b"\n") + 1) or (data.rfind(b"\r", 0, -1) + 1)
            data, rest = data[:end], data[end:]
            if len(rest) > MAX_ROW_LENGTH:
                raise InputError(f"{source} has a line of over {MAX_ROW_LENGTH:,} bytes.")
        text = decode(data, source)
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        start = 0
        while start < len(text):
            end = text.find("\n", start + BLOCK_BYTES) + 1 or len(text)
            yield text[start:end] if text[end - 1] == "\n" else text[start:end] + "\n"
            start = end


def _first_rows(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows among which the header is sought, and the line on which each ends."""
    lines = io.StringIO(text[:MAX_ROW_LENGTH])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, last_lines = [], []
    try:
        for row in itertools.islice(reader, HEADER_SEARCH_ROWS):
            rows.append(row)
            last_lines.append(reader.line_num)
            # A very wide table shows its header as well in a few rows as in many.
            if lines.tell() > 200_000 and len(rows) > 20:
                break
    except csv.Error:
        # A cell too long for the csv module is no column name, so the header is above it.
        return rows, last_lines
    return rows, last_lines


def _bounded(texts: Iterable[str], width: int) -> Iterator[str]:
    """The same lines in pieces of limited cells. An empty line costs as much as a full one."""
    most = BLOCK_BYTES // (width + _SPARE_COLUMNS) + 1
    for text in texts:
        if text.count("\n") <= most:
            yield text
        else:
            yield from (found[0] for found in re.finditer(f"(?:.*\n){{1,{most}}}+", text))


def _whole_rows(
    texts: Iterable[str], line: int, separator: str, source: str
) -> Iterator[tuple[str, int]]:
    """Pieces that end outside quotes and follow RFC 4180, each with its first line's number."""
    cell = f'(?:"(?:[^"]|"")*"|[^"{separator}\n]*)'
    regular = f"^(?:{cell}[{separator}\n])*$"
    held = ""
    for piece in texts:
        text, held = held + piece, ""
        if '"' in text and not pl.Series([text]).str.contains(regular).item():
            text, held = _requoted(text, line, separator, source)
        if text:
            yield text, line
            line += text.count("\n")
        if len(held) > MAX_ROW_LENGTH:
            break
    if held:
        raise _unclosed(source, line)


def _requoted(text: str, line: int, separator: str, source: str) -> tuple[str, str]:
    """`text` with quotes as polars needs them, and its last row if that is still inside quotes.

    People type spaces around quoted cells and inch marks inside plain ones; polars reads neither.
    """
    plain = f'[^"{separator}\n]'
    end = f"[{separator}\n]"
    cell = re.compile(
        f' *+(?P<quoted>"(?:[^"]++|"")*+") *+(?={end})'
        f'|(?P<open> *+"(?:[^"]++|"")*+\\Z)'
        f'|(?! *+"(?!{plain}*+"))[^{separator}\n]*+'
    )
    done, position = [], 0
    while (quote := text.find('"', position)) >= 0:
        row_start = max(position, text.rfind("\n", position, quote) + 1)
        done.append(text[position:row_start])
        row: list[str] = []
        position = row_start
        while not row or row[-1] != "\n":
            found = cell.match(text, position)
            if found is None:
                raise _unclosed(source, line + text.count("\n", 0, position))
            if found["open"]:
                return "".join(done), text[row_start:]
            row.append(found["quoted"] or '"' + found[0].replace('"', '""') + '"')
            row.append(text[found.end()])
            position = found.end() + 1
        done.append("".join(row))
    return "".join(done) + text[position:], ""


def _unclosed(source: str, line: int) -> InputError:
    return InputError(
        f"{source}, line {line}: a quote opens a cell, but no quote ends that cell. "
        'Close it, and write a quote inside a quoted cell as "".'
    )


def _parse(text: str, line: int, separator: str, names: list[str], source: str) -> Block:
    width = len(names)
    # The empty first line keeps polars from taking a cell such as x^2 for a zlib header.
    cells = pl.read_csv(
        b"\n" + text.encode(),
        has_header=False,
        separator=separator,
        schema={str(i): pl.String for i in range(width + _SPARE_COLUMNS)},
        missing_columns="insert",
        truncate_ragged_lines=True,
    )[1:]
    lines = np.arange(line, line + len(cells), dtype=np.uint32)
    if '"' in text and len(cells) != text.count("\n"):
        breaks = cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True)))
        lines[1:] += breaks.to_series().to_numpy()[:-1].cumsum(dtype=np.uint32)
    spare = without_empty_rows(Block(cells[:, width:], lines))
    if len(spare.positions):
        raise InputError(
            f"{source}, line {spare.positions[0]}: the header has {counted(width, 'column')}, but "
            f"this row goes on with {quoted(' '.join(filter(None, spare.cells.row(0))))}. Name "
            f"every column, and put quotes around a cell that holds {separator!r}."
        )
    block = Block(cells[:, :width], lines)
    named = max(number for number, name in enumerate(names, 1) if tidy(name))
    if cells.to_series(named - 1).has_nulls():
        _refuse_short_rows(block, text, separator, named, source)
    return block


def _refuse_short_rows(block: Block, text: str, separator: str, named: int, source: str) -> None:
    """polars fills a short row up at its end, though any of its cells may be the lost one."""
    rows = pl.Series([text[:-1]]).str.replace_all('"[^"]*"', "").str.split("\n")[0]
    counts = rows.str.count_matches(separator, literal=True).to_numpy() + 1
    short = without_empty_rows(block.where(counts < named))
    if len(short.positions):
        line = short.positions[0]
        raise InputError(
            f"{source}, line {line}: the header names {named} columns, but this row has only "
            f"{counted(int(counts[block.positions == line][0]), 'cell')}. Complete or remove it."
        )
