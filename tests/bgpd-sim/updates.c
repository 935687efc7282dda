/* The UPDATE codec, in both directions. */
#include <string.h>

#include "bgpd-sim/wire/message.h"
#include "bgpd-sim/wire/update.h"
#include "tests/bgpd-sim/routing_tests.h"

#define ORIGIN "400101 00 "
#define AS_PATH "400206 0201 0000fdf2 "
#define NEXT_HOP "400304 0a000009 "
#define BASIC ORIGIN AS_PATH NEXT_HOP
#define INTERNAL BASIC "400504 00000064 "
#define MP_REACH "800e1a 000201 10 20010db8000000000000000000000009 00 2020010db8 "
#define EMPTY_REACH "800e15 000201 10 20010db8000000000000000000000009 00 "
#define PREFIX "18 c00002"

static struct bgp_update decode_as(struct bgp_scratch *scratch, struct bgp_wire_format format,
                                   const char *attributes, const char *nlri)
{
    struct bgp_bytes attrs = from_hex(scratch, attributes), prefixes = from_hex(scratch, nlri);
    size_t size = 4 + attrs.size + prefixes.size;
    uint8_t *body = bgp_scratch_alloc(scratch, size);
    struct bgp_update update;

    rd_store32(body, attrs.size);
    memcpy(mempcpy(body + 4, attrs.data, attrs.size), prefixes.data, prefixes.size);
    bgp_update_decode(&update, (struct bgp_bytes){body, size}, &format, scratch);
    return update;
}

static struct bgp_update decode(struct bgp_scratch *scratch, enum bgp_peer_type peer_type,
                                const char *attributes, const char *nlri)
{
    return decode_as(scratch, (struct bgp_wire_format){.as4 = true, .peer_type = peer_type},
                     attributes, nlri);
}

