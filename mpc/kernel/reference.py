"""The kernel in NumPy and pycryptodome: its specification, and the path without a compiler.

A block is 16 bytes, here two little-endian 64-bit words. Every array is C-contiguous, and
results are written into arrays that the caller brings.
"""

from typing import Any

import numpy as np

from mpc.kernel.reference_join import JoinLoops
from mpc.typing import Array

XOR, AND, MASK = range(3)
"""Gate kinds. MASK is a bitwise and, which is free where one side is public."""

TAPS, SIDE_BY_SIDE = 10, 4


class Reference(JoinLoops):
    name = "numpy"
    scratch = 16 << 20
    """Bytes of wires in a tile. NumPy needs long rows to hide its overhead."""

    def expand(self, keys: Array) -> Any:
        """AES-128 ciphers for a vector of keys, in whatever form this kernel wants them."""
        from Crypto.Cipher import AES

        return [AES.new(key.tobytes(), AES.MODE_ECB) for key in _words(keys)]

    def run_gates(
        self,
        cipher: Any,
        gates: Array,
        wires: Array,
        delta: Array | None,
        tables: Array,
        tweak: int,
        domain: int,
    ) -> None:
        """Run `gates`, rows of (kind, a, b, out), on `wires[slot, lane]`.

        With `delta` this garbles, and fills `tables[and gate, half, lane]`. Without, it evaluates
        them. The half-gates are those of Zahur, Rosulek and Evans (2015), figure 2. Each table
        row is hashed under `tweak` plus its own position.
        """
        slots, lanes = wires.shape
        words = _words(wires).reshape(slots, lanes, 2)
        rows = iter(_words(tables).reshape(-1, 2, lanes, 2))
        tweaks = _counters(tweak, 2 * lanes, domain).reshape(2, lanes, 2)
        offsets = None if delta is None else np.tile(_words(delta), (lanes, 1))
        x = np.empty((1 if delta is None else 2, 2, lanes, 2), "<u8")
        for kind, a, b, out in gates.tolist():
            if kind != AND:
                (np.bitwise_and if kind == MASK else np.bitwise_xor)(words[a], words[b], words[out])
                continue
            row, left = next(rows), words[a]
            x[0, 0], x[0, 1] = left, words[b]
            colour_a, colour_b = _colours(x[0])
            if offsets is None:
                h = _hash(cipher, x, tweaks)[0]
                h[1] ^= colour_b & (row[1] ^ left)
            else:
                np.bitwise_xor(x[0], offsets, x[1])
                h, other = _hash(cipher, x, tweaks)
                np.bitwise_xor(h, other, row)
                row[0] ^= colour_b & offsets
                h[1] ^= colour_b & row[1]
                row[1] ^= left
            h[0] ^= colour_a & row[0]
            np.bitwise_xor(h[0], h[1], words[out])
            tweaks[..., 0] += 2 * lanes

    def pads(
        self, cipher: Any, keys: Array, offset: Array, tweak: int, domain: int, out: Array
    ) -> None:
        """Fill the bytes `out[i]` with H(keys[i] ⊕ offset, t), for consecutive tweaks t."""
        count, width = out.shape
        blocks = -(-width // 16)
        once = _encrypt(cipher[0], _words(keys) ^ np.tile(_words(offset), (count, 1)))
        once = np.repeat(once, blocks, axis=0)
        hashed = _encrypt(cipher[0], once ^ _counters(tweak, count * blocks, domain)) ^ once
        out[:] = hashed.view(np.uint8).reshape(count, 16 * blocks)[:, :width]

    def stream(self, cipher: Any, counter: int, out: Array) -> None:
        """Fill `out` with AES in counter mode."""
        words = _words(out)
        words[:] = _encrypt(cipher[0], _counters(counter, len(words), 0))

    def extend(
        self, ciphers: Any, counter: int, delta: Array, corrections: Array, out: Array
    ) -> None:
        """One step of SoftSpokenOT (Roy 2022) with 32 groups of 16 seeds, for either side.

        Bit 4g + b of the blocks in `out` is the XOR of the streams of those seeds of group g
        whose number has bit b set, and of `corrections[g]` if `delta` has bit 4g + b set.
        Then the XOR of all 16 streams is added to `corrections[g]`.
        """
        given = corrections.view("<u8").reshape(32, -1)
        counters = _counters(counter, given.shape[1] // 2, 0)
        selected = np.unpackbits(delta.view(np.uint8), bitorder="little")
        rows = np.empty((128, given.shape[1]), "<u8")
        for group in range(32):
            seeds = ciphers[16 * group : 16 * group + 16]
            sums = np.stack([_encrypt(seed, counters).reshape(-1) for seed in seeds])
            for bit in range(4 * group, 4 * group + 4):
                rows[bit] = np.bitwise_xor.reduce(sums[1::2]) ^ given[group] * selected[bit]
                sums = sums[::2] ^ sums[1::2]
            given[group] ^= sums[0]
        _words(out)[:] = _transpose(rows)

    def grow(
        self,
        cipher: Any,
        root: Array,
        paths: Array,
        sums: Array,
        tweak: int,
        domain: int,
        out: Array,
    ) -> None:
        """Fill `out[tree]` with the leaves of a half-tree (Guo and others 2023), for either side.

        Node j of a level of m nodes has the children H(x) at j and x ⊕ H(x) at m + j. Its tweak is
        `tweak` plus the position of `out[tree, m + j]`. Then, at each level, one block is added to
        both children of the node at `paths[tree]` modulo m, so that the left children sum to
        `sums[tree, level]`. With no `paths` that holds for the first level, and the sums of the
        other levels are written.
        """
        trees, depth = sums.shape
        nodes, wanted = _words(out).reshape(trees, -1, 2), _words(sums).reshape(trees, depth, 2)
        tweaks = _counters(tweak, out.size, domain).reshape(nodes.shape)
        nodes[:, 0] = _words(root)
        for level in range(depth):
            m = 1 << level
            left = _hash(cipher, nodes[:, :m].copy(), tweaks[:, m : 2 * m])
            nodes[:, m : 2 * m] = nodes[:, :m] ^ left
            nodes[:, :m] = left
            total = np.bitwise_xor.reduce(left.transpose(0, 2, 1).copy(), axis=2)
            if level and not len(paths):
                wanted[:, level] = total
                continue
            parent = paths % m if len(paths) else 0
            for child in (parent, parent + m):
                nodes[np.arange(trees), child] ^= total ^ wanted[:, level]

    def encode(self, cipher: Any, first: int, secrets: Array, out: Array) -> None:
        """Rows `first` and on of a random code with ten taps, whole runs of 64 at a time.

        The lowest bit of each block in `out` is cleared. Then `out[j, i]` adds `secrets[:, j]` at
        the 32-bit words 10i to 10i + 9 of the cipher's stream, modulo its length, a power of two.
        There is one secret, or `SIDE_BY_SIDE`.
        """
        stream = _encrypt(cipher[0], _counters(first * TAPS // 4, out.shape[1] * TAPS // 4, 0))
        words = _words(out)
        words[:, 0] &= ~np.uint64(1)
        for places in (stream.view("<u4").reshape(-1, TAPS) % len(secrets)).T:
            words ^= _words(np.ascontiguousarray(secrets.take(places, axis=0).T))

    def add_where(self, bits: Array, block: Array, out: Array) -> None:
        """XOR `block` into `out` where a byte of `bits` is 1."""
        words = _words(out)
        words ^= np.concatenate([np.zeros_like(_words(block)), _words(block)]).take(bits.ravel(), 0)

    def select_sums(self, bits: Array, sums: Array, out: Array) -> None:
        """out[i] = Σ sums[g, the g-th four bits of bits[i]], modulo 2^64."""
        out[:] = 0
        for group, options in enumerate(sums):
            out += options.take(bits[:, group // 2] >> (group % 2 * 4) & 15, axis=0)

    def route(self, order: Array, settings: Array) -> None:
        """Fill `settings[entry or exit, level, switch]` of the network of `sharing.waksman`, so
        that output j takes input order[j], for a permutation of two or more uint32.

        The two rows of a switch go through different halves. That links the outputs into cycles,
        and in each the first row of the last switch is given the even half.
        """
        _, levels, switches = settings.shape
        rows = np.arange(1 << levels)
        order, inverse = np.concatenate([order, rows[len(order) :]]), np.empty_like(rows)
        for level in range(levels):
            stride = 1 << level
            inverse[order] = rows
            same_half, last = inverse[order ^ stride] ^ stride, rows ^ stride
            for _ in range(levels - level - 1):
                last, same_half = np.maximum(last, last[same_half]), same_half[same_half]
            is_odd = last < last[rows ^ stride]
            firsts = rows[rows & stride == 0][:switches]
            settings[:, level] = is_odd[inverse[firsts]], is_odd[firsts]
            order[rows & ~stride | is_odd * stride] = order & ~stride | is_odd * stride


def _words(blocks: Array) -> Array:
    return blocks.reshape(-1).view("<u8").reshape(-1, 2)


def _counters(first: int, count: int, domain: int) -> Array:
    counters = np.full((count, 2), domain, "<u8")
    counters[:, 0] = np.arange(first, first + count, dtype=np.uint64)
    return counters


def _colours(words: Array) -> Array:
    """All ones in each block whose lowest bit is set."""
    masks = -(words & 1)
    masks[..., 1] = masks[..., 0]
    return masks


def _encrypt(cipher: Any, words: Array) -> Array:
    out = np.empty(words.shape, "<u8")
    if out.size:
        cipher.encrypt(words.data.cast("B"), output=out.data.cast("B"))
    return out


def _hash(cipher: Any, x: Array, tweaks: Array) -> Array:
    """H(x, i) = π(π(x) ⊕ i) ⊕ π(x), from Guo, Katz, Wang and Yu (2020)."""
    once = _encrypt(cipher[0], x)
    once ^= _encrypt(cipher[0], once ^ tweaks)
    return once


def _transpose(rows: Array) -> Array:
    """128 rows of bits as one block for each column, by swapping ever smaller corners."""
    for shift in (32, 16, 8, 4, 2, 1):
        mask = np.uint64((2**64 - 1) // (2**shift + 1))
        low, high = rows.reshape(64 // shift, 2, -1).swapaxes(0, 1)
        swap = ((low >> shift) ^ high) & mask
        high ^= swap
        low ^= swap << shift
    return rows.reshape(2, 64, -1).transpose(2, 1, 0).reshape(-1, 2)
