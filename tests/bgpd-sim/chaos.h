/*
 * Random events in a small network. Every one keeps the network's stable state unique: routers
 * compare MEDs and router IDs always, and a route only gets worse with each hop.
 */
#ifndef TESTS_BGP_CHAOS_H
#define TESTS_BGP_CHAOS_H

#include "tests/bgpd-sim/routing_tests.h"

struct chaos {
    struct network *network;
    struct rd_random random;
    uint32_t prefixes; /* of each family, that may be originated */
};

/* Routers, links, policies and routes. */
void chaos_build(struct chaos *chaos);
/* Makes something happen, and lets anything from one round of the loop to minutes pass. */
void chaos_step(struct chaos *chaos);

#endif
