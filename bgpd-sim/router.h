/* One BGP router. Everything it knows hangs off this object, so a process can hold any number. */
#ifndef BGP_ROUTER_H
#define BGP_ROUTER_H

#include <rondo/base/btree.h>
#include <rondo/base/hook.h>
#include <rondo/base/random.h>
#include <rondo/base/slab.h>
#include <rondo/base/tree.h>
#include <rondo/event/loop.h>

#include "bgpd-sim/host.h"
#include "bgpd-sim/settings.h"

RD_BEGIN_DECLS

struct bgp_peer;

/* Listeners may read anything, but must not change the configuration or a session. */
RD_HOOK(bgp_state_hook, struct bgp_peer *peer, int old_state); /* an enum bgp_state */
RD_HOOK(bgp_message_hook, struct bgp_peer *peer, struct bgp_bytes message);

struct bgp_session_totals {
    uint32_t established; /* session ends, now */
    uint64_t drops;
    uint64_t keepalives_sent; /* a quiet link's are added when it stops being quiet */
    uint64_t updates_sent;    /* without End-of-RIB */
    rd_time last_update;      /* when one other than End-of-RIB last came, or zero */
};

/* What the routers of one loop have in common: interned data, allocators and scratch space. */
struct bgp_shared {
    struct event_loop *loop;
    struct bgp_rib_shared *rib;
    /* For all of its routers; see <rondo/base/hook.h>. */
    struct bgp_state_hook *on_state_change;
    struct bgp_message_hook *on_message; /* each whole message received, before it is acted on */
    struct bgp_message_hook *on_send;    /* one or more whole messages, as they go to the link */
    struct bgp_session_totals totals;
    bool follows_rpki_files; /* or else each is a snapshot: read once, and nothing in it expires */

    struct bgp_settings_pool *settings_pool;
    struct bgp_tcp_shared *tcp;
    struct bgp_memory_shared *memory;
    struct rd_slab peers;
    struct rd_buf message; /* where a session builds an OPEN or a NOTIFICATION */
    struct rd_log_limit complaints, malformed_updates, crowded_ranges;
};

struct bgp_shared *bgp_shared_new(struct event_loop *loop);
/* After every router that uses it. */
void bgp_shared_free(struct bgp_shared *shared);

struct bgp_router;

/* How the RIB has an origin validated, and where a route-map has ever asked for the result. */
struct bgp_validation {
    /* An enum bgp_validity. NULL until RPKI is used. */
    unsigned (*of_origin)(const struct bgp_router *router, const struct rd_prefix *prefix,
                          struct bgp_bytes as_path);
    bool asked_on_origination, asked_on_export;
};

struct bgp_router {
    struct bgp_shared *shared;
    struct event_loop *loop;
    struct bgp_host *host;       /* NULL under -Z; else `machine`, as any overlay shows it */
    struct bgp_host *machine;    /* what the router was made with */
    struct bgp_overlay *overlay; /* NULL until the configuration speaks of the host */
    struct bgp_router_settings settings;
    uint32_t id; /* the router ID in use */
    struct rd_random random;
    struct bgp_policy *policy; /* never NULL; to change it, see bgp_routing_edit_policy() */
    struct bgp_rib *rib;
    struct bgp_config *config; /* NULL until a CLI session configures or shows it */
    struct bgp_mrt *mrt;       /* NULL until an MRT file is used */
    struct bgp_rpki *rpki;     /* NULL until RPKI is used */
    struct bgp_debug *debug;   /* NULL unless `debug bgp` is in use */
    struct bgp_validation validation;
    struct rd_tree peers, peer_groups, listen_ranges;

    uint32_t fallback_id; /* used when neither the settings nor the host give one; set it first */
    struct rd_addr fallback_ipv6; /* our next hop when the link and the host give none */
    uint32_t number;              /* for whoever holds many routers */
    uint32_t dynamic_peers, established_peers;
    uint64_t updates_sent; /* these two as in struct bgp_session_totals */
    rd_time last_update;
    unsigned changing; /* the depth of bgp_router_begin_changes() */
    struct bgp_listener *listeners;
    struct bgp_ticker *tickers;
    struct {
        struct rd_btree queue;
        struct event_timer timer;
        uint32_t position;
        rd_time not_before;
    } dialler;
    struct event_timer review; /* of the peers, after a change in the host */
};

/* Asks for every cache line of an object, which need not exist. */
static inline void bgp_prefetch(const void *object, size_t size)
{
    for (uintptr_t at = (uintptr_t)object & ~(uintptr_t)63; at < (uintptr_t)object + size; at += 64)
        __builtin_prefetch((const void *)at);
}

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

RD_END_DECLS

#endif
