"""The kept results of `s.checkpoint` and of shards."""

import pickle  # noqa: TID251 (from the party's own private folder)
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from mpc.runtime.cost import Opening
from mpc.runtime.resuming.checksums import checksum
from mpc.runtime.session import Session
from mpc.runtime.shards import parcels


class Kept(NamedTuple):
    parcel: bytes
    """The result."""
    openings: list[Opening]
    """What the step opened, for the record of a run that skips it."""
    has_untyped_input: bool

    def to_bytes(self) -> bytes:
        return pickle.dumps(self)

    @staticmethod
    def from_bytes(data: bytes) -> "Kept":
        kept: Kept = pickle.loads(data)
        return kept

    def restore(self, session: Session) -> Any:
        pair = session._pair()
        pair.recorder.add_openings(pair.peer, self.openings)
        pair.context.has_untyped_input |= self.has_untyped_input
        return parcels.unpack(self.parcel, session)


def run_checkpoint(session: Session, step: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    """A step whose inputs have changed simply runs again: the journal guards its openings."""
    pair = session._pair()
    journal, context = pair.journal, pair.context
    assert journal
    name = journal.name("step", pair.peer, pair.recorder.path)
    inputs = checksum((step, arguments))
    found, is_unchanged = journal.results(context.backend, [name], lambda _: inputs)
    if found and is_unchanged:
        return Kept.from_bytes(found[0]).restore(session)
    with journal.inside(name), pair.recorder.listing_openings(pair.peer) as openings:
        result = step(session, *arguments)
    pair.channel.for_plain_values()  # a run that skips the step could not compare its operands
    parcel = parcels.pack(result, context, is_result=True)
    journal.keep(name, inputs, Kept(parcel, openings, context.has_untyped_input).to_bytes())
    journal.drop_inside(context.backend, name)
    return result
