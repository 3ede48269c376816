"""Work that treats each row by itself, cut into shards for the parties' workers."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import mpc

SHARD_BYTES = 1 << 28
"""About what a shard sends. Its own OTs then cost it a few hundredths more."""
FEWEST_ROWS, _MOST_ROWS = 1 << 13, 1 << 19
"""Of a shard. The second bounds a worker's memory."""
FEWEST_SHARDS = 3
"""Less work than that stays in the party's own session."""

R = TypeVar("R")


def map_rows(
    s: mpc.Session, step: Callable[..., R], columns: Sequence[Any], row_bytes: float
) -> list[R]:
    """`step(s, *columns)` for each range of rows.

    Args:
        step: It goes to the workers, so it should hold nothing that has a value for each row.
        columns: Each can be sliced by rows, or is None or a list of such. The first has a length.
        row_bytes: A public guess at what a row sends, which decides the size of a shard.
    """
    rows = len(columns[0])
    most = min(max(int(SHARD_BYTES / row_bytes), FEWEST_ROWS), _MOST_ROWS)
    if rows < FEWEST_SHARDS * most:
        return s.map(_apply, [(step, columns)])
    return s.map(_apply, [(step, _cut(list(columns), part)) for part in mpc.shards(rows, most)])


def sum_rows(
    s: mpc.Session, step: Callable[..., mpc.Shares], columns: Sequence[Any], row_bytes: float
) -> mpc.Shares:
    """The sum of what `map_rows` gives."""
    summed: mpc.Shares = total(map_rows(s, step, columns, row_bytes))
    return summed


def join_rows(
    s: mpc.Session, step: Callable[..., Any], columns: Sequence[Any], row_bytes: float
) -> Any:
    """`map_rows` for a step that gives an array by rows, or a tuple of them: those for all rows."""
    parts = map_rows(s, step, columns, row_bytes)
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], tuple):
        return tuple(mpc.concatenate(each) for each in zip(*parts, strict=True))
    return mpc.concatenate(parts)


def total(parts: Sequence[Any]) -> Any:
    return sum(parts[1:], parts[0])


def _apply(s: mpc.Session, shard: tuple[Callable[..., R], Sequence[Any]]) -> R:
    step, columns = shard
    return step(s, *columns)


def _cut(column: Any, rows: slice) -> Any:
    if isinstance(column, list):
        return [_cut(each, rows) for each in column]
    return None if column is None else column[rows]
