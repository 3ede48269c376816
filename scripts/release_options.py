"""The options that set the rules for opened counts."""

from collections.abc import Callable

import click

from protocols.release.rules import MIN_CELL, ROUND_TO


def release_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add --min-cell and --round-to, which both parties must give alike."""
    min_cell = click.option(
        "--min-cell", default=MIN_CELL, show_default=True, help="The least count that may show."
    )
    round_to = click.option(
        "--round-to", default=ROUND_TO, show_default=True, help="Round each count to this."
    )
    return min_cell(round_to(command))
