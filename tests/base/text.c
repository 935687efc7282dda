/* Buffers, addresses and JSON. */
#include "tests/base/suites.h"

#include <arpa/inet.h>
#include <math.h>

#include <rondo/base/addr.h>
#include <rondo/base/json.h>
#include <rondo/base/random.h>

static void buffer_is_a_queue_of_bounded_size(void **state)
{
    struct rd_random random = {1};
    struct rd_buf buf = {0};
    uint8_t written = 0, read = 0;

    for (int turn = 0; turn < 20000; turn++) {
        for (size_t i = rd_random_below(&random, 50); i; i--)
            rd_buf_put8(&buf, written++);

        size_t size = rd_random_below(&random, buf.size + 1);

        for (size_t i = 0; i < size; i++)
            assert_int_equal(buf.data[i], read++);
        rd_buf_consume(&buf, size);
        assert_in_range(buf.room + buf.consumed, 0, 2048);
    }
    rd_buf_free(&buf);
    assert_string_equal(rd_buf_text(&buf), "");
    rd_buf_printf(&buf, "%500s", "");
    rd_buf_decimal(&buf, 0);
    rd_buf_decimal(&buf, UINT64_MAX);
    assert_string_equal(rd_buf_text(&buf) + 499, " 018446744073709551615");
    rd_buf_free(&buf);
}

static void addresses_print_as_inet_ntop_does(void **state)
{
    struct rd_random random = {2};

    for (int turn = 0; turn < 20000; turn++) {
        char expected[RD_ADDR_TEXT];
        struct rd_addr addr, parsed;
        uint8_t bytes[16];

        for (int i = 0; i < 16; i += 2)
            rd_store16(bytes + i,
                       (uint16_t)rd_random_next(&random) >> rd_random_below(&random, 30));
        addr = rd_addr_of(turn % 2 ? AF_INET : AF_INET6, bytes);
        assert_true(rd_addr_parse(rd_addr_text(&addr), &parsed) && rd_addr_equal(&addr, &parsed));
        /* glibc still prints the deprecated IPv4-compatible form. */
        if (addr.family == AF_INET || rd_load64(bytes) || rd_load32(bytes + 8))
            assert_string_equal(rd_addr_text(&addr),
                                inet_ntop(addr.family, bytes, expected, sizeof(expected)));
    }
}

static struct rd_prefix prefix(const char *text)
{
    struct rd_prefix parsed;

    assert_true(rd_prefix_parse(text, &parsed));
    return parsed;
}

static bool covers(const char *outer, const char *inner)
{
    struct rd_prefix a = prefix(outer), b = prefix(inner);

    return rd_prefix_covers(&a, &b);
}

static void prefixes_parse_strictly(void **state)
{
    static const char *const bad[] = {"",         "10.0.0.0",    "10.0.0.0/",    "10.0.0.0/33",
                                      "10.0.0/8", "10.0.0.0/-1", "10.0.0.0/8 ",  "::/129",
                                      "/8",       "1::2::3/8",   "::/4294967304"};
    struct rd_prefix parsed = prefix("2001:db8::ffff:0:0:1/66");

    assert_string_equal(rd_prefix_text(&parsed), "2001:db8:0:0:c000::/66");
    parsed = prefix("10.255.3.4/9");
    assert_string_equal(rd_prefix_text(&parsed), "10.128.0.0/9");
    for (size_t i = 0; i < RD_COUNT(bad); i++)
        assert_false(rd_prefix_parse(bad[i], &parsed));
    assert_true(covers("0.0.0.0/0", "10.0.0.0/8") && covers("::/127", "::1/128"));
    assert_false(covers("::/0", "10.0.0.0/8") || covers("10.0.0.0/9", "10.0.0.0/8") ||
                 covers("::/127", "::2/128"));
}

static void socket_addresses_round_trip(void **state)
{
    struct rd_addr addr = prefix("fe80::1/128").addr, back;
    struct sockaddr_storage storage;
    uint32_t scope;
    uint16_t port;

    rd_addr_to_socket(&addr, 179, 7, &storage);
    back = rd_addr_from_socket((struct sockaddr *)&storage, &port, &scope);
    assert_true(rd_addr_equal(&addr, &back) && port == 179 && scope == 7);
    addr = prefix("::ffff:192.0.2.1/128").addr;
    assert_string_equal(rd_addr_text(&addr), "::ffff:192.0.2.1");
    rd_addr_to_socket(&addr, 179, 0, &storage);
    back = rd_addr_from_socket((struct sockaddr *)&storage, NULL, NULL);
    assert_string_equal(rd_addr_text(&back), "192.0.2.1");
}

static void json_is_laid_out_and_escaped(void **state)
{
    struct rd_buf out = {0};
    struct rd_json json;

    rd_json_init(&json, &out);
    json.pretty_depth = 2;
    rd_json_object(&json, NULL);
    rd_json_string(&json, "a\"", "\\\n\x01 \xc3\xa9 \xc0\xaf \xed\xa0\x80 \xe2\x82");
    rd_json_array(&json, "list");
    rd_json_array(&json, NULL);
    rd_json_int(&json, NULL, INT64_MIN);
    rd_json_double(&json, NULL, 0.1);
    rd_json_double(&json, NULL, NAN);
    rd_json_stringf(&json, NULL, "%d", 5);
    rd_json_end(&json);
    rd_json_object(&json, NULL);
    rd_json_end(&json);
    rd_json_end(&json);
    rd_json_bool(&json, "last", true);
    rd_json_end(&json);
    assert_string_equal(rd_buf_text(&out),
                        "{\n  \"a\\\"\":\"\\\\\\n\\u0001 \xc3\xa9 \\ufffd\\ufffd "
                        "\\ufffd\\ufffd\\ufffd \\ufffd\\ufffd\",\n  \"list\":[\n"
                        "    [-9223372036854775808,0.1,null,\"5\"],\n    {}\n  ],\n"
                        "  \"last\":true\n}\n");
    rd_buf_free(&out);
}

int run_text_tests(void)
{
    const struct CMUnitTest text[] = {
        cmocka_unit_test(buffer_is_a_queue_of_bounded_size),
        cmocka_unit_test(addresses_print_as_inet_ntop_does),
        cmocka_unit_test(prefixes_parse_strictly),
        cmocka_unit_test(socket_addresses_round_trip),
        cmocka_unit_test(json_is_laid_out_and_escaped),
    };

    return cmocka_run_group_tests(text, NULL, NULL);
}