static void test_each_error_costs_what_rfc_7606_says(void **state)
{
    enum {
        FINE = BGP_ACCEPT,
        DISCARD = BGP_DISCARD_ATTRIBUTE,
        WITHDRAW = BGP_TREAT_AS_WITHDRAW,
        RESET = BGP_RESET_SESSION
    };
    static const struct {
        const char *attributes, *nlri;
        uint8_t peer_type, verdict, subcode;
    } cases[] = {
        {BASIC, PREFIX, BGP_EBGP, FINE, 0},
        {ORIGIN AS_PATH MP_REACH, "", BGP_EBGP, FINE, 0},
        {ORIGIN AS_PATH "400303 0a0000" MP_REACH, "", BGP_EBGP, FINE, 0},
        {AS_PATH NEXT_HOP, PREFIX, BGP_EBGP, WITHDRAW, 0},
        {ORIGIN NEXT_HOP, PREFIX, BGP_EBGP, WITHDRAW, 0},
        {ORIGIN AS_PATH, PREFIX, BGP_EBGP, WITHDRAW, 0},
        {BASIC, PREFIX, BGP_IBGP, WITHDRAW, 0},
        {"400101 03" AS_PATH NEXT_HOP, PREFIX, BGP_EBGP, WITHDRAW, 0},
        {"c00101 00" AS_PATH NEXT_HOP, PREFIX, BGP_EBGP, WITHDRAW, 0},
        {ORIGIN "400206 0202 0000fdf2" NEXT_HOP, PREFIX, BGP_EBGP, WITHDRAW, 0},
        {ORIGIN "400206 0201 00000000" NEXT_HOP, PREFIX, BGP_EBGP, WITHDRAW, 0},
        {ORIGIN "400206 0301 0000fdf2" NEXT_HOP, PREFIX, BGP_EBGP, WITHDRAW, 0},
        {ORIGIN AS_PATH "400303 0a0000", PREFIX, BGP_EBGP, WITHDRAW, 0},
        {BASIC "800403 000001", PREFIX, BGP_EBGP, WITHDRAW, 0},
        {BASIC "400503 000001", PREFIX, BGP_EBGP, FINE, 0},
        {BASIC "400503 000001", PREFIX, BGP_IBGP, WITHDRAW, 0},
        {BASIC "400601 00", PREFIX, BGP_EBGP, DISCARD, 0},
        {BASIC "c00706 fdf2 0a000001", PREFIX, BGP_EBGP, DISCARD, 0},
        {BASIC "c00708 00000000 0a000001", PREFIX, BGP_EBGP, DISCARD, 0},
        {BASIC "c00800", PREFIX, BGP_EBGP, WITHDRAW, 0},
        {BASIC "c00805 0000000100", PREFIX, BGP_EBGP, WITHDRAW, 0},
        {BASIC "800901 00", PREFIX, BGP_EBGP, FINE, 0},
        {INTERNAL "800901 00", PREFIX, BGP_IBGP, WITHDRAW, 0},
        {INTERNAL "800a00", PREFIX, BGP_IBGP, WITHDRAW, 0},
        {BASIC "c01004 00000001", PREFIX, BGP_EBGP, WITHDRAW, 0},
        {BASIC "c02008 0000000100000002", PREFIX, BGP_EBGP, WITHDRAW, 0},
        {BASIC "c02303 000001", PREFIX, BGP_EBGP, WITHDRAW, 0},
        {BASIC "c01106 0201 00010000", PREFIX, BGP_EBGP, DISCARD, 0},
        {BASIC "c01208 00010000 0a000001", PREFIX, BGP_EBGP, DISCARD, 0},
        {ORIGIN AS_PATH "c00304 0a000009" MP_REACH, "", BGP_EBGP, FINE, 0},
        {ORIGIN AS_PATH "c00304 0a000009", PREFIX, BGP_EBGP, WITHDRAW, 0},
        {BASIC "400708 00000001 0a000001", PREFIX, BGP_EBGP, WITHDRAW, 0},
        {BASIC "800e05 000180 00 00", PREFIX, BGP_EBGP, FINE, 0},
        {BASIC, "", BGP_EBGP, FINE, 0},
        {BASIC "400601 00", "", BGP_EBGP, DISCARD, 0},
        {EMPTY_REACH, "", BGP_EBGP, FINE, 0},
        {BASIC ORIGIN, PREFIX, BGP_EBGP, DISCARD, 0},
        {BASIC "c0fa05 00", PREFIX, BGP_EBGP, WITHDRAW, 0},
        {BASIC "c0", PREFIX, BGP_EBGP, WITHDRAW, 0},
        {"400101 03", "", BGP_EBGP, RESET, BGP_UPDATE_BAD_ORIGIN},
        {EMPTY_REACH "400101 03", "", BGP_EBGP, RESET, BGP_UPDATE_BAD_ORIGIN},
        {"c00101 00", "", BGP_EBGP, RESET, BGP_UPDATE_BAD_FLAGS},
        {BASIC "800403 000001", "", BGP_EBGP, RESET, BGP_UPDATE_BAD_LENGTH},
        {ORIGIN AS_PATH "400303 0a0000", "", BGP_EBGP, RESET, BGP_UPDATE_BAD_LENGTH},
        {ORIGIN "400201 02", "", BGP_EBGP, RESET, BGP_UPDATE_BAD_AS_PATH},
        {BASIC "c0fa05 00", "", BGP_EBGP, RESET, BGP_UPDATE_MALFORMED_LIST},
        {BASIC "800e04 000180 00", PREFIX, BGP_EBGP, RESET, BGP_UPDATE_BAD_OPTIONAL},
        {"800f02 0002", "", BGP_EBGP, RESET, BGP_UPDATE_BAD_OPTIONAL},
        {"c00f03 000201", "", BGP_EBGP, RESET, BGP_UPDATE_BAD_FLAGS},
        {BASIC "40fa00", PREFIX, BGP_EBGP, RESET, BGP_UPDATE_UNKNOWN_WELL_KNOWN},
        {BASIC, "21 c000020000", BGP_EBGP, RESET, BGP_UPDATE_BAD_NETWORK},
        {BASIC, "18 c000", BGP_EBGP, RESET, BGP_UPDATE_BAD_NETWORK},
        {ORIGIN AS_PATH MP_REACH MP_REACH, "", BGP_EBGP, RESET, BGP_UPDATE_MALFORMED_LIST},
        {ORIGIN AS_PATH "800e09 000201 04 0a000009 00", "", BGP_EBGP, RESET,
         BGP_UPDATE_BAD_OPTIONAL},
        {"800f05 000201 81 00", "", BGP_EBGP, RESET, BGP_UPDATE_BAD_OPTIONAL},
    };

    for (size_t i = 0; i < RD_COUNT(cases); i++) {
        struct bgp_update update =
            decode(*state, cases[i].peer_type, cases[i].attributes, cases[i].nlri);

        if (update.verdict != cases[i].verdict ||
            (cases[i].verdict == RESET && update.error.subcode != cases[i].subcode))
            fail_msg("%s / %s: verdict %u, subcode %u", cases[i].attributes, cases[i].nlri,
                     update.verdict, update.error.subcode);
    }
}

