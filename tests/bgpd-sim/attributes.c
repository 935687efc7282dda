/* AS paths and communities. */
#include <string.h>

#include "bgpd-sim/wire/community.h"
#include "tests/bgpd-sim/routing_tests.h"

/* (1 2) 3 4 {5,6} */
#define MIXED_PATH "0302 0001 0002 0202 0003 0004 0102 0005 0006"

static struct bgp_bytes path_from(struct bgp_scratch *scratch, const char *hex, unsigned width)
{
    struct bgp_bytes path;

    assert_true(bgp_aspath_decode(scratch, from_hex(scratch, hex), width, &path));
    return path;
}

static void test_a_path_is_measured_as_selection_needs(void **state)
{
    struct bgp_bytes path = path_from(*state, MIXED_PATH, 2);

    assert_path(path, "(1 2) 3 4 {5,6}");
    assert_int_equal(bgp_aspath_length(path), 3);
    assert_int_equal(bgp_aspath_neighbor(path), 3);
    assert_int_equal(bgp_aspath_origin(path), 0);
    assert_int_equal(bgp_aspath_count(path, 2), 1);
    assert_int_equal(bgp_aspath_origin(path_from(*state, "0202 0003 0004", 2)), 4);
    assert_int_equal(bgp_aspath_neighbor(path_from(*state, "0101 0003", 2)), 0);
    assert_path(bgp_aspath_without_confed(*state, path), "3 4 {5,6}");
}

static void test_malformed_paths_are_refused(void **state)
{
    static const char *const bad[] = {
        "02", "0200", "0001 00000001", "0501 00000001", "0202 00000001", "0201 00000001 02"};
    struct bgp_bytes path;

    for (size_t i = 0; i < RD_COUNT(bad); i++)
        assert_false(bgp_aspath_decode(*state, from_hex(*state, bad[i]), 4, &path));
}

static void test_prepending_keeps_order_and_splits_long_segments(void **state)
{
    struct rd_random random = {7};
    struct bgp_bytes path = {0};
    uint32_t numbers[2000], first = RD_COUNT(numbers);

    for (uint32_t i = 0; i < RD_COUNT(numbers); i++)
        numbers[i] = i + 1;
    while (first > 600) {
        uint32_t count = rd_random_below(&random, 8) ? 1 : rd_random_below(&random, 600);
        uint32_t expected = (first -= count) + 1;
        struct bgp_segment segment;
        struct bgp_bytes rest;

        path = bgp_aspath_prepend(*state, path, BGP_AS_SEQUENCE, numbers + first, count);
        assert_true(bgp_aspath_decode(*state, path, 4, &rest));
        while (bgp_aspath_next(&rest, &segment))
            for (unsigned i = 0; i < segment.count; i++)
                assert_int_equal(bgp_segment_as(&segment, i), expected++);
        assert_int_equal(expected, RD_COUNT(numbers) + 1);
    }
    assert_path(
        bgp_aspath_prepend(*state, path_from(*state, "0101 0005", 2), BGP_AS_SEQUENCE, numbers, 2),
        "1 2 {5}");
}

static uint32_t without_3_and_4(uint32_t as, const void *context)
{
    return as == 3 || as == 4 ? 0 : as + 10;
}

static void test_an_emptied_segment_goes(void **state)
{
    assert_path(bgp_aspath_map(*state, path_from(*state, MIXED_PATH, 2), without_3_and_4, NULL),
                "(11 12) {15,16}");
}

