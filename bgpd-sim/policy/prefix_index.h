/* Finds the lowest-numbered rule that matches a route, in time that depends on the route alone. */
#ifndef BGP_POLICY_PREFIX_INDEX_H
#define BGP_POLICY_PREFIX_INDEX_H

#include <rondo/base/addr.h>

/* A rule filed under a prefix matches the routes whose address lies in it, if their length fits. */
struct bgp_prefix_rule {
    uint32_t seq;
    uint32_t hits;
    uint8_t min_length, max_length;
    uint8_t slot; /* the index's own */
    bool permit;
};

/* All zeroes is an empty one. */
struct bgp_prefix_index {
    uint64_t child_bits, slot_bits[2];
    struct bgp_prefix_index *children;
    struct bgp_prefix_rules *rules;
};

void bgp_prefix_index_add(struct bgp_prefix_index *index, const struct rd_prefix *prefix,
                          struct bgp_prefix_rule rule);
/* Does nothing if there is no such rule. */
void bgp_prefix_index_remove(struct bgp_prefix_index *index, const struct rd_prefix *prefix,
                             uint32_t seq);
void bgp_prefix_index_clear(struct bgp_prefix_index *index);
void bgp_prefix_index_prefetch(const struct bgp_prefix_index *index, const struct rd_prefix *route);
/* These two give NULL if there is none. */
struct bgp_prefix_rule *bgp_prefix_index_find(const struct bgp_prefix_index *index,
                                              const struct rd_prefix *prefix, uint32_t seq);
/* Considers the rules filed under prefixes of at most `depth` bits. */
struct bgp_prefix_rule *bgp_prefix_index_match(const struct bgp_prefix_index *index,
                                               const struct rd_prefix *route, unsigned depth);

#endif
