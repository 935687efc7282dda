/*
 * Narrows a long sequence of rules down to those that can match a route. Each rule is filed under
 * keys, of which a route that it matches must have one. A search gives, in order, the rules filed
 * under the route's keys. Keys are hashes, so the caller still tests each rule.
 */
#ifndef BGP_POLICY_RULE_INDEX_H
#define BGP_POLICY_RULE_INDEX_H

#include <rondo/base/btree.h>
#include <rondo/base/buf.h>

#include "bgpd-sim/policy/literals.h"

/* For a rule that any route may match. Every search has this key. */
#define BGP_ANY_KEY 0

/* All zeroes is an empty one. */
struct bgp_rule_index {
    struct rd_btree filed; /* by key, then sequence number */
    /* A bit for each length of literal filed, by whether it starts and ends with a boundary. */
    uint64_t lengths[2][2];
    struct rd_buf cursors, text; /* of the search under way */
};

/* Equal bytes make other keys in another `domain`. */
uint32_t bgp_rule_key(unsigned domain, const void *bytes, size_t size);
/* How many rules are filed under the key, counted up to a few hundred. */
unsigned bgp_rule_index_load(const struct bgp_rule_index *index, uint32_t key);
/* Appends the uint32_t keys that suit a valid pattern best. False if it requires no literal. */
bool bgp_rule_index_pattern_keys(struct bgp_rule_index *index, unsigned domain, const char *pattern,
                                 struct rd_buf *keys);
/* Both take an array of uint32_t keys. */
void bgp_rule_index_add(struct bgp_rule_index *index, const struct rd_buf *keys, uint32_t seq,
                        void *rule);
void bgp_rule_index_remove(struct bgp_rule_index *index, const struct rd_buf *keys, uint32_t seq);
void bgp_rule_index_clear(struct bgp_rule_index *index);

/* An index has one search at a time, which ends when it is edited. */
void bgp_rule_search_begin(struct bgp_rule_index *index);
/* These three add keys to it: one, one for each value of this width, and a text's literals. */
void bgp_rule_search_key(struct bgp_rule_index *index, uint32_t key);
void bgp_rule_search_values(struct bgp_rule_index *index, unsigned domain, const uint8_t *values,
                            size_t size, size_t width);
void bgp_rule_search_text(struct bgp_rule_index *index, unsigned domain, const struct rd_buf *text);
/* Moves `*seq`, which must not fall between calls, to the first rule at or after it. NULL: none. */
void *bgp_rule_search_next(struct bgp_rule_index *index, uint64_t *seq);

#endif
