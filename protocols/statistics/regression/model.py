"""A linear, logistic, Poisson or Cox model of a frame: its checks, its fit, and what that opens."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

import mpc
from protocols.frames import Frame, Groups, operations
from protocols.frames.series import Series
from protocols.release import Rules
from protocols.release.fits import (
    has_rare_category,
    has_rare_number,
    has_too_few,
    open_estimates,
    open_log_likelihood,
)
from protocols.release.leverage import has_lone_rows, has_outlier
from protocols.release.numbers import count_unusual
from protocols.release.people import about, count_events, count_left_out, count_people
from protocols.release.rules import check_whole
from protocols.statistics import declarations, inputs
from protocols.statistics.regression import cox, failures, glm
from protocols.statistics.regression.design import Design
from protocols.statistics.regression.fit import Fit, Kind
from protocols.statistics.regression.formula import Formula
from protocols.statistics.regression.linear import check_terms, checked_solution, least_squares
from protocols.statistics.regression.newton import Estimates, Likelihood, maximize
from protocols.statistics.risk_sets import most_events
from protocols.tables.text import counted, listing, quoted

DEFAULT_MAX_STEPS = 50
_MAX_STRATA = 10_000


@dataclass(frozen=True)
class Model:
    """A regression. Anyone who lacks one of its values is left out.

    Args:
        kind: "linear", "logistic", "poisson" or "cox".
        formula: Such as "stroke ~ smoking * sex + I(age ** 2)". Cox's has no left side.
        exposure: For Poisson, a number such as the time at risk. Anyone with none is left out.
        time: For Cox, how long each person was followed.
        event: For Cox, a condition: whether that time ended with the event.
        strata: For Cox, the columns whose groups each have a baseline hazard of their own.
        max_steps: The most Newton steps.
    """

    kind: Kind
    formula: str | Formula
    exposure: str | None = None
    time: str | None = None
    event: str | None = None
    strata: Sequence[str] = ()
    max_steps: int = DEFAULT_MAX_STEPS

    @property
    def purpose(self) -> str:
        target = self._formula().target
        kind = self.kind.capitalize() if self.kind in ("poisson", "cox") else self.kind
        return f"Fit a {kind} regression of {target.name if target else self.event}"

    @property
    def expressions(self) -> list[str]:
        formula = self._formula()
        factors = [each.expression for each in (*formula.factors, formula.target) if each]
        return [*factors, *filter(None, [self.exposure, self.time, self.event]), *self.strata]

    def learns(self, frame: Frame, rules: Rules) -> list[mpc.Learns]:
        terms, steps = (
            len(self._names(self._design(frame))),
            self.max_steps * (self.kind != "linear"),
        )
        status = (
            f"Whether there are {rules.people_for_fit(terms):,} people with all values"
            f"{' at each party' * frame.is_pooled}, and {rules.min_cell:,} in each category"
            f"{' and enough events' * (self.kind != 'linear')}. "
            "Whether there is a fit, or else why not, and which column has an extreme value."
            + f" Also how many Newton steps it took, of at most {steps:,}."
            * bool(steps)
        )
        fit = (
            f"The fit: {terms:,} rounded estimates with their standard errors, and the "
            "log-likelihood to 0.1."
        )
        whom = f"people with all values{', of events' * bool(steps)} and of people left out"
        return [
            declarations.both(status, "status", 2 + steps + (self.kind == "poisson")),
            declarations.both(fit, "rounding", 2 * terms + 1),
            declarations.people(rules, whom, 3),
            *[declarations.ORDERS] * (self.kind == "cox"),
        ]

    def run(self, frame: Frame, rules: Rules) -> Fit:
        s, design = frame.s, self._design(frame)
        terms = self._names(design)
        self._check_minimums(design, len(terms), rules)
        people, events = count_people(design.people, rules), self._open_events(design, rules)
        with s.unchecked():  # The likelihoods bound their own numbers.
            found = self._estimates(design, most_events(events, rules), rules)
        at_least = max(people.about or 0, rules.people_for_fit(len(terms)))
        with s.section("rounding"):
            estimates, errors = open_estimates(s, found.values, found.variances, at_least)
            log_likelihood = open_log_likelihood(s, found.log_likelihood, events or 0)
        target, _, event = (
            design.outcome.rpartition("=")
            if self.kind == "logistic"
            else (design.outcome, "", None)
        )
        return Fit(
            kind=self.kind,
            target=target,
            event=event,
            terms=terms,
            estimates=tuple(estimates.tolist()),
            std_errors=tuple(errors.tolist()),
            references=design.references,
            people=people,
            events=events,
            left_out=count_left_out(frame, design.people, rules),
            log_likelihood=log_likelihood,
            degrees=at_least - len(terms) if self.kind == "linear" else math.inf,
            steps=found.steps,
            rules=rules,
        )

    def _formula(self) -> Formula:
        return self.formula if isinstance(self.formula, Formula) else Formula.parse(self.formula)

    def _names(self, design: Design) -> tuple[str, ...]:
        return (*["(Intercept)"] * (self.kind != "cox"), *design.terms)

    def _design(self, frame: Frame) -> Design:
        self._check_options()
        formula = self._formula()
        if self.kind == "cox":
            if formula.target or self.time is None or self.event is None:
                raise mpc.InputError(
                    "A Cox model takes `time` and `event`, and a formula with no left side."
                )
            time, event = (
                inputs.number(frame, self.time, "time"),
                inputs.condition(frame, self.event),
            )
            inputs.categories(frame, self.strata, _MAX_STRATA)
            strata = [frame.category(name).as_category() for name in self.strata]
            return Design.of(frame, formula, self.event, event, time=time, strata=strata)
        if formula.target is None:
            raise mpc.InputError(
                "The formula needs the column to explain on its left, as in y ~ x."
            )
        name, target = formula.target.name, frame.evaluate(formula.target.expression)
        if self.kind == "logistic":
            if len(target.values) != 2:
                raise not_two_classes(name, target.values)
            last = target.values[1]
            return Design.of(frame.complete(target), formula, f"{name}={last}", target.equals(1))
        if target.type not in ("number", "condition", *["date"] * (self.kind == "linear")):
            raise mpc.InputError(
                f"A {self.kind} regression needs numbers, and {quoted(name)} is a {target.type}. "
                "For two classes, fit a logistic one."
            )
        exposure = (
            None if self.exposure is None else inputs.number(frame, self.exposure, "exposure")
        )
        return Design.of(frame, formula, name, target, exposure)

    def _check_options(self) -> None:
        if self.kind not in get_args(Kind):
            raise mpc.InputError(f"A model is {listing(get_args(Kind))}, not {self.kind!r}.")
        check_whole("max_steps", self.max_steps, 2, 100)
        for option, kind in (
            ("exposure", "poisson"),
            ("time", "cox"),
            ("event", "cox"),
            ("strata", "cox"),
        ):
            if getattr(self, option) and self.kind != kind:
                raise mpc.InputError(f"`{option}=` is for a {kind.capitalize()} model.")

    def _classes(self, design: Design) -> list[Series]:
        """The conditions of which each category needs a minimum of people."""
        people, target = design.people, design.target
        if self.kind == "cox":
            return [target]
        if self.kind == "poisson":
            return [people.apply(operations.is_positive, target)]
        return [target.equals(i) for i in range(len(target.values))]

    def _check_minimums(self, design: Design, terms: int, rules: Rules) -> None:
        people, classes = design.people, self._classes(design)
        too_few = failures.too_few(rules, terms, people.is_pooled)
        rare = failures.rare_category(rules, len(classes), people.is_pooled)
        checks = {
            too_few: has_too_few(people, rules.people_for_fit(terms)),
            rare: has_rare_category(people, design.categories, classes, rules),
        }
        unusual = count_unusual(people, design.numbers)
        if unusual:
            checks[failures.rare_numbers(rules)] = has_rare_number(unusual.values(), rules)
        if not people.is_pooled:
            checks |= _checks_of_links(design, classes, unusual, rules)
        failures.check(people.s, checks)

    def _open_events(self, design: Design, rules: Rules) -> int | None:
        if self.kind == "poisson":
            with design.people.s.section("people"):
                return about(design.people.s, glm.total_events(design), rules)
        return None if self.kind == "linear" else count_events(design.people, design.target, rules)

    def _estimates(self, design: Design, events: int, rules: Rules) -> Estimates:
        if self.kind == "linear":
            return least_squares(design, rules)
        likelihood: Likelihood
        if self.kind == "logistic":
            linear = checked_solution(design, design.target, glm.BITS, rules)
            likelihood = glm.Logistic(design, linear)
        elif self.kind == "poisson":
            check_terms(design, glm.BITS, rules)
            likelihood = glm.Poisson(design)
        else:
            check_terms(design, cox.BITS, rules)
            likelihood = cox.Cox(design, events)
        return maximize(design.people.s, likelihood, self.max_steps)


def _checks_of_links(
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
    }


def not_two_classes(name: str, values: Sequence[str]) -> mpc.InputError:
    has = f"{counted(len(values), 'value')}: {listing(values)}" if values else "other numbers"
    return mpc.InputError(
        f"A logistic regression needs two classes, and {quoted(name)} has {has}. If a value stands "
        "for none, name it with `missing=`. For a number, fit a linear one."
    )
