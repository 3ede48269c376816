"""The commands that apply a model to linked people: evaluate, and predict with --linked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

import click

import mpc
import mpc.cli
from protocols.frames import Cohort
from protocols.schema import DraftOptions, Schema, load
from protocols.schema.column import HOLDERS, matching_columns, split_holder
from protocols.schema.rows import read_people
from protocols.tables import ReadOptions, Table, write_csv
from protocols.tables.text import fold
from protocols.tables.writer import check_csv_path
from protocols.trees import load_model

from ..linked_options import LinkOptions, linked_options
from ..release_options import release_options
from ..table_options import check_output, column_options, reading_options, tell

_TABLES = (".csv", ".tsv", ".tab", ".xlsx", ".parquet")
"""A model in such a file is a fit."""

schema_option = click.option(
    "--schema",
    "schema_file",
    metavar="FILE",
    help="A schema for linked data: who holds each column, if the model does not say.",
)


@dataclass(frozen=True)
class Scoring:
    """What both commands are given."""

    model_file: str
    files: Sequence[str]
    output: str | None
    schema_file: str | None
    linked: LinkOptions
    options: ReadOptions
    launcher: mpc.cli.Launcher

    @property
    def owners(self) -> list[str]:
        return [self.launcher.me] if self.launcher.me else list(HOLDERS)

    def run(self, protocol: mpc.Protocol[Any, Any], prepare: Any) -> mpc.Run:
        if len(self.files) != len(self.owners):
            raise click.UsageError("Give alice's and bob's tables, or one table with --parties.")

        def checked() -> Any:
            if self.output is not None:
                check_csv_path(self.output)
            given = [self.model_file, *self.files, self.schema_file or "", *self.linked.paths]
            check_output(self.output, given)
            return prepare()

        return self.launcher.run(protocol, checked, uses=self.linked.described(self.owners))

    def for_trees(
        self, protocol: mpc.Protocol[Any, Any], public: dict[str, Any], needs_target: bool
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The holders' inputs and the public parameters."""
        from protocols.scoring import inputs  # It loads the statistics, which takes a while.

        model, schema = load_model(self.model_file), None
        if self.schema_file:
            schema = Schema.load(self.schema_file)
        elif not model.holders and not self.launcher.me:
            schema = inputs.schema_by_headers(model, self._tables(), needs_target)
        public = protocol.complete({**public, "model": model, "schema": schema})
        if self.launcher.explains:
            return {}, public
        own = zip(self.owners, self.linked.tables(self.files), self._reading(), strict=True)
        return {
            me: inputs.read_holding(source, me, model, public["schema"], needs_target, options)
            for me, source, options in own
        }, public

    def for_fit(
        self, public: dict[str, Any], choices: DraftOptions
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The same for the file of a regression."""
        from protocols.scoring import Equation

        model = Equation.load(self.model_file)
        if self.schema_file:
            declared = Schema.load(self.schema_file).typed_columns
            columns = model.columns(lambda name: bool(matching_columns(declared, name)))
        elif self.launcher.me:
            raise click.UsageError("Give the --schema that both parties agreed on for the fit.")
        else:
            tables = self._tables()
            columns = model.columns(lambda name: any(split_holder(name)[1] in t for t in tables))
        sources: dict[str, Any] = {}
        if not (self.launcher.explains and self.schema_file):
            sources = dict(zip(self.owners, self.linked.tables(self.files), strict=True))
        categories = [*choices.categorical, *(name for name in columns if columns[name])]
        choices = replace(choices, categorical=categories)
        schema, rows, notes = load(
            sources, list(columns), self.schema_file, choices, options=self.options
        )
        tell(notes)
        return rows, {**public, "model": model, "schema": schema}

    def _reading(self) -> Sequence[ReadOptions]:
        return self.options.for_files(len(self.files))

    def _tables(self) -> list[Table]:
        pairs = zip(self.linked.tables(self.files), self._reading(), strict=True)
        return [read_people(source, (), options, others=True) for source, options in pairs]


@click.command("evaluate", cls=mpc.cli.Command)
@click.argument("model_file", metavar="MODEL")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", help="Also write the measures here, as CSV.")
@linked_options
@click.option(
    "--cohort",
    type=click.Choice(get_args(Cohort), case_sensitive=False),
    help="Count all of this holder's people, or only those in both tables. By default, as in the "
    "trees' training.",
)
@schema_option
@release_options
@column_options
@reading_options
@mpc.cli.party_options
def evaluate_command(choices: DraftOptions, **given: Any) -> None:
    """Measure a tree, boosted trees, or a linear or logistic fit on linked people.

    Give alice's and bob's tables, or one party's with --parties. Only the measures are opened: AUC,
    accuracy and a calibration table, or R².
    """
    from protocols.scoring import evaluate

    if given["linked"] is None:
        raise click.UsageError(
            "Give --linked and --id. For one table with all columns, `predict` prints the measures."
        )
    scoring = Scoring(**{name: given.pop(name) for name in Scoring.__annotations__})
    is_fit = Path(scoring.model_file).suffix.lower() in _TABLES
    if not is_fit and any(vars(choices)[name] for name in ("missing", "number", "categorical")):
        raise click.UsageError("The file of trees says what their columns mean, so leave that out.")
    if choices.event or choices.reference:
        raise click.UsageError("The model has its event and its references, so leave those out.")

    def prepare() -> tuple[dict[str, Any], dict[str, Any]]:
        if is_fit:
            return scoring.for_fit(given, choices)
        return scoring.for_trees(evaluate, given, needs_target=True)

    measures = scoring.run(evaluate, prepare)[scoring.owners[0]]
    try:
        if scoring.output is not None:
            measures.save(scoring.output)
    finally:
        click.echo(measures.text())


def predict_bands(scoring: Scoring, to: str | None, cuts: str | None, column: str) -> None:
    """Write the bands, if their holder runs here."""
    from protocols.scoring import predict

    if to is None:
        raise click.UsageError(
            "Say who gets the bands, with --to. Both parties must give the same."
        )
    role = scoring.launcher.role_of(to) if scoring.launcher.me else to.lower()
    try:
        public = {"to": role, "cuts": [float(each) for each in cuts.split(",")] if cuts else []}
    except ValueError:
        raise click.UsageError("Write --cuts with points and commas, as in 0.1,0.3.") from None
    run = scoring.run(predict, lambda: scoring.for_trees(predict, public, needs_target=False))
    if role not in scoring.owners:
        tell([f"Only {scoring.launcher.name_of(role)} gets the bands, so nothing is written here."])
        return
    id = scoring.linked.ids(len(scoring.owners))[scoring.owners.index(role)]
    header = [id, *(name + "_" * (fold(name) == fold(id)) for name in ("band", column))]
    write_csv(scoring.output, run[role], header)
