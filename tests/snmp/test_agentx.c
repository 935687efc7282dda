/* What the topology tests cannot reach: the table helper's edges, and time-outs on a virtual clock.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include <cmocka.h>

#include <rondo/base/random.h>

#include "snmp/agentx/session.h"

static struct rd_oid oid_of(const char *text)
{
    struct rd_oid oid;

    assert_true(rd_oid_parse(text, &oid));
    return oid;
}

static void parses_only_whole_oids(void **state)
{
    const char *bad[] = {
        "", ".", "1.", "1..2", "1.x", "-1", "1.4294967296", "1 .2", "1.99999999999999999999999"};
    struct rd_oid oid = oid_of(".1.4294967295");

    assert_int_equal(oid.length, 2);
    assert_int_equal(oid.ids[1], UINT32_MAX);
    for (size_t i = 0; i < RD_COUNT(bad); i++)
        assert_false(rd_oid_parse(bad[i], &oid));
}

static void successor_equals_a_search_of_all_keys(void **state)
{
    const struct rd_oid_range ranges[] = {{1, 3}, {2, 2}, {0, 3}};
    struct rd_random random = {1};

    for (int round = 0; round < 5000; round++) {
        struct rd_oid index = {0}, key = {.length = 3}, expected = {0};

        for (uint64_t left = rd_random_below(&random, 5); left; left--)
            rd_oid_append(&index, rd_random_below(&random, 6) - 1);
        for (int all = 11; all >= 0; all--) {
            struct rd_oid candidate = {3, {1 + all / 4, 2, all % 4}};

            if (rd_oid_compare(&candidate, &index) > 0)
                expected = candidate;
        }
        assert_int_equal(rd_oid_successor(&index, ranges, 3, key.ids), expected.length > 0);
        if (expected.length)
            assert_int_equal(rd_oid_compare(&key, &expected), 0);
    }
}

static const uint32_t rows[] = {0, 4, 7};

static const void *row_after(void *context, struct rd_oid *index)
{
    for (size_t i = 0; i < RD_COUNT(rows); i++) {
        if (!index->length || rows[i] > index->ids[0]) {
            *index = (struct rd_oid){1, {rows[i]}};
            return &rows[i];
        }
    }
    return NULL;
}

static const void *same_row_again(void *context, struct rd_oid *index)
{
    *index = (struct rd_oid){1, {0}};
    return rows;
}

static void sparse_cell(void *context, const void *row, unsigned column,
                        struct rd_snmp_value *value)
{
    if (column == 2 || (column == 63 && row == &rows[2]))
        rd_snmp_gauge(value, *(const uint32_t *)row);
}

static void walks_skip_holes_and_survive_a_faulty_table(void **state)
{
    const struct rd_snmp_table sparse = {"1.5", RD_SNMP_COLUMNS(1, 2) | RD_SNMP_COLUMNS(63, 63),
                                         NULL, row_after, sparse_cell};
    const struct rd_snmp_table faulty = {"1.4", RD_SNMP_COLUMNS(2, 2), NULL, same_row_again,
                                         sparse_cell};
    const char *expected[] = {"1.4.1.2.0", "1.5.1.2.0", "1.5.1.2.4", "1.5.1.2.7", "1.5.1.63.7"};
    struct agentx_registry registry = {0};
    struct rd_oid name = {0}, no_end = {0};

    assert_true(agentx_registry_add(&registry, sparse.oid, &sparse, NULL, NULL));
    assert_true(agentx_registry_add(&registry, faulty.oid, &faulty, NULL, NULL));
    assert_false(agentx_registry_add(&registry, "1.5.1", &sparse, NULL, NULL));
    assert_false(agentx_registry_add(&registry, "1", &sparse, NULL, NULL));
    for (size_t i = 0; i < RD_COUNT(expected); i++) {
        struct rd_oid wanted = oid_of(expected[i]);

        assert_true(agentx_registry_next(&registry, &name, false, &no_end));
        assert_int_equal(rd_oid_compare(&name, &wanted), 0);
        agentx_registry_get(&registry, &name);
        assert_int_equal(registry.value.type, AGENTX_GAUGE32);
    }
    assert_false(agentx_registry_next(&registry, &name, false, &no_end));
    name = oid_of("1.5.1.63.4");
    agentx_registry_get(&registry, &name);
    assert_int_equal(registry.value.type, AGENTX_NO_SUCH_INSTANCE);
    agentx_registry_free(&registry);
}

#define DISTANT_ROW 10

/* The rows are 0 and DISTANT_ROW, and a call looks at one index. */
static const void *slow_row_after(void *calls, struct rd_oid *index)
{
    uint32_t next = index->length ? index->ids[0] + 1 : 0;

    ++*(unsigned *)calls;
    *index = (struct rd_oid){1, {next}};
    if (next > DISTANT_ROW)
        return NULL;
    return next % DISTANT_ROW ? RD_SNMP_UNFINISHED : rows;
}

