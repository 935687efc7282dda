/* A read-only window on a router, for modules. A view's pointers last until the callback returns.
 */
#ifndef BGP_OBSERVE_H
#define BGP_OBSERVE_H

#include <rondo/base/clock.h>

#include "bgpd-sim/wire/attrs.h"

RD_BEGIN_DECLS

struct bgp_router;

struct bgp_router_view {
    uint32_t as, id;
};

struct bgp_router_view bgp_observe_router(const struct bgp_router *router);

struct bgp_endpoint {
    struct rd_addr address;
    uint32_t zone; /* the interface of a link-local IPv6 address, else 0 */
};

/* The last NOTIFICATION, sent or received; all zeroes if there has been none. */
struct bgp_error_view {
    uint8_t code, subcode;
    bool sent;
    rd_time at;
    const char *text;
};

/* Instants are on the loop's clock, and zero for never. Timers are in seconds. */
struct bgp_peer_view {
    struct bgp_endpoint remote, local;
    uint16_t remote_port, local_port;
    uint32_t remote_as, local_as;
    const char *description;
    uint8_t state; /* as BGP4-MIB and MRT number it */
    bool established, shut_down;
    uint32_t connect_retry, configured_hold, configured_keepalive, advertisement_interval;

    bool negotiated; /* OPENs have been exchanged; the next three are 0 otherwise */
    uint32_t remote_id, hold, keepalive;

    uint32_t updates_in, updates_out, messages_in, messages_out, times_established;
    rd_time changed_at, updated_at; /* it entered or left Established; an UPDATE came */
    struct bgp_error_view error;
    unsigned families; /* that it is configured for */
    uint32_t prefixes_in[BGP_FAMILIES], prefixes_out[BGP_FAMILIES];
};

/* The first peer at or after `from`, among those of its family that have a zone, or that have none.
 */
bool bgp_observe_peer(const struct bgp_router *router, const struct bgp_endpoint *from, bool zoned,
                      struct bgp_peer_view *view);

struct bgp_path_key {
    struct rd_prefix prefix;
    struct bgp_endpoint peer; /* AF_UNSPEC for a path of our own */
    uint32_t id;              /* add-path's, or 0 */
    bool best;
    const struct bgp_path *path;
};

struct bgp_path_view {
    struct bgp_attr_set attrs;
    uint32_t preference; /* its local preference, or the default */
    unsigned path_length;
    bool eligible;
};

typedef void bgp_path_visitor(void *context, const struct bgp_path_key *path);

/*
 * Moves `prefix`, whose host bits count, to the first of its family at or after it, and visits the
 * paths there, of which there may be none, in no order. False at the end of the table.
 */
bool bgp_observe_paths(const struct bgp_router *router, struct rd_prefix *prefix,
                       bgp_path_visitor *visit, void *context);
struct bgp_path_view bgp_observe_path(const struct bgp_router *router,
                                      const struct bgp_path_key *path);
/* Appends the path as the show commands write it. */
void bgp_observe_as_path_text(struct rd_buf *out, struct bgp_bytes as_path);

typedef void bgp_session_listener(void *context, const struct bgp_peer_view *peer);

/* Reports each session that enters or leaves Established. Stop it before the router is freed. */
struct bgp_observer *bgp_observe_sessions(struct bgp_router *router, bgp_session_listener *listener,
                                          void *context);
void bgp_observer_stop(struct bgp_observer *observer);

RD_END_DECLS

#endif
