/* Both trees against an array of flags. */
#include "tests/base/suites.h"

#include <string.h>

#include <rondo/base/btree.h>
#include <rondo/base/mem.h>
#include <rondo/base/random.h>
#include <rondo/base/tree.h>

#define KEYS 12000

static bool present[KEYS];

static unsigned first_present(unsigned from, unsigned keys)
{
    while (from < keys && !present[from])
        from++;
    return from;
}

/* Spreads a number over the words, keeping its order, and over both halves of the last word. */
static const uint64_t *key_for(unsigned number, unsigned words)
{
    static uint64_t key[RD_BTREE_MAX_WORDS];

    memset(key, 0, sizeof(key));
    key[0] = words > 1 ? number / 100 : 0;
    key[words - 1] = (words > 1 ? number % 100 * 100 : number) * (UINT64_MAX / KEYS);
    return key;
}

static void check_walk(const struct rd_btree *tree, unsigned words, unsigned keys)
{
    struct rd_btree_cursor at;
    unsigned expected = first_present(0, keys), count = 0, last = 0;

    for (bool more = rd_btree_seek(tree, NULL, &at); more; more = rd_btree_next(tree, &at)) {
        assert_int_equal(at.value->number, expected + 1);
        assert_memory_equal(at.key, key_for(expected, words), 8 * words);
        last = expected + 1;
        expected = first_present(last, keys);
        count++;
    }
    assert_int_equal(expected, keys);
    assert_int_equal(tree->count, count);
    assert_int_equal(rd_btree_last(tree, &at) ? at.value->number : 0, last);
}

static void check_lookups(const struct rd_btree *tree, unsigned number, unsigned words,
                          unsigned keys)
{
    const uint64_t *key = key_for(number, words);
    struct rd_btree_cursor at;

    assert_int_equal(rd_btree_find(tree, key) != NULL, present[number]);
    assert_int_equal(rd_btree_seek(tree, key, &at) ? at.value->number - 1 : keys,
                     first_present(number, keys));
    assert_int_equal(rd_btree_seek_after(tree, key, &at) ? at.value->number - 1 : keys,
                     first_present(number + 1, keys));
}

static void change(struct rd_btree *tree, unsigned number, unsigned words, bool add)
{
    static struct rd_btree_node *hint;
    union rd_btree_value old = {0};

    /* A third of the hints are the key's own; the others are older ones, for other keys. */
    if (number % 3 == 0 || !tree->root)
        rd_btree_prefetch(tree, key_for(number, words), 1, &hint);
    if (add) {
        union rd_btree_value *value = rd_btree_insert_near(tree, key_for(number, words), hint);

        old = *value;
        value->number = number + 1;
    } else {
        assert_int_equal(rd_btree_remove(tree, key_for(number, words), &old), present[number]);
        hint = NULL;
    }
    assert_int_equal(old.number, present[number] ? number + 1 : 0);
    present[number] = add;
}

static void exercise(unsigned words, unsigned keys)
{
    static const unsigned percent_added[] = {90, 50, 5, 70};
    struct rd_random random = {words};
    struct rd_btree tree;

    rd_btree_init(&tree, words);
    for (size_t phase = 0; phase < RD_COUNT(percent_added); phase++) {
        for (unsigned i = 0; i < 2 * keys; i++) {
            change(&tree, rd_random_below(&random, keys), words,
                   rd_random_below(&random, 100) < percent_added[phase]);
            check_lookups(&tree, rd_random_below(&random, keys), words, keys);
        }
        check_walk(&tree, words, keys);
    }
    /* Empty it, fill it and empty it again: upwards, then downwards. */
    for (unsigned pass = 0; pass < 5; pass++) {
        for (unsigned i = 0; i < keys; i++)
            change(&tree, pass < 2 || pass == 4 ? i : keys - 1 - i, words, pass % 2);
        check_walk(&tree, words, keys);
    }
    assert_null(tree.root);
}

static void btree_agrees_with_an_array(void **state)
{
    for (unsigned words = 1; words <= 3; words++) {
        exercise(words, 5);
        exercise(words, 70);
        exercise(words, KEYS);
    }
}

static size_t bytes_in_use(void)
{
    size_t bytes = 0;

    for (const struct rd_mtype *type = rd_mtype_next(NULL); type; type = rd_mtype_next(type))
        bytes += rd_mtype_stats(type).bytes;
    return bytes;
}

/* An entry takes 16 bytes in a full leaf. */
static void btree_stays_dense(void **state)
{
    enum {
        COUNT = 100000
    };
    struct rd_random random = {7}, again = {7};
    struct rd_btree tree = {0};

    for (uint64_t key = 0; key < COUNT; key++) {
        rd_btree_insert(&tree, &key);
        assert_true(key != 1 || bytes_in_use() <= 40);
    }
    assert_in_range(bytes_in_use(), 16 * COUNT, 18 * COUNT);
    rd_btree_clear(&tree);
    for (int i = 0; i < COUNT; i++)
        rd_btree_insert(&tree, (uint64_t[]){rd_random_next(&random)});
    assert_in_range(bytes_in_use(), 16 * COUNT, 21 * COUNT);
    while (tree.count > COUNT / 20)
        assert_true(rd_btree_remove(&tree, (uint64_t[]){rd_random_next(&again)}, NULL));
    assert_in_range(bytes_in_use(), 0, 40 * tree.count);
    rd_btree_clear(&tree);
}

static struct rd_tree_node nodes[2000];

static int compare_places(const void *key, const struct rd_tree_node *node)
{
    return (int)((const struct rd_tree_node *)key - node);
}

static int balanced_height(const struct rd_tree_node *node)
{
    if (!node)
        return 0;

    int left = balanced_height(node->child[0]), right = balanced_height(node->child[1]);

    assert_in_range(left - right + 1, 0, 2);
    return 1 + RD_MAX(left, right);
}

static size_t place_of(const struct rd_tree_node *node)
{
    return node ? (size_t)(node - nodes) : RD_COUNT(nodes);
}

static void tree_agrees_with_an_array(void **state)
{
    struct rd_random random = {3};
    struct rd_tree tree = {0};

    for (int turn = 0; turn < 40000; turn++) {
        unsigned i = rd_random_below(&random, RD_COUNT(nodes));
        struct rd_tree_node *node = &nodes[i], *found = rd_tree_find(&tree, node, compare_places);
        unsigned next = first_present(i + 1, RD_COUNT(nodes));

        assert_ptr_equal(found, present[i] ? node : NULL);
        assert_ptr_equal(rd_tree_insert(&tree, node, node, compare_places), found);
        assert_int_equal(place_of(rd_tree_next(node)), next);
        assert_true(next < RD_COUNT(nodes) || rd_tree_last(&tree) == node);
        if (found)
            rd_tree_remove(&tree, node);
        present[i] = !found;
        assert_int_equal(place_of(rd_tree_after(&tree, node, compare_places)), next);
        assert_int_equal(place_of(rd_tree_first(&tree)), first_present(0, RD_COUNT(nodes)));
        if (turn % 50 == 0)
            balanced_height(tree.root);
    }
    while (tree.root)
        rd_tree_remove(&tree, tree.root);
    assert_int_equal(tree.count, 0);
}

int run_tree_tests(void)
{
    const struct CMUnitTest trees[] = {
        cmocka_unit_test(btree_agrees_with_an_array),
        cmocka_unit_test(btree_stays_dense),
        cmocka_unit_test(tree_agrees_with_an_array),
    };

    return cmocka_run_group_tests(trees, NULL, NULL);
}
