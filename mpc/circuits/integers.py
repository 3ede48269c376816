"""Integer arithmetic in two's complement. Adding, comparing and selecting cost one AND a bit."""

from collections.abc import Iterable

from mpc.circuits.builder import Builder, Word
from mpc.circuits.circuit import ONE, ZERO

ADDER = 5
"""Gates for each bit of a sum of two secret numbers."""
_KARATSUBA = 20
"""From this width on, three products of half the width take fewer gates than one."""


def constant(value: int, bits: int) -> Word:
    return [ONE if value >> i & 1 else ZERO for i in range(bits)]


def variable_bits(x: Word) -> int:
    """How many different wires a word has, besides constants."""
    return len({*x} - {ZERO, ONE})


def resize(x: Word, bits: int, signed: bool = False) -> Word:
    return (x + [x[-1] if signed else ZERO] * (bits - len(x)))[:bits]


def invert(c: Builder, x: Word) -> Word:
    return [c.not_(bit) for bit in x]


def select(c: Builder, choice: int, if_set: Word, otherwise: Word) -> Word:
    return [c.mux(choice, a, b) for a, b in zip(if_set, otherwise, strict=True)]


def keep_if(c: Builder, condition: int, x: Word) -> Word:
    return [c.and_(condition, bit) for bit in x]


