/* The update groups' part in what table/prefetch.h describes. */
#ifndef BGP_RIB_OUT_PREFETCH_H
#define BGP_RIB_OUT_PREFETCH_H

#include "bgpd-sim/rib/table/prefetch.h"

/* Fetches the first few groups of up to BGP_PREFETCHED_TABLES tables. */
void bgp_prefetch_groups(const struct bgp_table *const *tables, unsigned count);

#endif
