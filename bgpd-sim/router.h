/* One BGP router. Everything it knows hangs off this object, so a process can hold any number. */
#ifndef BGP_ROUTER_H
#define BGP_ROUTER_H

#include <rondo/base/random.h>
#include <rondo/base/tree.h>
#include <rondo/event/loop.h>

#include "bgpd-sim/host.h"
#include "bgpd-sim/settings.h"

/* What the routers of one loop have in common: interned data, allocators and scratch space. */
struct bgp_shared {
    struct event_loop *loop;
    struct bgp_rib_shared *rib;
};

struct bgp_shared *bgp_shared_new(struct event_loop *loop);
/* After every router that uses it. */
void bgp_shared_free(struct bgp_shared *shared);

struct bgp_router {
    struct bgp_shared *shared;
    struct event_loop *loop;
    struct bgp_host *host; /* NULL under -Z */
    struct bgp_router_settings settings;
    uint32_t id; /* the router ID in use */
    struct rd_random random;
    struct bgp_policy *policy; /* never NULL; to change it, see bgp_routing_edit_policy() */
    struct bgp_rib *rib;
    struct bgp_config *config; /* NULL until a CLI session configures or shows it */
    struct rd_tree peers, peer_groups;
};

/* A router with the traditional defaults, no AS and no peers. */
struct bgp_router *bgp_router_new(struct bgp_shared *shared, struct bgp_host *host, uint64_t seed);
void bgp_router_free(struct bgp_router *router);

/* Changes the settings. An AS of 0 is `no router bgp`: peers, groups, ranges and networks go. */
void bgp_router_configure(struct bgp_router *router, const struct bgp_router_settings *settings);
/* Between these two, which nest, no session starts: a configuration is still being loaded. */
void bgp_router_begin_changes(struct bgp_router *router);
void bgp_router_end_changes(struct bgp_router *router);

/* The host's routes for `prefix` changed; NULL: any of them may have. */
void bgp_router_route_changed(struct bgp_router *router, const struct rd_prefix *prefix);
/* An interface came, went, or changed its state, its addresses or its discovered neighbor. */
void bgp_router_interface_changed(struct bgp_router *router, const char *name);
/* The host takes routes again. */
void bgp_router_host_ready(struct bgp_router *router);

#endif
