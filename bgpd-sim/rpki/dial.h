/* Connecting to a cache by address or by name, without ever waiting. */
#ifndef BGP_RPKI_DIAL_H
#define BGP_RPKI_DIAL_H

#include <rondo/base/addr.h>
#include <rondo/event/loop.h>

struct bgp_cache {
    char host[256];
    char port[8];
    char source[RD_ADDR_TEXT]; /* empty for any */
    uint8_t preference;        /* the lowest is tried first; no two are equal */
};

struct bgp_cache_dial;

/* `fd` is the callee's. If it is -1, `problem` says why. */
typedef void bgp_cache_dial_done(struct bgp_cache_dial *dial, int fd, const char *problem);

/* All zeroes may be stopped. */
struct bgp_cache_dial {
    struct event_loop *loop;
    const struct bgp_cache *cache;
    bgp_cache_dial_done *done;
    struct event_watch watch; /* on the resolver's answer, and then on each socket in turn */
    struct event_timer patience;
    struct rd_buf addresses; /* those not yet tried */
};

/* Tries each of the cache's addresses. Returns an errno, or 0 if `done` will be called. */
int bgp_cache_dial_start(struct bgp_cache_dial *dial, struct event_loop *loop,
                         const struct bgp_cache *cache, bgp_cache_dial_done *done);
/* `done` will not be called. */
void bgp_cache_dial_stop(struct bgp_cache_dial *dial);

#endif
