"""The reference sets of `paper` and `sparsemap`: alice creates them, and bob receives them."""

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage.embedding import sparsemap
from protocols.linkage.embedding.references import References
from protocols.linkage.messages import expect, expect_below
from protocols.linkage.methods import ByDistance, Paper, SparseMap
from protocols.linkage.records import Records, generated

_NOISE = 30


def create(random: mpc.Random, kind: str, settings: ByDistance) -> References:
    """Draw the reference sets for one kind of field."""
    if isinstance(settings, SparseMap):
        return sparsemap.draw(random, kind, settings)
    assert isinstance(settings, Paper)
    alphabet = settings.letters(kind)
    return References.draw(
        random, settings.k, settings.n, settings.length, alphabet, settings.distance
    )


def share(s: mpc.Session, settings: ByDistance) -> dict[str, References]:
    """Fresh references for each kind of field, between the two holders of `s`."""
    by_kind = {}
    for kind in dict.fromkeys(settings.fields):
        if s.me == "alice":
            references = create(mpc.Random(), kind, settings)
            members = np.zeros((settings.sets, len(references.strings)), bool)
            for number, chosen in enumerate(references.sets):
                members[number, chosen] = True
            letters = [[references.alphabet.index(c) for c in text] for text in references.strings]
            message = [np.array(letters, "<i8"), members]
            s.send(message, random=True)
        else:
            message = s.receive()
        by_kind[kind] = _decoded(message, kind, settings)
    return by_kind


def _decoded(message: object, kind: str, settings: ByDistance) -> References:
    if not isinstance(message, list) or len(message) != 2:
        raise mpc.PeerError.malformed("alice", "list of reference sets")
    alphabet = settings.letters(kind)
    letters = expect_below(message[0], "alice", "list of reference sets", len(alphabet), None, None)
    members = expect(
        message[1], "alice", "list of reference sets", "?", settings.sets, len(letters)
    )
    if not members.any(axis=1).all() or letters.shape[1] != settings.length:
        raise mpc.PeerError.malformed("alice", "list of reference sets")
    strings = ["".join(alphabet[letter] for letter in row) for row in letters.tolist()]
    return sparsemap.with_sets(strings, [*map(np.flatnonzero, members)], kind, settings)


def embed(records: Records, references: dict[str, References]) -> list[Array]:
    """Each field's coordinates for each row. A missing value is embedded as the empty text.

    A row with no value at all gets random texts, since such rows would otherwise equal each other.
    """
    blank = np.flatnonzero(~np.any([values.is_present for values in records.fields], axis=0))
    fields = []
    for kind, values in zip(records.kinds, records.fields, strict=True):
        fields.append(references[kind].embed(values.texts)[values.codes])
        noise = generated.strings(mpc.Random(), references[kind].alphabet, len(blank), _NOISE)
        fields[-1][blank] = references[kind].embed(noise)
    return fields
