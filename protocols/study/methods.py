"""A study in words: what each analysis is, and the report's paragraph of methods."""

from collections.abc import Iterator, Sequence

from protocols.linkage.records.columns import field_parts
from protocols.statistics import Describe, KaplanMeier, Rates, Table
from protocols.study.plan import Analysis, Study
from protocols.study.training import Training

_MODELS = {"linear": "linear", "logistic": "logistic", "poisson": "Poisson", "cox": "Cox"}
_HOW = {
    "rates": "Rates are events by time at risk, with Garwood's intervals about the rounded rate.",
    "km": "Survival is the Kaplan-Meier estimate with log-log intervals by Greenwood's variance, "
    "at times that were fixed beforehand, and groups are compared by the log-rank test.",
    "cox": "Cox models handle ties by Efron's method.",
    "id3": "Decision trees are grown by ID3, with numbers in bins.",
    "boost": "Boosted trees are grown by second-order gradient boosting, with numbers in bins.",
}


def whom(study: Study, alice: str = "alice", bob: str = "bob") -> str:
    """The cohort, with these names for the parties."""
    if study.link is None:
        return f"the people of {alice} and of {bob} together, who have the same columns"
    if study.link.cohort == "both":
        return f"the people whom both {alice} and {bob} have"
    own, other = (alice, bob) if study.link.cohort == "alice" else (bob, alice)
    return f"all of {own}'s people, with {other}'s columns for those who are linked"


def described(analysis: Analysis) -> str:
    """A phrase such as "a Cox model of years until stroke on smoking + age"."""
    method = analysis.method
    if isinstance(method, Table):
        what = "a table of people" + f" with the mean of {method.mean}" * bool(method.mean)
    elif isinstance(method, Describe):
        what = f"a description of {_and(method.columns)}"
    elif isinstance(method, Rates):
        what = f"the rate of {method.event} over {method.time}"
    elif isinstance(method, KaplanMeier):
        what = f"Kaplan-Meier curves of {method.time} until {method.event}"
    elif isinstance(method, Training):
        what = "a decision tree" if method.kind == "id3" else "a model of boosted trees"
        what += f" for {method.target} from {_and(method.use)}"
        what += f", holding out those with {method.test}" * bool(method.test)
    else:
        what = f"a {_MODELS[method.kind]} model of "
        what += f"{method.time} until {method.event} on " * bool(method.time) + str(method.formula)
        what += f", with the exposure {method.exposure}" * bool(method.exposure)
        what += f", stratified by {_and(method.strata)}" if method.strata else ""
    if by := getattr(method, "by", ()):
        what += f", by {_and(by)}"
    return what + f", among those with {analysis.where}" * bool(analysis.where)


def paragraph(study: Study, version: str, alice: str, bob: str) -> str:
    """The methods, for a paper."""
    return " ".join(_sentences(study, version, alice, bob))


def _sentences(study: Study, version: str, alice: str, bob: str) -> Iterator[str]:
    yield (
        f"The data of {alice} and {bob} were analysed by secure two-party computation (twoparty "
        f"{version}, semi-honest model), after a plan that both held beforehand."
    )
    if link := study.link:
        fields = _and([field_parts(each)[0] for each in link.holders["alice"].fields])
        yield f"People were linked one to one on {fields}, and no link was opened."
    yield f"The cohort is {whom(study, alice, bob)}."
    if study.exclusions:
        yield f"The exclusions were, in turn: {'; '.join(e.reason for e in study.exclusions)}."
    kinds = dict.fromkeys(each.kind for each in study.analyses)
    yield from (_HOW[kind] for kind in kinds if kind in _HOW)
    if kinds.keys() & _MODELS.keys():
        yield (
            "A model counts the people who have all its values. Its intervals are Wald's, at 95%, "
            "and its p-values are two-sided and not adjusted for multiple tests."
        )
    rules = study.rules
    yield (
        f"Inside the computation, counts below {rules.min_cell:,} were withheld"
        + f" and others rounded to the nearest {rules.round_to:,}" * (rules.round_to > 1)
        + ", and estimates were rounded in step with their standard errors."
    )


def _and(names: Sequence[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
