#include "bgpd-sim/rib/out/dense.h"

/* A full word is left out, and the id FULL + its index is there in its place. No slot is so high.
 */
#define FULL (1U << 31)
/* These words are always kept as they are, since a small set would gain nothing. */
#define PLAIN_WORDS 4

uint64_t bgp_dense_word(const struct bgp_dense_set *set, uint32_t index)
{
    uint64_t word = bgp_idset_word(&set->bits, index);

    return !word && index >= PLAIN_WORDS && bgp_idset_has(&set->bits, FULL + index) ? UINT64_MAX
                                                                                    : word;
}

void bgp_dense_set_word(struct bgp_dense_set *set, uint32_t index, uint64_t bits)
{
    bool full = bits == UINT64_MAX && index >= PLAIN_WORDS;

    if (full)
        bgp_idset_add(&set->bits, FULL + index);
    else if (index >= PLAIN_WORDS)
        bgp_idset_remove(&set->bits, FULL + index);
    bgp_idset_set_word(&set->bits, index, full ? 0 : bits);
}

uint64_t bgp_dense_next_word(const struct bgp_dense_set *set, uint32_t *index)
{
    uint32_t partial = *index, full = FULL + *index;
    uint64_t word = bgp_idset_next_word(&set->bits, &partial);

    if (word && partial != *index && bgp_idset_next(&set->bits, &full) && full - FULL < partial) {
        *index = full - FULL;
        return UINT64_MAX;
    }
    if (!word || partial >= FULL / 64)
        return 0;
    *index = partial;
    return word;
}

void bgp_dense_add_to(const struct bgp_dense_set *set, struct bgp_idset *other)
{
    uint64_t word;

    for (uint32_t index = 0; (word = bgp_dense_next_word(set, &index)); index++)
        bgp_idset_set_word(other, index, word | bgp_idset_word(other, index));
}
