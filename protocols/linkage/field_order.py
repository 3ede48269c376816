"""Fields pair by position. The handshake compares their kinds, and this step their columns' names.

Names stay private: the holders learn one bit, which is set if two or more of one holder's names
stand at other positions at the other's. One is not enough, since "name" may be either name.
"""

import hashlib
import re
from collections.abc import Sequence

import numpy as np

import mpc
from protocols.linkage.methods import HOLDERS
from protocols.linkage.records import Records
from protocols.tables import fold
from protocols.tables.text import listing

_SECTION = "order"
_SYNONYMS = {
    "given": re.compile("(given|first|fore|christian|f)(names?)?|vorname|pr[eé]nom|voornaam"),
    "surname": re.compile("(sur|last|family|l)(names?)?|nachname|apellidos?|cognome|achternaam"),
    "town": re.compile("town|city|ort|ville"),
    "street": re.compile("street|address|strasse|rue"),
    "postcode": re.compile("(post|postal|zip)(code)?|plz"),
    "born": re.compile("born|dob|birthdate|dateofbirth|geburtsdatum"),
}


def learns_order(kinds: Sequence[str]) -> list[mpc.Learns]:
    """The entry for a declaration, if these kinds need the check."""
    what = "Whether their columns' names show that the fields are in different orders."
    return [mpc.Learns(HOLDERS, what, by=f"reveal in {_SECTION}", most=1)] * _can_be_confused(kinds)


def check_order(s: mpc.Session, records: Records) -> None:
    """An error at both holders of `s`, if their columns' names are in different orders."""
    kinds = records.given_kinds or records.kinds
    if not _can_be_confused(kinds):
        return
    names = records.columns or [str(number) for number in range(len(kinds))]
    with s.section(_SECTION):
        own = [_digest(name, kind) for name, kind in zip(names, kinds, strict=True)]
        alice, bob = s.inputs(own, mpc.UInt(48), shape=len(own))
        is_same, positions = alice[:, None] == bob, np.arange(len(own))
        is_moved = is_same.any(axis=1) & ~is_same[positions, positions]
        differs = s.reveal(is_moved.sum() > 1)
    if differs:
        raise mpc.MismatchError(
            "The holders give their fields in different orders, to judge by the columns' names. "
            f"Fields pair by position, and here they are: {listing(names, 16)}. Agree on one "
            "order, or rename a column whose name misleads."
        )


def _can_be_confused(kinds: Sequence[str]) -> bool:
    return len(set(kinds)) < len(kinds)


def _digest(name: str, kind: str) -> int:
    plain = re.sub(r"[\W_]", "", fold(name)) or name
    meaning = next((word for word, forms in _SYNONYMS.items() if forms.fullmatch(plain)), plain)
    return int.from_bytes(hashlib.blake2b(f"{meaning}:{kind}".encode(), digest_size=6).digest())
