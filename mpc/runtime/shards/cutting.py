"""Cutting rows into shards."""

import itertools

from mpc.values.plain import whole


def shards(rows: int, most: int) -> list[slice]:
    """The fewest slices of at most `most` rows that cover `rows`, all of about one length.

    There is always at least one, so the results of `s.map` can be joined or summed.

    Args:
        rows: A public number of rows.
        most: The rows of the largest shard. A few seconds of work each is a good size.

    Example:
        parts = s.map(step, [x[rows] for rows in mpc.shards(len(x), 500_000)])
    """
    rows, most = whole(rows, "rows", 0), whole(most, "most", 1)
    count = max(1, -(-rows // most))
    ends = (rows * i // count for i in range(count + 1))
    return [slice(start, stop) for start, stop in itertools.pairwise(ends)]
