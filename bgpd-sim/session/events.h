/* What links and the configuration tell a session. None of these frees a peer. */
#ifndef BGP_SESSION_EVENTS_H
#define BGP_SESSION_EVENTS_H

#include "bgpd-sim/link/link.h"

/* Our dialling has succeeded. */
void bgp_session_connected(struct bgp_link *link);
/* Whether the peer takes a connection now, and the connection itself. */
bool bgp_session_would_accept(struct bgp_peer *peer);
void bgp_session_accept(struct bgp_peer *peer, struct bgp_link *link);
/* Acts on the whole messages in `bytes` and returns their size. It may close the link. */
size_t bgp_session_receive(struct bgp_link *link, const uint8_t *bytes, size_t size);
void bgp_session_drained(struct bgp_link *link);
/* The link has sent a KEEPALIVE, in exchange(). */
void bgp_session_keepalive_sent(struct bgp_link *link);
/* The connection has ended, with an errno or 0. This closes the link. */
void bgp_session_lost(struct bgp_link *link, int error);
/* Dialling would be worth a try now. */
void bgp_session_wake(struct bgp_peer *peer);
/* Chooses anew how keepalives are served: the link's health, or the batching, has changed. */
void bgp_session_retime(struct bgp_peer *peer);

void bgp_session_init(struct bgp_peer *peer);
/* Ends all connections and attempts, with a Cease that suits `reason`. */
void bgp_session_stop(struct bgp_peer *peer, enum bgp_reset_reason reason, const char *message);
/* Starts a session that has no connection, unless its configuration keeps it idle. */
void bgp_session_start(struct bgp_peer *peer);
/* The host has changed: follows an interface's neighbor, and drops or dials as need be. */
void bgp_session_review(struct bgp_peer *peer);
/* After bgp_session_stop(). */
void bgp_session_free(struct bgp_peer *peer);

void bgp_dialler_init(struct bgp_router *router);
/* Lets the peers that wait for their turn have it, if the router is not being changed. */
void bgp_dialler_resume(struct bgp_router *router);

#endif