static void test_a_reset_names_the_attribute(void **state)
{
    assert_bytes(decode(*state, BGP_EBGP, AS_PATH "400101 03", "").error.data, "400101 03");
    assert_bytes(decode(*state, BGP_EBGP, BASIC "40fa01 07", PREFIX).error.data, "40fa01 07");
    assert_int_equal(decode(*state, BGP_EBGP, ORIGIN "400201 02", "").error.data.size, 0);
}

/* RFC 6793 sections 4.2.3 and 6. The AS_PATH is 65010 AS_TRANS. */
static void test_what_a_two_byte_peer_adds_is_used_or_discarded(void **state)
{
#define NARROW ORIGIN "400206 0202 fdf2 5ba0" NEXT_HOP
#define AS4_PATH "c01106 0201 00010000 "
#define AS4_AGGREGATOR "c01208 00010001 0a000002 "
    static const struct {
        const char *attributes, *path;
        uint32_t aggregator;
        bool discards;
    } cases[] = {
        {NARROW AS4_PATH, "65010 65536", 0, false},
        {NARROW AS4_PATH AS4_AGGREGATOR, "65010 65536", 0, false},
        {NARROW AS4_PATH "c00706 0007 0a000001", "65010 65536", 7, false},
        {NARROW AS4_PATH "c00706 0007 0a000001" AS4_AGGREGATOR, "65010 23456", 7, false},
        {NARROW AS4_PATH "c00706 5ba0 0a000001" AS4_AGGREGATOR, "65010 65536", 65537, false},
        {NARROW AS4_PATH "c00706 5ba0 0a000001 c01201 00", "65010 65536", 23456, true},
        {NARROW "c0110c 0301 00000009 0201 00010000", "65010 65536", 0, true},
        {NARROW "c01100", "65010 23456", 0, true},
        {NARROW "c01106 0202 00010000", "65010 23456", 0, true},
        {NARROW "401106 0201 00010000", "65010 23456", 0, true},
    };

    for (size_t i = 0; i < RD_COUNT(cases); i++) {
        struct bgp_update update =
            decode_as(*state, (struct bgp_wire_format){0}, cases[i].attributes, PREFIX);

        assert_path(update.attrs.as_path, cases[i].path);
        assert_int_equal(update.attrs.aggregator_as, cases[i].aggregator);
        assert_int_equal(update.verdict, cases[i].discards ? BGP_DISCARD_ATTRIBUTE : BGP_ACCEPT);
    }
}

static void test_end_of_rib_in_every_form(void **state)
{
    struct rd_buf out = {0};

    assert_int_equal(decode(*state, BGP_EBGP, "", "").end_of_rib, BGP_IPV4);
    assert_int_equal(decode(*state, BGP_EBGP, "800f03 000201", "").end_of_rib, BGP_IPV6);
    assert_int_equal(decode(*state, BGP_EBGP, "900f0003 000201", "").end_of_rib, BGP_IPV6);
    assert_int_equal(decode(*state, BGP_EBGP, "800f03 000280", "").end_of_rib, BGP_FAMILIES);
    assert_int_equal(decode(*state, BGP_EBGP, "800f04 000201 00", "").end_of_rib, BGP_FAMILIES);
    bgp_end_of_rib_put(&out, BGP_IPV6);
    assert_bytes(bgp_message_body((struct bgp_bytes){out.data, out.size}),
                 "0000 0006 800f03 000201");
    rd_buf_free(&out);
}

