"""What a workload is given, and what it gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Setup:
    scale: float
    circuit: str | None
    table: str | None
    target: str
    max_rows: int

    def size(self, full: int) -> int:
        return max(1, round(full * self.scale))


@dataclass(frozen=True)
class Job:
    run: Callable[[], Any]
    check: Callable[[Any], bool]
    """Whether the result of `run` is right. It is not timed."""
    units: int | None = None
    """The work in one run, if that is not its AND gates."""
