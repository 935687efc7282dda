/*
 * Random events in a small network. Every one keeps the network's stable state unique: routers
 * compare MEDs and router IDs always, and a route only gets worse with each hop.
 */
#ifndef TESTS_BGP_CHAOS_H
#define TESTS_BGP_CHAOS_H

#include "tests/bgpd-sim/routing_tests.h"

/* The AS that may have several routers, and the other member of its confederation. */
#define CHAOS_BIG_AS 1
#define CHAOS_MEMBER_AS 2
/* Every router has this peer group. */
#define CHAOS_GROUP "GROUP"
/* A router with this access list has 33.N.0.0/16 to itself, and takes none of it from others. */
#define CHAOS_NOT_OURS "NOT_OURS"

struct chaos {
    struct network *network;
    struct rd_random random;
    uint32_t prefixes; /* of each family, that may be originated */
    uint32_t spared;   /* a bit for each kind of event that does not happen for now */
};

static inline uint32_t pick(struct chaos *chaos, uint32_t bound)
{
    return rd_random_below(&chaos->random, bound);
}

static inline bool one_in(struct chaos *chaos, uint32_t count)
{
    return !pick(chaos, count);
}

/* Prefix `number`, or the one around it that is `wider` bits shorter. */
static inline struct rd_prefix numbered(enum bgp_family family, uint32_t number, unsigned wider)
{
    struct rd_addr address = {bgp_families[family].af, {32, number >> 8, number}};

    return rd_prefix_of(&address, 24 - wider);
}

/* chaos_network.c: routers, links, policies and routes. */
void chaos_build(struct chaos *chaos);
/* Makes the two neighbors, and joins them. */
void chaos_join(struct bgp_router *a, struct bgp_router *b);
/* A network with the same configuration, hosts and broken links, that has not yet run. */
struct network *chaos_copy(const struct network *old);
void chaos_free(struct network *network);

/* chaos_policy.c */
void chaos_define_policy(struct chaos *chaos, struct bgp_router *router);
void chaos_edit_list(struct chaos *chaos, struct bgp_router *router);
void chaos_edit_map(struct chaos *chaos, struct bgp_router *router);
/* Each gives a name, or NULL. Only an `external` map changes what selection looks at. */
const char *chaos_any_map(struct chaos *chaos, bool external);
const char *chaos_any_list(struct chaos *chaos);
bool chaos_has_own_range(const struct bgp_router *router);
struct rd_prefix chaos_own_prefix(const struct bgp_router *router, uint8_t number, unsigned length);

/* chaos_events.c */
/* Gives a new router's neighbors, host and aggregates some settings. */
void chaos_furnish(struct chaos *chaos, struct bgp_router *router);
/* Makes something happen, and lets anything from one round of the loop to minutes pass. */
void chaos_step(struct chaos *chaos);

#endif