static void test_as4_path_is_merged_as_rfc_6793_says(void **state)
{
    static const struct {
        const char *path, *as4_path, *merged;
    } cases[] = {
        {"0203 0001 5ba0 0002", "0202 00010000 00000002", "1 65536 2"},
        {"0201 5ba0", "0201 00010000", "65536"},
        {"0201 5ba0", "0202 00010000 00000002", "23456"},
        {"0301 0009 0201 5ba0", "0201 00010000", "(9) 65536"},
        {"0202 0001 5ba0", "0301 00000009 0201 00010000", "1 65536"},
        {"0201 0001 0102 5ba0 0002", "0102 00010000 00000002", "1 {65536,2}"},
        {"0102 0001 0002 0201 5ba0", "0201 00010000", "{1,2} 65536"},
    };

    for (size_t i = 0; i < RD_COUNT(cases); i++)
        assert_path(bgp_aspath_merge(*state, path_from(*state, cases[i].path, 2),
                                     path_from(*state, cases[i].as4_path, 4)),
                    cases[i].merged);
}

static void test_communities_are_sorted_and_merged_without_repeats(void **state)
{
    struct bgp_bytes a = from_hex(*state, "00020001 00010002 00020001");
    struct bgp_bytes large =
        from_hex(*state, "00000001 00000002 00000003 00000001 00000002 00000001");

    assert_bytes(bgp_communities_sort(*state, BGP_STANDARD_COMMUNITY, a), "00010002 00020001");
    assert_bytes(bgp_communities_merge(*state, BGP_STANDARD_COMMUNITY, a,
                                       from_hex(*state, "ffffff01 00010002")),
                 "00010002 00020001 ffffff01");
    assert_bytes(bgp_communities_sort(*state, BGP_LARGE_COMMUNITY, large),
                 "00000001 00000002 00000001 00000001 00000002 00000003");
    assert_true(bgp_communities_contain(BGP_LARGE_COMMUNITY, large, large.data + 12));
    assert_false(bgp_communities_contain(BGP_LARGE_COMMUNITY, large, large.data + 4));
}

static void assert_formats(enum bgp_community_kind kind, struct bgp_bytes list, const char *text)
{
    struct rd_buf out = {0};

    bgp_communities_format(&out, kind, list);
    assert_string_equal(rd_buf_text(&out), text);
    rd_buf_free(&out);
}

static void test_communities_as_text(void **state)
{
    static const char *const good[] = {"65535:5000", "0:1", "no-export", "blackhole", "local-AS"};
    static const char *const bad[] = {
        "", "1", "1:", ":1", "65536:1", "1:2:3", "-1:2", "1:2 ", "99999999999999999999:1"};
    uint8_t item[BGP_LARGE_COMMUNITY];

    for (size_t i = 0; i < RD_COUNT(good); i++) {
        assert_true(bgp_community_parse(BGP_STANDARD_COMMUNITY, good[i], item));
        assert_formats(BGP_STANDARD_COMMUNITY, (struct bgp_bytes){item, 4}, good[i]);
    }
    for (size_t i = 0; i < RD_COUNT(bad); i++)
        assert_false(bgp_community_parse(BGP_STANDARD_COMMUNITY, bad[i], item));
    assert_false(bgp_community_parse(BGP_LARGE_COMMUNITY, "4294967296:0:0", item));
    assert_true(bgp_community_parse(BGP_LARGE_COMMUNITY, "4294967295:0:7", item));
    assert_formats(BGP_LARGE_COMMUNITY, (struct bgp_bytes){item, 12}, "4294967295:0:7");
    assert_formats(BGP_EXTENDED_COMMUNITY,
                   from_hex(*state, "0002fde800000007 01030a0000010009 0202000100000003"),
                   "RT:65000:7 SoO:10.0.0.1:9 RT:65536:3");
}

int run_attribute_tests(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_a_path_is_measured_as_selection_needs),
        SCRATCH_TEST(test_malformed_paths_are_refused),
        SCRATCH_TEST(test_prepending_keeps_order_and_splits_long_segments),
        SCRATCH_TEST(test_an_emptied_segment_goes),
        SCRATCH_TEST(test_as4_path_is_merged_as_rfc_6793_says),
        SCRATCH_TEST(test_communities_are_sorted_and_merged_without_repeats),
        SCRATCH_TEST(test_communities_as_text),
    };

    return cmocka_run_group_tests_name("attributes", tests, NULL, NULL);
}
