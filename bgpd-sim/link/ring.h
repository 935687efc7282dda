/* A read and a write on each of many sockets, in one system call: io_uring, with nothing pending.
 */
#ifndef BGP_LINK_RING_H
#define BGP_LINK_RING_H

#include "bgpd-sim/link/link.h"

/* NULL if the kernel lacks or forbids io_uring, or if RONDO_IO_URING is 0. */
struct bgp_ring *bgp_ring_new(void);
/* `ring` may be NULL. */
void bgp_ring_free(struct bgp_ring *ring);
/*
 * Reads from each of at most BGP_EXCHANGE_LIMIT sockets, and sends it `output`, without blocking.
 * False if the ring has failed and must be freed; what was not tried then has -EAGAIN.
 */
bool bgp_ring_exchange(struct bgp_ring *ring, struct bgp_exchange *exchanges, unsigned count,
                       struct bgp_bytes output);

#endif
