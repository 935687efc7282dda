#include "tests/base/suites.h"

#include <pthread.h>
#include <string.h>

#include <rondo/base/random.h>
#include <rondo/base/slab.h>

#include "lib/base/mem_private.h"

static void types_count_sizes_and_peaks(void **state)
{
    RD_MTYPE(type, "test", "Counted");
    void *first = rd_alloc(&type, 24), *second = rd_zalloc(&type, 24);
    bool listed = false;

    assert_int_equal(rd_mtype_stats(&type).size, 24);
    assert_false(rd_mtype_stats(&type).size_varies);
    second = rd_realloc(&type, second, 1000);
    assert_true(rd_mtype_stats(&type).size_varies);
    assert_int_equal(rd_mtype_stats(&type).count, 2);
    rd_free(&type, first);
    rd_free(&type, second);
    rd_free(&type, NULL);

    struct rd_mtype_stats stats = rd_mtype_stats(&type);

    assert_int_equal(stats.count + stats.bytes, 0);
    assert_int_equal(stats.max_count, 2);
    assert_true(stats.max_bytes >= 1024);
    for (const struct rd_mtype *at = rd_mtype_next(NULL); at; at = rd_mtype_next(at))
        listed |= at == &type;
    assert_true(listed);
}

static void slab_objects_never_overlap(void **state)
{
    RD_MTYPE(type, "test", "Slab");
    static const size_t sizes[] = {1, 24, 100, 1024};
    static uint8_t *objects[20000];
    struct rd_random random = {1};

    for (size_t which = 0; which < RD_COUNT(sizes); which++) {
        size_t size = sizes[which];
        struct rd_slab slab;

        rd_slab_init(&slab, &type, size);
        /* Random turns, then one pass that frees what is left. */
        for (size_t turn = 0; turn < 6 * RD_COUNT(objects); turn++) {
            bool filling = turn < 5 * RD_COUNT(objects);
            size_t i = (filling ? rd_random_next(&random) : turn) % RD_COUNT(objects);

            if (objects[i]) {
                assert_true(objects[i][0] == (uint8_t)i && objects[i][size - 1] == (uint8_t)i);
                rd_slab_free(&slab, objects[i]);
                objects[i] = NULL;
            } else if (filling) {
                objects[i] = memset(rd_slab_alloc(&slab), (uint8_t)i, size);
                assert_int_equal((uintptr_t)objects[i] % 8, 0);
            }
        }
        assert_int_equal(slab.count, 0);
        assert_true(!slab.partial && !slab.spare && !slab.seed);
    }
}

static void pages_are_aligned_and_distinct(void **state)
{
    RD_MTYPE(type, "test", "Page");
    uint8_t *pages[200];

    for (size_t i = 0; i < RD_COUNT(pages); i++) {
        pages[i] = memset(rd_page_alloc(&type), (int)i, MEM_PAGE_SIZE);
        assert_int_equal((uintptr_t)pages[i] % MEM_PAGE_SIZE, 0);
    }
    for (size_t i = 0; i < RD_COUNT(pages); i++) {
        assert_true(pages[i][0] == i && pages[i][MEM_PAGE_SIZE - 1] == i);
        rd_page_free(pages[i]);
    }
}

static void *churn(void *type)
{
    for (int i = 0; i < 100000; i++)
        rd_free(type, rd_alloc(type, 16));
    return NULL;
}

static void counts_hold_across_pthreads(void **state)
{
    RD_MTYPE(type, "test", "Shared");
    pthread_t other;

    assert_int_equal(pthread_create(&other, NULL, churn, &type), 0);
    churn(&type);
    pthread_join(other, NULL);
    assert_int_equal(rd_mtype_stats(&type).count + rd_mtype_stats(&type).bytes, 0);
    assert_in_range(rd_mtype_stats(&type).max_count, 1, 2);
}

int run_memory_tests(void)
{
    const struct CMUnitTest memory[] = {
        cmocka_unit_test(types_count_sizes_and_peaks),
        cmocka_unit_test(slab_objects_never_overlap),
        cmocka_unit_test(pages_are_aligned_and_distinct),
        cmocka_unit_test(counts_hold_across_pthreads),
    };

    return cmocka_run_group_tests(memory, NULL, NULL);
}
