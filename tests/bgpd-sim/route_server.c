/* What a route server's clients are sent, through changes of paths and policy, against a model. */
#include <stdlib.h>
#include <string.h>

#include "bgpd-sim/rib/out/group.h"
#include "bgpd-sim/rib/routing.h"
#include "bgpd-sim/rib/table/decide.h"
#include "tests/bgpd-sim/routing_tests.h"

/* Enough for every column of records to be taken, and for the groups to be indexed. */
#define CLIENTS 24
#define PREFIXES 70
#define COLORS 3
#define NOBODY CLIENTS

/* A client has no map, one that it shares with others, or one that sets a MED of its own. */
enum {
    NO_MAP,
    SHARED_MAP,
    OWN_MAP
};

struct offer {
    unsigned length; /* of its AS path; 0 if there is no offer */
    unsigned color;  /* its community is 1:COLOR */
};

struct client {
    struct bgp_router *router;
    struct bgp_source *source;
    struct offer offers[PREFIXES];
    unsigned map;
};

struct exchange {
    struct network *network;
    struct bgp_router *server;
    struct rd_random random;
    struct client clients[CLIENTS];
    unsigned refused[CLIENTS + 1]; /* the color that each map denies; the last is the shared one */
    unsigned substitutes;
};

static unsigned below(struct exchange *ix, unsigned limit)
{
    return rd_random_next(&ix->random) % limit;
}

static struct rd_prefix prefix_number(unsigned number)
{
    return (struct rd_prefix){rd_addr_ipv4(0x14000000 | number << 8), 24};
}

static void define_map(struct exchange *ix, unsigned map, unsigned color)
{
    ix->refused[map] = color;
    network_configure(ix->network, ix->server,
                      "exit\nroute-map M%u deny 10\nmatch community C%u\n"
                      "route-map M%u permit 20\nset metric %u",
                      map, color, map, map + 1);
}

static void use_map(struct exchange *ix, unsigned index, unsigned map)
{
    network_configure(ix->network, ix->server, "%sneighbor 10.0.0.%u route-map M%u out",
                      map == NO_MAP ? "no " : "", index + 2,
                      (map ?: ix->clients[index].map) == OWN_MAP ? index : CLIENTS);
    ix->clients[index].map = map;
}

static void start(struct exchange *ix, struct network *network, unsigned map)
{
    *ix = (struct exchange){
        .network = network, .server = network_router(network, 1000), .random = {map}};
    network_configure(network, ix->server, "bgp bestpath compare-routerid");
    for (unsigned color = 0; color < COLORS; color++)
        network_configure(network, ix->server, "exit\nbgp community-list standard C%u permit 1:%u",
                          color, color);
    define_map(ix, CLIENTS, 0);
    for (unsigned i = 0; i < CLIENTS; i++) {
        struct bgp_router *router = ix->clients[i].router = network_router(network, 1 + i);

        ix->clients[i].source = bgp_source_new(router, BGP_SOURCE_NETWORK,
                                               &(struct rd_addr){.family = AF_INET}, 0, router->id);
        network_join(ix->server, router);
        network_configure(network, router,
                          "no bgp enforce-first-as\nneighbor 10.0.0.1 route-map OURS out\nexit\n"
                          "route-map OURS permit 10\nmatch tag 7");
        network_configure(network, ix->server, "neighbor 10.0.0.%u route-server-client", i + 2);
        define_map(ix, i, i % COLORS);
        if (map != NO_MAP)
            use_map(ix, i, map);
    }
    network_settle(network);
}

static void offer(struct exchange *ix, unsigned index, unsigned number, struct offer offer)
{
    struct client *client = &ix->clients[index];
    struct rd_prefix prefix = prefix_number(number);
    uint8_t path[2 + 4 * 8] = {BGP_AS_SEQUENCE, offer.length}, community[] = {0, 1, 0, offer.color};
    struct bgp_attr_set set = {.has = BGP_HAS_TAG,
                               .tag = 7,
                               .weight = BGP_LOCAL_WEIGHT,
                               .next_hop.family = AF_INET,
                               .as_path = {path, 2 + 4 * offer.length},
                               .communities = {community, 4}};

    for (unsigned i = 0; i < offer.length; i++)
        rd_store32(path + 2 + 4 * i, 99);

    struct bgp_attrs *attrs = offer.length ? bgp_attrs_intern(ix->network->shared, &set) : NULL;

    bgp_rib_add(client->router, client->source, &prefix, 0, attrs);
    bgp_attrs_release(ix->network->shared, attrs);
    client->offers[number] = offer;
}

