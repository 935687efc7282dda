/* Streams, filters and late answers. */
#include "tests/cli/harness.h"

static unsigned released;

static bool count_down(struct rd_cli *cli, void *state)
{
    int *left = state;

    /* Half a line at a time, as a JSON writer leaves it. */
    rd_cli_printf(cli, "%d%s", *left, *left > 1 ? "\nrow " : "");
    return --*left;
}

static void note_release(struct rd_cli *cli, void *state)
{
    released++;
}

RD_COMMAND(rows, "view", "rows (1-99)$count", "")
{
    *(int *)rd_cli_stream(cli, sizeof(int), count_down, note_release) =
        rd_arg_number(args, "count", 0);
    rd_cli_printf(cli, "row ");
    return RD_CLI_LATER;
}

RD_COMMAND(later, "view config", "later [now]", "")
{
    rd_cli_defer(cli, note_release, NULL);
    if (rd_arg_has(args, "now"))
        rd_cli_finish(cli, RD_CLI_WARNING);
    return RD_CLI_LATER;
}

static void a_stream_is_filtered(void **state)
{
    released = 0;
    assert_string_equal(run("rows 2", RD_CLI_OK), "row 2\nrow 1");
    assert_string_equal(run("rows 12 | include (2|3)$", RD_CLI_OK), "row 12\nrow 3\nrow 2\n");
    assert_string_equal(run("rows 3 |e row 2", RD_CLI_OK), "row 3\nrow 1");
    assert_string_equal(run("do rows 3 | begin 2", RD_CLI_OK), "row 2\nrow 1");
    assert_int_equal(released, 4);
    assert_contains(run("rows 3 | include (", RD_CLI_FAILED), "Bad regexp");
    assert_contains(run("rows 3 | grep 1", RD_CLI_FAILED), "include, exclude or begin");
    assert_contains(run("rows 0 | include x", RD_CLI_UNKNOWN), "Unknown command");
}

static void an_answer_may_come_later_or_at_once(void **state)
{
    run("later", RD_CLI_LATER);
    rd_cli_finish(session, rd_cli_fail(session, "No"));
    assert_int_equal(rd_cli_status(session), RD_CLI_FAILED);
    run("later now", RD_CLI_WARNING);
}

static void a_file_waits_for_a_late_answer(void **state)
{
    const char *text = "!\nlater\nhostname after\n";

    assert_int_equal(rd_cli_load_text(session, "f", text, strlen(text), RD_BATCH_MERGE),
                     RD_CLI_LATER);
    rd_cli_finish(session, rd_cli_fail(session, "No"));
    assert_int_equal(rd_cli_status(session), RD_CLI_FAILED);
    assert_string_equal(rd_buf_text(rd_cli_out(session)), "f:2: No\n");
    assert_string_not_equal(rd_settings_hostname(rd_cli_settings(session)), "after");
}

static void closing_cancels(void **state)
{
    released = 0;
    assert_int_equal(rd_cli_load_text(session, "f", "later\n!", 7, RD_BATCH_REPLACE), RD_CLI_LATER);
    rd_cli_free(session);
    session = NULL;
    assert_int_equal(released, 1);
}

int output_tests(void)
{
    const struct CMUnitTest tests[] = {
        SESSION_TEST(a_stream_is_filtered),
        SESSION_TEST(an_answer_may_come_later_or_at_once),
        SESSION_TEST(a_file_waits_for_a_late_answer),
        SESSION_TEST(closing_cancels),
    };

    return cmocka_run_group_tests_name("output", tests, NULL, NULL);
}
