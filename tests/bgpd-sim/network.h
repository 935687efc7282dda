/*
 * Routers joined by memory links, under a virtual clock. Router N (from 1) has the ID and address
 * 10.0.0.N, is named rN, and needs no policy on eBGP.
 *
 *     NETWORK_TEST(test_something)   in a group's table; the test's *state is a struct network
 */
#ifndef TESTS_BGP_NETWORK_H
#define TESTS_BGP_NETWORK_H

#include <setjmp.h>
#include <stdarg.h>

#include "bgpd-sim/link/memory.h"
#include "bgpd-sim/router.h"
#include "bgpd-sim/session/peer.h"

#include <cmocka.h>

#define NETWORK_MOST_ROUTERS 250
#define NETWORK_DELAY rd_msec(10)
#define NETWORK_TEST(test) cmocka_unit_test_setup_teardown(test, network_setup, network_teardown)

struct network {
    struct event_loop *loop;
    struct bgp_shared *shared;
    struct bgp_router *routers[NETWORK_MOST_ROUTERS];
    struct rd_cli *clis[NETWORK_MOST_ROUTERS];
    size_t count;
};

struct network *network_new(void);
void network_free(struct network *network);
int network_setup(void **state);
int network_teardown(void **state);

/* `host` may be NULL, as under -Z. */
struct bgp_router *network_router(struct network *network, uint32_t as);
struct bgp_router *network_router_on(struct network *network, uint32_t as, struct bgp_host *host);
/* Makes each a neighbor of the other, unless it is already, and joins them. Returns a's peer. */
struct bgp_peer *network_join(struct bgp_router *a, struct bgp_router *b);
/* The neighbor of `a` that stands for `b`. */
struct bgp_peer *network_peer(const struct bgp_router *a, const struct bgp_router *b);

/* Enters lines, starting below `router bgp`. A rejected one fails the test. No time passes. */
void network_configure(struct network *network, struct bgp_router *router, const char *format, ...)
    RD_PRINTF(3, 4);
/* Runs a command in enable mode. Its output lasts until the router's next one. */
const char *network_command(struct network *network, struct bgp_router *router, const char *format,
                            ...) RD_PRINTF(3, 4);

void network_run(struct network *network, rd_time duration);
/* Runs until nothing is in flight and no router has work waiting, for a second on end. */
void network_settle(struct network *network);
/* The same, but false if that takes longer than `limit`. */
bool network_settles_within(struct network *network, rd_time limit);

#endif