static void finish(struct exchange *ix)
{
    const struct bgp_table *table = &ix->server->rib->tables[BGP_IPV4];

    for (unsigned i = 0; i < CLIENTS; i++)
        bgp_source_drop(ix->clients[i].router, ix->clients[i].source);
    network_settle(ix->network);
    assert_int_equal(table->index.count + table->advertised.count, 0);
}

static bool passes(const struct exchange *ix, unsigned index, struct offer offer)
{
    unsigned map = ix->clients[index].map;

    return map == NO_MAP || offer.color != ix->refused[map == OWN_MAP ? index : CLIENTS];
}

/* Whose offer is the best for this client; or, for NOBODY, the best of all. */
static unsigned best_for(const struct exchange *ix, unsigned index, unsigned number)
{
    unsigned best = NOBODY;

    for (unsigned i = 0; i < CLIENTS; i++) {
        struct offer offer = ix->clients[i].offers[number];

        if (offer.length && i != index && (index == NOBODY || passes(ix, index, offer)) &&
            (best == NOBODY || offer.length < ix->clients[best].offers[number].length))
            best = i;
    }
    return best;
}

static const struct bgp_path *received(const struct client *client, unsigned number)
{
    struct rd_prefix prefix = prefix_number(number);
    const struct bgp_dest *dest = bgp_rib_find(client->router, &prefix);

    for (const struct bgp_path *path = dest ? dest->paths : NULL; path; path = path->next)
        if (path->source->peer && bgp_path_listed(path))
            return path;
    return NULL;
}

/* The row of a listing names the prefix, and then the next hop, which is the sender's address. */
static unsigned listed_sender(const char *listing, unsigned number)
{
    struct rd_prefix prefix = prefix_number(number);
    const char *row = strstr(listing, rd_prefix_text(&prefix));

    return row ? strtoul(strstr(row, "10.0.0.") + strlen("10.0.0."), NULL, 10) - 2 : NOBODY;
}

static void check_client(struct exchange *ix, unsigned index)
{
    const struct client *client = &ix->clients[index];
    const char *listing = network_command(
        ix->network, ix->server, "show ip bgp neighbors 10.0.0.%u advertised-routes", index + 2);
    unsigned sent = 0;

    for (unsigned number = 0; number < PREFIXES; number++) {
        unsigned wanted = best_for(ix, index, number), best = best_for(ix, NOBODY, number);
        const struct bgp_path *path = received(client, number);

        assert_int_equal(path ? bgp_path_neighbor_as(path) - 1 : NOBODY, wanted);
        if (path && client->map != NO_MAP)
            assert_int_equal(path->attrs->med, 1 + (client->map == OWN_MAP ? index : CLIENTS));
        ix->substitutes += path && wanted != best;
        /* It is sent its own, and drops it as a loop. */
        if (!path && best == index && passes(ix, index, client->offers[number]))
            wanted = index;
        assert_int_equal(listed_sender(listing, number), wanted);
        sent += wanted != NOBODY;
    }
    assert_int_equal(
        bgp_routing_peer_counts(network_peer(ix->server, client->router), BGP_IPV4).sent, sent);
}

static void check(struct exchange *ix)
{
    network_settle(ix->network);
    for (unsigned i = 0; i < CLIENTS; i++)
        check_client(ix, i);
}

static void change(struct exchange *ix, bool of_policy)
{
    /* The first prefixes gather crowds of paths, and the last have one or none. */
    unsigned index = below(ix, CLIENTS), number = below(ix, 1 + below(ix, 1 + below(ix, PREFIXES)));
    unsigned kind = of_policy ? below(ix, 40) : 9, map = below(ix, 3);

    if (kind == 0)
        define_map(ix, below(ix, 4) ? index : CLIENTS, below(ix, COLORS));
    else if (kind == 1 && map != ix->clients[index].map)
        use_map(ix, index, map);
    else if (kind == 2)
        network_command(ix->network, ix->server, "clear bgp 10.0.0.%u%s", index + 2,
                        map ? " out" : "");
    else if (kind < 9)
        network_run(ix->network, rd_msec(below(ix, 30)));
    else
        offer(ix, index, below(ix, 4) ? number : PREFIXES - 1 - number / 4,
              (struct offer){below(ix, 4), below(ix, COLORS)});
}

