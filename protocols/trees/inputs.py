"""What every way of training starts with: its people, whether they are enough, and its options."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mpc import InputError, Learns, Session
from protocols.frames import Cohort, Frame
from protocols.frames.layout import Layout
from protocols.frames.series import Series, values_with_missing
from protocols.release.rules import TooFew
from protocols.schema import Rows
from protocols.schema.declarations import BOTH
from protocols.schema.schema import Schema
from protocols.tables.text import counted

DEFAULT_MAX_ROWS = 1_000_000
MAX_ROWS = 1 << 26
MASKED = Learns(
    BOTH, "Random numbers that stand in for the counts, and say nothing alone.", by="ot"
)


@dataclass(frozen=True, eq=False, repr=False)
class Examples:
    """The people of a frame who have a target, as a model sees them.

    Args:
        attributes: For each of the schema's, the category of its values. None has a NULL.
        target: The category of the classes, or the number.
    """

    people: Frame
    attributes: Sequence[Series]
    target: Series

    @classmethod
    def linked(cls, s: Session, rows: Rows, schema: Schema, cohort: Cohort) -> "Examples":
        """Of a holder's rows. In a cohort, the attributes are those that `for_cohort` gives."""
        frame = Frame.linked(s, rows, schema.model_columns, cohort, fetches=False)
        attributes = [frame.columns[each.name].with_null_as_value() for each in schema.attributes]
        return cls(frame, attributes, frame.columns[schema.target])

    @property
    def most(self) -> int:
        """A public bound on the people of a linked frame."""
        layout = self.people.layout
        assert isinstance(layout, Layout)
        # Each link takes a row of both holders, and there is a slot for every row.
        return max(1, layout.own.size // 2 if self.people.cohort == "both" else layout.rows)

    def telling(self) -> Frame:
        """Those whom a minimum applies to. A cohort's holder knows the columns of the unlinked."""
        # A class has a minimum of its own.
        columns = [*self.attributes, *[self.target] * (self.target.type != "category")]
        is_own = all(each.is_private_to(self.people.cohort) for each in columns)
        return self.people if is_own else self.people.only_linked()

    def own_rows(self, schema: Schema) -> Rows:
        """Of a pooled frame: this party's people, as training takes them."""
        passes, target = self.people.passes_at(None), self.target
        columns = [each.data for each in self.attributes]
        columns.append(target.data if schema.classes else target.numbers())
        return Rows.of(schema.model_columns, [each[passes] for each in columns])


def check_schema(schema: object) -> None:
    """Refuse a public parameter that is no schema."""
    if not isinstance(schema, Schema):
        raise InputError("`schema` must be a Schema, such as Schema.load gives.")


def check_cohort(schema: Schema, cohort: str) -> None:
    if cohort not in ("both", schema.target_holder):
        raise InputError(
            "`cohort=` is both, or for linked data the holder of the target, since anyone else's "
            "unlinked people have none."
        )


def for_cohort(schema: Schema, cohort: str) -> Schema:
    """With a value `?` in each of the other holder's columns, for those without a link."""
    attributes = [
        each
        if cohort in ("both", each.holder)
        else replace(each, values=values_with_missing(each.values))
        for each in schema.attributes
    ]
    return replace(schema, attributes=tuple(attributes))


def people_learnt(least: int, round_to: int, is_linked: bool) -> Learns:
    """The declaration of the section `people`, which checks and counts them."""
    if is_linked:
        whom, enough = "people", f"the linked people are at least {least:,}"
    else:
        whom, enough = "rows", f"each table has at least {counted(least, 'row')}"
    return Learns(
        BOTH,
        f"Whether {enough}. If so, how many {whom} the model counts, rounded to {round_to:,}.",
        by="reveal in people",
        most=2,
    )


def too_few_rows(min_rows: int, is_linked: bool, is_local: bool) -> TooFew:
    """The refusal of people who are too few for one leaf."""
    if is_linked:
        return TooFew(
            f"Fewer people are linked than `min_rows={min_rows}`, so there is no tree. Check the "
            "linkage. A lower `min_rows=` says more about single people."
        )
    if is_local:
        return TooFew(f"The two tables together have fewer rows than `min_rows={min_rows}`.")
    return TooFew(
        f"A table has fewer rows than `min_rows={min_rows}`. Each needs so many, since the other "
        "party can take its own rows out of the result."
    )
