/*
 * A set of slots that tends to hold nearly all of them, as what a group advertises or a member has.
 * A full word takes one bit, so a peer costs memory for the routes that it lacks, and next to none
 * for the rest. All zeroes is empty. The calls are those of idset.h.
 */
#ifndef BGP_RIB_OUT_DENSE_H
#define BGP_RIB_OUT_DENSE_H

#include "bgpd-sim/rib/table/idset.h"

struct bgp_dense_set {
    struct bgp_idset bits;
};

uint64_t bgp_dense_word(const struct bgp_dense_set *set, uint32_t index);
void bgp_dense_set_word(struct bgp_dense_set *set, uint32_t index, uint64_t bits);
uint64_t bgp_dense_next_word(const struct bgp_dense_set *set, uint32_t *index);
/* Adds every member of `set` to `other`. */
void bgp_dense_add_to(const struct bgp_dense_set *set, struct bgp_idset *other);

static inline void bgp_dense_clear(struct bgp_dense_set *set)
{
    bgp_idset_clear(&set->bits);
}

#endif
