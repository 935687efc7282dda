/*
 * Among thousands of routers each is cold when its turn comes, and its routes lie many pointers
 * deep. So the routers that are next are fetched together, a level at a time, and their waits for
 * memory overlap. Nothing here changes a result.
 */
#ifndef BGP_RIB_TABLE_PREFETCH_H
#define BGP_RIB_TABLE_PREFETCH_H

#include "bgpd-sim/rib/table/state.h"

#define BGP_PREFETCHED_TABLES 16

/* Fetches what these peers' messages will read. */
void bgp_prefetch_arrivals(const struct bgp_arrival *arrivals, unsigned count);

/* Jobs run in the order in which they start. The router's selection job is starting for `table`. */
void bgp_prefetch_note_selection(const struct bgp_table *table);
/* That job is taking a step. Now and then this fetches what it and its successors will read. */
void bgp_prefetch_selections(const struct bgp_rib *rib);
/* Before a router is freed. */
void bgp_prefetch_forget(struct bgp_rib_shared *shared);

#endif
