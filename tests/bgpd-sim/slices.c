/* Work that is cut into slices ends as if it had been done in one piece. */
#include <string.h>

#include "bgpd-sim/rib/routing.h"
#include "bgpd-sim/rib/table/crowd.h"
#include "bgpd-sim/session/session.h"
#include "tests/bgpd-sim/routing_tests.h"

#define MOST_PATHS 150
#define NEIGHBOR_ASES 9

/* r1 sends all paths to r2, and the best of each AS to r3. */
struct rig {
    struct bgp_router *sender, *all, *per_as;
    struct bgp_source *source;
    struct rd_prefix prefix;
    struct rd_random random;
};

static struct bgp_attrs *attrs_of(struct bgp_router *router, uint32_t as, uint32_t med,
                                  uint32_t hop)
{
    uint8_t path[6] = {BGP_AS_SEQUENCE, 1};

    rd_store32(path + 2, as);
    return bgp_attrs_intern(router->shared,
                            &(struct bgp_attr_set){.has = BGP_HAS_MED,
                                                   .med = med,
                                                   .next_hop = rd_addr_ipv4(0x0b000000 + hop),
                                                   .as_path = {path, sizeof(path)}});
}

static struct bgp_source *new_source(struct bgp_router *router)
{
    struct rd_addr address = rd_addr_ipv4(0x0a010001);

    return bgp_source_new(router, BGP_SOURCE_RECORDED, &address, 100, 1);
}

static void change_a_path(struct rig *rig, unsigned percent_full)
{
    uint32_t id = rd_random_below(&rig->random, MOST_PATHS);
    struct bgp_attrs *attrs =
        attrs_of(rig->sender, 100 + rd_random_below(&rig->random, NEIGHBOR_ASES),
                 rd_random_below(&rig->random, 4), id);

    bgp_rib_add(rig->sender, rig->source, &rig->prefix, id,
                rd_random_below(&rig->random, 100) < percent_full ? attrs : NULL);
    bgp_attrs_release(rig->sender->shared, attrs);
}

static const struct bgp_path *paths_at(const struct rig *rig, const struct bgp_router *router)
{
    const struct bgp_dest *dest = bgp_rib_find(router, &rig->prefix);

    return dest ? dest->paths : NULL;
}

static bool is_best_of_its_as(const struct rig *rig, const struct bgp_path *path)
{
    enum bgp_reason step;

    for (const struct bgp_path *other = paths_at(rig, rig->sender); other; other = other->next)
        if (other != path && bgp_path_neighbor_as(other) == bgp_path_neighbor_as(path) &&
            bgp_path_beats(rig->sender, other, path, &step))
            return false;
    return true;
}

static void assert_has_been_sent(const struct rig *rig, const struct bgp_router *receiver)
{
    unsigned count = 0;

    for (const struct bgp_path *path = paths_at(rig, rig->sender); path; path = path->next) {
        const struct bgp_path *copy = paths_at(rig, receiver);

        if (receiver == rig->per_as && !is_best_of_its_as(rig, path))
            continue;
        while (copy && bgp_path_rx_id(copy) != path->tx_id)
            copy = copy->next;
        assert_non_null(copy);
        assert_int_equal(copy->attrs->med, path->attrs->med);
        assert_int_equal(bgp_path_neighbor_as(copy), bgp_path_neighbor_as(path));
        count++;
    }
    assert_int_equal(bgp_routing_table_counts(receiver, BGP_IPV4).paths, count);
}

