/* What the rest of the RIB tells and asks `aggregate-address`. */
#ifndef BGP_RIB_ORIGIN_AGGREGATE_H
#define BGP_RIB_ORIGIN_AGGREGATE_H

#include "bgpd-sim/rib/table/state.h"

/* The dest has just been selected. */
void bgp_aggregates_notice(struct bgp_table *table, uint32_t id);
/* Whether an aggregate keeps this path from being advertised. */
bool bgp_aggregates_suppress(const struct bgp_router *router, const struct rd_prefix *prefix,
                             const struct bgp_path *path);
/* Makes every aggregate again, after a change of policy or of the router's identity. */
void bgp_aggregates_rebuild(struct bgp_table *table);
bool bgp_aggregates_busy(const struct bgp_table *table);
/* Forgets the configuration, and drops the routes. */
void bgp_aggregates_free(struct bgp_table *table);

#endif
