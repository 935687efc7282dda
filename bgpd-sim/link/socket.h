/* Making TCP sockets and setting their options. Failures are -errno. */
#ifndef BGP_LINK_SOCKET_H
#define BGP_LINK_SOCKET_H

#include "bgpd-sim/link/link.h"

/* Whether `fd` is one of the process's last few descriptors, which are for the CLI and for files.
 */
bool bgp_socket_is_reserved(int fd);
/* A socket that is connecting. */
int bgp_socket_connect(const struct bgp_dial *dial);
int bgp_socket_listen(const struct rd_addr *address, uint16_t port);
void bgp_socket_close(int fd);
int bgp_socket_set_hops(int fd, int family, struct bgp_hop_limit hops);
/* Sets or, with NULL, removes the MD5 key for `sources`. */
int bgp_socket_set_password(int fd, const struct rd_prefix *sources, const char *password);
/* The address, and the port unless that is NULL, of our end. */
struct rd_addr bgp_socket_local(int fd, uint16_t *port);
/* Without a host to ask: the interface's first address that is of the same kind as `like`. */
struct rd_addr bgp_socket_interface_address(const char *interface, const struct rd_addr *like);

#endif
