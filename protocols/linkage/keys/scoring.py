"""The circuit that scores a candidate: one of the seeker's rows, and the owner's that a key found.

    score = the weight of the fields that are whole in the key + Σ the weight of each other field

A field weighs 0 if either value is missing. If they are equal it has the lesser of the holders'
weights, and if they are close, far or different, the seeker's weight for that. The score is 0 where

- a field that must agree is neither equal nor close, or
- the two are people of one household, by the rule of households.py.

A holder's side of a candidate is a row of bytes, with numbers of the widths below end to end.
"""

import itertools
import operator
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np

import mpc
from mpc import Secret, UInt
from mpc.typing import Array
from protocols.linkage import households
from protocols.linkage.keys import sketches
from protocols.linkage.keys.sketches import START
from protocols.linkage.kinds import KINDS, is_exact

EQUAL, INCOMPLETE, DIFFERING, SINGLE, HOUSEHOLD = PATTERNS = range(5)
"""A candidate is equal in all fields, or in all that both have, or it differs in one. Or else they
have just one of several fields in common, or may be housemates. Ids do not count here."""

LEVEL_BITS, MISSING = 3, 4
"""A field's level is 0 to 3 for equal, close, far and different values, or `MISSING`."""

_WEIGHT_BITS, _LIMIT_BITS = 6, 4

Side = Literal["seeker", "owner"]
"""The holder who looks its keys up, and the one in whose file they are looked up."""

Entry = tuple[str, int]
"""What a number is, and for which compared field. That is `KEY` for the key's whole fields."""
KEY = -1


