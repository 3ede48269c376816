/* The inner loops, written once for a vector of W blocks. x86.h and arm.h include this file for each
 * instruction set, with FN, TARGET, vec, W and the operations on vec defined. The first is `_narrow`,
 * with W = 1, and takes what the wider ones leave over. reference.py says what each function
 * computes. */

#define INLINE static inline __attribute__((always_inline)) TARGET
#define EACH(i, n) _Pragma("GCC unroll 16") for (int i = 0; i < (n); i++)

INLINE void FN(encrypt)(const block *schedule, vec *x, const int n) {
    EACH(i, n) x[i] = AES_FIRST(x[i], SPREAD(schedule));
    EACH(round, 9) {
        vec key = SPREAD(schedule + 1 + round);
        EACH(i, n) x[i] = AES_ROUND(x[i], key);
    }
    EACH(i, n) x[i] = AES_LAST(x[i], SPREAD(schedule + 10));
}

/* x = π(π(x) ⊕ tweak) ⊕ π(x) */
INLINE void FN(hash)(const block *schedule, vec *x, const vec *tweaks, const int n) {
    vec y[8];
    FN(encrypt)(schedule, x, n);
    EACH(i, n) y[i] = x[i] ^ tweaks[i];
    FN(encrypt)(schedule, y, n);
    EACH(i, n) x[i] ^= y[i];
}

/* All ones in each block whose lowest bit is set. */
INLINE vec FN(colour)(vec x) { return -LOW_HALF_TWICE(x & 1); }

INLINE void FN(garble)(const Gate *g, size_t lane, const vec next[2], const int n) {
    vec x[8], tweaks[8], delta = SPREAD(g->delta);
    EACH(i, 2 * n) {
        x[2 * i] = LOAD((i & 1 ? g->b : g->a) + lane + i / 2 * W);
        x[2 * i + 1] = x[2 * i] ^ delta;
        tweaks[2 * i] = tweaks[2 * i + 1] = next[i & 1] + STRIDE(i / 2 * W, 0, 0);
    }
    FN(hash)(g->schedule, x, tweaks, 4 * n);
    EACH(i, n) {
        size_t at = lane + i * W;
        vec a = LOAD(g->a + at), pa = FN(colour)(a), pb = FN(colour)(LOAD(g->b + at));
        vec first = x[4 * i] ^ x[4 * i + 1] ^ (pb & delta), both = x[4 * i + 2] ^ x[4 * i + 3];
        STORE(g->rows + at, first);
        STORE(g->rows + g->lanes + at, both ^ a);
        STORE(g->out + at, x[4 * i] ^ (pa & first) ^ x[4 * i + 2] ^ (pb & both));
    }
}

INLINE void FN(evaluate)(const Gate *g, size_t lane, const vec next[2], const int n) {
    vec x[8], tweaks[8];
    EACH(i, 2 * n) {
        x[i] = LOAD((i & 1 ? g->b : g->a) + lane + i / 2 * W);
        tweaks[i] = next[i & 1] + STRIDE(i / 2 * W, 0, 0);
    }
    FN(hash)(g->schedule, x, tweaks, 2 * n);
    EACH(i, n) {
        size_t at = lane + i * W;
        vec a = LOAD(g->a + at), sa = FN(colour)(a), sb = FN(colour)(LOAD(g->b + at));
        vec first = LOAD(g->rows + at), second = LOAD(g->rows + g->lanes + at);
        STORE(g->out + at, x[2 * i] ^ (sa & first) ^ x[2 * i + 1] ^ (sb & (second ^ a)));
    }
}

/* One AND gate from `lane` on, n vectors at a time. It gives the first lane that is left over. */
INLINE size_t FN(and_lanes)(const Gate *g, size_t lane, const int side, const int n) {
    vec next[2];
    EACH(i, 2) next[i] = COUNT(g->tweak + i * g->lanes + lane, g->domain);
    for (; lane + n * W <= g->lanes; lane += n * W) {
        if (side == GARBLE) FN(garble)(g, lane, next, n);
        else FN(evaluate)(g, lane, next, n);
        EACH(i, 2) next[i] += STRIDE(n * W, 0, 0);
    }
    return lane;
}