static void assert_encodes(struct bgp_scratch *scratch, const struct bgp_attr_set *attrs, bool as4,
                           const char *hex)
{
    struct rd_buf out = {0};

    bgp_attrs_encode(&out, attrs, BGP_IPV4, &(struct bgp_wire_format){.as4 = as4}, scratch);
    assert_bytes((struct bgp_bytes){out.data, out.size}, hex);
    rd_buf_free(&out);
}

static void test_attributes_leave_in_order_with_clean_flags(void **state)
{
    struct bgp_update update = decode(
        *state, BGP_EBGP, "c5fa02 aabb  80fb01 00  f0080004 fdf20001  d00c0000" BASIC, PREFIX);

    assert_encodes(*state, &update.attrs, true, BASIC "e00804 fdf20001  e00c00  e0fa02 aabb");
}

static void test_a_two_byte_peer_gets_the_true_numbers_apart(void **state)
{
    struct bgp_update update =
        decode(*state, BGP_EBGP, ORIGIN "400206 0201 00010000" NEXT_HOP "c00708 00010001 0a000001",
               PREFIX);

    assert_encodes(*state, &update.attrs, false,
                   ORIGIN "400204 0201 5ba0" NEXT_HOP "c00706 5ba0 0a000001"
                          "c01106 0201 00010000  c01208 00010001 0a000001");
}

static struct bgp_bytes ascending_items(struct bgp_scratch *scratch, struct rd_random *random,
                                        size_t width)
{
    size_t size = width * rd_random_below(random, rd_random_below(random, 4) ? 3 : 70);
    uint8_t *items = bgp_scratch_alloc(scratch, size);

    for (size_t at = 0; at < size; at += 4)
        rd_store32(items + at, at << 16 | rd_random_below(random, 65536));
    return (struct bgp_bytes){items, size};
}

static struct bgp_attr_set random_attrs(struct bgp_scratch *scratch, struct rd_random *random,
                                        enum bgp_family family)
{
    struct bgp_attr_set attrs = {
        .has = BGP_HAS_LOCAL_PREF | rd_random_below(random, BGP_HAS_TAG),
        .origin = rd_random_below(random, 3),
        .med = rd_random_next(random),
        .local_pref = rd_random_next(random),
        .aggregator_id = rd_random_next(random),
        .originator_id = rd_random_next(random),
        .otc = rd_random_next(random),
        .next_hop = rd_addr_ipv4(rd_random_next(random)),
    };

    if (attrs.has & BGP_HAS_AGGREGATOR)
        attrs.aggregator_as = 1 + rd_random_below(random, 130000);
    if (family == BGP_IPV6 || !rd_random_below(random, 3)) {
        attrs.next_hop = prefix_from("2001:db8::9/128").addr;
        if (rd_random_below(random, 2))
            attrs.link_local = prefix_from("fe80::9/128").addr;
    }
    for (unsigned count = rd_random_below(random, 70); count--;)
        attrs.as_path = bgp_aspath_prepend(scratch, attrs.as_path, BGP_AS_SEQUENCE,
                                           &(uint32_t){1 + rd_random_below(random, 68000)}, 1);
    attrs.communities = ascending_items(scratch, random, 4);
    attrs.extended_communities = ascending_items(scratch, random, 8);
    attrs.large_communities = ascending_items(scratch, random, 12);
    attrs.cluster_list = ascending_items(scratch, random, 4);
    return attrs;
}

static struct rd_prefix random_prefix(struct rd_random *random, enum bgp_family family)
{
    uint64_t bits[] = {rd_random_next(random), rd_random_next(random)};
    struct rd_addr address = rd_addr_of(bgp_families[family].af, bits);

    return rd_prefix_of(&address, rd_random_below(random, 8 * rd_family_bytes(address.family) + 1));
}

