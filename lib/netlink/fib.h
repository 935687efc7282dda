/*
 * Installs one protocol's routes in the kernel's main table. The caller says what it wants; changes
 * go out in batches from a job, and a change that has not gone yet is replaced by a newer one.
 * Only routes that it installed, or took for an earlier run's, are ever replaced or deleted.
 */
#ifndef RONDO_NETLINK_FIB_H
#define RONDO_NETLINK_FIB_H

#include <rondo/base/addr.h>

RD_BEGIN_DECLS

/* Further hops of one route are left out. */
#define RD_FIB_MAX_HOPS 256

struct event_loop;
struct rd_fib;

struct rd_fib_hop {
    struct rd_addr gateway; /* AF_UNSPEC for the link itself; may be IPv6 for an IPv4 route */
    uint32_t link;          /* may be 0 if the kernel can tell from the gateway */
};

struct rd_fib_stats {
    size_t installed, waiting;
    uint64_t refused;
};

/*
 * Queues the removal of what a crash left: routes of this protocol and metric that use no next-hop
 * object, unless another installer of them is running. NULL and errno on failure.
 */
struct rd_fib *rd_fib_new(struct event_loop *loop, uint8_t protocol, uint32_t metric);
/* Removes every route from the kernel, now, and frees `fib`, which may be NULL. */
void rd_fib_free(struct rd_fib *fib);
/* Routes `prefix` over these hops; with none, removes it. A hop of all zeroes discards packets. */
void rd_fib_set(struct rd_fib *fib, const struct rd_prefix *prefix, const struct rd_fib_hop *hops,
                unsigned count);
/* Sends the routes over this link again: the kernel drops them when it goes down, however briefly.
 */
void rd_fib_refresh(struct rd_fib *fib, uint32_t link);
/* Counts of routes. */
struct rd_fib_stats rd_fib_stats(const struct rd_fib *fib);

RD_END_DECLS

#endif
