/* A kernel for the chaos test: static routes, next hops that come and go, and a FIB. */
#ifndef TESTS_BGP_CHAOS_HOST_H
#define TESTS_BGP_CHAOS_HOST_H

#include <rondo/base/btree.h>

#include "bgpd-sim/core/host.h"

struct chaos_host {
    struct bgp_host host;
    uint32_t cut_off;                      /* bit N: there is no way to router N */
    struct rd_btree statics[BGP_FAMILIES]; /* by prefix: the metric */
    struct rd_btree fib[BGP_FAMILIES];     /* by prefix: a digest of the gateways */
};

/* With the reach and the static routes of `like`, unless that is NULL. */
struct chaos_host *chaos_host_new(const struct chaos_host *like);
void chaos_host_free(struct chaos_host *host);
bool chaos_host_same_fib(const struct chaos_host *a, const struct chaos_host *b);

/* NULL for a router without one. */
static inline struct chaos_host *chaos_host_of(struct bgp_host *host)
{
    return (struct chaos_host *)host;
}

#endif
