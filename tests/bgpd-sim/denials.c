/* Outbound policies that deny everything take a short cut, and those that only look so must not. */
#include <string.h>

#include "bgpd-sim/rib/origin/local.h"
#include "bgpd-sim/rib/routing.h"
#include "tests/bgpd-sim/routing_tests.h"

#define ROUTES 300
#define LIST "neighbor 10.0.0.2 prefix-list L out\nexit\n"
#define MAP "neighbor 10.0.0.2 route-map M out\nexit\n"

static void test_only_a_denial_of_everything_sends_nothing(void **state)
{
    static const struct {
        const char *lines;
        unsigned sent;
        const char *command, *shown;
    } cases[] = {
        {LIST "ip prefix-list L deny any", 0, "show ip prefix-list detail L", "hit count: 300"},
        {LIST "ip prefix-list L deny 0.0.0.0/0 le 32\nip prefix-list L permit any", 0, NULL, NULL},
        {LIST "ip prefix-list L deny 0.0.0.0/0 le 23\nip prefix-list L permit any", ROUTES, NULL,
         NULL},
        {LIST "ip prefix-list L deny 0.0.0.0/0 ge 25\nip prefix-list L permit any", ROUTES, NULL,
         NULL},
        {LIST "ip prefix-list L permit 20.1.0.0/24\nip prefix-list L deny any", 1, NULL, NULL},
        {LIST "ip prefix-list L description only", ROUTES, NULL, NULL},
        {LIST "ip prefix-list OTHER permit any", 0, NULL, NULL},
        {MAP "route-map M deny 10\nroute-map M permit 20", 0, NULL, NULL},
        {MAP "route-map M deny 10\nmatch tag 7\nroute-map M permit 20", ROUTES, NULL, NULL},
        {MAP "route-map OTHER permit 10", 0, NULL, NULL},
        {"bgp ebgp-requires-policy", 0, NULL, NULL},
        {"neighbor 10.0.0.2 default-originate\n" LIST "ip prefix-list L deny any", 1, NULL, NULL},
    };

    for (size_t i = 0; i < RD_COUNT(cases); i++) {
        struct network *network = network_new();
        struct bgp_router *router = network_router(network, 1), *far = network_router(network, 2);

        network_join(router, far);
        network_configure(network, router, "%s", cases[i].lines);
        network_run(network, rd_seconds(10));
        for (unsigned number = 0; number < ROUTES; number++)
            bgp_network_configure(router,
                                  &(struct rd_prefix){rd_addr_ipv4(0x14000000 | number << 8), 24},
                                  &(struct bgp_network_settings){0});
        network_settle(network);
        assert_int_equal(bgp_routing_table_counts(far, BGP_IPV4).prefixes, cases[i].sent);
        if (cases[i].command)
            assert_non_null(
                strstr(network_command(network, router, "%s", cases[i].command), cases[i].shown));
        network_free(network);
    }
}

int run_denial_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_a_denial_of_everything_sends_nothing),
    };

    return cmocka_run_group_tests_name("denials", tests, NULL, NULL);
}