static void test_add_path_peers_follow_each_change_of_a_large_crowd(void **state)
{
    static const unsigned percent_full[] = {90, 50, 22, 5};
    struct rig rig = {.prefix = prefix_from("192.0.2.0/24")};
    unsigned ranked = 0;

    rig.sender = network_router(*state, 1);
    network_join(rig.sender, rig.all = network_router(*state, 1));
    network_join(rig.sender, rig.per_as = network_router(*state, 1));
    network_configure(*state, rig.sender,
                      "neighbor 10.0.0.2 addpath-tx-all-paths\n"
                      "neighbor 10.0.0.3 addpath-tx-bestpath-per-AS");
    network_run(*state, rd_seconds(10));
    rig.source = new_source(rig.sender);
    for (unsigned round = 0; round < 2400; round++) {
        for (unsigned left = 1 + rd_random_below(&rig.random, 4); left; left--)
            change_a_path(&rig, percent_full[round / 150 % RD_COUNT(percent_full)]);
        if (round == 1200)
            network_configure(*state, rig.sender, "maximum-paths 3\nbgp bestpath compare-routerid");
        if (round % 333 == 0)
            network_command(*state, rig.sender, "clear bgp *");
        network_run(*state, rd_seconds(round % 333 ? 1 : 300));
        assert_has_been_sent(&rig, rig.all);
        assert_has_been_sent(&rig, rig.per_as);

        const struct bgp_dest *dest = bgp_rib_find(rig.sender, &rig.prefix);
        const struct bgp_crowd *crowd =
            dest ? bgp_crowd_of(bgp_table_of(rig.sender, &rig.prefix), dest) : NULL;

        ranked += crowd && crowd->ranking;
    }
    assert_in_range(ranked, 1000, 2200);
    bgp_source_drop(rig.sender, rig.source);
    network_settle(*state);
    assert_has_been_sent(&rig, rig.all);
}

static struct rd_prefix numbered(uint32_t number)
{
    return (struct rd_prefix){rd_addr_ipv4(0x14000000 + (number << 8)), 24};
}

static size_t prefixes_at(const struct bgp_router *router)
{
    return bgp_routing_table_counts(router, BGP_IPV4).prefixes;
}

static bool has_had_backlog(struct network *network, struct bgp_router *router)
{
    return strstr(network_command(network, router, "show thread cpu"), "bgp_backlog_step") != NULL;
}

#define ROUTES 9000
#define EVEN_ONLY                                                                   \
    "access-list EVEN permit 20.0.0.0 0.255.254.255\nroute-map M permit 10\nmatch " \
    "ip address EVEN"

/* The map looks at each prefix, so each counts, and one UPDATE outlasts a slice. */
static void test_a_backlog_loses_and_reorders_nothing(void **state)
{
    struct bgp_router *sender = network_router(*state, 1), *receiver = network_router(*state, 2);
    struct bgp_source *source = new_source(sender);
    struct bgp_attrs *attrs = attrs_of(sender, 100, 0, 1);

    network_join(sender, receiver);
    network_configure(*state, receiver,
                      "neighbor 10.0.0.1 route-map M in\nneighbor 10.0.0.1 soft-reconfiguration "
                      "inbound\nexit\n" EVEN_ONLY);
    network_run(*state, rd_seconds(10));
    for (uint32_t number = 0; number < ROUTES; number++)
        bgp_rib_add(sender, source, (struct rd_prefix[]){numbered(number)}, 0, attrs);
    network_settle(*state);
    assert_true(has_had_backlog(*state, receiver));
    assert_int_equal(bgp_routing_table_counts(receiver, BGP_IPV4).paths, ROUTES / 2);
    assert_int_equal(prefixes_at(receiver), ROUTES);

    network_configure(*state, receiver, "exit\nroute-map M permit 20");
    network_run(*state, rd_seconds(10));
    assert_int_equal(bgp_routing_table_counts(receiver, BGP_IPV4).paths, ROUTES);

    /* The limit is passed in the middle of a backlog. */
    network_configure(*state, receiver, "neighbor 10.0.0.1 maximum-prefix %u", ROUTES + 3000);
    for (uint32_t number = ROUTES; number < 2 * ROUTES; number++)
        bgp_rib_add(sender, source, (struct rd_prefix[]){numbered(number)}, 0, attrs);
    network_run(*state, rd_seconds(10));
    assert_false(bgp_peer_is_established(network_peer(receiver, sender)));
    assert_int_equal(prefixes_at(receiver), 0);
    assert_false(bgp_rib_busy(receiver));
    bgp_attrs_release(sender->shared, attrs);
    bgp_source_drop(sender, source);
}

