"""Work in tiles, as both modes of linkage do it."""

from typing import Any

from threadpoolctl import threadpool_limits

import mpc


def even_tiles(count: int, most: int) -> list[slice]:
    """The fewest slices of at most `most` that cover `count` items, all of about one size."""
    return mpc.tiles(count, -(-count // max(1, -(-count // most))))


def one_thread() -> Any:
    """A context in which BLAS uses one thread, since the cores are kept busy in other ways."""
    return threadpool_limits(1, "blas")
