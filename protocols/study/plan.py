"""What a study file says. All of it is public, and the parties compare it before they start."""

from collections.abc import Mapping
from dataclasses import dataclass

from protocols.frames import Cohort, Frame
from protocols.linkage.methods import Keys
from protocols.release import Rules
from protocols.schema import Column
from protocols.statistics import Describe, KaplanMeier, Model, Rates, Table
from protocols.study.training import Training

Method = Table | Describe | Rates | KaplanMeier | Model | Training


@dataclass(frozen=True)
class Holder:
    """One side of a linked study."""

    id: str
    fields: tuple[str, ...]
    """The columns of its file that the linkage compares, each as `COL:KIND`."""
    repeated: bool = False
    """Whether a person may have several rows."""


@dataclass(frozen=True)
class Link:
    """How the two files are linked, and whom the study counts."""

    holders: Mapping[str, Holder]
    settings: Keys
    cohort: Cohort
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()

    @property
    def repeated(self) -> list[str]:
        """The holders with several rows a person."""
        return [name for name, holder in self.holders.items() if holder.repeated]


@dataclass(frozen=True)
class Exclusion:
    reason: str
    where: str

    def applied_to(self, frame: Frame) -> Frame:
        """A person for whom the condition is NULL stays."""
        return frame.filter(f"({self.where}) IS NOT TRUE")


@dataclass(frozen=True)
class Analysis:
    """An [[analysis]] of the file. Its `name` is that of its output and of its section in a run."""

    name: str
    kind: str
    method: Method
    where: str | None = None
    title: str | None = None
    """Its heading in the report, in place of the name."""

    @property
    def section(self) -> str:
        return f"analysis {self.name}"

    def people(self, frame: Frame) -> Frame:
        """Those of the study's people whom it counts."""
        return frame if self.where is None else frame.filter(self.where)


@dataclass(frozen=True)
class Study:
    """An agreed plan, from `load_study` or `parse_study`. Without a `link`, the rows are pooled."""

    title: str
    link: Link | None
    columns: tuple[Column, ...]
    derived: tuple[tuple[str, str], ...] = ()
    """Each new column's name and SQL expression, in order."""
    exclusions: tuple[Exclusion, ...] = ()
    analyses: tuple[Analysis, ...] = ()
    rules: Rules = Rules()  # noqa: RUF009

    def empty_frame(self) -> Frame:
        """The declared columns without any data, to check and explain the study by."""
        if self.link is None:
            return Frame.empty(self.columns)
        return Frame.empty(self.columns, self.link.cohort, self.link.repeated)

    def stages(self, frame: Frame) -> list[Frame]:
        """The cohort with its derived columns, and then who is left after each exclusion."""
        for name, expression in self.derived:
            frame = frame.with_columns(**{name: expression})
        frames = [frame]
        for exclusion in self.exclusions:
            frames.append(exclusion.applied_to(frames[-1]))
        return frames
