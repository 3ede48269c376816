"""AES-128 of bob's block under alice's key, both in hex.

python examples/aes.py --input 'alice="000102030405060708090a0b0c0d0e0f"' \
    --input 'bob="00112233445566778899aabbccddeeff"'
"""

import mpc

BYTE = mpc.UInt(8)
SHIFT_ROWS = [(i + 4 * (i % 4)) % 16 for i in range(16)]

# FIPS 197 §5.1.1: the inverse in GF(256), which 3 generates, and then an affine map.
POWERS = [1]
while len(POWERS) < 255:
    POWERS.append(POWERS[-1] ^ POWERS[-1] << 1 ^ (POWERS[-1] >> 7) * 0x11B)
INVERSES = [0, *(POWERS[-POWERS.index(x)] for x in range(1, 256))]
SPREAD = [x ^ x << 1 ^ x << 2 ^ x << 3 ^ x << 4 for x in INVERSES]
S_BOX = [(x ^ x >> 8 ^ 0x63) & 255 for x in SPREAD]


def mix_columns(state: mpc.Secret) -> mpc.Secret:
    a = state.reshape(4, 4)
    pairs = a ^ a[:, [1, 2, 3, 0]]
    doubled = pairs << 1 ^ mpc.where(pairs >> 7, 0x1B, pairs & 0)
    mixed: mpc.Secret = a ^ pairs ^ pairs[:, [2, 3, 0, 1]] ^ doubled
    return mixed.ravel()


@mpc.protocol("alice", "bob")
def encrypt(s: mpc.Session, text: str) -> str | None:
    """Bob learns the ciphertext, and alice nothing."""
    key, state = s.inputs(list(bytes.fromhex(text)), BYTE, shape=16)
    for constant in (1, 2, 4, 8, 16, 32, 64, 128, 27, 54):
        both = mpc.concatenate([(state ^ key)[SHIFT_ROWS], key[[13, 14, 15, 12]]])
        both = mpc.lookup(S_BOX, both, modulus=2**16).to_secret(BYTE)
        state = both[:16] if constant == 54 else mix_columns(both[:16])
        words = [both[16:] ^ [constant, 0, 0, 0]]
        for word in key.reshape(4, 4):
            words.append(words[-1] ^ word)
        key = mpc.concatenate(words[1:])
    block = s.reveal(state ^ key, to="bob")
    return None if block is None else bytes(block.tolist()).hex()


mpc.main(encrypt)
