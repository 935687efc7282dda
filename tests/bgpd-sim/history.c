/* What a router remembers for a time: flap records, and the routes of a restarting peer. */
#include "bgpd-sim/rib/origin/local.h"
#include "bgpd-sim/rib/routing.h"
#include "bgpd-sim/rib/table/damping.h"
#include "tests/bgpd-sim/routing_tests.h"

#define PREFIX "192.0.2.0/24"
#define OTHER "198.51.100.0/24"

/* origin -- middle -- far */
struct chain {
    struct network *network;
    struct bgp_router *origin, *middle, *far;
};

static struct chain chain_of(struct network *network, uint32_t origin_as, const char *origin_lines,
                             const char *middle_lines)
{
    struct chain chain = {network, network_router(network, origin_as), NULL, NULL};

    chain.middle = network_router(network, 2);
    chain.far = network_router(network, 3);
    network_configure(network, chain.origin, "network " PREFIX "\nnetwork " OTHER "\n%s",
                      origin_lines);
    network_configure(network, chain.middle, "%s", middle_lines);
    network_join(chain.origin, chain.middle);
    network_join(chain.middle, chain.far);
    network_settle(network);
    return chain;
}

static bool reaches(const struct bgp_router *router, const char *text)
{
    struct rd_prefix prefix = prefix_from(text);
    const struct bgp_dest *dest = bgp_rib_find(router, &prefix);

    return dest && bgp_dest_best(router, dest);
}

static void originate(const struct chain *chain, bool on)
{
    struct rd_prefix prefix = prefix_from(PREFIX);

    bgp_network_configure(chain->origin, &prefix, on ? &(struct bgp_network_settings){0} : NULL);
    network_run(chain->network, rd_msec(100));
}

static void flap(const struct chain *chain, unsigned times)
{
    while (times--) {
        originate(chain, false);
        originate(chain, true);
    }
}

/* All zeroes if there is none. */
static struct bgp_flap_record flap_record(const struct chain *chain)
{
    struct rd_prefix prefix = prefix_from(PREFIX);
    const struct bgp_dest *dest = bgp_rib_find(chain->middle, &prefix);
    struct bgp_flap_record record = {0};

    for (const struct bgp_path *path = dest ? dest->paths : NULL; path; path = path->next)
        if (path->source->router_id == chain->origin->id)
            bgp_damping_record(bgp_table_of(chain->middle, &prefix), &prefix, path, &record);
    return record;
}

static void assert_reached_after(const struct chain *chain, int64_t seconds, bool reached)
{
    network_run(chain->network, rd_seconds(seconds));
    assert_int_equal(reaches(chain->far, PREFIX), reached);
}

static void test_a_flapping_route_is_suppressed_and_reused(void **state)
{
    struct chain chain = chain_of(*state, 1, "", "bgp dampening");

    flap(&chain, 2);
    assert_true(reaches(chain.far, PREFIX));
    flap(&chain, 1);
    assert_false(reaches(chain.far, PREFIX));
    assert_true(reaches(chain.far, OTHER));
    assert_int_equal(flap_record(&chain).flaps, 3);
    assert_in_range(flap_record(&chain).penalty, 2995, 3000);

    /* 3000 halves twice, in 15 minutes each, to reach 750. */
    assert_reached_after(&chain, 900, false);
    assert_in_range(flap_record(&chain).penalty, 1495, 1500);
    assert_reached_after(&chain, 895, false);
    assert_reached_after(&chain, 10, true);
}

static void test_suppression_never_outlasts_its_limit(void **state)
{
    struct chain chain = chain_of(*state, 1, "", "bgp dampening 1 750 2000 4");

    flap(&chain, 50);
    assert_reached_after(&chain, 235, false);
    assert_reached_after(&chain, 10, true);
}

static void test_a_record_outlives_the_session(void **state)
{
    struct chain chain = chain_of(*state, 1, "", "bgp dampening");

    flap(&chain, 3);
    bgp_session_clear(network_peer(chain.middle, chain.origin));
    assert_reached_after(&chain, 300, false);
    assert_true(reaches(chain.far, OTHER));
}

