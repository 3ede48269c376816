"""What a study gives. Both parties get the same, apart from their halves of the links."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from protocols.alignment import AlignedIds
from protocols.release import People
from protocols.study.plan import Study


@dataclass(frozen=True)
class Linkage:
    """How the linkage went. A count is rounded, or None where the rules withhold it."""

    linked: int | None
    sizes: Mapping[str, int] | None
    """Each holder's number of people. A stored alignment has neither this nor the next."""
    false: int | None
    """How many of the links are estimated to be false."""


@dataclass(frozen=True)
class Results:
    """The result of `run_study`. `results[name]` is that of one analysis.

    Example:
        print(results["main"].text())
        results.flow_frame()
    """

    study: Study
    flow: tuple[People, ...]
    """The cohort, and then who is left after each exclusion."""
    analyses: Mapping[str, Any]
    """By name, the result of each analysis that has one."""
    failures: Mapping[str, str]
    """By name, why each other one could not be fitted."""
    linkage: Linkage | None = None
    half: AlignedIds | None = field(default=None, compare=False)
    """This party's half of the alignment, if the run was asked to keep it."""

    def __getitem__(self, name: str) -> Any:
        if name in self.failures:
            raise KeyError(f"{name} could not be fitted. {self.failures[name]}")
        return self.analyses[name]

    def flow_frame(self) -> pl.DataFrame:
        """The columns step and people, as in flow.csv."""
        steps = ["Cohort", *(each.reason for each in self.study.exclusions)]
        people = pl.Series([each.about for each in self.flow], dtype=pl.Int64)
        return pl.DataFrame({"step": steps, "people": people})

    def about_linkage(self, alice: str = "alice", bob: str = "bob") -> list[str]:
        """Sentences with the share of people linked, and the estimate of false links."""
        if (linkage := self.linkage) is None:
            return []
        rules, cohort = self.study.rules, self.flow[0]
        sizes = zip((alice, bob), (linkage.sizes or {}).values(), strict=False)
        wholes = {f"{holder}'s {size:,}": size for holder, size in sizes}
        if not wholes and cohort.whom != "linked" and cohort.about:
            wholes = {"the cohort": cohort.about}
        found = "The number of people in both files is withheld."
        if linkage.linked is not None:
            shares = [f"{_percent(linkage.linked, n)} of {whole}" for whole, n in wholes.items()]
            found = f"{rules.about(linkage.linked).capitalize()} people are in both files"
            found += f": {', and '.join(shares)}." if shares else "."
        if linkage.sizes is None:
            return [found, "The links are from an earlier run, with no estimate of false ones."]
        false = rules.about(-1 if linkage.false is None else linkage.false)
        return [found, f"Of the links, {false} are estimated to be false."]

    def text(self) -> str:
        """All results, as the command prints them."""
        lines = [self.study.title, *self.about_linkage(), f"The cohort is {self.flow[0]}."]
        for exclusion, left in zip(self.study.exclusions, self.flow[1:], strict=True):
            number = "withheld" if left.about is None else self.study.rules.about(left.about)
            lines.append(f'Left after the exclusion "{exclusion.reason}": {number}.')
        for name in (each.name for each in self.study.analyses):
            failure = self.failures.get(name)
            body = f"It could not be fitted. {failure}" if failure else self[name].text()
            lines += ["", f"== {name} ==", body]
        return "\n".join(lines)


def _percent(part: int, whole: int) -> str:
    """A rounded count can pass the whole."""
    share = min(1.0, part / whole)
    return f"{share:.0%}" if share >= 0.1 else f"{share:.1%}" if share >= 0.001 else "below 0.1%"
