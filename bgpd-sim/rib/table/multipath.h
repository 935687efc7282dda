/*
 * Choosing the paths to use beside the best one walks them all. A ranked crowd therefore only stops
 * using paths at once, and looks for further ones when the changes pause.
 */
#ifndef BGP_RIB_TABLE_MULTIPATH_H
#define BGP_RIB_TABLE_MULTIPATH_H

#include "bgpd-sim/rib/table/crowd.h"

/*
 * Before the crowd's leader is crowned: makes sure that only paths as good as it are in use. True
 * if it has chosen them anew, and some are or were.
 */
bool bgp_multipath_follow(struct bgp_table *table, uint32_t id, struct bgp_crowd *crowd);
/* For the table's end. */
void bgp_multipath_free(struct bgp_table *table);

#endif