static TARGET void FN(run_gates)(Gate g, const uint32_t *gates, size_t count, block *wires) {
    const size_t lanes = g.lanes;
    for (; count--; gates += 4) {
        const block *a = g.a = wires + gates[1] * lanes, *b = g.b = wires + gates[2] * lanes;
        block *out = g.out = wires + gates[3] * lanes;
        size_t i = 0;
        if (gates[0] == XOR) {
            _Pragma("GCC unroll 4") for (; i + W <= lanes; i += W)
                STORE(out + i, LOAD(a + i) ^ LOAD(b + i));
            for (; i < lanes; i++) out[i] = a[i] ^ b[i];
        } else if (gates[0] == MASK) {
            for (; i + W <= lanes; i += W) STORE(out + i, LOAD(a + i) & LOAD(b + i));
            for (; i < lanes; i++) out[i] = a[i] & b[i];
        } else {
            if (g.delta) { /* each pass takes the lanes that were too few for the one before */
                i = FN(and_lanes)(&g, i, GARBLE, 2);
                and_lanes_narrow(&g, i, GARBLE, 1);
            } else {
                i = FN(and_lanes)(&g, i, EVALUATE, 4);
                i = FN(and_lanes)(&g, i, EVALUATE, 2);
                and_lanes_narrow(&g, i, EVALUATE, 1);
            }
            g.rows += 2 * lanes;
            g.tweak += 2 * lanes;
        }
    }
}

/* Eight vectors of blocks at a time, through a buffer, so that any width takes the same path. */
static TARGET void FN(pads)(const block *schedule, const block *keys, size_t count, block offset,
                            uint64_t tweak, uint64_t domain, uint8_t *out, size_t width) {
    enum { N = 8 * W };
    const size_t blocks = (width + 15) / 16;
    block inner[N], pad[N];
    vec x[8], y[8];
    size_t first = 0;
    for (vec next = COUNT(tweak, domain); blocks == 1 && first + N <= count; first += N, keys += N) {
        EACH(i, 8) { /* most pads are one block, and then the hash stays in registers */
            x[i] = LOAD(keys + i * W) ^ SPREAD(&offset);
            y[i] = next;
            next += STRIDE(W, 0, 0);
        }
        FN(hash)(schedule, x, y, 8);
#ifdef FIRST_BYTES
        if (width == 1) {
            EACH(i, 2) FIRST_BYTES(out + first + 4 * W * i, x + 4 * i);
            continue;
        }
#endif
        EACH(i, 8) STORE(pad + i * W, x[i]);
        if (width == 1) scatter(out + first, 1, pad, N, 1);
        else scatter(out + first * width, width, pad, N, width);
    }
    for (; first < count; first += N, keys += N) {
        const size_t n = MIN(N, count - first);
        if (n < N) {
            for (size_t i = 0; i < N; i++) inner[i] = i < n ? keys[i] : offset;
        }
        EACH(i, 8) x[i] = LOAD((n < N ? inner : keys) + i * W) ^ SPREAD(&offset);
        FN(encrypt)(schedule, x, 8);
        EACH(i, 8) STORE(inner + i * W, x[i]);
        const size_t runs = width / (16 * N) * N; /* blocks of a wide pad that fill the vectors */
        for (size_t k = 0; k < n && runs; k++) {
            vec once = SPREAD(inner + k);
            for (size_t j = 0; j < runs; j += N) {
                EACH(i, 8) y[i] = once ^ COUNT(tweak + (first + k) * blocks + j + i * W, domain);
                FN(encrypt)(schedule, y, 8);
                EACH(i, 8) STORE((block *)(out + (first + k) * width) + j + i * W, y[i] ^ once);
            }
        }
        for (size_t j = runs; j < blocks; j++) {
            EACH(i, 8) y[i] = LOAD(inner + i * W) ^
                              STRIDE(tweak + (first + i * W) * blocks + j, blocks, domain);
            FN(encrypt)(schedule, y, 8);
            EACH(i, 8) STORE(pad + i * W, y[i] ^ LOAD(inner + i * W));
            scatter(out + first * width + 16 * j, width, pad, n, MIN(16, width - 16 * j));
        }
    }
}

