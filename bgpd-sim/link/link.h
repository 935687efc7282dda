/*
 * A transport is a way to reach a neighbor, TCP or a cable in memory, and a link is one connection
 * over it. Neither knows what a session is: a link has an opaque owner, and tells it what happens
 * through struct bgp_link_events. No call here but poll() and take() calls back.
 */
#ifndef BGP_LINK_LINK_H
#define BGP_LINK_LINK_H

#include <rondo/base/clock.h>

#include "bgpd-sim/wire/protocol.h"

#define BGP_EXCHANGE_LIMIT 128
#define BGP_MOST_ARRIVALS 32

struct bgp_transport {
    const struct bgp_transport_ops *ops;
};

struct bgp_link {
    const struct bgp_transport_ops *ops;
    void *owner; /* NULL once closed */
    bool outgoing;
    bool connecting;    /* connected() or lost() follows */
    bool backed_up;     /* drained() follows */
    bool paused;        /* see pause() */
    uint32_t opened_as; /* the owner's: the AS in its OPEN, or 0 until that is sent */
};

/* The TTL that we send, and for GTSM (RFC 5082) the least that we take, or 0. */
struct bgp_hop_limit {
    uint8_t sent, least;
};

struct bgp_dial {
    bool passive; /* only tells the transport that this end will not dial */
    /* The rest is for a routed transport. */
    struct rd_addr remote;
    struct rd_addr source; /* AF_UNSPEC: any */
    uint32_t scope;        /* the interface of a link-local address */
    uint16_t port;
    struct bgp_hop_limit hops;
    const char *password;
};

struct bgp_link_info {
    struct rd_addr local;
    uint16_t local_port, remote_port;
    int fd;      /* -1 for a memory link */
    rd_time rtt; /* zero if it is not known */
};

/* What became of one link in exchange(). */
struct bgp_exchange {
    int fd;
    int got, sent; /* as from recv() and send(), but a negated errno in place of -1 */
    uint8_t input[52];
};

struct bgp_transport_ops {
    /* Whether it goes through the host's network, so that addresses and routes matter. */
    bool routed;
    /* A link, which may still be connecting. Or NULL, with an errno or 0 if the far end dials. */
    struct bgp_link *(*dial)(struct bgp_transport *transport, void *owner,
                             const struct bgp_dial *dial, int *error);
    /* These three may be NULL. The owner, which has no link, is going away. */
    void (*release)(struct bgp_transport *transport);
    /* Whether nothing could keep a keepalive from arriving on time, so that none need be sent. */
    bool (*is_quiet)(const struct bgp_transport *transport);
    /* The owner of the other end, if that is in this process. */
    void *(*far_owner)(const struct bgp_transport *transport);

    /* Takes whole messages. A failure is reported later, as lost(). */
    void (*send)(struct bgp_link *link, const uint8_t *bytes, size_t size);
    /* Ends the connection. With `linger`, what has been sent still gets its chance to arrive. */
    void (*close)(struct bgp_link *link, bool linger);
    /* When the peer was last heard from, given when we last read a message of it. */
    rd_time (*heard_at)(struct bgp_link *link, rd_time last_read);
    /* NULL where the far owner's name for us is all the address that we have. */
    struct rd_addr (*local_address)(const struct bgp_link *link);
    /* Fills in what it knows, other than that address. */
    void (*describe)(const struct bgp_link *link, struct bgp_link_info *info);

    /* The rest are NULL for a link that hands everything over as it arrives, and never stalls. */

    /* Delivers what is waiting, or the outcome of dialling. */
    void (*poll)(struct bgp_link *link);
    /*
     * Reads a little from each of several links that are neither backed up nor paused, and
     * sends it a KEEPALIVE. False, with nothing done, if it has no cheaper way than one by one.
     */
    bool (*exchange)(struct bgp_link *const *links, struct bgp_exchange *results, unsigned count);
    /* Delivers what exchange() has read. */
    void (*take)(struct bgp_link *link, const struct bgp_exchange *result);
    /* The session is established. With `batched`, a lone KEEPALIVE is to wait for poll(). */
    void (*serve)(struct bgp_link *link, bool batched);
    /* Stops or resumes reading. Meanwhile the peer counts as being heard. */
    void (*pause)(struct bgp_link *link, bool paused);
    /* For a link that is backed up: how long it has been since the peer took a byte. */
    rd_time (*stalled_for)(struct bgp_link *link);
};

/* Whole messages that are about to reach an owner. */
struct bgp_arrival {
    const void *owner;
    struct bgp_bytes messages;
};

/* What owners are told. None of these frees an owner. */
struct bgp_link_events {
    /* Our dialling has succeeded. */
    void (*connected)(struct bgp_link *link);
    /* Acts on the whole messages in `bytes` and returns their size. It may close the link. */
    size_t (*received)(struct bgp_link *link, const uint8_t *bytes, size_t size);
    void (*drained)(struct bgp_link *link);
    /* The connection has ended, with an errno or 0. This closes the link. */
    void (*lost)(struct bgp_link *link, int error);
    /* Appends who the owner is, for `show thread poll`. */
    void (*describe)(const void *owner, struct rd_buf *out);

    /* From a transport that is not routed, and so has no listener. */

    /* The far end dials. False refuses the link. */
    bool (*offered)(struct bgp_link *link);
    /* Dialling would be worth a try now. */
    void (*ready)(void *owner);
    /* is_quiet() may have changed. */
    void (*health_changed)(void *owner);
    /* A hint, to fetch memory by: these come next. */
    void (*expect)(const struct bgp_arrival *arrivals, unsigned count);
};

#endif
