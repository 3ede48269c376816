/* The loops on x86-64, three times: with AES-NI, and with VAES on two and on four blocks. */

#include <cpuid.h>
#include <immintrin.h>

#define FN(name) name##_narrow
#define TARGET __attribute__((target("aes,sse2")))
#define vec block
#define W 1
#define SPREAD(at) (*(at))
#define STRIDE(first, step, domain) ((vec){first, domain})
#define AES_FIRST(x, key) ((x) ^ (key))
#define AES_ROUND(x, key) (vec) _mm_aesenc_si128((__m128i)(x), (__m128i)(key))
#define AES_LAST(x, key) (vec) _mm_aesenclast_si128((__m128i)(x), (__m128i)(key))
#define LOW_HALF_TWICE(x) (vec) _mm_shuffle_epi32((__m128i)(x), 0x44)
#define LOW_HALVES(x, y) (vec) _mm_unpacklo_epi64((__m128i)(x), (__m128i)(y))
#define HIGH_HALVES(x, y) (vec) _mm_unpackhi_epi64((__m128i)(x), (__m128i)(y))
#include "loops.h"

#define FN(name) name##_vaes
#define TARGET __attribute__((target("aes,avx2,vaes")))
#define vec pair
#define W 2
#define SPREAD(at) (vec) _mm256_broadcastsi128_si256((__m128i)(*(at)))
#define STRIDE(first, step, domain) \
    (((vec)_mm256_set1_epi64x((long long)(first)) & (vec){-1, 0, -1, 0}) + \
     (vec){0, domain, step, domain})
#define AES_FIRST(x, key) ((x) ^ (key))
#define AES_ROUND(x, key) (vec) _mm256_aesenc_epi128((__m256i)(x), (__m256i)(key))
#define AES_LAST(x, key) (vec) _mm256_aesenclast_epi128((__m256i)(x), (__m256i)(key))
#define LOW_HALF_TWICE(x) (vec) _mm256_shuffle_epi32((__m256i)(x), 0x44)
#define LOW_HALVES(x, y) (vec) _mm256_unpacklo_epi64((__m256i)(x), (__m256i)(y))
#define HIGH_HALVES(x, y) (vec) _mm256_unpackhi_epi64((__m256i)(x), (__m256i)(y))
#include "loops.h"

#define FN(name) name##_avx512
#define TARGET __attribute__((target("aes,avx512f,vaes")))
#define vec quad
#define W 4
#define SPREAD(at) (vec) _mm512_broadcast_i32x4((__m128i)(*(at)))
#define STRIDE(first, step, domain) \
    ((vec)_mm512_maskz_set1_epi64(0x55, (long long)(first)) + \
     (vec){0, domain, step, domain, 2 * (step), domain, 3 * (step), domain})
#define AES_FIRST(x, key) ((x) ^ (key))
#define AES_ROUND(x, key) (vec) _mm512_aesenc_epi128((__m512i)(x), (__m512i)(key))
#define AES_LAST(x, key) (vec) _mm512_aesenclast_epi128((__m512i)(x), (__m512i)(key))
#define LOW_HALF_TWICE(x) (vec) _mm512_shuffle_epi32((__m512i)(x), 0x44)
#define LOW_HALVES(x, y) (vec) _mm512_unpacklo_epi64((__m512i)(x), (__m512i)(y))
#define HIGH_HALVES(x, y) (vec) _mm512_unpackhi_epi64((__m512i)(x), (__m512i)(y))
/* Store the first byte of each block of four vectors. */
#define FIRST_WORDS(x) _mm512_permutex2var_epi32((__m512i)(x)[0], \
    _mm512_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28, 0, 4, 8, 12, 16, 20, 24, 28), (__m512i)(x)[1])
#define FIRST_BYTES(to, x) _mm_storeu_si128((__m128i *)(to), _mm512_cvtepi32_epi8( \
    _mm512_mask_blend_epi32(0xff00, FIRST_WORDS(x), FIRST_WORDS((x) + 2))))
#include "loops.h"

/* FIPS 197 §5.2. With its last word in every column, a last round is SubWord and adds Rcon. */
static __attribute__((target("aes,sse2"))) void expand_key(const block *key, block *schedule) {
    __m128i k = (__m128i)(*schedule = *key);
    for (int round = 1, rcon = 1; round <= 10; round++, rcon = rcon << 1 ^ (rcon >> 7) * 0x11b) {
        __m128i last = _mm_shuffle_epi32(k, 0xff);
        last = _mm_srli_epi32(last, 8) | _mm_slli_epi32(last, 24);
        k ^= _mm_slli_si128(k, 4);
        k ^= _mm_slli_si128(k, 8);
        k ^= _mm_aesenclast_si128(last, _mm_set1_epi32(rcon));
        schedule[round] = (block)k;
    }
}

static const char *const NAMES[] = {"aesni", "vaes", "avx512"};

#define CALL(name, ...) \
    (level == 3 ? name##_avx512 : level == 2 ? name##_vaes : name##_narrow)(__VA_ARGS__)

/* CPUID says what the processor has, and XCR0 which registers the operating system saves. Not every
 * compiler's library for Windows has __builtin_cpu_supports. */
static int supported_levels(void) {
    enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6 };
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_AES)) return 0;
    if (!(c & bit_OSXSAVE) || !__get_cpuid_count(7, 0, &a, &b, &c, &d)) return 1;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (!(c & bit_VAES) || !(b & bit_AVX2) || (saved & SAVES_YMM) != SAVES_YMM) return 1;
    return b & bit_AVX512F && (saved & SAVES_ZMM) == SAVES_ZMM ? 3 : 2;
}
