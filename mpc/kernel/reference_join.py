"""The part of the reference kernel that joins use: hashing, cuckoo insertion, and bands.

A band is three uint64: the cell at which it starts, and 128 bits that select among the cells from
there on. Cells and values are rows of an even number of uint64.
"""

import hashlib
import itertools

import numpy as np

from mpc.typing import Array

BAND = 128


class JoinLoops:
    def digests(self, data: Array, ends: Array, salt: bytes, out: Array) -> None:
        """Fill the bytes `out[i]` with BLAKE2b-512 of data[ends[i − 1] : ends[i]], under 16 bytes
        of `salt`. Each further 64 bytes have the next number as their personalisation."""
        width, raw = out.shape[1], data.tobytes()
        messages = [raw[start:end] for start, end in itertools.pairwise([0, *ends.tolist()])]
        for number, at in enumerate(range(0, width, 64)):
            person = number.to_bytes(16, "little")
            hashed = [hashlib.blake2b(m, salt=salt, person=person).digest() for m in messages]
            part = np.frombuffer(b"".join(hashed), np.uint8).reshape(-1, 64)
            out[:, at : at + 64] = part[:, : width - at]

    def place(self, choices: Array, table: Array) -> bool:
        """Put each key in one of its three bins `choices[key]`, and fill `table` with the key in
        each bin, or −1. All are int32. It is False only if there is no way.

        Each key in turn takes the shortest chain of moves that ends in an empty bin. A matching
        that is not the largest always has such a chain (Berge).
        """
        options, held = choices.tolist(), [-1] * len(table)
        for key, own in enumerate(options):
            parents, queue = dict.fromkeys(own, -1), list(own)
            for vacant in queue:
                if held[vacant] < 0:
                    break
                for other in options[held[vacant]]:
                    if other not in parents:
                        parents[other] = vacant
                        queue.append(other)
            else:
                return False
            while parents[vacant] >= 0:
                held[vacant], vacant = held[parents[vacant]], parents[vacant]
            held[vacant] = key
        table[:] = held
        return True

    def add_bands(self, bands: Array, cells: Array, out: Array) -> None:
        """XOR into `out[i]` the cells that `bands[i]` selects."""
        starts = bands[:, 0].astype(np.int64)
        for bit in range(BAND):
            out ^= cells[starts + bit] * (bands[:, 1 + bit // 64, None] >> bit % 64 & 1)

    def solve_bands(self, bands: Array, values: Array, cells: Array) -> bool:
        """Change `cells` so that those that `bands[i]` selects add up to `values[i]`, by Gaussian
        elimination. Free cells stay as they are, and `values` may be overwritten. It is False if
        the bands are linearly dependent."""
        pivots: dict[int, tuple[int, int]] = {}
        for (at, low, high), row in zip(bands.tolist(), values, strict=True):
            band, value = high << 64 | low, int.from_bytes(row.tobytes())
            while True:
                if not band:
                    return False
                shift = (band & -band).bit_length() - 1
                band, at = band >> shift, at + shift
                if at not in pivots:
                    break
                band, value = band ^ pivots[at][0], value ^ pivots[at][1]
            pivots[at] = band, value
        for at in sorted(pivots, reverse=True):
            band, value = pivots[at]
            cells[at] = np.frombuffer(value.to_bytes(8 * cells.shape[1]), cells.dtype)
            bits = np.frombuffer(band.to_bytes(BAND // 8, "little"), np.uint8)
            selected = np.flatnonzero(np.unpackbits(bits, bitorder="little"))
            cells[at] = np.bitwise_xor.reduce(cells[at + selected])
        return True
