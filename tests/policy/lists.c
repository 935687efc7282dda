#include "tests/policy/suites.h"

#include <string.h>

#include <rondo/base/random.h>

#include "bgpd-sim/policy/pattern.h"

#define SLOTS 300

static struct rd_random dice;

/* Few bits are free, so that prefixes often nest. */
static struct rd_prefix random_prefix(int family)
{
    unsigned bits = 8 * rd_family_bytes(family);
    struct rd_addr addr = {.family = family};

    for (unsigned i = 0; i < 3; i++) {
        unsigned bit = rd_random_below(&dice, 8) * bits / 8 + bits / 8 - 1 - i % 2;

        addr.bytes[bit / 8] |= 0x80 >> bit % 8;
    }
    return rd_prefix_of(&addr, rd_random_below(&dice, bits + 1));
}

static struct bgp_list_entry random_entry(uint32_t seq, int family, bool is_prefix_list)
{
    struct bgp_list_entry entry = {.seq = seq, .prefix = random_prefix(family)};
    unsigned longest = 8 * rd_family_bytes(family), shortest = entry.prefix.length;

    entry.permit = rd_random_below(&dice, 2);
    entry.exact = !is_prefix_list && (rd_random_below(&dice, 2) || shortest < 8);
    if (is_prefix_list && rd_random_below(&dice, 2))
        shortest = entry.ge = shortest + rd_random_below(&dice, longest - shortest + 1);
    if (is_prefix_list && rd_random_below(&dice, 2))
        entry.le = shortest + rd_random_below(&dice, RD_MIN(longest - shortest + 1, 4U));
    return entry;
}

static bool entry_matches(const struct bgp_list_entry *entry, const struct rd_prefix *route,
                          bool is_prefix_list)
{
    if (!entry->seq || !rd_prefix_covers(&entry->prefix, route))
        return false;
    if (is_prefix_list ? !entry->ge && !entry->le : entry->exact)
        return route->length == entry->prefix.length;
    return route->length >= entry->ge && (!entry->le || route->length <= entry->le);
}

static void compare_with_a_scan(enum bgp_policy_kind kind, int family, bool is_prefix_list)
{
    struct bgp_list_entry entries[SLOTS] = {0};

    for (int turn = 0; turn < 10000; turn++) {
        uint32_t seq = 1 + rd_random_below(&dice, SLOTS - 1);
        struct rd_prefix route = random_prefix(family);
        size_t first = 0;

        if (rd_random_below(&dice, 10) < (turn / 2000 % 2 ? 9 : 2)) {
            assert_int_equal(bgp_policy_delete_entry(policy, kind, "L", seq),
                             entries[seq].seq != 0);
            entries[seq].seq = 0;
        } else {
            entries[seq] = random_entry(seq, family, is_prefix_list);
            assert_true(bgp_list_set(policy, kind, "L", &entries[seq]));
        }
        while (first < SLOTS && !entry_matches(&entries[first], &route, is_prefix_list))
            first++;

        struct bgp_policy_object *list = bgp_policy_find(policy, kind, "L");
        uint32_t hits = bgp_list_hits(list, first);

        assert_int_equal(bgp_policy_permits_prefix(list, &route),
                         first < SLOTS && entries[first].permit);
        assert_int_equal(bgp_list_hits(list, first), hits + (first < SLOTS));
    }
}

static void index_agrees_with_a_scan(void **state)
{
    compare_with_a_scan(BGP_PREFIX_LIST_IPV4, AF_INET, true);
    compare_with_a_scan(BGP_PREFIX_LIST_IPV6, AF_INET6, true);
    compare_with_a_scan(BGP_ACCESS_LIST_IPV4, AF_INET, false);
    compare_with_a_scan(BGP_ACCESS_LIST_IPV6, AF_INET6, false);
}

static bool wildcard_permits(const char *text, const char *route)
{
    struct bgp_list_entry entry = {.seq = 5, .permit = true, .text = text};
    struct rd_prefix prefix = prefix_of(route);

    assert_true(bgp_list_set(policy, BGP_ACCESS_LIST_IPV4, "1", &entry));
    return bgp_policy_permits_prefix(bgp_policy_find(policy, BGP_ACCESS_LIST_IPV4, "1"), &prefix);
}

static void wildcards_test_the_address_and_the_netmask(void **state)
{
    assert_true(wildcard_permits("10.0.0.9 0.0.0.255", "10.0.0.0/8"));
    assert_false(wildcard_permits("10.0.0.0 0.0.0.255", "10.0.1.0/24"));
    assert_true(wildcard_permits("10.0.1.0 0.255.254.0", "10.7.3.0/24"));
    assert_false(wildcard_permits("10.0.1.0 0.255.254.0", "10.7.2.0/24"));
    assert_true(wildcard_permits("host 10.0.0.0", "10.0.0.0/8"));
    assert_true(wildcard_permits("ip any host 255.255.255.0", "10.0.0.0/24"));
    assert_false(wildcard_permits("ip any host 255.255.255.0", "10.0.0.0/23"));
    assert_false(wildcard_permits("any", "::/0"));
}

static void assert_check(enum bgp_policy_kind kind, struct bgp_list_entry entry, bool good,
                         const char *start)
{
    struct rd_buf out = {0};

    assert_int_equal(bgp_list_entry_check(kind, &entry, &out), good);
    assert_memory_equal(rd_buf_text(&out), start, strlen(start));
    rd_buf_free(&out);
}