def any_of(c: Builder, bits: Iterable[int]) -> int:
    word = [bit for bit in bits if bit != ZERO]
    while len(word) > 1:
        word = [*map(c.or_, word[::2], word[1::2]), *word[len(word) // 2 * 2 :]]
    return word[0] if word else ZERO


def count_ones(c: Builder, bits: Word) -> Word:
    """A full adder takes three bits of one place, and its one AND gate is for the carry alone. So
    n bits take about n gates, in log₂ n layers."""
    carries = []
    while len(bits) > 1:
        third, bits = max(1, len(bits) // 3), [*bits, ZERO] if len(bits) == 2 else bits
        sums = []
        for x, y, z in zip(*(bits[i * third : (i + 1) * third] for i in range(3)), strict=True):
            carries.append(c.xor(x, c.and_(c.xor(x, y), c.xor(x, z))))
            sums.append(c.xor(c.xor(x, y), z))
        bits = bits[3 * third :] + sums
    return bits + count_ones(c, carries) if carries else bits


def add_with_carry(c: Builder, x: Word, y: Word, carry: int = ZERO) -> tuple[Word, int]:
    return (_add_by_prefixes if c.is_shallow else _add_by_ripple)(c, x, y, carry)


def _add_by_prefixes(c: Builder, x: Word, y: Word, carry: int) -> tuple[Word, int]:
    """Sklansky's adder, in log₂ n layers. A run of bits either passes its carry on, or else gives
    one of its own. Runs double in length until each starts at the carry in."""
    differs = [c.xor(a, b) for a, b in zip(x, y, strict=True)]
    passes = [ZERO, *differs]
    gives = [carry, *(b if c.is_known([b]) else a for a, b in zip(x, y, strict=True))]
    for level in range(len(x).bit_length()):
        for i in (i for i in range(len(gives)) if i >> level & 1):
            below = (i >> level << level) - 1
            gives[i] = c.mux(passes[i], gives[below], gives[i])
            passes[i] = c.and_(passes[i], passes[below])
    return list(map(c.xor, differs, gives)), gives[-1]


def _add_by_ripple(c: Builder, x: Word, y: Word, carry: int) -> tuple[Word, int]:
    total = []
    for a, b in zip(x, y, strict=True):
        # The majority of three. Pivoting on a known bit lets a second known one make it free.
        pivot, u, v = sorted((a, b, carry), key=lambda bit: not c.is_known([bit]))
        differs = c.xor(pivot, u)
        total.append(c.xor(differs, v))
        carry = c.xor(pivot, c.and_(differs, c.xor(pivot, v)))
    return total, carry


def add(c: Builder, x: Word, y: Word, carry: int = ZERO) -> Word:
    return add_with_carry(c, x, y, carry)[0]


def try_subtract(c: Builder, x: Word, y: Word) -> tuple[Word, int]:
    """x − y, and whether x ≥ y as unsigned numbers."""
    return add_with_carry(c, x, invert(c, y), ONE)


def subtract(c: Builder, x: Word, y: Word) -> Word:
    return try_subtract(c, x, y)[0]


def negate_if(c: Builder, condition: int, x: Word) -> Word:
    return add(c, [c.xor(condition, bit) for bit in x], constant(0, len(x)), condition)


def less(c: Builder, x: Word, y: Word, signed: bool = False) -> int:
    if signed:
        x, y = [*x[:-1], c.not_(x[-1])], [*y[:-1], c.not_(y[-1])]
    return c.not_(try_subtract(c, x, y)[1])


def differ(c: Builder, x: Word, y: Word) -> int:
    return any_of(c, map(c.xor, x, y))


def multiply(c: Builder, x: Word, y: Word, bits: int, signed: bool = False) -> Word:
    """The lowest `bits` of the product, by shifting and adding."""
    if c.is_known(x):
        x, y = y, x
    varying, rows = variable_bits(x[:bits]), [i for i, bit in enumerate(y[:bits]) if bit != ZERO]
    c.expect(ADDER * sum(max(0, min(varying, bits - i) - 2) for i in rows[1:]))
    total = constant(0, bits)
    for i, bit in enumerate(y[:bits]):
        if bit == ZERO:
            continue
        # The sum so far has no more bits than this, and above them only its sign repeats.
        width = min(len(x) + 1, bits - i)
        row = resize(keep_if(c, bit, x[:width]), width, signed)
        is_negative = signed and i == len(y) - 1 and bits > len(y)
        row, carry = (invert(c, row), ONE) if is_negative else (row, ZERO)
        # The rows' carries ripple side by side, in fewer layers than one shallow sum after another.
        row = _add_by_ripple(c, total[i : i + width], row, carry)[0]
        total = resize(total[:i] + row, bits, signed)
    return total


def full_product(c: Builder, x: Word, y: Word) -> Word:
    """All bits of the product of two unsigned numbers of one width, by Karatsuba's method."""
    bits, half = len(x), len(x) // 2
    if min(variable_bits(x), variable_bits(y)) < _KARATSUBA or c.is_known(x) or c.is_known(y):
        return multiply(c, x, y, 2 * bits)
    low, high = full_product(c, x[:half], y[:half]), full_product(c, x[half:], y[half:])
    sums = (add(c, resize(e[:half], bits - half + 1), [*e[half:], ZERO]) for e in (x, y))
    middle = full_product(c, *sums)[: bits + 1]
    for part in (low, high):
        middle = subtract(c, middle, resize(part, bits + 1))
    return low[:half] + add(c, low[half:] + high, resize(middle, 2 * bits - half))


def upper_product(c: Builder, x: Word, y: Word, dropped: int) -> Word:
    """The unsigned product without its lowest `dropped` bits, whose partial products are left out
    too. So it falls short by less than one unit for each bit of the shorter factor."""
    if c.is_known(x):
        x, y = y, x
    total = constant(0, len(x) + len(y) - dropped)
    for i, bit in enumerate(y):
        row, start = keep_if(c, bit, x[max(0, dropped - i) :]), max(0, i - dropped)
        if row and bit != ZERO:
            end = start + len(row)
            total[start:end], total[end] = _add_by_ripple(c, total[start:end], row, ZERO)
    return total


def _divide_unsigned(c: Builder, x: Word, y: Word) -> tuple[Word, Word]:
    """Long division. The running remainder is only as wide as it can be by then."""
    bits = len(y)
    while len(y) > 1 and y[-1] == ZERO:
        y = y[:-1]
    c.expect(4 * sum(min(step, len(y)) for step in range(len(x))) * (variable_bits(x + y) > 0))
    too_wide = [ZERO] * (len(y) + 2)
    for i in reversed(range(len(y))):
        too_wide[i] = c.or_(y[i], too_wide[i + 1])
    quotient: Word = []
    rest: Word = []
    for bit in reversed(x):
        rest = [bit, *rest[: len(y)]]
        difference, fits = try_subtract(c, rest, resize(y, len(rest)))
        quotient.append(c.and_(fits, c.not_(too_wide[len(rest)])))
        rest = select(c, quotient[-1], difference, rest)
    return quotient[::-1], resize(rest[: len(y)], bits)


def divide(c: Builder, x: Word, y: Word, signed: bool) -> tuple[Word, Word]:
    """Python's x // y and x % y, as wide as x and y. Both are 0 where y is."""
    nonzero = any_of(c, y)
    if not signed:
        quotient, rest = _divide_unsigned(c, x, y)
        return keep_if(c, nonzero, quotient), keep_if(c, nonzero, rest)
    # With y made positive, a negative x has ⌊x/y⌋ = ~(~x // y), and the rest y + ~(~x % y).
    flipped, y = y[-1], negate_if(c, y[-1], y)
    wide = negate_if(c, flipped, resize(x, len(x) + 1, signed))
    sign = wide[-1]
    quotient, rest = _divide_unsigned(c, [c.xor(sign, bit) for bit in wide[:-1]], y)
    quotient = [c.xor(sign, bit) for bit in quotient]
    rest = add(c, [c.xor(sign, bit) for bit in rest], keep_if(c, sign, y))
    return keep_if(c, nonzero, quotient), keep_if(c, nonzero, negate_if(c, flipped, rest))


def square_root(c: Builder, x: Word) -> tuple[Word, Word]:
    """⌊√x⌋ of an unsigned number, digit by digit, and what its square falls short by."""
    x = x + [ZERO] * (len(x) % 2)
    c.expect(ADDER * len(x) ** 2 // 8)
    root: Word = []
    rest: Word = []
    for i in reversed(range(0, len(x), 2)):
        rest = resize(x[i : i + 2] + rest, len(root) + 3)
        difference, fits = try_subtract(c, rest, [ONE, ZERO, *root, ZERO])
        rest = select(c, fits, difference, rest)
        root = [fits, *root]
    return root, rest


def shift_right(c: Builder, x: Word, amount: Word, fill: int = ZERO) -> Word:
    """A barrel shifter, for an unsigned amount of any size."""
    stages = (len(x) - 1).bit_length()
    c.expect(2 * variable_bits(x) * variable_bits(amount[:stages]))
    for i, bit in enumerate(amount[:stages]):
        x = select(c, bit, x[1 << i :] + [fill] * (1 << i), x)
    return select(c, any_of(c, amount[stages:]), [fill] * len(x), x)


def shift_left(c: Builder, x: Word, amount: Word) -> Word:
    return shift_right(c, x[::-1], amount)[::-1]


def normalise(c: Builder, x: Word) -> tuple[Word, Word]:
    """x shifted left until its top bit is set, and by how much."""
    amount = []
    for i in reversed(range((len(x) - 1).bit_length())):
        amount.append(c.not_(any_of(c, x[-(1 << i) :])))
        x = select(c, amount[-1], [ZERO] * (1 << i) + x[: -(1 << i)], x)
    return x, amount[::-1]


def centred_sum(c: Builder, x: Word, y: Word, modulus: int, bits: int) -> Word:
    """The lowest `bits` of the representative of x + y in [−m/2, m/2), for x, y < m."""
    width = modulus.bit_length() + 2
    total = add(c, resize(x, width), resize(y, width))
    once, twice = (
        c.not_(less(c, total, constant(wraps * modulus - modulus // 2, width))) for wraps in (1, 2)
    )
    excess = select(c, twice, constant(2 * modulus, bits), constant(modulus, bits))
    return subtract(c, resize(total, bits), keep_if(c, once, excess))
