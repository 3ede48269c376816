"""A secret order of rows, found once and then applied at the cost of two permutations."""

from typing import Any

import numpy as np

import mpc


class Order:
    """The stable order of some secret keys, of which each party holds a random half.

    The first party permutes the rows' ranks at random, and they are opened to the second. That
    party sees a uniform permutation whatever the keys are.

    Example:
        order = Order(s, (ward, cost))
        running = order.unsort(order.sort(cost).cumsum())
    """

    def __init__(
        self, s: mpc.Session, keys: tuple[mpc.Secret, ...], descending: Any = False
    ) -> None:
        self._s, self._rows = s, len(keys[0])
        with s.section("ordering"):
            self._own = s.checkpoint(_own_half, keys, descending)

    def sort(self, x: Any) -> Any:
        """An array or a tuple of them, in this order."""
        return self._permuted(x, self._own, self._s.parties[::-1])

    def unsort(self, x: Any) -> Any:
        """The reverse."""
        return self._permuted(x, np.argsort(self._own), self._s.parties)

    def _permuted(self, x: Any, own: Any, parties: tuple[str, ...]) -> Any:
        with self._s.section("ordering"):
            for party in parties:
                x = self._s.permute(x, own, owner=party, distinct=True, shape=self._rows)
        return x


def _own_half(s: mpc.Session, keys: tuple[mpc.Secret, ...], descending: Any) -> Any:
    (first, second), rows = s.parties, len(keys[0])
    sources = mpc.argsort(keys, descending=descending)
    own = mpc.Random().permutation(rows)
    narrow = sources.astype(mpc.UInt(rows.bit_length()))
    mixed = s.permute(narrow, own, owner=first, distinct=True, shape=rows)
    opened = s.reveal(mixed, to=second, random=True)
    # x[sources] is x[opened][the inverse of the first party's own].
    return np.argsort(own) if s.me == first else np.asarray(opened)
