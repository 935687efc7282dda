/*
 * From a prefix to its dest's id, and through the dests in order.
 *
 * A table that has outgrown its first chunk of dests has a B+tree. A smaller one, of which a packed
 * network has tens of thousands, has a hash table of ids instead: 3 bytes a prefix in place of 21.
 * The routers share one tree, which serves whichever small table was last walked.
 */
#ifndef BGP_RIB_TABLE_INDEX_H
#define BGP_RIB_TABLE_INDEX_H

#include "bgpd-sim/rib/table/state.h"

static inline bool bgp_table_is_small(const struct bgp_table *table)
{
    return !table->index.count;
}

/* A map of prefixes to id + 1. It is good until a dest comes or goes, or this is called again. */
const struct rd_btree *bgp_table_in_order(const struct bgp_table *table);

/* For table.c. A small table's index takes the place of its directory of chunks. */

size_t bgp_small_index_size(uint32_t capacity);
/* Makes one in `memory` for the table's capacity, with the first `count` dests of `chunk` in it. */
void bgp_small_index_build(struct bgp_table *table, void *memory, uint8_t *chunk, uint32_t count);
void bgp_small_index_add(struct bgp_table *table, uint32_t id);
/* False if it was the last. */
bool bgp_small_index_remove(struct bgp_table *table, uint32_t id);

/* Where a look-up in a small table that has dests starts, to fetch it early. */
const uint16_t *bgp_small_index_home(const struct bgp_table *table, const struct rd_prefix *prefix);
/* What that look-up will most likely find, with no dest read. */
uint32_t bgp_small_index_guess(const struct bgp_table *table, const struct rd_prefix *prefix);

#endif
