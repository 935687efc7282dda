/* The RIB's dealings with what the configuration says about the host. */
#ifndef BGP_RIB_OVERLAY_H
#define BGP_RIB_OVERLAY_H

#include "bgpd-sim/host/overlay.h"
#include "bgpd-sim/router.h"

/* The router's overlay, made on first use. From then on its host is seen through it. */
struct bgp_overlay *bgp_router_overlay(struct bgp_router *router);

/* What knows the host's routes and addresses, even under -Z; NULL if nothing does. */
static inline struct bgp_host *bgp_router_view(const struct bgp_router *router)
{
    return router->overlay ? bgp_overlay_host(router->overlay) : router->host;
}

#endif
