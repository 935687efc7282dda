/*
 * A link is one connection that carries BGP bytes. Sessions use links only through these calls, and
 * links answer through session/events.h. No call here but poll() and exchange() calls back.
 */
#ifndef BGP_LINK_LINK_H
#define BGP_LINK_LINK_H

#include "bgpd-sim/peer.h"

#define BGP_EXCHANGE_LIMIT 128

struct bgp_link {
    const struct bgp_link_ops *ops;
    struct bgp_peer *peer; /* NULL once closed */
    bool outgoing;
    bool backed_up;     /* bgp_session_drained() follows */
    bool paused;        /* see pause() */
    uint32_t opened_as; /* the session's: the AS in our OPEN, or 0 until that is sent */
};

struct bgp_link_ops {
    /* Takes whole messages. A failure is reported later, as bgp_session_lost(). */
    void (*send)(struct bgp_link *link, const uint8_t *bytes, size_t size);
    /* Ends the connection. With `linger`, what has been sent still gets its chance to arrive. */
    void (*close)(struct bgp_link *link, bool linger);
    /* When the peer was last heard from, given when we last read a message of it. */
    rd_time (*heard_at)(struct bgp_link *link, rd_time last_read);
    struct rd_addr (*local_address)(const struct bgp_link *link);
    /* Fills in what it knows, other than that address. */
    void (*describe)(const struct bgp_link *link, struct bgp_link_info *info);

    /* The rest are NULL for a link that hands everything over as it arrives, and never stalls. */

    /* Delivers what is waiting, or the outcome of dialling. */
    void (*poll)(struct bgp_link *link);
    /*
     * As poll() and then sending a KEEPALIVE, for several established peers whose links are of this
     * kind, and neither backed up nor paused. False, with nothing done, if it has no cheaper way.
     */
    bool (*exchange)(struct bgp_peer *const *peers, unsigned count);
    /* The session is established. With `batched`, a lone KEEPALIVE is to wait for poll(). */
    void (*serve)(struct bgp_link *link, bool batched);
    /* Stops or resumes reading. Meanwhile the peer counts as being heard. */
    void (*pause)(struct bgp_link *link, bool paused);
    /* For a link that is backed up: how long it has been since the peer took a byte. */
    rd_time (*stalled_for)(struct bgp_link *link);
};

/* TCP. Dialling gives NULL and an errno, or a link that reports bgp_session_connected() later. */
struct bgp_link *bgp_tcp_dial(struct bgp_peer *peer, int *error);
/* Takes over a connection from this peer. */
struct bgp_link *bgp_tcp_adopt(struct bgp_peer *peer, int fd);
/* Whether there are descriptors enough to keep this connection. Its number may change. */
bool bgp_tcp_can_keep(struct bgp_shared *shared, int *fd, const struct rd_addr *from);
/* Tells the other end why it is not welcome, and closes `fd`. */
void bgp_tcp_reject(struct bgp_shared *shared, int fd, enum bgp_cease_subcode reason);
void bgp_tcp_shared_free(struct bgp_shared *shared);

/* Memory. Dialling gives a connected link; or NULL if the link has failed or the far end dials. */
struct bgp_link *bgp_memory_dial(struct bgp_peer *peer);
/* Whether all that is sent will arrive on time. */
bool bgp_memory_is_healthy(const struct bgp_peer *peer);
/* The peer, which has no connection, is being deleted. */
void bgp_memory_leave(struct bgp_peer *peer);
void bgp_memory_shared_free(struct bgp_shared *shared);

#endif
