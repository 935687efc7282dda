/* What the router and its sessions tell the routing side, and what they may ask it. */
#ifndef BGP_RIB_ROUTING_H
#define BGP_RIB_ROUTING_H

#include "bgpd-sim/router.h"

struct bgp_peer;
struct bgp_read_ahead;

/* Routing's part of a peer; all zeroes to begin with. */
struct bgp_peer_routing {
    struct bgp_source *source; /* made when the first route arrives */
    struct bgp_member *member[BGP_FAMILIES];
    uint8_t end_of_rib_sent, end_of_rib_received; /* sets of families */
    bool backlogged;                              /* messages of it wait for their turn */
};

/* These fill in and free `shared->rib`; and `router->rib` and `router->policy`. */
void bgp_routing_shared_init(struct bgp_shared *shared);
void bgp_routing_shared_free(struct bgp_shared *shared);
void bgp_routing_init(struct bgp_router *router);
/* After bgp_routing_peer_gone() for every peer. */
void bgp_routing_free(struct bgp_router *router);

/* The router's settings, or its ID in use, have changed. */
void bgp_routing_reconfigured(struct bgp_router *router, const struct bgp_router_settings *old,
                              uint32_t old_id);
/* A peer's effective settings have changed in a way that keeps the session. */
void bgp_routing_peer_reconfigured(struct bgp_peer *peer, const struct bgp_peer_settings *old);
/* The router's policy, writable. Whatever is changed in it takes effect shortly, with no reset. */
struct bgp_policy *bgp_routing_edit_policy(struct bgp_router *router);
/* Makes those changes take effect now. */
void bgp_routing_apply_policy(struct bgp_router *router);
/* Makes the router use another's policy, until one of them edits it. */
void bgp_routing_share_policy(struct bgp_router *router, struct bgp_policy *policy);
/* Routing's share of bgp_router_route_changed(). */
void bgp_routing_host_route_changed(struct bgp_router *router, const struct rd_prefix *prefix);

/* The session is established: `negotiated`, `sort`, `remote_as` and `remote_id` are set. */
void bgp_routing_peer_up(struct bgp_peer *peer);
/*
 * The session has ended; `negotiated` is still set. `graceful` says that it ended in a way that
 * lets the routes of `restart_families` be kept as stale (RFC 4724).
 */
void bgp_routing_peer_down(struct bgp_peer *peer, bool graceful);
/* The peer, which is down, is being deleted or shut down: stale routes go too. */
void bgp_routing_peer_gone(struct bgp_peer *peer);
/* The session's output has drained. */
void bgp_routing_writable(struct bgp_peer *peer);

/*
 * Acts on an UPDATE or a ROUTE-REFRESH, the first of the messages in `input`; or, if the callback's
 * time is up, keeps a copy and pauses the session's input. It may end the session.
 */
void bgp_routing_receive(struct bgp_peer *peer, struct bgp_bytes message, struct bgp_bytes input,
                         struct bgp_read_ahead *ahead);

/* `clear bgp ... in` and `out`. They do nothing unless the family is established. */
void bgp_routing_soft_in(struct bgp_peer *peer, enum bgp_family family);
void bgp_routing_soft_out(struct bgp_peer *peer, enum bgp_family family);

struct bgp_peer_route_counts {
    uint32_t accepted, sent;
    uint32_t pending;                           /* prefixes that it is owed */
    uint32_t update_group;                      /* 0: none */
    bool policy_missing_in, policy_missing_out; /* under ebgp-requires-policy */
};

struct bgp_table_counts {
    uint32_t version;
    size_t prefixes, paths, bytes;
};

/* Neither walks the table. */
struct bgp_peer_route_counts bgp_routing_peer_counts(const struct bgp_peer *peer,
                                                     enum bgp_family family);
struct bgp_table_counts bgp_routing_table_counts(const struct bgp_router *router,
                                                 enum bgp_family family);

#endif