static TARGET void FN(stream)(const block *schedule, uint64_t counter, block *out, size_t count) {
    vec x[8];
    block last[8 * W];
    for (size_t at = 0; at < count; at += 8 * W) {
        block *to = count - at >= 8 * W ? out + at : last;
        EACH(i, 8) x[i] = COUNT(counter + at + i * W, 0);
        FN(encrypt)(schedule, x, 8);
        EACH(i, 8) STORE(to + i * W, x[i]);
        if (to == last) memcpy(out + at, last, (count - at) * sizeof(block));
    }
}

/* Eklundh's transposition of 128 × 128 bits, in each block of the vector at once. */
INLINE void FN(transpose)(vec *rows) {
    static const uint64_t masks[6] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f,
                                      0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff};
    EACH(pass, 2) for (int group = 0; group < 16; group++) {
        const int step = pass ? 8 : 1, first = pass ? group % 8 + group / 8 * 64 : group * 8;
        vec r[8];
        EACH(i, 8) r[i] = rows[first + i * step];
        EACH(level, 3) EACH(i, 8) if (!(i >> level & 1)) {
            const int shift = step << level, other = i | 1 << level;
            vec swap = ((r[i] >> shift) ^ r[other]) & masks[3 * pass + level];
            r[other] ^= swap;
            r[i] ^= swap << shift;
        }
        EACH(i, 8) rows[first + i * step] = r[i];
    }
    for (int i = 0; i < 64; i++) {
        vec low = rows[i], high = rows[i + 64];
        rows[i] = LOW_HALVES(low, high);
        rows[i + 64] = HIGH_HALVES(low, high);
    }
}

static TARGET void FN(extend)(const block *schedules, uint64_t counter, const uint8_t *delta,
                              block *corrections, size_t blocks, block *out) {
    enum { V = 4, N = V * W };
    vec rows[V][128];
    for (size_t first = 0; first < blocks; first += N) {
        const size_t n = MIN(N, blocks - first);
        for (int group = 0; group < 32; group++) {
            vec sums[16][V];
            EACH(seed, 16) {
                vec x[V];
                EACH(i, V) x[i] = COUNT(counter + first + i * W, 0);
                FN(encrypt)(schedules + 11 * (16 * group + seed), x, V);
                EACH(i, V) sums[seed][i] = x[i];
            }
            block part[N], *correction = corrections + group * blocks + first;
            block *at = n < N ? memset(part, 0, sizeof part) : correction;
            if (n < N) memcpy(part, correction, n * sizeof(block));
            EACH(i, V) {
                vec given = LOAD(at + i * W);
                EACH(bit, 4) { /* sum the odd entries, then fold each pair into one */
                    vec odd = given & -(uint64_t)(delta[group / 2] >> (group % 2 * 4 + bit) & 1);
                    EACH(k, 8 >> bit) {
                        odd ^= sums[2 * k + 1][i];
                        sums[k][i] = sums[2 * k][i] ^ sums[2 * k + 1][i];
                    }
                    rows[i][4 * group + bit] = odd;
                }
                STORE(at + i * W, given ^ sums[0][i]);
            }
            if (n < N) memcpy(correction, part, n * sizeof(block));
        }
        for (size_t k = 0; k < n; k++) {
            if (k % W == 0) FN(transpose)(rows[k / W]);
            EACH(i, 128) out[128 * (first + k) + i] = ((const block *)&rows[k / W][i])[k % W];
        }
    }
}

/* The children of n vectors of nodes. It gives the sum of the left ones. */
INLINE vec FN(branch)(const block *schedule, block *left, block *right, uint64_t tweak,
                      uint64_t domain, const int n) {
    vec x[8], tweaks[8], total = {0};
    EACH(i, n) {
        x[i] = LOAD(left + i * W);
        tweaks[i] = COUNT(tweak + i * W, domain);
    }
    FN(hash)(schedule, x, tweaks, n);
    EACH(i, n) {
        STORE(right + i * W, LOAD(left + i * W) ^ x[i]);
        STORE(left + i * W, x[i]);
        total ^= x[i];
    }
    return total;
}

