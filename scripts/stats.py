"""`mpc stats`: tables and regression on two parties' data."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import click
from _twoparty_scripts.linked_options import LinkOptions, cohort_option, linked_options
from _twoparty_scripts.release_options import release_options
from _twoparty_scripts.table_options import check_output, column_options, reading_options, tell
from _twoparty_scripts.trees.linked import evaluate_command

import mpc.cli
from protocols.schema import DraftOptions, load
from protocols.schema.column import HOLDERS
from protocols.schema.rows import check_kind
from protocols.statistics import regress, table
from protocols.statistics.regression.model import DEFAULT_MAX_STEPS
from protocols.statistics.regression.protocol import FAMILIES, Request
from protocols.tables import ReadOptions
from protocols.tables.writer import check_csv_path


@dataclass(frozen=True)
class Analysis:
    """What every command of `mpc stats` is given beside its own options."""

    files: Sequence[str]
    output: str | None
    schema_file: str | None
    linked: LinkOptions | None
    choices: DraftOptions
    options: ReadOptions
    launcher: mpc.cli.Launcher

    def run(self, protocol: mpc.Protocol[Any, Any], public: dict[str, Any], **columns: Any) -> None:
        """Print the result, and save it. `columns` says what to read, as `load` takes it."""
        launcher, linked = self.launcher, self.linked
        owners = [launcher.me] if launcher.me else list(HOLDERS)
        if len(self.files) != len(owners):
            raise click.UsageError("Give alice's and bob's tables, or one table with --parties.")
        if launcher.me and not self.schema_file:
            raise click.UsageError(
                "Give the --schema that both parties agreed on. `mpc schema` drafts and merges it."
            )

        def prepare() -> tuple[dict[str, Any], dict[str, Any]]:
            self._check_output()
            sources: dict[str, Any] = {}
            if not (launcher.explains and self.schema_file):
                tables = linked.tables(self.files) if linked else self.files
                sources = dict(zip(owners, tables, strict=True))
            schema, rows, notes = load(
                sources,
                schema=self.schema_file,
                choices=self.choices,
                options=self.options,
                **columns,
            )
            check_kind(schema.typed_columns, bool(linked), schema.linked)
            tell(notes)
            return rows, {"schema": schema, **public}

        run = launcher.run(protocol, prepare, uses=linked.described(owners) if linked else None)
        result = next(iter(run.results.values()))
        try:
            if self.output is not None:
                result.save(self.output)
        finally:
            click.echo(result.text())

    def _check_output(self) -> None:
        if self.output is not None:
            check_csv_path(self.output)
        halves = self.linked.paths if self.linked else ()
        check_output(self.output, [*self.files, self.schema_file or "", *halves])


def analysis_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of every analysis. Those that are not public reach it as `analysis`."""

    @click.argument("files", metavar="FILE...", nargs=-1, required=True)
    @click.option("-o", "--output", metavar="FILE", help="Also write the result here, as CSV.")
    @linked_options
    @cohort_option
    @click.option("--schema", "schema_file", metavar="FILE", help="The schema that both agreed on.")
    @release_options
    @column_options
    @reading_options
    @mpc.cli.party_options
    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        analysis = Analysis(**{name: given.pop(name) for name in Analysis.__annotations__})
        command(analysis, **given)

    return with_options


@click.group(commands=[evaluate_command])
def main() -> None:
    """Tables and regression on two parties' data, which neither shows to the other."""


@main.command("table", cls=mpc.cli.Command)
@click.option("--by", metavar="COL", multiple=True, required=True, help="A column to count by.")
@click.option("--mean", metavar="COL", help="A number, for its mean and deviation in each cell.")
@click.option("--totals", is_flag=True, help="Add percentages, and totals over the last --by.")
@analysis_options
def table_command(analysis: Analysis, **public: Any) -> None:
    """Count pooled rows, or with --linked the linked people, by some of their columns.

    Give alice's and bob's tables, or one party's with --parties. In linked data, a column may be
    alice:COL or bob:COL.
    """
    analysis.run(table, public, names=[*filter(None, [public["mean"]])], grouped=public["by"])


@main.command("regress", cls=mpc.cli.Command)
@click.option("--target", metavar="COL", help="The column to explain.")
@click.option("--use", metavar="COL", multiple=True, help="A column to explain it.")
@click.option(
    "--formula", metavar="TEXT", help='In place of those, such as "y ~ a * b + I(c ** 2)".'
)
@click.option(
    "--family",
    type=click.Choice(list(FAMILIES), case_sensitive=False),
    required=True,
    help="gaussian for linear regression, binomial for logistic, or poisson for counts.",
)
@click.option("--exposure", metavar="COL", help="For poisson: a column such as the time at risk.")
@click.option(
    "--max-steps", default=DEFAULT_MAX_STEPS, show_default=True, help="The most Newton steps."
)
@analysis_options
def regress_command(analysis: Analysis, **public: Any) -> None:
    """Fit a linear, logistic or Poisson model to pooled rows, or with --linked to linked people.

    Give alice's and bob's tables, or one party's with --parties. In linked data, a column may be
    alice:COL or bob:COL.
    """
    request = Request(
        *(public[name] for name in ("target", "use", "formula", "family", "exposure"))
    )
    categorical = [*analysis.choices.categorical, *request.categorical]
    analysis = replace(analysis, choices=replace(analysis.choices, categorical=categorical))
    analysis.run(regress, public, names=request.names, two_classes=request.two_classes)


if __name__ == "__main__":
    main()
