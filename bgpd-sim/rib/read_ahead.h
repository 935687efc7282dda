/*
 * In a big table an UPDATE mostly waits for memory. So those that arrive together are decoded a few
 * at a time before any is acted on, and what each will look up is fetched meanwhile.
 */
#ifndef BGP_RIB_READ_AHEAD_H
#define BGP_RIB_READ_AHEAD_H

#include "bgpd-sim/peer.h"
#include "bgpd-sim/wire/update.h"

#define BGP_READ_AHEAD 8

struct bgp_read_ahead {
    struct bgp_scratch *scratch; /* NULL to begin with */
    size_t mark;
    unsigned count, taken;
    struct bgp_update updates[BGP_READ_AHEAD];
};

/*
 * `input` starts with a whole UPDATE from an established peer; this is it, decoded. Each message of
 * one buffer must be asked for in turn. The result lasts until the next call.
 */
struct bgp_update *bgp_read_ahead_next(struct bgp_read_ahead *ahead, const struct bgp_peer *peer,
                                       struct bgp_bytes input);

static inline void bgp_read_ahead_end(struct bgp_read_ahead *ahead)
{
    if (ahead->scratch)
        bgp_scratch_rewind(ahead->scratch, ahead->mark);
}

#endif