#define TEXT(value) ((struct bgp_list_entry){.text = (value)})

static void checks_name_the_fault_or_give_the_canonical_text(void **state)
{
    struct bgp_list_entry range = {.prefix = prefix_of("10.0.0.0/8"), .ge = 20, .le = 16};

    assert_check(BGP_PREFIX_LIST_IPV4, range, false, "Invalid prefix range for 10.0.0.0/8");
    assert_check(BGP_PREFIX_LIST_IPV6, range, false, "The prefix is not of");
    assert_check(BGP_COMMUNITY_LIST, TEXT("no-export 2:2  1:1 2:2"), true, "1:1 2:2 no-export");
    assert_check(BGP_COMMUNITY_LIST, TEXT("1:1 1:65536"), false, "Bad value '1:65536'");
    assert_check(BGP_LARGE_COMMUNITY_LIST, TEXT(""), false, "Missing value");
    assert_check(BGP_EXTENDED_COMMUNITY_LIST, TEXT("rt 70000:70000"), false, "Bad value '70000:");
    assert_check(BGP_AS_PATH_LIST, TEXT("(1"), false, "Bad regular expression '(1'");
    assert_check(BGP_ACCESS_LIST_IPV4, TEXT("ip any"), false, "Missing value");
}

static void entries_are_found_by_number_and_by_content(void **state)
{
    enum bgp_policy_kind kind = BGP_COMMUNITY_LIST;
    uint32_t seq;

    bgp_list_set(policy, kind, "B", &(struct bgp_list_entry){.seq = 7, .text = "1:1 2:2"});
    bgp_list_set(policy, kind, "B", &(struct bgp_list_entry){.seq = UINT32_MAX, .text = "3:3"});
    bgp_policy_describe(policy, kind, "A", "only a description");

    struct bgp_policy_object *list = bgp_policy_after(policy, kind, "A");

    assert_string_equal(bgp_policy_name(bgp_policy_after(policy, kind, NULL)), "A");
    assert_null(bgp_policy_after(policy, BGP_AS_PATH_LIST, NULL));
    assert_int_equal(bgp_list_find_equal(list, &TEXT("2:2 1:1"))->seq, 7);
    assert_null(bgp_list_find_equal(list, &TEXT("1:1")));
    assert_true(bgp_policy_seek(list, 8, &seq) && seq == UINT32_MAX);
    assert_int_equal(bgp_policy_next_seq(list), 0);
    bgp_policy_delete_entry(policy, kind, "B", UINT32_MAX);
    assert_int_equal(bgp_policy_next_seq(list), 10);
    bgp_policy_delete_entry(policy, kind, "B", 7);
    bgp_policy_describe(policy, kind, "A", NULL);
    assert_null(bgp_policy_after(policy, kind, NULL));
}

static bool matches(const char *source, const char *subject)
{
    struct rd_buf text = {0};
    struct bgp_pattern *pattern = bgp_pattern_new(source, &text);

    assert_non_null(pattern);
    rd_buf_puts(&text, subject);

    bool result = bgp_pattern_run(pattern, &text) == BGP_PATTERN_MATCHES;

    bgp_pattern_free(pattern);
    rd_buf_free(&text);
    return result;
}

static void underscore_is_any_boundary(void **state)
{
    assert_true(matches("_1_", "1") && matches("_1_", "5 {1,2}") && matches("_1_", "(1) 2"));
    assert_false(matches("_1_", "11 21") || matches("^$", "1") || matches("^1_", "2 1"));
    assert_true(matches("^$", "") && matches("^[0-9_]+$", "1 2") && matches("^1{,2}$", "11"));
    assert_true(matches("^[[:digit:]]+_\\<2\\>", "1 2") && matches("^([0-9]+) \\1$", "7 7"));
}

static void backtracking_patterns_still_answer(void **state)
{
    const char *path = "64500 64501 64502 64503 64504 64505 64506 64507 64508 64509 {1}";

    assert_false(matches("^([0-9]+ ?)*$", path));
    assert_true(matches("^([0-9]+ ?)*$|\\{1", path));
}

/* The usual pattern for prepending, on a path that is too long for the machine code's stack. */
static void a_back_reference_is_followed_along_a_long_path(void **state)
{
    struct rd_buf path = {0};

    for (int i = 0; i < 2000; i++)
        rd_buf_puts(&path, "64500 ");
    rd_buf_puts(&path, "666");
    assert_true(matches("^([0-9]+)(_\\1)*_666$", rd_buf_text(&path)));
    assert_false(matches("^([0-9]+)(_\\1)*_66$", rd_buf_text(&path)));
    rd_buf_free(&path);
}

int run_list_tests(void)
{
    const struct CMUnitTest lists[] = {
        policy_test(index_agrees_with_a_scan),
        policy_test(wildcards_test_the_address_and_the_netmask),
        policy_test(checks_name_the_fault_or_give_the_canonical_text),
        policy_test(entries_are_found_by_number_and_by_content),
        policy_test(underscore_is_any_boundary),
        policy_test(backtracking_patterns_still_answer),
        policy_test(a_back_reference_is_followed_along_a_long_path),
    };

    return cmocka_run_group_tests(lists, NULL, NULL);
}
