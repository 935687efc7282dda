#include "bgpd-sim/solver/vectors.h"

#include <stdlib.h>
#include <string.h>

#define LANES 4
#define NAMED(name) name##_plain
#define TARGET
#define GATHER(table, at) \
    ((WORDS){(table)[(at)[0]], (table)[(at)[1]], (table)[(at)[2]], (table)[(at)[3]]})
#define WIDEN(bytes) ((WORDS) __builtin_convertvector(*(const BYTES *)(bytes), SIGNED))
#define NARROW(bytes, words) (*(BYTES *)(bytes) = __builtin_convertvector(words, BYTES))
#define LEAST(a, b) ((a) ^ (((a) ^ (b)) & (WORDS)((b) < (a))))
#include "bgpd-sim/solver/vectors.def"

#ifdef __x86_64__
#include <immintrin.h>

#define LANES 8
#define NAMED(name) name##_avx2
#define TARGET __attribute__((target("avx2")))
#define GATHER(table, at) ((WORDS)gather_avx2(table, at))
#define WIDEN(bytes) ((WORDS)_mm256_cvtepi8_epi32(_mm_loadu_si64(bytes)))
#define NARROW(bytes, words) _mm_storeu_si64(bytes, narrow_avx2((__m256i)(words)))
#define LEAST(a, b) ((WORDS)_mm256_min_epu32((__m256i)(a), (__m256i)(b)))

/* Loads and blends: the gather instruction takes a third longer on Zen 4. */
static inline TARGET __m256i gather_avx2(const uint32_t *table, const uint32_t *at)
{
#define ONE(n) _mm256_set1_epi32((int)table[at[n]])
#define TWO(n) _mm256_blend_epi32(ONE(n), ONE((n) + 1), 0xaa)
#define FOUR(n) _mm256_blend_epi32(TWO(n), TWO((n) + 2), 0xcc)
    return _mm256_blend_epi32(FOUR(0), FOUR(4), 0xf0);
}

static inline TARGET __m128i narrow_avx2(__m256i words)
{
    __m128i halves =
        _mm_packs_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));

    return _mm_packs_epi16(halves, halves);
}
#include "bgpd-sim/solver/vectors.def"

#define LANES 16
#define NAMED(name) name##_avx512
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq")))
#define GATHER(table, at)                                                      \
    ((WORDS)_mm512_inserti64x4(_mm512_castsi256_si512(gather_avx2(table, at)), \
                               gather_avx2(table, (at) + 8), 1))
#define WIDEN(bytes) ((WORDS)_mm512_cvtepi8_epi32((__m128i) * (const BYTES *)(bytes)))
#define NARROW(bytes, words) (*(BYTES *)(bytes) = (BYTES)_mm512_cvtepi32_epi8((__m512i)(words)))
#define LEAST(a, b) ((WORDS)_mm512_min_epu32((__m512i)(a), (__m512i)(b)))
#include "bgpd-sim/solver/vectors.def"
#endif

const struct vectors *vectors_choose(void)
{
#ifdef __x86_64__
    const char *most = getenv("RONDO_VECTORS") ?: "";

    if (strcmp(most, "plain") == 0 || !__builtin_cpu_supports("avx2"))
        return &vectors_plain;
    if (strcmp(most, "avx2") == 0 || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq"))
        return &vectors_avx2;
    return &vectors_avx512;
#else
    return &vectors_plain;
#endif
}
