/* Making TCP sockets and setting their options. Failures are -errno. */
#ifndef BGP_LINK_SOCKET_H
#define BGP_LINK_SOCKET_H

#include "bgpd-sim/peer.h"

/* Whether `fd` is one of the process's last few descriptors, which are for the CLI and for files.
 */
bool bgp_socket_is_reserved(int fd);
/* A socket that is connecting to the peer. */
int bgp_socket_connect(const struct bgp_peer *peer);
int bgp_socket_listen(const struct rd_addr *address, uint16_t port);
/* Sets the TTL, and GTSM's least one, that this peer's settings ask for. */
int bgp_socket_set_ttl(int fd, const struct bgp_peer *peer);
/* Sets or, with NULL, removes the MD5 key for `sources`. */
int bgp_socket_set_password(int fd, const struct rd_prefix *sources, const char *password);
/* The address, and the port unless that is NULL, of our end. */
struct rd_addr bgp_socket_local(int fd, uint16_t *port);

#endif
