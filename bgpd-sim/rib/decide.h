/* The best-path order. */
#ifndef BGP_RIB_DECIDE_H
#define BGP_RIB_DECIDE_H

#include "bgpd-sim/rib/rib.h"

/* The steps, in order. Paths that tie before BGP_BY_AGE can be used together. */
enum bgp_reason {
    BGP_ONLY_PATH,
    BGP_BY_WEIGHT,
    BGP_BY_LOCAL_PREF,
    BGP_BY_LOCAL_ORIGIN,
    BGP_BY_AS_PATH,
    BGP_BY_ORIGIN,
    BGP_BY_MED,
    BGP_BY_PEER_TYPE,
    BGP_BY_IGP_METRIC,
    BGP_BY_CONFED_TYPE,
    BGP_BY_AGE,
    BGP_BY_ROUTER_ID,
    BGP_BY_CLUSTER_LIST,
    BGP_BY_PEER_ADDRESS,
    BGP_BY_PATH_ID,
};

/* As FRR prints it. */
const char *bgp_reason_name(enum bgp_reason reason);
/* Whether usable path `a` beats `b`, and at which step that is settled. */
bool bgp_path_beats(const struct bgp_router *router, const struct bgp_path *a,
                    const struct bgp_path *b, enum bgp_reason *step);
/* Chooses the best path, or NULL, and sets dest->reason. It changes no flag. */
struct bgp_path *bgp_decide_best(const struct bgp_router *router, struct bgp_dest *dest);
/* Sets BGP_PATH_MULTIPATH on the paths to use beside `best`. True if those have changed. */
bool bgp_decide_multipath(const struct bgp_router *router, struct bgp_dest *dest,
                          const struct bgp_path *best);

#endif
