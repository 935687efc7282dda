/*
 * Lets a route pass over the entries of a long route-map that it cannot match. An entry is filed by
 * one of its `match` lines: under the value that it wants, or under the keys of the list it names.
 */
#ifndef BGP_POLICY_MAP_INDEX_H
#define BGP_POLICY_MAP_INDEX_H

#include "bgpd-sim/policy/clause.h"

struct bgp_map_index {
    struct bgp_rule_index rules;
    uint64_t version;         /* of the policy that it is good for */
    uint64_t until;           /* the entries from this number on have yet to be filed */
    uint64_t first_by_prefix; /* the first entry that is filed by the route's prefix */
    bool by_value[BGP_CLAUSES], by_text[BGP_CLAUSES];
    bool by_length[129];
    struct rd_buf text;
};

struct bgp_map_index *bgp_map_index_new(uint64_t version);
/* `index` may be NULL. */
void bgp_map_index_free(struct bgp_map_index *index);
/*
 * Files the map's next entry, which has these clauses. False if every route must try it. The work
 * done, in rules, is added to `effort`.
 */
bool bgp_map_index_add(struct bgp_map_index *index, const struct bgp_policy *policy, uint32_t seq,
                       struct bgp_compiled_clause *clauses, unsigned count, size_t *effort);
/* Begins a search of `rules` for the entries that the route, as it now is, may match. */
void bgp_map_index_search(struct bgp_map_index *index, const struct bgp_route *route);

#endif
