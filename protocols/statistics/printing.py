"""Results as text for a terminal."""

from collections.abc import Sequence

from mpc.files import printable
from mpc.printing import table_lines


def in_columns(rows: Sequence[Sequence[str]], labels: int, heading: Sequence[str] = ()) -> str:
    """Lines of `heading`, and a table whose first `labels` columns are set to the left."""
    cells = [list(map(_in_one_line, row)) for row in rows]
    return "\n".join([*map(_in_one_line, heading), *table_lines(cells, labels)])


def _in_one_line(text: str) -> str:
    return printable(text).replace("\n", " ")
