/* Finding and walking dests, as tables grow into a tree and empty again, against an array of ids.
 */
#include "bgpd-sim/rib/table/index.h"
#include "tests/bgpd-sim/routing_tests.h"

#define PREFIXES (3 * BGP_DESTS_PER_CHUNK)

struct model {
    struct bgp_table *table;
    bool present[PREFIXES];
    uint32_t ids[PREFIXES];
};

/* In ascending order. Pairs differ only in length, and IPv6 ones only in their second half. */
static struct rd_prefix numbered(const struct model *model, uint32_t number)
{
    struct rd_prefix prefix = {.addr.family = bgp_families[model->table->family].af};
    unsigned size = rd_family_bytes(prefix.addr.family);

    rd_store32(prefix.addr.bytes + size - 4, number / 2 << 8);
    prefix.length = 8 * (size - 1) + number % 2;
    return prefix;
}

static void set_present(struct model *model, uint32_t number, bool present)
{
    struct rd_prefix prefix = numbered(model, number);

    assert_int_equal(bgp_table_find(model->table, &prefix),
                     model->present[number] ? model->ids[number] : BGP_NO_ID);
    if (present)
        model->ids[number] = bgp_table_find_or_add(model->table, &prefix);
    else if (model->present[number])
        bgp_table_trim(model->table, model->ids[number]);
    model->present[number] = present;
}

static void check_walk(const struct model *model)
{
    struct rd_btree_cursor cursor;
    struct rd_prefix last = {0};

    for (uint32_t number = 0; number < PREFIXES; number++) {
        if (!model->present[number])
            continue;
        assert_true(bgp_prefix_map_after(bgp_table_in_order(model->table), &last, &cursor));
        assert_int_equal(cursor.value->number - 1, model->ids[number]);
        last = numbered(model, number);
    }
    assert_false(bgp_prefix_map_after(bgp_table_in_order(model->table), &last, &cursor));
}

static void test_indexes_agree_with_an_array(void **state)
{
    static const uint32_t spans[] = {2, 20, 300, 1500, PREFIXES, 50, PREFIXES, 1};
    static struct model models[BGP_FAMILIES];
    struct bgp_router *router = network_router(*state, 1);
    struct rd_random random = {1};

    for (int family = 0; family < BGP_FAMILIES; family++)
        models[family].table = &router->rib->tables[family];
    for (size_t round = 0; round < RD_COUNT(spans); round++) {
        for (unsigned step = 0; step < 20000; step++) {
            struct model *model = &models[rd_random_below(&random, BGP_FAMILIES)];

            set_present(model, rd_random_below(&random, spans[round]), rd_random_below(&random, 3));
            if (step % 499 < 3)
                check_walk(model);
        }
        for (struct model *model = models; model < models + BGP_FAMILIES; model++) {
            for (uint32_t number = 0; number < PREFIXES; number++)
                set_present(model, number, false);
            check_walk(model);
        }
    }
}

int run_index_tests(void)
{
    const struct CMUnitTest tests[] = {NETWORK_TEST(test_indexes_agree_with_an_array)};

    return cmocka_run_group_tests_name("indexes", tests, NULL, NULL);
}