/* Returns the number of prefixes, which must be those that `prefixes` generates. */
static size_t read_back(struct bgp_shared *shared, struct bgp_bytes message,
                        const struct bgp_update_writer *writer, struct rd_random *prefixes)
{
    struct bgp_update update;
    struct rd_prefix got;
    uint32_t path_id;
    size_t count = 0;

    bgp_update_decode(&update, bgp_message_body(message), &writer->format, &shared->scratch);
    assert_int_equal(update.verdict, BGP_ACCEPT);

    struct bgp_nlri nlri = writer->multiprotocol ? update.mp_withdrawn : update.withdrawn;

    if (writer->attrs) {
        nlri = writer->multiprotocol ? update.mp_announced : update.announced;
        if (writer->multiprotocol) {
            update.attrs.next_hop = update.mp_next_hop;
            update.attrs.link_local = update.mp_link_local;
        }
        struct bgp_attrs *sent = bgp_attrs_intern(shared, writer->attrs);

        assert_ptr_equal(bgp_attrs_intern(shared, &update.attrs), sent);
        bgp_attrs_release(shared, sent);
        bgp_attrs_release(shared, sent);
    }
    for (; bgp_nlri_next(&nlri, &got, &path_id); count++) {
        struct rd_prefix wanted = random_prefix(prefixes, writer->family);

        assert_memory_equal(&got, &wanted, sizeof(got));
        assert_int_equal(path_id, writer->format.add_path ? 1000 + wanted.length : 0);
    }
    return count;
}

static void round_trip(struct bgp_shared *shared, struct rd_random *random)
{
    struct bgp_scratch *scratch = &shared->scratch;
    struct rd_buf out = {0};
    struct bgp_update_writer writer = {.out = &out, .format.peer_type = BGP_IBGP};

    writer.format.as4 = rd_random_below(random, 2);
    writer.format.add_path = 3 * rd_random_below(random, 2);
    writer.family = rd_random_below(random, 2);
    writer.max_size = rd_random_below(random, 4) ? BGP_MAX_MESSAGE : BGP_MAX_EXTENDED_MESSAGE;

    struct bgp_attr_set attrs = random_attrs(scratch, random, writer.family);
    size_t count = 1 + rd_random_below(random, 1500);
    struct bgp_bytes message;
    struct bgp_error error;

    bgp_update_begin(&writer, rd_random_below(random, 4) ? &attrs : NULL, scratch);

    struct rd_random prefixes = *random;

    for (size_t i = 0; i < count; i++) {
        struct rd_prefix prefix = random_prefix(random, writer.family);

        bgp_update_add(&writer, &prefix, 1000 + prefix.length);
    }
    bgp_update_flush(&writer);
    for (; writer.messages--; rd_buf_consume(&out, message.size)) {
        assert_int_equal(bgp_message_frame((struct bgp_bytes){out.data, out.size},
                                           writer.max_size > BGP_MAX_MESSAGE, &message, &error),
                         BGP_FRAME_WHOLE);
        if (writer.messages)
            assert_true(message.size + bgp_nlri_size(128, true) > writer.max_size);
        count -= read_back(shared, message, &writer, &prefixes);
    }
    assert_int_equal(count, 0);
    assert_int_equal(out.size, 0);
    rd_buf_free(&out);
    rd_buf_free(&writer.encoded);
    bgp_scratch_rewind(scratch, 0);
}

static void test_random_routes_come_back_from_full_messages(void **state)
{
    struct network *network = *state;
    struct rd_random random = {3};

    for (unsigned round = 0; round < 300; round++)
        round_trip(network->shared, &random);
}

int run_update_tests(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_each_error_costs_what_rfc_7606_says),
        SCRATCH_TEST(test_a_reset_names_the_attribute),
        SCRATCH_TEST(test_what_a_two_byte_peer_adds_is_used_or_discarded),
        SCRATCH_TEST(test_end_of_rib_in_every_form),
        SCRATCH_TEST(test_attributes_leave_in_order_with_clean_flags),
        SCRATCH_TEST(test_a_two_byte_peer_gets_the_true_numbers_apart),
        NETWORK_TEST(test_random_routes_come_back_from_full_messages),
    };

    return cmocka_run_group_tests_name("UPDATE", tests, NULL, NULL);
}
