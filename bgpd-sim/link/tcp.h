/* The TCP transport, which all the sessions of a loop share. */
#ifndef BGP_LINK_TCP_H
#define BGP_LINK_TCP_H

#include <rondo/event/loop.h>

#include "bgpd-sim/link/link.h"

struct bgp_transport *bgp_tcp_new(struct event_loop *loop, const struct bgp_link_events *events);
/* After every link has been closed. */
void bgp_tcp_free(struct bgp_transport *transport);

/* Whether there are descriptors enough to keep an accepted connection. Its number may change. */
bool bgp_tcp_can_keep(struct bgp_transport *transport, int *fd, const struct rd_addr *from);
/* Takes it over. */
struct bgp_link *bgp_tcp_adopt(struct bgp_transport *transport, void *owner, int fd);
/* Tells the other end why it is not welcome, and closes `fd`. */
void bgp_tcp_reject(struct bgp_transport *transport, int fd, enum bgp_cease_subcode reason);

#endif