static void test_each_client_gets_the_best_path_that_suits_it(void **state)
{
    for (unsigned map = NO_MAP; map <= OWN_MAP; map++) {
        struct exchange ix;

        start(&ix, network_new(), map);
        for (unsigned round = 0; round < 24; round++) {
            for (unsigned steps = round % 2 ? 3 : 100; steps--;)
                change(&ix, round % 4 == 2);
            if (round % 4 == 2)
                network_run(ix.network, rd_seconds(150));
            check(&ix);
        }
        assert_true(ix.substitutes > 100);
        finish(&ix);
        network_free(ix.network);
    }
}

static unsigned group_of(const struct exchange *ix, unsigned index)
{
    return bgp_routing_peer_counts(network_peer(ix->server, ix->clients[index].router), BGP_IPV4)
        .update_group;
}

static void test_a_client_leaves_its_group_only_for_another_path_and_is_sent_only_that(void **state)
{
    struct exchange ix;

    start(&ix, *state, SHARED_MAP);
    for (unsigned number = 0; number < PREFIXES; number++)
        offer(&ix, number % CLIENTS, number, (struct offer){1, 1});
    check(&ix);
    assert_int_equal(group_of(&ix, 0), group_of(&ix, 1));

    uint64_t before = ix.server->updates_sent;

    offer(&ix, 1, 0, (struct offer){2, 1});
    check(&ix);
    assert_int_equal(ix.server->updates_sent, before + 1);
    assert_int_not_equal(group_of(&ix, 0), group_of(&ix, 1));
    assert_int_equal(group_of(&ix, 1), group_of(&ix, 2));

    const char *detail = network_command(ix.network, ix.server, "show ip bgp 20.0.0.0/24");

    assert_non_null(strstr(detail, "peers:\n  10.0.0.3 "));

    /* Even where duplicates are allowed, a path that nobody is sent causes none. */
    network_configure(ix.network, ix.server, "no bgp suppress-duplicates");
    offer(&ix, 2, 0, (struct offer){3, 1});
    check(&ix);
    assert_int_equal(ix.server->updates_sent, before + 1);
    finish(&ix);
}

static void test_groups_that_only_filter_share_one_record(void **state)
{
    struct exchange ix;

    start(&ix, *state, OWN_MAP);
    for (unsigned i = 0; i < CLIENTS; i++)
        network_configure(ix.network, ix.server, "exit\nroute-map M%u permit 20\nno set metric", i);
    network_run(ix.network, rd_seconds(10));
    for (unsigned length = 1; length <= 3; length++) {
        for (unsigned number = 0; number < PREFIXES; number++)
            offer(&ix, number % CLIENTS, number, (struct offer){length, number % COLORS});
        network_settle(ix.network);
        assert_int_equal(ix.server->rib->tables[BGP_IPV4].advertised.count, (PREFIXES + 63) / 64);
    }
    finish(&ix);
}

static void test_dense_sets_agree_with_plain_ones(void **state)
{
    enum {
        WORDS = 200
    };
    struct rd_random random = {1};
    struct bgp_dense_set set = {0};
    struct bgp_idset plain = {0}, copy = {0};

    for (unsigned step = 0; step < 20000; step++) {
        /* Empty words are rare at first, and nearly all in the end. */
        uint64_t word = rd_random_below(&random, 18000) < step ? 0
                        : rd_random_below(&random, 4)          ? UINT64_MAX
                                                               : rd_random_next(&random);
        uint32_t index = rd_random_below(&random, WORDS), twin;

        bgp_dense_set_word(&set, index, word);
        bgp_idset_set_word(&plain, index, word);
        index = twin = rd_random_below(&random, WORDS);
        assert_int_equal(bgp_dense_word(&set, index), bgp_idset_word(&plain, index));
        assert_int_equal(bgp_dense_next_word(&set, &index), bgp_idset_next_word(&plain, &twin));
        assert_int_equal(index, twin);
        if (step % 500 == 0) {
            bgp_dense_add_to(&set, &copy);
            assert_int_equal(bgp_idset_count(&copy), bgp_idset_count(&plain));
            bgp_idset_clear(&copy);
        }
    }
    bgp_dense_clear(&set);
    bgp_idset_clear(&plain);
}

int run_route_server_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_client_gets_the_best_path_that_suits_it),
        NETWORK_TEST(test_a_client_leaves_its_group_only_for_another_path_and_is_sent_only_that),
        NETWORK_TEST(test_groups_that_only_filter_share_one_record),
        cmocka_unit_test(test_dense_sets_agree_with_plain_ones),
    };

    return cmocka_run_group_tests_name("route server", tests, NULL, NULL);
}
