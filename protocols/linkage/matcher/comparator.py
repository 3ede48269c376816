"""How well two records agree in each field, and how often strangers agree as well."""

import itertools
from collections.abc import Sequence

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage import households
from protocols.linkage.agreement import CLOSE, COSINES, EQUAL, MISSING, SHORTER, U_BY_STEP
from protocols.linkage.kinds import WHOLE_ID_BITS, is_exact, is_numeric
from protocols.linkage.matcher import outlines
from protocols.linkage.methods import HOLDERS, Scored
from protocols.linkage.records import OWN_VALUES

_PRIOR_WEIGHT = 50
"""The prior rates count as so many observed pairs. They decide only in very small files."""
_NEIGHBOURS_PRIOR = 5
_IDENTIFYING = 3
"""Rows of one file that are equal in so many fields are one person, and make no value common."""
_LIKE_STRANGERS = 0.01
"""A field clearly differs at a level that this share of unequal values reach by chance."""
_FORBIDDEN_BITS = -1000
_MOST_SINGLE = 4
"""The most people that a value seen once is expected to have, where too few are rare to tell."""
_SWAP_BITS = 4.0
_SAMPLE = 1000
_PAIRS_AT_ONCE = 1 << 12


class FieldComparator:
    """Compares pairs field by field. `vectors[holder][field]` has a row for each record."""

    def __init__(self, vectors: Sequence[Sequence[Array]], settings: Scored) -> None:
        self.kinds, self.many, self.agreeing = settings.fields, settings.many, settings.agreeing
        self.fields = range(len(self.kinds))
        ends = [
            vectors[0][f].shape[1] - outlines.width(k, settings) for f, k in enumerate(self.kinds)
        ]
        self.vectors = [[each[f][:, : ends[f]] for f in self.fields] for each in vectors]
        self.outlines = [[each[f][:, ends[f] :] for f in self.fields] for each in vectors]
        self.sizes = len(vectors[0][0]), len(vectors[1][0])
        self.norms = [[np.sqrt(_dots(each, each)) for each in fields] for fields in self.vectors]
        self.names = [field for field, kind in enumerate(self.kinds) if kind == "name"]
        self.exact = [field for field, kind in enumerate(self.kinds) if is_exact(kind)]
        self.codes = [field for field, kind in enumerate(self.kinds) if is_numeric(kind)]
        self.comparisons = [(f, f) for f in self.fields] + [*itertools.permutations(self.names, 2)]
        straight = np.arange(len(self.kinds))
        name_orders = [straight]
        for i, j in itertools.combinations(self.names, 2):
            name_orders.append(straight.copy())
            name_orders[-1][[i, j]] = self.comparisons.index((i, j)), self.comparisons.index((j, i))
        self.name_orders = np.array(name_orders)
        """The comparison for each field: first as given, then with any two names swapped."""
        self._count_equal_values()
        self.is_seldom_shared = [self._is_seldom_shared(field) for field in self.fields]
        self._is_one_id = (
            len(self.exact) == len(self.kinds)
            and not any(self.is_seldom_shared)
            and sum(len(np.unique(each)) for each in self.records) >= OWN_VALUES * sum(self.sizes)
        )
        """Whether exact fields only together tell people apart, as a site and a number do."""
        self.u = np.array([self._u_probabilities(field) for field in self.fields])
        addresses = [f for f in self.fields if households.is_address(self.kinds[f])]
        self._addresses = sorted(addresses, key=lambda field: -self.u[field, EQUAL])
        """From the coarsest to the finest."""
        pairs = itertools.combinations(self._addresses, 2)
        self._among_neighbours = {pair: self._bits_among_neighbours(*pair) for pair in pairs}
        self._u_of_single = [self._u_of_single_values(field) for field in self.fields]

    def _count_equal_values(self) -> None:
        """Number the records so that equal ones share a number, and count each value's people."""
        values, records = [], np.zeros(sum(self.sizes), np.int64)
        for field in self.fields:
            mixer = mpc.Random(b"equal values").integers(2**40, self.vectors[0][field].shape[1])
            hashes = [np.einsum("ij,j->i", fields[field], mixer) for fields in self.vectors]
            values.append(np.unique(np.hstack(hashes), return_inverse=True)[1])
            records = np.unique(records * len(records) + values[-1], return_inverse=True)[1]
        self.records = np.split(records, self.sizes[:1])
        self.is_counted = [np.count_nonzero(norms, axis=0) < _IDENTIFYING for norms in self.norms]
        for is_counted, numbers in zip(self.is_counted, self.records, strict=True):
            is_counted[np.unique(numbers, return_index=True)[1]] = True
        if self.many is not None:  # Rows that may share a partner say nothing of what is common.
            self.is_counted[HOLDERS.index(self.many)][:] = False
        people = np.hstack(self.is_counted)
        self.people = int(people.sum())
        self.values = [np.split(v, self.sizes[:1]) for v in values]
        self.counts = [np.split(np.bincount(v, people)[v], self.sizes[:1]) for v in values]

    def _people_with(self, holder: int, field: int) -> Array:
        return np.flatnonzero(self.norms[holder][field] * self.is_counted[holder])

    def _is_seldom_shared(self, field: int) -> bool:
        """Whether nearly each person of a file has a value of their own, unlike a postcode."""
        own = [self.values[field][h][self._people_with(h, field)] for h in range(2)]
        return sum(len(np.unique(each)) for each in own) >= OWN_VALUES * sum(map(len, own))

    def lengths(self, field: int) -> Array:
        """For each holder, the share of a date's or code's values that have each length."""
        counts = np.array(
            [np.bincount(o[field][:, 0].clip(0), minlength=128) for o in self.outlines]
        )
        counts[:, 0] = 0
        shares: Array = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        return shares

    def shortened(self, field: int) -> float:
        """The least share of matches in which one value must be shorter than the other."""
        return (
            float(np.abs(np.diff(self.lengths(field), axis=0)).sum() / 2)
            if field in self.codes
            else 0
        )

    def _u_probabilities(self, field: int) -> Array:
        """A field's u at each level.

        Pairs within one file stand in for non-matches: few of them are the same person, and the
        file's first rows are a random sample, since it is shuffled.
        """
        seen = _PRIOR_WEIGHT * U_BY_STEP
        for holder in range(2):
            rows = self._people_with(holder, field)[:_SAMPLE]
            sample = self.vectors[holder][field][rows] / self.norms[holder][field][rows, None]
            cosines = (sample @ sample.T)[np.tri(len(rows), k=-1, dtype=bool)]
            seen = seen + np.bincount(np.searchsorted(COSINES, cosines), minlength=MISSING)
        rates: Array = seen / seen.sum()
        if field in self.codes:
            rates[SHORTER] = self._u_of_shorter(field)
        return rates

    def _bits_among_neighbours(self, given: int, field: int) -> Array:
        """What each level of a field loses where the field `given` is equal.

        People of one postcode often have like addresses. Pairs within one file say how often.
        """
        seen = _NEIGHBOURS_PRIOR * self.u[field]
        for holder in range(2):
            rows = np.intersect1d(
                self._people_with(holder, given), self._people_with(holder, field)
            )
            values = self.values[given][holder]
            rows = rows[np.argsort(values[rows], kind="stable")]
            is_pair = values[rows[1:]] == values[rows[:-1]]
            these, those = (each[is_pair][: 20 * _SAMPLE] for each in (rows[1:], rows[:-1]))
            vectors, norms = self.vectors[holder][field], self.norms[holder][field]
            cosines = _dots(vectors[these], vectors[those]) / (norms[these] * norms[those])
            seen = seen + np.bincount(np.searchsorted(COSINES, cosines), minlength=MISSING)
        bits: Array = np.append(np.log2(self.u[field] * seen.sum() / seen).clip(None, 0), 0)
        return bits

    def _u_of_shorter(self, field: int) -> float:
        """Pairs within one file again, of which one value takes a length from the other file."""
        agreeing, pairs = _PRIOR_WEIGHT * U_BY_STEP[SHORTER], _PRIOR_WEIGHT
        for holder in range(2):
            own = self.outlines[holder][field][self._people_with(holder, field)[:_SAMPLE]]
            theirs = self.outlines[1 - holder][field][:, 0]
            lengths = np.resize(theirs[theirs > 0], len(own))
            is_same = outlines.agree(own[:, None], own, lengths, self.kinds[field])
            # Where the other file has the longer value, its own pairs tell.
            agreeing += 2 * np.count_nonzero(np.tril(is_same & (own[:, :1] > lengths), -1))
            pairs += len(own) * (len(own) - 1) // 2
        return float(agreeing / pairs)

    def _u_of_single_values(self, field: int) -> float:
        """The u of a value that each file has once, by the estimate of Good and Turing.

        It does not grow where one other value fills much of a file, as the field's own u does.
        """
        once = twice = 1.0
        for holder in range(2):
            counts = np.bincount(self.values[field][holder][self._people_with(holder, field)])
            once += np.count_nonzero(counts == 1) * counts.sum()
            twice += int(np.count_nonzero(counts == 2))
        return float(min(2 * twice / once, _MOST_SINGLE / self.people, self.u[field, EQUAL]))

    def levels(self, rows: Array, columns: Array) -> Array:
        """The level of agreement of each pair, as `levels[comparison, pair]`.

        A comparison is one of alice's fields against one of bob's: the same field, or two names.
        """
        levels = np.empty((len(self.comparisons), len(rows)), np.uint8)
        for part in mpc.tiles(len(rows), _PAIRS_AT_ONCE):
            these, those = rows[part], columns[part]
            a = [each[these].astype(np.float32) for each in self.vectors[0]]
            b = [each[those].astype(np.float32) for each in self.vectors[1]]
            for number, (i, j) in enumerate(self.comparisons):
                scale = self.norms[0][i][these] * self.norms[1][j][those]
                found = np.searchsorted(COSINES, np.vecdot(a[i], b[j]) / np.maximum(scale, 1))
                if i in self.codes:
                    found = self._with_shorter_forms(found, i, these, those)
                elif i in self.exact:  # An id is equal, or no evidence at all.
                    found[found != EQUAL] = 0 if i in self.agreeing else MISSING
                levels[number, part] = np.where(scale > 0, found, MISSING)
        return levels

    def _with_shorter_forms(self, levels: Array, field: int, rows: Array, columns: Array) -> Array:
        a, b = self.outlines[0][field][rows], self.outlines[1][field][columns]
        is_uneven = a[:, 0] != b[:, 0]
        if self.kinds[field] == "date":  # The cosine of a year and a date says nothing.
            levels = np.where(is_uneven, 0, levels)
        is_same = outlines.agree(a, b, np.minimum(a[:, 0], b[:, 0]), self.kinds[field])
        return np.where(is_uneven & is_same, SHORTER, levels)

    def are_personal(self, field: int, rows: Array, columns: Array) -> Array:
        """Whether both records of each pair have a whole name or an e-mail address there."""
        alice, bob = (each[field] for each in self.outlines)
        both: Array = (alice[rows].sum(axis=1) > 0) & (bob[columns].sum(axis=1) > 0)
        return both

    def adjustments(self, rows: Array, columns: Array, levels: Array) -> Array:
        """Bits for each comparison of each pair, beyond those of its level.

        Equal values gain bits if rare, and lose if common: the term-frequency adjustment. A field
        that must agree and clearly differs loses more than all others can give.
        """
        bits = np.zeros(levels.shape, np.float32)
        for number, (i, j) in enumerate(self.comparisons):
            equal = np.flatnonzero(levels[number] == EQUAL)
            count = np.maximum(self.counts[i][0][rows[equal]], self.counts[j][1][columns[equal]])
            own = 2 if i == j and self.many is None else 1
            others, usual = np.maximum(count - own, 0), self.u[i, EQUAL]
            u = (others + 1) * usual / (usual * self.people + 1)
            u = np.maximum(u * (others > 0), self._u_of_single[i])
            bits[number, equal] = np.log2(usual / u)
            if i in self.agreeing or j in self.agreeing:
                least = np.full(len(rows), self._least_agreement(i))
                if i in self.names:  # The whole names of twins are half alike.
                    least[self.are_personal(i, rows, columns)] = CLOSE
                bits[number, levels[number] < least] = _FORBIDDEN_BITS
        if self._is_one_id:
            bits[0] += np.where((levels == EQUAL).all(axis=0), WHOLE_ID_BITS, _FORBIDDEN_BITS)
        for place, field in enumerate(self._addresses):
            lost = np.zeros(len(rows))
            for given in self._addresses[:place]:
                among = self._among_neighbours[given, field][levels[field]]
                lost = np.where(levels[given] == EQUAL, np.minimum(lost, among), lost)
            bits[field] += lost
        return bits

    def _least_agreement(self, field: int) -> int:
        """The lowest level at which a field does not clearly differ."""
        unequal = self.u[field, :EQUAL]
        reaching = np.cumsum(unequal[::-1]) / unequal.sum()
        return int(np.count_nonzero(reaching > _LIKE_STRANGERS))

    def weights(self, m: Array, levels: Array, adjustments: Array) -> tuple[Array, Array]:
        """log₂ m/u by field and pair, in each pair's best order of names, and that order."""
        table = np.log2(m / self.u).astype(np.float32)
        # Rates are noisy, but a closer value is never less of a sign than a farther one.
        table[:, :EQUAL] = np.maximum.accumulate(table[:, :EQUAL], axis=1)
        table[:, :EQUAL] = np.minimum(table[:, :EQUAL], table[:, EQUAL:SHORTER])
        table = np.pad(table, ((0, 0), (0, 1)))
        parts = np.array([table[i][levels[c]] for c, (i, _) in enumerate(self.comparisons)])
        parts += adjustments
        parts[len(self.fields) :] -= _SWAP_BITS / 2
        best = np.array([parts[name_order].sum(axis=0) for name_order in self.name_orders]).argmax(
            0
        )
        return np.take_along_axis(parts, self.name_orders[best].T, 0), best


def _dots(a: Array, b: Array) -> Array:
    dots: Array = np.einsum("ij,ij->i", a, b, dtype=np.int32).astype(np.float32)
    return dots
