/* Prefixes with many paths, whose selection takes short cuts, against selection from scratch. */
#include "bgpd-sim/rib/table/crowd.h"
#include "bgpd-sim/rib/table/source.h"
#include "tests/bgpd-sim/routing_tests.h"

#define SOURCES 60
#define PATH_IDS 3

struct rig {
    struct network *network;
    struct bgp_router *router;
    struct bgp_table *table;
    struct rd_prefix prefix;
    struct rd_random random;
    unsigned meds; /* how many different ones */
    struct bgp_source *sources[SOURCES];
    struct bgp_attrs *expected[SOURCES][PATH_IDS];
    unsigned short_cuts, indexed;
};

static unsigned below(struct rig *rig, unsigned limit)
{
    return rd_random_next(&rig->random) % limit;
}

static void add_source(struct rig *rig, unsigned index)
{
    struct rd_addr address = rd_addr_ipv4(0x0a010000 + index);

    rig->sources[index] = bgp_source_new(rig->router, BGP_SOURCE_RECORDED, &address,
                                         index % 7 ? 100 + index % 5 : 1, 1 + below(rig, 20));
    for (unsigned id = 0; id < PATH_IDS; id++)
        rig->expected[index][id] = NULL;
}

static void start(struct rig *rig, struct network *network, const char *lines, unsigned meds)
{
    *rig = (struct rig){.network = network,
                        .router = network_router(network, 1),
                        .prefix = prefix_from("192.0.2.0/24"),
                        .random = {network->count},
                        .meds = meds};
    rig->table = bgp_table_of(rig->router, &rig->prefix);
    network_configure(network, rig->router, "%s", lines);
    for (unsigned i = 0; i < SOURCES; i++)
        add_source(rig, i);
}

static void finish(struct rig *rig)
{
    for (unsigned i = 0; i < SOURCES; i++)
        bgp_source_drop(rig->router, rig->sources[i]);
    assert_true(bgp_rib_settle(rig->router));
    assert_int_equal(rig->table->paths, 0);
    assert_int_equal(rig->table->crowds.count, 0);
}

static void announce(struct rig *rig, unsigned index, unsigned id)
{
    struct bgp_shared *shared = rig->router->shared;
    uint8_t path[2 + 4 * 4] = {BGP_AS_SEQUENCE, 1 + below(rig, 4)};
    struct bgp_attr_set set = {.has = BGP_HAS_MED | BGP_HAS_LOCAL_PREF,
                               .med = below(rig, rig->meds),
                               .local_pref = below(rig, 40) ? 100 : 200,
                               .origin = below(rig, 2),
                               .next_hop = rig->sources[index]->address,
                               .as_path = {path, 2 + 4 * path[1]}};

    rd_store32(path + 2, 100 + index % 5);
    struct bgp_attrs *attrs = rig->expected[index][id] = bgp_attrs_intern(shared, &set);

    /* A copy as received moves a path into a larger block. */
    set.weight = !below(rig, 8);
    struct bgp_attrs *received = bgp_attrs_intern(shared, &set);

    assert_true(bgp_path_put(rig->table, rig->sources[index], &rig->prefix, id, attrs, received));
    bgp_attrs_release(shared, attrs);
    bgp_attrs_release(shared, received);
}

static void change(struct rig *rig, unsigned percent_full)
{
    unsigned index = below(rig, SOURCES), id = below(rig, PATH_IDS);

    if (!below(rig, 50)) {
        bgp_source_drop(rig->router, rig->sources[index]);
        add_source(rig, index);
    } else if (below(rig, 100) < percent_full) {
        announce(rig, index, id);
    } else {
        bgp_rib_withdraw(rig->router, rig->sources[index], &rig->prefix, id);
        rig->expected[index][id] = NULL;
    }
}

static void assert_paths_are_as_expected(const struct rig *rig, const struct bgp_dest *dest)
{
    unsigned wanted = 0, count = 0, best = 0;

    for (unsigned i = 0; i < SOURCES * PATH_IDS; i++)
        wanted += rig->expected[i / PATH_IDS][i % PATH_IDS] != NULL;
    for (const struct bgp_path *path = dest ? dest->paths : NULL; path; path = path->next) {
        unsigned index = rd_addr_number(&path->source->address) & 0xffff;

        assert_ptr_equal(path->attrs, rig->expected[index][bgp_path_rx_id(path)]);
        assert_false(path->flags & BGP_PATH_CHANGED);
        best += !!(path->flags & BGP_PATH_BEST);
        count++;
    }
    assert_int_equal(count, wanted);
    assert_int_equal(best, count > 0);
}

