/* Sets of ids, against an array of flags. */
#include <string.h>

#include "tests/bgpd-sim/routing_tests.h"

#define IDS (64 * 300)

struct pair {
    struct bgp_idset set;
    bool naive[IDS];
};

static void assert_same(const struct pair *pair)
{
    size_t count = 0;
    uint32_t next = 0;

    for (uint32_t id = 0; id < IDS; id++) {
        assert_int_equal(bgp_idset_has(&pair->set, id), pair->naive[id]);
        if (!pair->naive[id])
            continue;
        assert_true(bgp_idset_next(&pair->set, &next));
        assert_int_equal(next++, id);
        count++;
    }
    assert_false(bgp_idset_next(&pair->set, &next));
    assert_int_equal(bgp_idset_count(&pair->set), count);
    assert_int_equal(bgp_idset_empty(&pair->set), !count);
}

static uint64_t naive_word(const struct pair *pair, uint32_t index)
{
    uint64_t word = 0;

    for (unsigned bit = 0; bit < 64; bit++)
        word |= (uint64_t)pair->naive[index * 64 + bit] << bit;
    return word;
}

static void check_next_word(const struct pair *pair, uint32_t from)
{
    uint32_t index = from;
    uint64_t word = bgp_idset_next_word(&pair->set, &index);

    while (from < IDS / 64 && !naive_word(pair, from))
        from++;
    assert_int_equal(word, from < IDS / 64 ? naive_word(pair, from) : 0);
    if (word)
        assert_int_equal(index, from);
}

static void change_at_random(struct pair *pair, struct rd_random *random, uint32_t span)
{
    uint32_t id = rd_random_below(random, span), index = id / 64;
    uint64_t word = rd_random_below(random, 3) ? 0 : rd_random_next(random);

    switch (rd_random_below(random, 4)) {
    case 0:
        assert_int_equal(bgp_idset_add(&pair->set, id), !pair->naive[id]);
        pair->naive[id] = true;
        break;
    case 1:
        assert_int_equal(bgp_idset_remove(&pair->set, id), pair->naive[id]);
        pair->naive[id] = false;
        break;
    case 2:
        bgp_idset_set_word(&pair->set, index, word);
        for (unsigned bit = 0; bit < 64; bit++)
            pair->naive[index * 64 + bit] = word >> bit & 1;
        break;
    default:
        check_next_word(pair, index);
    }
    assert_int_equal(bgp_idset_word(&pair->set, index), naive_word(pair, index));
}

static void test_idsets_agree_with_flags(void **state)
{
    static const uint32_t spans[] = {64, 130, 1000, IDS};
    static struct pair pairs[2];
    struct rd_random random = {1};

    for (unsigned round = 0; round < 16; round++) {
        for (unsigned step = 0; step < 4000; step++)
            change_at_random(&pairs[step % 2], &random, spans[round % RD_COUNT(spans)]);
        assert_same(&pairs[1]);
        bgp_idset_add_all(&pairs[0].set, &pairs[1].set);
        for (uint32_t id = 0; id < IDS; id++)
            pairs[0].naive[id] |= pairs[1].naive[id];
        assert_same(&pairs[0]);
        for (size_t i = 0; i < RD_COUNT(pairs); i++) {
            bgp_idset_clear(&pairs[i].set);
            memset(pairs[i].naive, 0, sizeof(pairs[i].naive));
        }
    }
}

int run_idset_tests(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_idsets_agree_with_flags)};

    return cmocka_run_group_tests_name("id sets", tests, NULL, NULL);
}
