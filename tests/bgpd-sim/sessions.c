/* The state machine over memory links. */
#include <string.h>

#include "tests/bgpd-sim/session_tests.h"

struct pair {
    struct bgp_router *a, *b;
    struct bgp_peer *near, *far;
};

static struct pair join_pair(struct network *network, const char *at_a, const char *at_b)
{
    struct pair pair = {network_router(network, 65001), network_router(network, 4200000002), 0, 0};

    pair.near = network_join(pair.a, pair.b);
    pair.far = bgp_memory_far_peer(pair.near);
    network_configure(network, pair.a, "%s", at_a);
    network_configure(network, pair.b, "%s", at_b);
    network_settle(network);
    return pair;
}

static void assert_up(struct pair pair, uint32_t times)
{
    assert_int_equal(pair.near->session.state, BGP_ESTABLISHED);
    assert_int_equal(pair.far->session.state, BGP_ESTABLISHED);
    assert_int_equal(pair.near->session.established, times);
}

static void test_negotiation(void **state)
{
    struct pair pair = join_pair(*state, "timers bgp 10 30", "timers bgp 4 60");

    assert_up(pair, 1);
    assert_int_equal(pair.near->session.hold, 30);
    assert_int_equal(pair.near->session.keepalive, 10);
    assert_int_equal(pair.far->session.keepalive, 4);
    assert_int_equal(pair.near->remote_as, 4200000002);
    assert_int_equal(pair.near->negotiated.families, 1 << BGP_IPV4);
    assert_true(pair.near->negotiated.as4 && pair.near->negotiated.extended_message);
    assert_string_equal(pair.near->hostname, "r2");
}

int run_session_tests(void)
{
    const struct CMUnitTest tests[] = {
        NETWORK_TEST(test_negotiation),
    };

    return cmocka_run_group_tests_name("sessions", tests, NULL, NULL);
}