/* Asks what follows each of `names`, checks the answer's names, and returns the steps it took. */
static unsigned ask_slow_table(enum agentx_type type, const char *const *names,
                               const char *const *expected)
{
    const struct rd_snmp_table table = {"1.5", RD_SNMP_COLUMNS(2, 2), NULL, slow_row_after,
                                        sparse_cell};
    struct agentx_registry registry = {0};
    struct rd_buf in = {0}, out = {0};
    unsigned calls = 0, steps = 0;

    agentx_registry_add(&registry, table.oid, &table, NULL, &calls);
    if (type == AGENTX_GET_BULK)
        rd_buf_put32(&in, 5); /* no non-repeaters, and five repetitions */
    for (; *names; names++) {
        struct rd_oid name = oid_of(*names);

        agentx_put_oid(&in, &name);
        agentx_put_oid(&in, NULL);
    }
    do {
        assert_int_equal(out.size, 0);
        calls = 0;
        agentx_answer(&registry, 0, &(struct agentx_header){.type = type},
                      (struct agentx_reader){rd_reader_of(in.data, in.size), false}, &out);
        assert_in_range(calls, 1, 3);
        assert_in_range(++steps, 1, DISTANT_ROW);
    } while (registry.unfinished);
    assert_int_equal(registry.gaps.size, 0);

    struct agentx_header header = agentx_read_header(out.data);
    struct agentx_reader answer = agentx_payload(&header, out.data);

    agentx_read32(&answer);
    assert_int_equal(agentx_read32(&answer), 0);
    for (; *expected; expected++) {
        struct rd_oid name, wanted = oid_of(*expected);
        bool has_value = agentx_read32(&answer) >> 16 == AGENTX_GAUGE32;

        agentx_read_oid(&answer, &name);
        assert_int_equal(rd_oid_compare(&name, &wanted), 0);
        if (has_value)
            agentx_read32(&answer);
    }
    assert_false(answer.bytes.failed || answer.bytes.left);
    agentx_registry_free(&registry);
    rd_buf_free(&in);
    rd_buf_free(&out);
    return steps;
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static void a_long_search_goes_in_steps_and_is_done_once(void **state)
{
    assert_int_equal(ask_slow_table(AGENTX_GET_NEXT, NAMES("1.5.1.2.5", "1.5", "1.5.1.2.0"),
                                    NAMES("1.5.1.2.10", "1.5.1.2.0", "1.5.1.2.10")),
                     DISTANT_ROW);
    assert_int_equal(ask_slow_table(AGENTX_GET_BULK, NAMES("1.5"), NAMES("1.5.1.2.0")), 1);
    assert_int_equal(
        ask_slow_table(AGENTX_GET_BULK, NAMES("1.5.1.2.0"), NAMES("1.5.1.2.10", "1.5.1.2.10")),
        DISTANT_ROW);
}

static void text_is_cut_between_characters(void **state)
{
    struct rd_snmp_value value = {0};

    rd_snmp_text(&value, "Z\xc3\xbcrich", 2);
    assert_memory_equal(value.encoded.data, "\0\0\0\1Z\0\0\0", 8);
    rd_buf_free(&value.encoded);
}

struct fixture {
    char folder[32];
    struct sockaddr_un address;
    struct event_loop *loop;
    struct rd_agentx *agent;
    int listener;
};

static int set_up(void **state)
{
    static struct fixture fixture;
    const char *error;

    fixture = (struct fixture){"/tmp/rondo-agentx-XXXXXX", {.sun_family = AF_UNIX}, NULL, NULL, -1};
    assert_non_null(mkdtemp(fixture.folder));
    snprintf(fixture.address.sun_path, sizeof(fixture.address.sun_path), "%s/master",
             fixture.folder);
    fixture.loop = event_loop_new(&(struct event_loop_options){.virtual_clock = true});
    fixture.agent = rd_agentx_new(fixture.loop, "test", fixture.address.sun_path, &error);
    fixture.agent->alarm.in_real_time = false; /* so that an hour takes no time */
    rd_agentx_start(fixture.agent);
    *state = &fixture;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;

    rd_agentx_free(fixture->agent);
    event_loop_free(fixture->loop);
    close(fixture->listener);
    unlink(fixture->address.sun_path);
    return rmdir(fixture->folder);
}

static void pass(struct fixture *fixture, int milliseconds)
{
    event_loop_run_until(fixture->loop,
                         rd_time_add(event_loop_now(fixture->loop), rd_msec(milliseconds)));
}

static void start_master(struct fixture *fixture)
{
    fixture->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    assert_int_equal(
        bind(fixture->listener, (struct sockaddr *)&fixture->address, sizeof(fixture->address)), 0);
    assert_int_equal(listen(fixture->listener, 8), 0);
}

/* Reads a PDU of this type, and answers it if asked to. */
static void expect(int fd, enum agentx_type type, bool answer)
{
    uint8_t bytes[256];
    struct agentx_header header;
    struct rd_buf reply = {0};

    assert_int_equal(recv(fd, bytes, AGENTX_HEADER_SIZE, MSG_DONTWAIT), AGENTX_HEADER_SIZE);
    header = agentx_read_header(bytes);
    assert_int_equal(header.type, type);
    if (header.payload_size)
        assert_int_equal(recv(fd, bytes, header.payload_size, MSG_DONTWAIT), header.payload_size);
    if (!answer)
        return;
    header.type = AGENTX_RESPONSE;
    agentx_begin_pdu(&reply, &header);
    rd_buf_put32(&reply, 0);
    rd_buf_put32(&reply, 0);
    agentx_end_pdu(&reply, 0);
    assert_int_equal(send(fd, reply.data, reply.size, 0), reply.size);
    rd_buf_free(&reply);
}

static int join_within_a_second(struct fixture *fixture)
{
    int fd;

    pass(fixture, 1001);
    fd = accept(fixture->listener, NULL, NULL);
    assert_true(fd >= 0);
    expect(fd, AGENTX_OPEN, true);
    pass(fixture, 1);
    assert_true(rd_agentx_is_registered(fixture->agent));
    return fd;
}

static void a_stalled_master_is_pinged_and_then_dialled_again(void **state)
{
    struct fixture *fixture = *state;
    int fd;

    pass(fixture, 3600 * 1000);
    start_master(fixture);
    fd = join_within_a_second(fixture);
    for (int i = 0; i < 3; i++) {
        pass(fixture, 5000);
        expect(fd, AGENTX_PING, i < 2);
        pass(fixture, 1);
    }
    pass(fixture, 5000);
    expect(fd, AGENTX_CLOSE, false);
    close(fd);
    close(join_within_a_second(fixture));
}

static void notifications_are_bounded_and_expire(void **state)
{
    struct fixture *fixture = *state;
    const struct agentx_notifications *notifications = &fixture->agent->notifications;
    int fd;

    for (int i = 0; i < RD_AGENTX_MAX_NOTIFICATIONS + 7; i++)
        rd_agentx_notify(fixture->agent, "1.2.3", NULL, NULL);
    assert_int_equal(notifications->dropped, 7);
    pass(fixture, 61 * 1000);
    rd_agentx_notify(fixture->agent, "1.2.3", NULL, NULL);
    start_master(fixture);
    fd = join_within_a_second(fixture);
    expect(fd, AGENTX_NOTIFY, true);
    pass(fixture, 1);
    assert_int_equal(notifications->sent, 1);
    assert_int_equal(notifications->dropped, RD_AGENTX_MAX_NOTIFICATIONS + 7);
    close(fd);
}

static void unanswered_notifications_do_not_block_later_ones(void **state)
{
    struct fixture *fixture = *state;
    int fd;

    start_master(fixture);
    fd = join_within_a_second(fixture);
    for (int i = 0; i <= AGENTX_WINDOW; i++)
        rd_agentx_notify(fixture->agent, "1.2.3", NULL, NULL);
    pass(fixture, 4500);
    for (int i = 0; i < AGENTX_WINDOW; i++)
        expect(fd, AGENTX_NOTIFY, false);
    pass(fixture, 5000);
    expect(fd, AGENTX_PING, true);
    assert_int_equal(fixture->agent->notifications.dropped, AGENTX_WINDOW);
    expect(fd, AGENTX_NOTIFY, true);
    close(fd);
}

static void some_number(void *context, struct rd_snmp_value *value)
{
    rd_snmp_integer(value, 1);
}

static void an_unanswered_registration_ends_the_session(void **state)
{
    struct fixture *fixture = *state;
    int fd;

    start_master(fixture);
    fd = join_within_a_second(fixture);
    rd_agentx_add_scalar(fixture->agent, "1.2.3", some_number, NULL);
    pass(fixture, 4500);
    expect(fd, AGENTX_REGISTER, false);
    pass(fixture, 5000);
    expect(fd, AGENTX_CLOSE, false);
    close(fd);
}

static void a_paused_virtual_clock_does_not_stop_the_dialling(void **state)
{
    struct fixture *fixture = *state;

    rd_agentx_stop(fixture->agent);
    agentx_session_init(fixture->agent);
    rd_agentx_start(fixture->agent);
    event_loop_pause_clock(fixture->loop, true);
    while (!fixture->agent->last_error[0])
        event_loop_run_once(fixture->loop, true);
    start_master(fixture);
    while (fixture->agent->state != AGENTX_OPENING)
        event_loop_run_once(fixture->loop, true);
    event_loop_pause_clock(fixture->loop, false);
    pass(fixture, 3600 * 1000);
    assert_int_equal(fixture->agent->state, AGENTX_OPENING);
}

#define SESSION_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parses_only_whole_oids),
        cmocka_unit_test(successor_equals_a_search_of_all_keys),
        cmocka_unit_test(walks_skip_holes_and_survive_a_faulty_table),
        cmocka_unit_test(a_long_search_goes_in_steps_and_is_done_once),
        cmocka_unit_test(text_is_cut_between_characters),
        SESSION_TEST(a_stalled_master_is_pinged_and_then_dialled_again),
        SESSION_TEST(notifications_are_bounded_and_expire),
        SESSION_TEST(unanswered_notifications_do_not_block_later_ones),
        SESSION_TEST(an_unanswered_registration_ends_the_session),
        SESSION_TEST(a_paused_virtual_clock_does_not_stop_the_dialling),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
