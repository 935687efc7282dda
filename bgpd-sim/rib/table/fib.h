/* Handing best paths to the host's forwarding table. */
#ifndef BGP_RIB_TABLE_FIB_H
#define BGP_RIB_TABLE_FIB_H

#include "bgpd-sim/rib/table/rib.h"

/* Installs, replaces or removes the dest's route, to match the paths just selected. */
void bgp_fib_update(struct bgp_router *router, struct bgp_dest *dest);

#endif
