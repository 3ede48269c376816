"""What a run cost, and what it opened."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

from mpc.printing import table_lines


@dataclass
class Work:
    seconds: float = 0.0
    bytes: int = 0
    """Payload in both directions."""
    rounds: int = 0
    """The longest chain of messages in which each waits for the one before, in any pair."""
    and_gates: int = 0
    ots: int = 0

    def add(self, other: "Work", sign: int = 1) -> None:
        for each in dataclasses.fields(Work):
            setattr(self, each.name, getattr(self, each.name) + sign * getattr(other, each.name))

    def add_parallel(self, other: "Work") -> None:
        """Add the work of another pair of parties, which shares this one's time."""
        seconds, rounds = max(self.seconds, other.seconds), max(self.rounds, other.rounds)
        self.add(other)
        self.seconds, self.rounds = seconds, rounds

    def add_shard(self, other: "Work") -> None:
        """Add the work of another shard, which does not wait for this one's messages."""
        rounds = max(self.rounds, other.rounds)
        self.add(other)
        self.rounds = rounds

    def _figures(self) -> list[str]:
        counts = self.bytes, self.rounds, self.and_gates, self.ots
        return [f"{self.seconds:.3f}", *(f"{each:,}" for each in counts)]


@dataclass
class Opening:
    """All that one line of a protocol opened. It never holds the values."""

    step: str
    """`reveal`, `message` for a plain one, `shape` for an input's, or `ot`."""
    where: str
    section: str
    to: tuple[str, ...]
    what: str
    times: int = 0
    values: int = 0


@dataclass
class Cost(Work):
    sections: dict[str, Work] = field(default_factory=dict)
    """By the names given to `s.section`. A nested one is `outer/inner`, and part of `outer`."""
    revealed: list[Opening] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def __str__(self) -> str:
        rows = [
            [name, *work._figures()] for name, work in [("total", self), *self.sections.items()]
        ]
        lines = table_lines([["", "seconds", "bytes", "rounds", "AND gates", "OTs"], *rows])
        for each in self.revealed:
            lines.append(
                f"{each.step} to {' and '.join(each.to)}: {each.values:,} × {each.what} "
                f"({each.where})"
            )
        return "\n".join(lines)


@dataclass
class Run:
    """Each party's result, as `run["alice"]`, and the cost."""

    results: dict[str, Any]
    """By role."""
    cost: Cost
    names: dict[str, str] = field(default_factory=dict)
    """Each role's name in the parties file, if the run had one."""
    identifier: str = ""
    """Random, and the same at every party of this run."""

    def __getitem__(self, party: str) -> Any:
        by_name = {self.names.get(role, role): result for role, result in self.results.items()}
        return (by_name | self.results)[party]

    def __repr__(self) -> str:
        return f"Run({self.results!r})"
