/* ASPA verification, one AS at a time, for whoever sees a path grow. Leave prepending out. */
#ifndef BGP_DEFENCE_ASPA_H
#define BGP_DEFENCE_ASPA_H

#include "bgpd-sim/defence/records.h"

/* How far from one end of a path its hops can be, and are known to be, towards providers. */
struct bgp_ramp {
    unsigned longest, shortest;
};

struct bgp_ramps {
    unsigned length;          /* 0 for a path that is invalid whatever its hops */
    struct bgp_ramp up, down; /* from the origin, and from the neighbor */
};

#define BGP_RAMPS_OF_ONE_AS ((struct bgp_ramps){1, {1, 1}, {1, 1}})

/* From the end that stays: it grows if it has reached this far, and the hop allows. */
static inline void bgp_ramp_extend(struct bgp_ramp *ramp, unsigned length, enum bgp_hop hop)
{
    ramp->longest += ramp->longest == length && hop != BGP_HOP_NOT_PROVIDER;
    ramp->shortest += ramp->shortest == length && hop == BGP_HOP_PROVIDER;
}

/* From the end that moves: it is met top first, so a hop that ends it starts the count afresh. */
static inline void bgp_ramp_extend_or_restart(struct bgp_ramp *ramp, enum bgp_hop hop)
{
    ramp->longest = hop != BGP_HOP_NOT_PROVIDER ? ramp->longest + 1 : 1;
    ramp->shortest = hop == BGP_HOP_PROVIDER ? ramp->shortest + 1 : 1;
}

/* Each adds an AS at one end. `to` is the hop to it from the AS that was there; `back` reverses. */
static inline void bgp_ramps_prepend(struct bgp_ramps *ramps, enum bgp_hop to, enum bgp_hop back)
{
    bgp_ramp_extend(&ramps->up, ramps->length++, to);
    bgp_ramp_extend_or_restart(&ramps->down, back);
}

static inline void bgp_ramps_append(struct bgp_ramps *ramps, enum bgp_hop to, enum bgp_hop back)
{
    bgp_ramp_extend(&ramps->down, ramps->length++, to);
    bgp_ramp_extend_or_restart(&ramps->up, back);
}

/* The downstream check is for routes from providers; the upstream one has no ramp down. */
static inline enum bgp_validity bgp_ramps_judge(const struct bgp_ramps *ramps, bool downstream)
{
    struct bgp_ramp down = downstream ? ramps->down : (struct bgp_ramp){0, 0};

    if (!ramps->length || ramps->up.longest + down.longest < ramps->length)
        return BGP_INVALID;
    return ramps->up.shortest + down.shortest < ramps->length ? BGP_NOT_FOUND : BGP_VALID;
}

#endif