@dataclass(frozen=True)
class Circuit:
    """What is public about a batch of candidates."""

    kinds: tuple[str, ...]
    compared: tuple[str, ...]
    number_bits: int

    @property
    def score_type(self) -> mpc.Type:
        return UInt(sum(KINDS[kind].weights.most for kind in self.kinds).bit_length())

    @property
    def in_key(self) -> list[str]:
        """The kinds of the fields that are whole in the key, and so equal."""
        return list((Counter(self.kinds) - Counter(self.compared)).elements())

    def widths(self, side: Side) -> dict[Entry, int]:
        widths = {("equal", KEY): self.score_type.bits}
        widths |= {("number", KEY): self.number_bits} if side == "owner" else {("personal", KEY): 1}
        for place, kind in enumerate(self.compared):
            bits = {
                "sketch": KINDS[kind].sketch_bits,
                "equal": KINDS[kind].weights.most.bit_length(),
            }
            if side == "seeker":
                bits |= {"close limit": _LIMIT_BITS, "far limit": _LIMIT_BITS}
                bits |= {"close": _WEIGHT_BITS, "far": _WEIGHT_BITS, "must": 1, "personal": 1}
            widths |= {(name, place): width for name, width in bits.items()}
        return widths

    def row_bytes(self, side: Side) -> int:
        return -(-sum(self.widths(side).values()) // 8)

    def packed(self, side: Side, numbers: Mapping[Entry, Array]) -> Array:
        """A holder's rows of bytes."""
        size = self.row_bytes(side)
        words, start = np.zeros((len(numbers["equal", KEY]), size // 8 + 2), "<u8"), 0
        for entry, width in self.widths(side).items():
            bits = numbers[entry].astype(np.uint64) & (1 << width) - 1
            word, shift = divmod(start, 64)
            words[:, word] |= bits << shift
            words[:, word + 1] |= bits >> 63 - shift >> 1
            start += width
        return words.view(np.uint8)[:, :size]

    def __call__(
        self, seeker: Secret, owner: Secret, is_turned: Secret | None = None
    ) -> tuple[Secret, ...]:
        """Each candidate's score, its pattern, the number of the owner's row, and the level of each
        compared field. A row of zeros, which a key that found nothing gives, has the score 0.

        Where `is_turned` is set, the owner's first two names change places."""
        columns = (side[:, i] for side in (seeker, owner) for i in range(side.shape[1]))
        return _score(self, *columns, *([] if is_turned is None else [is_turned]))


@mpc.fuse
def _score(circuit: Circuit, *columns: Secret) -> tuple[Secret, ...]:
    split = circuit.row_bytes("seeker")
    end = split + circuit.row_bytes("owner")
    a = _unpacked(columns[:split], circuit.widths("seeker"))
    b = _unpacked(columns[split:end], circuit.widths("owner"))
    if columns[end:] and circuit.compared.count("name") > 1:
        b = _with_names_turned(b, circuit.compared.index("name"), columns[end])
    signed = mpc.Int(max(circuit.score_type.bits + 1, _WEIGHT_BITS))
    terms = [mpc.minimum(a["equal", KEY], b["equal", KEY]).astype(signed)]
    no = a["personal", KEY] & 0
    forbidden, differs, lacks, personal = [no], [no], [no], [a["personal", KEY]]
    conflicts, opposed, levels = [no], [no], []
    names = [no] + [~no] * circuit.in_key.count("name")
    at_one_address = [~no if any(map(households.is_address, circuit.in_key)) else no]
    for place, kind in enumerate(circuit.compared):
        distance, is_shorter = _distance(a["sketch", place], b["sketch", place], kind)
        is_present = (a["equal", place] != 0) & (b["equal", place] != 0)
        is_equal, is_close = distance == 0, distance <= a["close limit", place]
        close, far = (a[name, place].view(mpc.Int(_WEIGHT_BITS)) for name in ("close", "far"))
        is_far = distance <= a["far limit", place]
        weight = mpc.where(is_far, far, KINDS[kind].weights.different)
        weight = mpc.where(is_close, close, weight).astype(signed)
        equal = mpc.minimum(a["equal", place], b["equal", place]).astype(signed)
        terms.append(mpc.where(is_equal | ~is_present, equal, weight))
        agrees, conflict = is_present & is_close, is_present & ~is_close
        forbidden.append(conflict & a["must", place])
        personal.append(agrees & (a["personal", place] & ~is_shorter))
        is_different, is_unequal = is_present & ~is_far, is_present & ~is_equal
        levels.append(_joined([is_unequal ^ conflict ^ is_different, conflict, ~is_present]))
        conflicts += [conflict] * households.tells_housemates_apart(kind)
        opposed += [is_different] * households.tells_housemates_apart(kind)
        at_one_address += [agrees] * households.is_address(kind)
        if kind == "name":
            # A name's far limit is one more than its length, up to a cap.
            names.append(agrees & (is_equal | (a["far limit", place] > households.SHORT_NAME + 1)))
        if not is_exact(kind):
            differs.append(is_unequal)
            lacks.append(~is_present)
    signs = _any(at_one_address), _any(conflicts), _any(personal), _count(_joined(names)) >= 2
    may_be_housemates = households.may_be_housemates(*signs)
    are_two = households.are_two_people(circuit.kinds, _count(_joined(conflicts)), _any(opposed))
    forbidden.append(may_be_housemates & are_two)
    total = _folded(operator.add, terms)
    score = mpc.where(_any(forbidden) | (total < 0), 0, total).astype(circuit.score_type)
    others = len(circuit.kinds) - sum(map(is_exact, circuit.kinds)) - 1
    is_single = _count(_joined(lacks)) >= max(1, others)
    pattern = _joined([is_single | _any(lacks) & ~_any(differs), is_single | _any(differs)])
    pattern = _joined([mpc.where(may_be_housemates, 0, pattern), may_be_housemates])
    return score, pattern, b["number", KEY], *levels


def _with_names_turned(
    row: dict[Entry, Secret], first: int, is_turned: Secret
) -> dict[Entry, Secret]:
    """The names are at the places `first` and `first + 1`."""
    turned = dict(row)
    for name in ("sketch", "equal"):
        x, y = row[name, first], row[name, first + 1]
        change = mpc.where(is_turned, x ^ y, 0)
        turned[name, first], turned[name, first + 1] = x ^ change, y ^ change
    return turned


def _distance(a: Secret, b: Secret, kind: str) -> tuple[Secret, Secret]:
    """As `sketches.distances`, and whether one value is a shorter form than the other."""
    no = _part(a, 0) & 0
    if KINDS[kind].compared_by == "letters":
        return _count(a ^ b), no
    if is_exact(kind):
        return a != b, no
    xs, ys = (_parts(each, sketches.SYMBOL_BITS) for each in (a, b))
    unequal = [_any(_parts(x ^ y)) for x, y in zip(xs, ys, strict=True)]
    gaps = [_is_absent(x) ^ _is_absent(y) for x, y in zip(xs, ys, strict=True)]
    differs = [each & ~gap for each, gap in zip(unequal, gaps, strict=True)]
    count, is_unlike = _count(_joined(differs[:START])), _any(differs[:START])
    if kind == "date":
        turned = _joined([xs[place] for place in sketches.SWAPPED_DATE])
        is_turned = ~_any([*unequal[:4], *_parts(turned ^ b)[4 * sketches.SYMBOL_BITS :]])
        crossed = (_joined([xs[i] ^ ys[i + 1], xs[i + 1] ^ ys[i]]) for i in range(START - 1))
        swaps = [(each == 0) & d for each, d in zip(crossed, differs[1:], strict=True)]
        is_turned |= (count == 2) & _any(swaps)
        count, is_shorter = mpc.where(is_turned, is_unlike.astype(count.type), count), _any(gaps)
    else:
        count = mpc.maximum(count, _count(_joined(differs[START:-1])))
        is_unlike, is_shorter = is_unlike & _any(differs[START:-1]), unequal[-1]
    farthest = _joined([is_unlike] * sketches.FARTHEST.bit_length())
    return mpc.where(is_shorter, farthest, count), is_shorter


def _is_absent(symbol: Secret) -> Secret:
    is_absent: Secret = _part(symbol, 2) & _part(symbol, 3)
    return is_absent


def _count(word: Secret) -> Secret:
    """How many bits are set, in no more bits than that needs."""
    count = cast(Secret, np.bitwise_count(word))
    return count.astype(UInt(word.type.bits.bit_length()))


def _unpacked(columns: Sequence[Secret], widths: Mapping[Entry, int]) -> dict[Entry, Secret]:
    row, starts = _joined(columns), itertools.accumulate(widths.values(), initial=0)
    return {entry: _part(row, next(starts), width) for entry, width in widths.items()}


def _part(word: Secret, start: int, width: int = 1) -> Secret:
    """Some of a word's bits, of which those beyond its end are 0. It takes no gate."""
    part: Secret = (word >> start & (1 << width) - 1).astype(UInt(width))
    return part


def _parts(word: Secret, width: int = 1) -> list[Secret]:
    return [_part(word, start, width) for start in range(0, word.type.bits, width)]


def _joined(words: Sequence[Secret]) -> Secret:
    """The words end to end, the first lowest. It takes no gate."""

    def pair(low: Secret, high: Secret) -> Secret:
        wide = UInt(low.type.bits + high.type.bits)
        both: Secret = low.astype(wide) ^ high.astype(wide) << low.type.bits
        return both

    return _folded(pair, words)


def _any(bits: Sequence[Secret]) -> Secret:
    return _folded(operator.or_, bits)


def _folded(combine: Callable[[Secret, Secret], Secret], values: Sequence[Secret]) -> Secret:
    """A balanced tree, since each layer of gates can cost a round."""
    if len(values) == 1:
        return values[0]
    half = len(values) // 2
    return combine(_folded(combine, values[:half]), _folded(combine, values[half:]))
