"""Printed tables."""

from collections.abc import Sequence


def table_lines(rows: Sequence[Sequence[str]], names: int = 1) -> list[str]:
    """Rows of text in columns, whatever the terminal's width. No cell is taken for markup.

    Args:
        rows: The cells of each row. Pass them through `mpc.files.printable` if they are a user's.
        names: How many columns are set to the left. The others are figures.

    Example:
        table_lines([["column", "splits"], ["age", "3"]]) == ["column  splits", "age          3"]
    """
    # rich takes as long to load as all of mpc, and most runs print no table.
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(justify="left" if i < names else "right") for i in range(len(rows[0])))
    table = Table(*columns, box=None, pad_edge=False, show_header=False)
    for row in rows:
        table.add_row(*map(Text, row))
    lines = Console(width=2**30).render_lines(table, pad=False)
    return ["".join(part.text for part in line).rstrip() for line in lines]