static void test_history_expires_with_its_record(void **state)
{
    struct chain chain = chain_of(*state, 1, "", "bgp dampening");
    struct rd_prefix prefix = prefix_from(PREFIX);

    originate(&chain, false);
    assert_int_equal(flap_record(&chain).flaps, 1);
    assert_int_equal(bgp_routing_table_counts(chain.middle, BGP_IPV4).paths, 1);
    assert_reached_after(&chain, 76 * 60, false);
    assert_null(bgp_rib_find(chain.middle, &prefix));
}

static void test_turning_damping_off_releases_routes(void **state)
{
    struct chain chain = chain_of(*state, 1, "", "bgp dampening");

    flap(&chain, 3);
    network_configure(*state, chain.middle, "no bgp dampening");
    assert_reached_after(&chain, 1, true);
}

static void test_internal_routes_are_not_damped(void **state)
{
    struct chain chain = chain_of(*state, 2, "", "bgp dampening");

    flap(&chain, 5);
    assert_true(reaches(chain.far, PREFIX));
}

#define RESTARTS "bgp graceful-restart\nbgp graceful-restart restart-time 100\n"
#define KEEPS_FORWARDING RESTARTS "bgp graceful-restart preserve-fw-state\n"

static void set_link(const struct chain *chain, enum bgp_memory_state state)
{
    bgp_memory_set_state(network_peer(chain->middle, chain->origin)->session.transport, state);
}

static void test_stale_routes_last_for_the_restart_time(void **state)
{
    struct chain chain = chain_of(*state, 1, KEEPS_FORWARDING, "");

    set_link(&chain, BGP_MEMORY_DOWN);
    assert_reached_after(&chain, 99, true);
    assert_reached_after(&chain, 2, false);
}

static void test_end_of_rib_removes_only_what_did_not_return(void **state)
{
    struct chain chain = chain_of(*state, 1, KEEPS_FORWARDING, "");
    uint32_t version = bgp_routing_table_counts(chain.far, BGP_IPV4).version;

    set_link(&chain, BGP_MEMORY_DOWN);
    originate(&chain, false);
    assert_reached_after(&chain, 50, true);
    set_link(&chain, BGP_MEMORY_UP);
    assert_reached_after(&chain, 5, false);
    assert_reached_after(&chain, 1000, false);
    assert_true(reaches(chain.far, OTHER));
    assert_int_equal(bgp_routing_table_counts(chain.far, BGP_IPV4).version, version + 1);
}

static void test_a_peer_that_did_not_ask_gets_no_help(void **state)
{
    struct chain chain = chain_of(*state, 1, "", "");

    set_link(&chain, BGP_MEMORY_DOWN);
    assert_reached_after(&chain, 1, false);
}

static void test_a_disabled_helper_keeps_nothing(void **state)
{
    struct chain chain = chain_of(*state, 1, KEEPS_FORWARDING, "bgp graceful-restart-disable");

    set_link(&chain, BGP_MEMORY_DOWN);
    assert_reached_after(&chain, 1, false);
}

static void test_shutting_a_restarting_peer_down_removes_its_routes(void **state)
{
    struct chain chain = chain_of(*state, 1, KEEPS_FORWARDING, "");

    set_link(&chain, BGP_MEMORY_DOWN);
    assert_reached_after(&chain, 1, true);
    network_configure(*state, chain.middle, "neighbor 10.0.0.1 shutdown");
    assert_reached_after(&chain, 1, false);
}

int run_history_tests(void)
{
    const struct CMUnitTest tests[] = {
        NETWORK_TEST(test_a_flapping_route_is_suppressed_and_reused),
        NETWORK_TEST(test_suppression_never_outlasts_its_limit),
        NETWORK_TEST(test_a_record_outlives_the_session),
        NETWORK_TEST(test_history_expires_with_its_record),
        NETWORK_TEST(test_turning_damping_off_releases_routes),
        NETWORK_TEST(test_internal_routes_are_not_damped),
        NETWORK_TEST(test_stale_routes_last_for_the_restart_time),
        NETWORK_TEST(test_end_of_rib_removes_only_what_did_not_return),
        NETWORK_TEST(test_a_peer_that_did_not_ask_gets_no_help),
        NETWORK_TEST(test_a_disabled_helper_keeps_nothing),
        NETWORK_TEST(test_shutting_a_restarting_peer_down_removes_its_routes),
    };

    return cmocka_run_group_tests_name("damping and restart", tests, NULL, NULL);
}