struct hang_up {
    struct event_timer timer;
    struct bgp_peer *peer;
};

/* Right behind the last UPDATE. */
static void hang_up_now(struct event_timer *timer)
{
    struct bgp_peer *peer = rd_container_of(timer, struct hang_up, timer)->peer;

    if (bgp_rib_busy(peer->router))
        event_timer_start(peer->router->loop, timer, rd_nsec(0));
    else
        bgp_session_abort(peer);
}

static void test_a_restarting_peer_is_heard_to_the_end(void **state)
{
    struct network *network = *state;
    struct bgp_router *sender = network_router(network, 1), *receiver = network_router(network, 2);
    struct bgp_peer *peer = network_join(sender, receiver);
    struct bgp_source *source = new_source(sender);
    struct bgp_attrs *attrs = attrs_of(sender, 100, 0, 1);
    struct hang_up hang_up = {.peer = peer};

    network_configure(network, sender, "bgp graceful-restart");
    network_configure(network, receiver, "neighbor 10.0.0.1 route-map M in\nexit\n" EVEN_ONLY);
    network_run(network, rd_seconds(10));
    for (uint32_t number = 0; number < ROUTES; number++)
        bgp_rib_add(sender, source, (struct rd_prefix[]){numbered(number)}, 0, attrs);
    event_timer_init(&hang_up.timer, hang_up_now);
    event_timer_start(network->loop, &hang_up.timer, rd_nsec(0));
    network_run(network, rd_msec(100));
    assert_true(has_had_backlog(network, receiver));
    assert_false(bgp_peer_is_established(network_peer(receiver, sender)));
    assert_int_equal(prefixes_at(receiver), ROUTES / 2);
    bgp_attrs_release(sender->shared, attrs);
    bgp_source_drop(sender, source);
}

/* One word of dests is more work than a slice, so groups fall behind while dests come and go. */
static void test_postponed_exports_reach_every_group(void **state)
{
    struct bgp_router *sender = network_router(*state, 1), *receivers[NETWORK_MOST_ROUTERS - 1];
    struct bgp_source *source = new_source(sender);
    struct bgp_attrs *attrs = attrs_of(sender, 100, 0, 1);

    for (unsigned i = 0; i < RD_COUNT(receivers); i++) {
        network_join(sender, receivers[i] = network_router(*state, 1000 + i));
        network_configure(*state, sender,
                          "neighbor 10.0.0.%u route-map M%u out\nexit\nroute-map M%u permit 10\n"
                          "match ip address EVEN",
                          2 + i, i, i);
    }
    network_configure(*state, sender, "exit\n" EVEN_ONLY);
    network_run(*state, rd_seconds(10));
    for (int kept = 4000; kept >= 0; kept -= 2000) {
        for (int number = 0; number < 4000; number++)
            bgp_rib_add(sender, source, (struct rd_prefix[]){numbered(number)}, 0,
                        number < kept ? attrs : NULL);
        network_settle(*state);
        for (unsigned i = 0; i < RD_COUNT(receivers); i++)
            assert_int_equal(prefixes_at(receivers[i]), kept / 2);
    }
    bgp_attrs_release(sender->shared, attrs);
    bgp_source_drop(sender, source);
}

int run_slice_tests(void)
{
    const struct CMUnitTest tests[] = {
        NETWORK_TEST(test_add_path_peers_follow_each_change_of_a_large_crowd),
        NETWORK_TEST(test_a_backlog_loses_and_reorders_nothing),
        NETWORK_TEST(test_a_restarting_peer_is_heard_to_the_end),
        NETWORK_TEST(test_postponed_exports_reach_every_group),
    };

    return cmocka_run_group_tests_name("slices", tests, NULL, NULL);
}
