/* The hash table and what is built on it, and hooks. */
#include "tests/base/suites.h"

#include <rondo/base/ageing.h>
#include <rondo/base/hook.h>
#include <rondo/base/name.h>
#include <rondo/base/random.h>

#define NODES 40000

static struct rd_ageing_node nodes[NODES];

/* Pairs of nodes share a hash. */
static uint32_t hash_of(const struct rd_hash *table, size_t index)
{
    index /= 2;
    return rd_hash_bytes(table, &index, sizeof(index));
}

static bool holds(const struct rd_hash *table, size_t index)
{
    struct rd_hash_node *node = rd_hash_first(table, hash_of(table, index));

    while (node && node != &nodes[index].hashed)
        node = rd_hash_next(node);
    return node != NULL;
}

static void table_grows_and_shrinks(void **state)
{
    static const unsigned percent_added[] = {95, 2, 60};
    static bool present[NODES];
    struct rd_hash *table = rd_hash_new("Test");
    struct rd_random random = {1};
    size_t count = 0;

    for (size_t turn = 0; turn < 4 * NODES * RD_COUNT(percent_added); turn++) {
        size_t i = rd_random_below(&random, NODES);
        bool add = rd_random_below(&random, 100) < percent_added[turn / NODES / 4];

        assert_int_equal(holds(table, i), present[i]);
        if (add && !present[i])
            rd_hash_insert(table, &nodes[i].hashed, hash_of(table, i));
        else if (!add && present[i])
            rd_hash_remove(table, &nodes[i].hashed);
        count += add - present[i];
        present[i] = add;
        assert_int_equal(rd_hash_count(table), count);
        if (turn % 100 == 0)
            assert_in_range(rd_hash_stats(table).buckets, count, 3 * count + 4);
    }
    for (size_t i = 0; i < NODES; i++)
        if (present[i])
            rd_hash_remove(table, &nodes[i].hashed);
    assert_int_equal(rd_hash_stats(table).empty_buckets, 4);
    assert_int_equal(rd_hash_stats(table).longest_chain, 0);
    rd_hash_free(table);
}

static void statistics_are_exact_and_summed_by_name(void **state)
{
    struct rd_hash *tables[] = {rd_hash_new("B"), rd_hash_new("A"), rd_hash_new("B")};
    struct rd_hash_stats stats;

    for (unsigned i = 0; i < 30; i++) {
        rd_hash_insert(tables[0], &nodes[i].hashed, 12345);
        stats = rd_hash_stats(tables[0]);
        assert_int_equal(stats.longest_chain, RD_MIN(i + 1, RD_HASH_LONGEST_REPORTED));
        assert_int_equal(stats.empty_buckets, stats.buckets - 1);
    }
    for (unsigned i = 12; i < 30; i++)
        rd_hash_remove(tables[0], &nodes[i].hashed);
    rd_hash_insert(tables[2], &nodes[30].hashed, 1);
    assert_true(rd_hash_stats_next(NULL, &stats));
    assert_string_equal(stats.name, "A");
    assert_true(rd_hash_stats_next(stats.name, &stats));
    assert_true(stats.tables == 2 && stats.entries == 13 && stats.longest_chain == 12);
    assert_false(rd_hash_stats_next(stats.name, &stats));
    for (size_t i = 0; i < RD_COUNT(tables); i++)
        rd_hash_free(tables[i]);
}

static void expect_in_order(void *next, struct rd_ageing_node *node)
{
    assert_ptr_equal(node, &nodes[(*(size_t *)next)++]);
}

static void entries_expire_by_age_in_bounded_steps(void **state)
{
    struct rd_ageing ageing;
    size_t next = 2;

    rd_ageing_init(&ageing, "Ageing");
    for (int i = 0; i < 100; i++)
        rd_ageing_insert(&ageing, &nodes[i], hash_of(ageing.table, i), rd_seconds(i));
    rd_ageing_touch(&ageing, &nodes[0], rd_seconds(100));
    rd_ageing_remove(&ageing, &nodes[1]);
    assert_true(rd_ageing_expire(&ageing, rd_seconds(21), 10, expect_in_order, &next));
    assert_int_equal(next, 12);
    assert_false(rd_ageing_expire(&ageing, rd_seconds(21), 10, expect_in_order, &next));
    assert_true(next == 22 && !holds(ageing.table, 21) && holds(ageing.table, 22));
    assert_false(rd_ageing_expire(&ageing, rd_seconds(99), 1000, expect_in_order, &next));
    assert_ptr_equal(rd_ageing_oldest(&ageing), &nodes[0]);
    rd_ageing_finish(&ageing);
}

static void equal_names_are_equal_pointers(void **state)
{
    const char *name = rd_name_intern("eth0"), *slot = NULL;

    assert_true(rd_name_set(&slot, (char[]){"eth0"}));
    assert_ptr_equal(slot, name);
    rd_name_unref(name);
    assert_false(rd_name_set(&slot, slot));
    name = rd_name_ref(slot);
    assert_true(rd_name_set(&slot, "eth1"));
    assert_string_equal(name, "eth0");
    assert_true(rd_name_set(&slot, NULL));
    rd_name_unref(name);
}

RD_HOOK(trace_hook, int *trace);

static struct trace_hook *on_trace;

static void append_one(struct trace_hook *listener, int *trace)
{
    *trace = *trace * 10 + 1;
    rd_hook_remove(&on_trace, listener);
}

static void append_two(struct trace_hook *listener, int *trace)
{
    *trace = *trace * 10 + 2;
}

static void listeners_run_in_order_and_may_leave(void **state)
{
    static struct trace_hook once = {.call = append_one}, always = {.call = append_two};
    int trace = 0;

    rd_hook_add(&on_trace, &once);
    rd_hook_add(&on_trace, &always);
    rd_hook_call(on_trace, &trace);
    rd_hook_remove(&on_trace, &once);
    rd_hook_call(on_trace, &trace);
    assert_int_equal(trace, 122);
}

int run_hash_tests(void)
{
    const struct CMUnitTest hashing[] = {
        cmocka_unit_test(table_grows_and_shrinks),
        cmocka_unit_test(statistics_are_exact_and_summed_by_name),
        cmocka_unit_test(entries_expire_by_age_in_bounded_steps),
        cmocka_unit_test(equal_names_are_equal_pointers),
        cmocka_unit_test(listeners_run_in_order_and_may_leave),
    };

    return cmocka_run_group_tests(hashing, NULL, NULL);
}