static void select_and_check(struct rig *rig)
{
    struct bgp_dest *dest = (struct bgp_dest *)bgp_rib_find(rig->router, &rig->prefix);
    struct bgp_contest naive = dest ? bgp_decide_best(rig->router, dest) : (struct bgp_contest){0};
    const struct bgp_crowd *crowd = dest ? bgp_crowd_of(rig->table, dest) : NULL;

    rig->short_cuts += crowd && !crowd->unsettled;
    rig->indexed += crowd && crowd->index.count;
    assert_true(bgp_rib_settle(rig->router));
    assert_paths_are_as_expected(rig, bgp_rib_find(rig->router, &rig->prefix));
    if (!naive.leader)
        return;
    assert_ptr_equal(bgp_dest_best(rig->router, dest), naive.leader);
    /* Once it has been chosen, a path wins its ties by age. */
    assert_int_equal(RD_MIN(dest->reason, BGP_BY_AGE), RD_MIN(naive.reason, BGP_BY_AGE));
    /* A ranked crowd uses no path that it should not, and takes on others a moment later. */
    for (const struct bgp_path *path = dest->paths; path; path = path->next)
        if (path->flags & BGP_PATH_MULTIPATH && rig->meds == 1)
            assert_true(bgp_path_could_accompany(rig->router, BGP_IPV4, path, naive.leader) ||
                        path->source == naive.leader->source);
    if (rig->table->reviews && below(rig, 4))
        return;
    if (rig->table->reviews)
        network_run(rig->network, rd_msec(100));
    assert_false(bgp_decide_multipath(rig->router, dest, naive.leader));
}

static void test_short_cuts_choose_what_a_full_selection_would(void **state)
{
    static const char *const settings[] = {
        "bgp bestpath compare-routerid", "no bgp bestpath compare-routerid",
        "bgp deterministic-med", "bgp always-compare-med",
        "bgp bestpath as-path multipath-relax\nmaximum-paths 4\nmaximum-paths ibgp 2"};
    static const unsigned percent_full[] = {90, 50, 15, 2};
    struct rig rig;

    for (size_t i = 0; i < 2 * RD_COUNT(settings); i++) {
        start(&rig, *state, settings[i / 2], i % 2 ? 3 : 1);
        for (unsigned round = 0; round < 4000; round++) {
            for (unsigned left = 1 + below(&rig, 3); left; left--)
                change(&rig, percent_full[round / 500 % RD_COUNT(percent_full)]);
            select_and_check(&rig);
        }
        assert_in_range(rig.short_cuts, 1000, 4000);
        assert_in_range(rig.indexed, 1000, 4000);
        finish(&rig);
    }
}

static void test_identifiers_can_run_out_in_an_indexed_crowd(void **state)
{
    struct rig rig;

    start(&rig, *state, "bgp bestpath compare-routerid", 1);
    for (unsigned i = 0; i < SOURCES * PATH_IDS; i++)
        announce(&rig, i / PATH_IDS, i % PATH_IDS);
    for (unsigned round = 0; round < 70000; round++) {
        if (round % 1000 == 0)
            select_and_check(&rig);
        bgp_rib_withdraw(rig.router, rig.sources[round % SOURCES], &rig.prefix, 0);
        announce(&rig, round % SOURCES, 0);
    }
    select_and_check(&rig);
    assert_in_range(rig.indexed, 60, 71);
    finish(&rig);
}

static void test_a_stale_path_goes_after_any_number_of_markers(void **state)
{
    static const unsigned counts[] = {1, 126, 127, 128, 129, 255, 256, 257, 1000};
    struct rig rig;

    start(&rig, *state, "bgp bestpath compare-routerid", 1);
    for (size_t i = 0; i < 2 * RD_COUNT(counts); i++) {
        announce(&rig, 0, 0);
        for (unsigned left = counts[i / 2]; left; left--) {
            bgp_source_mark_stale(rig.router, rig.sources[0], BGP_IPV4);
            announce(&rig, 0, 1);
            if (i % 2 || left == 1)
                bgp_source_sweep(rig.router, rig.sources[0], 1 << BGP_IPV4);
        }
        rig.expected[0][0] = NULL;
        assert_true(bgp_rib_settle(rig.router));
        assert_paths_are_as_expected(&rig, bgp_rib_find(rig.router, &rig.prefix));
    }
    finish(&rig);
}

int run_crowd_tests(void)
{
    const struct CMUnitTest tests[] = {
        NETWORK_TEST(test_short_cuts_choose_what_a_full_selection_would),
        NETWORK_TEST(test_identifiers_can_run_out_in_an_indexed_crowd),
        NETWORK_TEST(test_a_stale_path_goes_after_any_number_of_markers),
    };

    return cmocka_run_group_tests_name("crowds", tests, NULL, NULL);
}
