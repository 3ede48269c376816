"""What a linked fit must rest on beyond the minimums of any fit. It opens nothing."""

from collections.abc import Mapping, Sequence

import mpc
from protocols.frames import Groups
from protocols.frames.series import Series
from protocols.release import Rules
from protocols.release.leverage import has_lone_rows, has_outlier
from protocols.statistics.regression import failures
from protocols.statistics.regression.design import Design
from protocols.statistics.regression.linear import regressed


def checks_of_links(
    design: Design, classes: Sequence[Series], unusual: Mapping[str, mpc.Secret], rules: Rules
) -> dict[str, mpc.Secret]:
    """A holder knows its own columns for all who may count, which a pooled party does not.

    The estimates give it their sums over a class, and it could search for a few people who add up
    to those. Or it could read the other's values off a fit that passes through one of its rows.
    """
    people, least = design.people, rules.events_for_fit(len(design.terms))
    events = [Groups(people.where(each), []).counts() for each in classes]
    has_few = (mpc.stack(events) if events else unusual[design.outcome]) < least
    columns = list({**design.terms, **design.numbers}.values())
    return {
        failures.few_events(least, len(classes)): has_few.any(),
        **{
            failures.outlier(name): has_outlier(people, number, unusual[name][0], rules)
            for name, number in design.numbers.items()
        },
        failures.lone_rows(rules): has_lone_rows(people, columns, rules),
        failures.LONE_PEOPLE: _has_lone_people(design, rules),
    }


def _has_lone_people(design: Design, rules: Rules) -> mpc.Secret:
    """Whether the people who count set a category too little apart from the others.

    What is left of its indicator, after a regression on theirs, is about the number of people who
    do so. Those may be one among many rows of a holder's, or show only across the holders.
    """
    s, indicators = design.people.s, [each.equals(1) for each in design.indicators]
    if len(indicators) < 2:
        return s.constant(False, mpc.Bit)
    with s.unchecked():
        _, found = regressed(design.people, indicators, indicators[0])  # any target will do
    is_lone: mpc.Secret = (found.variances[1:] * rules.people_apart > 1).any()
    return found.is_collinear | is_lone
