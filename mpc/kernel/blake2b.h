/* BLAKE2b-512 (RFC 7693) of many short messages, with a salt and a personalisation. loops.h
 * includes this file, and each 64-bit lane of a vector has a message of its own. */

#define LANES (2 * W)
#define ROTATE(x, by) ((x) >> (by) | (x) << (64 - (by)))
#define HALF_MIX(a, b, c, d, word, first, second) \
    v[a] += v[b] + m[word], v[d] = ROTATE(v[d] ^ v[a], first), \
    v[c] += v[d], v[b] = ROTATE(v[b] ^ v[c], second)
/* `order` has the numbers of the two message words as hexadecimal digits. */
#define MIX(a, b, c, d, order) \
    HALF_MIX(a, b, c, d, (order) >> 4 & 15, 32, 24), HALF_MIX(a, b, c, d, (order) & 15, 16, 63)
#define ROUND(columns, diagonals) \
    MIX(0, 4, 8, 12, columns >> 24), MIX(1, 5, 9, 13, columns >> 16), \
    MIX(2, 6, 10, 14, columns >> 8), MIX(3, 7, 11, 15, columns), \
    MIX(0, 5, 10, 15, diagonals >> 24), MIX(1, 6, 11, 12, diagonals >> 16), \
    MIX(2, 7, 8, 13, diagonals >> 8), MIX(3, 4, 9, 14, diagonals)

/* A lane's `length` counts its bytes so far, and `is_last` is all ones for its last block. */
INLINE void FN(compress)(vec h[8], const vec m[16], vec length, vec is_last) {
    vec v[16];
    EACH(i, 8) v[i] = h[i], v[8 + i] = (vec){0} + BLAKE_IV[i];
    v[12] ^= length;
    v[14] ^= is_last;
    ROUND(0x01234567, 0x89abcdef);
    ROUND(0xea489fd6, 0x1c02b753);
    ROUND(0xb8c052fd, 0xae367194);
    ROUND(0x7931dcbe, 0x265a40f8);
    ROUND(0x905724af, 0xe1bc683d);
    ROUND(0x2c6a0b83, 0x4d75fe19);
    ROUND(0xc51fed4a, 0x0763928b);
    ROUND(0xdb7ec139, 0x50f4862a);
    ROUND(0x6fe9b308, 0xc2d714a5);
    ROUND(0xa2847615, 0xfb9e3cd0);
    ROUND(0x01234567, 0x89abcdef);
    ROUND(0xea489fd6, 0x1c02b753);
    EACH(i, 8) h[i] ^= v[i] ^ v[8 + i];
}

/* The digests of n messages, of which number i lies between edges[i] and edges[i + 1]. The first
 * `size` bytes of each go to every `width`th byte of `out`. */
static TARGET void FN(blake)(const uint8_t *data, const uint64_t *edges, size_t n, block salt,
                             uint64_t person, uint8_t *out, size_t width, size_t size) {
    vec h[8];
    EACH(i, 8) h[i] = (vec){0} + BLAKE_IV[i];
    h[0] ^= 0x01010040; /* sequential, no key, 64 bytes of output */
    h[4] ^= salt[0], h[5] ^= salt[1], h[6] ^= person;
    for (size_t done = 0, left = n; left; done += 128) {
        uint64_t words[LANES][16] = {{0}};
        vec m[16], length = {0}, is_last = {0};
        for (size_t k = 0; k < n; k++) {
            const size_t total = edges[k + 1] - edges[k];
            if (done < total) memcpy(words[k], data + edges[k] + done, MIN(total - done, 128));
            length[k] = MIN(total, done + 128);
            is_last[k] = -(uint64_t)(total <= done + 128 && (total > done || !done));
        }
        EACH(i, 16) EACH(k, LANES) m[i][k] = words[k][i];
        FN(compress)(h, m, length, is_last);
        for (size_t k = 0; k < n; k++) {
            if (!is_last[k]) continue;
            EACH(i, 8) words[k][i] = h[i][k];
            memcpy(out + k * width, words[k], size);
            left--;
        }
    }
}

/* It gives 0 if a message does not lie within the data. */
static TARGET int FN(digests)(const uint8_t *data, size_t size, const uint8_t *ends, size_t count,
                              block salt, uint8_t *out, size_t width) {
    uint64_t edges[LANES + 1] = {0};
    for (size_t first = 0; first < count; first += LANES, edges[0] = edges[LANES]) {
        const size_t n = MIN(LANES, count - first);
        memcpy(edges + 1, ends + 8 * first, 8 * n);
        for (size_t k = 0; k < n; k++)
            if (edges[k + 1] < edges[k] || edges[k + 1] > size) return 0;
        for (size_t at = 0; at < width; at += 64)
            FN(blake)(data, edges, n, salt, at / 64, out + first * width + at, width,
                      MIN(width - at, 64));
    }
    return 1;
}

#undef LANES
#undef ROTATE
#undef HALF_MIX
#undef MIX
#undef ROUND
