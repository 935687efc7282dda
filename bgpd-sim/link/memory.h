/*
 * Memory links: real BGP bytes between two peers of one bgp_shared, after a delay. A joined peer
 * uses no socket. The link lasts until both peers have been deleted.
 */
#ifndef BGP_LINK_MEMORY_H
#define BGP_LINK_MEMORY_H

#include "bgpd-sim/peer.h"

enum bgp_memory_state {
    BGP_MEMORY_UP,
    BGP_MEMORY_DOWN,  /* both ends lose the connection at once */
    BGP_MEMORY_SILENT /* nothing arrives; a connection that outlasts this loses nothing, as in TCP
                       */
};

/*
 * Joins two peers, of different routers, that have no link yet. Each one's address is the other's
 * local address. `a` dials, unless it is passive.
 */
void bgp_memory_join(struct bgp_peer *a, struct bgp_peer *b, rd_time delay);
/* Fails or repairs the link of a joined peer. After a repair the session starts again at once. */
void bgp_memory_set_state(struct bgp_peer *peer, enum bgp_memory_state state);
enum bgp_memory_state bgp_memory_state(const struct bgp_peer *peer);
rd_time bgp_memory_delay(const struct bgp_peer *peer);
/* The peer at the other end; NULL if it has been deleted, or if `peer` is not joined. */
struct bgp_peer *bgp_memory_far_peer(const struct bgp_peer *peer);
/* How many sends, other than keepalives, are on their way over all links. */
size_t bgp_memory_in_flight(const struct bgp_shared *shared);
/* Those of them that are UPDATEs or ROUTE-REFRESHes, or that release what a silent link holds. */
size_t bgp_memory_routes_in_flight(const struct bgp_shared *shared);

#endif
