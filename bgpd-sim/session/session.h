/* What routing asks of an established session. */
#ifndef BGP_SESSION_SESSION_H
#define BGP_SESSION_SESSION_H

#include "bgpd-sim/wire/protocol.h"

struct bgp_peer;

/* Sends `count` whole messages of one type, or queues a copy. It never ends the session itself. */
void bgp_session_send(struct bgp_peer *peer, enum bgp_message_type type, const uint8_t *messages,
                      size_t size, size_t count);
/* Whether output is waiting for the link. If so, bgp_routing_writable() follows once it has left.
 */
bool bgp_session_backed_up(const struct bgp_peer *peer);
/* Ends the session with a NOTIFICATION. After Cease 1 it stays down, as maximum-prefix says. */
void bgp_session_fail(struct bgp_peer *peer, const struct bgp_error *error);
/* The address of our end of the link. */
struct rd_addr bgp_session_local_address(const struct bgp_peer *peer);

#endif
