"""Many sums by the same private keys, from one set of OTs."""

from typing import Any

import numpy as np

from mpc.typing import Array
from mpc.values.arrays import Shares
from mpc.values.context import Context
from mpc.values.operands import add_operands
from mpc.values.shares.inputs import private_bincount
from transport.errors import InputError


class Bins:
    """One party's private keys, from `s.bins`. The OTs that they choose are made for the first
    sums and kept, which takes 16 bytes of memory for each key and bin at both parties.

    Example:
        wards = s.bins(own, 12, owner="alice")
        costs, days = wards.sums(cost), wards.sums(stay)
    """

    def __init__(self, context: Context, keys: object, length: int, owner: str, me: str) -> None:
        self._context, self._length, self._is_owner = context, length, owner == me
        self._keys = np.array(keys) if self._is_owner else None
        self._step = f"bincount by {owner}"
        self._ots: list[Array] = []
        self._rows: int | None = None

    def __repr__(self) -> str:
        return f"Bins(length={self._length})"

    def sums(self, weights: Any) -> Shares:
        """What `s.bincount` gives for these keys."""
        rows = (np.shape(weights) or [0])[0]
        if self._rows not in (None, rows):
            raise InputError(f"These bins have {self._rows:,} keys, so they need as many weights.")
        self._rows = rows
        add_operands(self._context, weights, self._length)
        return private_bincount(
            self._context, self._keys, self._is_owner, weights, self._length, self._step, self._ots
        )
