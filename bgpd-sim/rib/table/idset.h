/*
 * A sparse set of small numbers, kept as 64-bit words. The first word is inline, so a router with a
 * few prefixes allocates nothing; a full table costs two bits a prefix. All zeroes is empty.
 */
#ifndef BGP_RIB_TABLE_IDSET_H
#define BGP_RIB_TABLE_IDSET_H

#include <rondo/base/btree.h>

struct bgp_idset {
    uint64_t first;
    struct bgp_idset_rest *rest;
};

/* Word `index` holds the numbers from 64 * index on. */
uint64_t bgp_idset_word(const struct bgp_idset *set, uint32_t index);
void bgp_idset_set_word(struct bgp_idset *set, uint32_t index, uint64_t bits);
/* Moves `*index` to the first word at or after it that is not empty, and returns that word; or 0.
 */
uint64_t bgp_idset_next_word(const struct bgp_idset *set, uint32_t *index);

/* These two say whether the set changed. */
bool bgp_idset_add(struct bgp_idset *set, uint32_t id);
bool bgp_idset_remove(struct bgp_idset *set, uint32_t id);
/* Moves `*id` to the first member at or after it. False if there is none. */
bool bgp_idset_next(const struct bgp_idset *set, uint32_t *id);
/* Adds every member of `other`. */
void bgp_idset_add_all(struct bgp_idset *set, const struct bgp_idset *other);
size_t bgp_idset_count(const struct bgp_idset *set);
void bgp_idset_clear(struct bgp_idset *set);

static inline bool bgp_idset_empty(const struct bgp_idset *set)
{
    return !set->first && !set->rest;
}
static inline bool bgp_idset_has(const struct bgp_idset *set, uint32_t id)
{
    return (id < 64 ? set->first : bgp_idset_word(set, id / 64)) >> id % 64 & 1;
}

#endif