static TARGET void FN(grow)(const block *schedule, block root, const uint32_t *paths, block *sums,
                            size_t trees, int depth, uint64_t tweak, uint64_t domain, block *out) {
    for (size_t tree = 0; tree < trees; tree++, out += 1 << depth, tweak += 1 << depth) {
        out[0] = root;
        for (size_t m = 1; m < (size_t)1 << depth; m *= 2, sums++) {
            block total = {0};
            vec totals = {0};
            size_t j = 0;
            for (; j + 8 * W <= m; j += 8 * W)
                totals ^= FN(branch)(schedule, out + j, out + m + j, tweak + m + j, domain, 8);
            for (; j < m; j++)
                total ^= branch_narrow(schedule, out + j, out + m + j, tweak + m + j, domain, 1);
            EACH(i, W) total ^= ((const block *)&totals)[i];
            if (!paths && m > 1) {
                *sums = total;
                continue;
            }
            const size_t parent = paths ? paths[tree] & (m - 1) : 0;
            out[parent] ^= total ^ *sums;
            out[parent + m] ^= total ^ *sums;
        }
    }
}

/* The secrets are larger than the core's own cache, so each tap is fetched some rows ahead. */
INLINE void FN(encode_rows)(const block *schedule, uint64_t first, const block *secrets,
                            uint32_t mask, block *out, size_t count, const int width) {
    enum { AHEAD = 32 * TAPS };
    uint32_t places[AHEAD + RUN * TAPS];
    FN(stream)(schedule, first * TAPS / 4, (block *)(places + RUN * TAPS), AHEAD / 4);
    for (size_t at = 0; at < count; at += RUN) {
        memcpy(places, places + RUN * TAPS, AHEAD * sizeof(uint32_t));
        FN(stream)(schedule, ((first + at) * TAPS + AHEAD) / 4, (block *)(places + AHEAD),
                   RUN * TAPS / 4);
        for (int i = 0; i < RUN; i++) {
            vec totals[SIDE_BY_SIDE / W] = {{0}};
            block total = {0};
            EACH(tap, TAPS) {
                const uint32_t *place = places + TAPS * i + tap;
                const block *blocks = secrets + (size_t)(*place & mask) * width;
                __builtin_prefetch(secrets + (size_t)(place[AHEAD] & mask) * width, 0, 1);
                if (width == 1) total ^= *blocks;
                else EACH(j, SIDE_BY_SIDE / W) totals[j] ^= LOAD(blocks + j * W);
            }
            EACH(j, width) {
                block *to = out + j * count + at + i;
                *to &= (block){~(uint64_t)1, ~(uint64_t)0};
                *to ^= width == 1 ? total : ((const block *)totals)[j];
            }
        }
    }
}

static TARGET void FN(encode)(const block *schedule, uint64_t first, const block *secrets,
                              uint32_t mask, int width, block *out, size_t count) {
    if (width == 1) FN(encode_rows)(schedule, first, secrets, mask, out, count, 1);
    else FN(encode_rows)(schedule, first, secrets, mask, out, count, SIDE_BY_SIDE);
}

/* In strips of groups whose sums stay in the cache while every row passes. */
static TARGET void FN(select_sums)(const uint8_t *bits, size_t rows, size_t bytes,
                                   const block *sums, size_t blocks, block *out) {
    const size_t strip = 1 + 1024 / (32 * blocks) * 4;
    memset(out, 0, rows * blocks * sizeof(block));
    for (size_t first = 0; first < bytes; first += strip)
        for (size_t row = 0; row < rows; row++)
            for (size_t column = 0; column < blocks; column += 8) {
                vec total[8 / W];
                block *to = out + row * blocks + column;
                EACH(i, 8 / W) total[i] = LOAD(to + i * W);
                for (size_t k = first; k < MIN(first + strip, bytes); k++) {
                    const unsigned byte = bits[row * bytes + k];
                    const block *low = sums + (32 * k + byte % 16) * blocks + column;
                    const block *high = sums + (32 * k + 16 + byte / 16) * blocks + column;
                    EACH(i, 8 / W) total[i] += LOAD(low + i * W) + LOAD(high + i * W);
                }
                EACH(i, 8 / W) STORE(to + i * W, total[i]);
            }
}

#include "blake2b.h"

#undef INLINE
#undef EACH
#undef FN
#undef TARGET
#undef vec
#undef W
#undef SPREAD
#undef STRIDE
#undef AES_FIRST
#undef AES_ROUND
#undef AES_LAST
#undef LOW_HALF_TWICE
#undef LOW_HALVES
#undef HIGH_HALVES
#undef FIRST_BYTES
