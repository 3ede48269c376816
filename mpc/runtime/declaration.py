"""What a protocol says that each party learns, and the check that holds a run to it."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from transport.errors import InputError, ProtocolError

_RULE = re.compile(r"(reveal|message|shape|ot)(?: in (.+))?")


def texts(given: str | Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


@dataclass(frozen=True)
class Learns:
    """One thing that the parties `who` learn, in plain words, and the steps that open it.

    Each of `by` is `reveal`, `message`, `shape` or `ot`, alone or as in `reveal in SECTION`.
    `most` bounds the number of values that those steps open to a party.
    """

    who: str | Sequence[str]
    what: str
    _: KW_ONLY
    by: str | Sequence[str] = "reveal"
    most: int | None = None

    def __post_init__(self) -> None:
        for rule in texts(self.by):
            if not _RULE.fullmatch(rule):
                raise InputError(
                    f"`by` is reveal, message, shape or ot, alone or as in 'reveal in SECTION', "
                    f"and not {rule!r}."
                )

    def covers(self, step: str, section: str, receiver: str) -> bool:
        """A section includes those inside it."""
        return receiver in texts(self.who) and any(
            kind == step and (not part or f"{section}/".startswith(f"{part}/"))
            for kind, _, part in (rule.partition(" in ") for rule in texts(self.by))
        )


@dataclass(frozen=True)
class Declaration:
    """A protocol's part of the page that `--explain` prints. In any text, `{alice}` stands for the
    name of the party with that role."""

    purpose: str
    learns: Sequence[Learns]
    _: KW_ONLY
    uses: Mapping[str, str] = field(default_factory=dict)
    """By role, what that party puts in."""
    hidden: str | Sequence[str] = ()
    """What no party learns of another's input."""
    risks: str | Sequence[str] = ()
    """What a party can work out from what it learns."""
    assumes: str | Sequence[str] = ()
    """Trust that it needs beyond what every protocol does."""
    ignores: Sequence[str] = ()
    """The options that have no effect on it, which the page and the report leave out."""


def _as_it_is(declaration: Declaration | None) -> Declaration | None:
    return declaration


class Guard:
    """Refuses an opening that the declaration does not have, before anything of it is sent."""

    def __init__(self, name: str, declare: Callable[[], Declaration | None]) -> None:
        self._name = name
        self._declare = declare
        self.opened: Counter[tuple[int, str]] = Counter()
        """The values so far, by the number of a `Learns` and the receiver."""

    @functools.cached_property
    def _declaration(self) -> Declaration | None:
        """Not before the first opening, so that a protocol gets to check its parameters first."""
        return self._declare()

    def for_shard(self) -> "Guard":
        """A copy that can go to a worker, with the room that is left now."""
        copy = Guard(self._name, functools.partial(_as_it_is, self._declaration))
        copy.opened = self.opened.copy()
        return copy

    def add(self, opened: Counter[tuple[int, str]]) -> None:
        """Count what a shard has opened."""
        self.opened += opened
        for number, receiver in opened:
            assert self._declaration is not None
            most = self._declaration.learns[number].most
            if most is not None and self.opened[number, receiver] > most:
                raise ProtocolError(
                    f"The shards of {self._name} together open more to {receiver} than its "
                    f"declaration's `most` of {most:,}, so the run stops here."
                )

    def admit(self, step: str, section: str, to: Sequence[str], values: int) -> None:
        if (declaration := self._declaration) is None:
            return
        for receiver in to:
            if not self._has_room(declaration, step, section, receiver, values):
                rule = f"{step} in {section}" if section else step
                raise ProtocolError(
                    f"{self._name} would open more to {receiver} than its declaration says, so "
                    f"the run stops here. Remove this step, or declare it with mpc.Learns("
                    f"{receiver!r}, ..., by={rule!r}) and a `most` that allows for it."
                )

    def _has_room(
        self, declaration: Declaration, step: str, section: str, receiver: str, values: int
    ) -> bool:
        for number, each in enumerate(declaration.learns):
            total = self.opened[number, receiver] + values
            if each.covers(step, section, receiver) and (each.most is None or total <= each.most):
                self.opened[number, receiver] = total
                return True
        return False
