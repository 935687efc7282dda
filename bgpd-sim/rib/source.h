/* Background work on all the routes of one source. */
#ifndef BGP_RIB_SOURCE_H
#define BGP_RIB_SOURCE_H

#include "bgpd-sim/rib/state.h"

/* Makes the routes that the source now has stale. Announcing one again makes it fresh. */
void bgp_source_mark_stale(struct bgp_router *router, struct bgp_source *source,
                           enum bgp_family family);
/*
 * Call this first where a peer can ask for that at any rate. False: epochs are running short, and
 * it is best to wait while some are freed in the background.
 */
bool bgp_source_reserve_epoch(struct bgp_router *router, struct bgp_source *source,
                              enum bgp_family family);
/* Removes the stale routes of these families. */
void bgp_source_sweep(struct bgp_router *router, struct bgp_source *source, unsigned families);
/* Does so for every family after `delay`, in place of any earlier such request. */
void bgp_source_sweep_after(struct bgp_router *router, struct bgp_source *source, rd_time delay);
/* Runs the kept copies of a peer's routes through its inbound policy again. */
void bgp_source_reimport(struct bgp_router *router, struct bgp_source *source,
                         enum bgp_family family);

/* Does a little of that work. False if there is none. */
bool bgp_sources_work(struct bgp_rib *rib);
/* For the router's end, once its paths are freed: frees every source that has been dropped. */
void bgp_sources_free(struct bgp_rib *rib);

#endif
