/* The show commands, as text and as JSON. */
#include <jansson.h>

#include <rondo/base/hash.h>
#include <rondo/cli/session.h>
#include <rondo/event/work_queue.h>

#include "tests/event/harness.h"

static char output[1 << 20];

static const char *show_with_status(const char *command, enum rd_cli_status expected)
{
    struct rd_cli *cli = rd_cli_new(loop, NULL, NULL);

    assert_int_equal(rd_cli_execute(cli, command), expected);
    snprintf(output, sizeof(output), "%s", rd_buf_text(rd_cli_out(cli)));
    rd_cli_free(cli);
    rd_cli_free_grammar();
    return output;
}

static const char *show(const char *command)
{
    return show_with_status(command, RD_CLI_OK);
}

static void assert_output_has(const char *text)
{
    if (!strstr(output, text))
        fail_msg("no '%s' in:\n%s", text, output);
}

/* The document is freed by the next call, or by passing NULL. */
static json_t *show_json(const char *command)
{
    static json_t *document;

    json_decref(document);
    document = command ? json_loads(show(command), JSON_REJECT_DUPLICATES, NULL) : NULL;
    assert_true(document || !command);
    return document;
}

static json_t *of_first_loop(const char *command, const char *key)
{
    return json_object_get(json_array_get(json_object_get(show_json(command), "loops"), 0), key);
}

static json_int_t number(const json_t *object, const char *key)
{
    assert_true(json_is_integer(json_object_get(object, key)));
    return json_integer_value(json_object_get(object, key));
}

static void peer_ready(struct event_watch *watch, unsigned ready)
{
}

static void describe_peer(const struct event_watch *watch, struct rd_buf *out)
{
    rd_buf_puts(out, "peer \"10.0.0.2\"\n");
}

static void poll_lists_each_descriptor(void **state)
{
    struct event_watch watch;
    char expected[128];
    int pair[2];

    open_pair(pair);
    assert_int_equal(dup2(pair[0], 300), 300);
    event_watch_init(&watch, peer_ready, describe_peer);
    event_watch_start(loop, &watch, 300, EVENT_WRITABLE);
    event_add_read(loop, note_arg, "r", pair[1], NULL);
    event_loop_run_once(loop, true);
    event_loop_run_once(loop, true);

    snprintf(expected, sizeof(expected), "Backend: %s\n\nShowing poll FD's for default\n-----",
             event_default_backend());
    assert_memory_equal(show("show thread poll"), expected, strlen(expected));
    assert_output_has("\nCount: 3/");
    assert_output_has("events: 1 revents: 0\t\tnote_arg \tfired: 0\tsocket:[");
    assert_output_has("\t     2 fd: 300   events: 4 revents: 4\t\t peer_ready\tfired: 2\t"
                      "peer \"10.0.0.2\"?\n");
    assert_output_has("Wake-ups: 2, events: 2, events per wake-up: 1.00\n");

    json_t *row = json_array_get(of_first_loop("show event poll json", "fds"), 2);

    assert_int_equal(number(row, "fd"), 300);
    assert_int_equal(number(row, "fired"), 2);
    assert_string_equal(json_string_value(json_object_get(row, "interest")), "write");
    assert_null(of_first_loop("show event poll summary json", "fds"));

    for (int i = 0; i < 2000; i++)
        event_loop_run_once(loop, true);
    assert_true(json_integer_value(of_first_loop("show thread poll json", "waitCpuSamples")) > 0);
    show_json(NULL);
    event_watch_stop(loop, &watch);
    close(300);
    close_pair(pair);
}

static void cpu_counts_filters_and_clears(void **state)
{
    show("show thread cpu");
    assert_output_has("No data to display yet.");
    event_add_event(loop, note_arg, "e", 0, NULL);
    event_add_timer(loop, note_arg, "t", 0, NULL);
    run_tasks();
    event_add_timer(loop, note_arg, "t", 60, NULL);
    show("show thread cpu");
    assert_output_has("         0         0          0    TE   note_arg\n");
    assert_output_has("RWTEX  TOTAL\n");
    assert_null(strstr(show("show thread cpu rW"), "note_arg"));
    show_with_status("show thread cpu q", RD_CLI_WARNING);
    assert_output_has("Invalid filter \"q\"");

    assert_string_equal(show("clear thread cpu r"), "");

    json_t *row = json_array_get(of_first_loop("show event cpu t json", "callbacks"), 0);

    assert_int_equal(number(row, "invoked"), 2);
    assert_int_equal(number(row, "active"), 1);
    show("clear event cpu");
    assert_int_equal(number(json_object_get(show_json("show thread cpu json"), "total"), "invoked"),
                     0);
    show_json(NULL);
}

static void timers_are_sorted_and_a_crowd_is_cut_short(void **state)
{
    event_add_timer_msec(loop, note_arg, "t", 117285, NULL);
    event_add_timer_msec(loop, note_arg, "t", 117284, NULL);
    assert_string_equal(show("show thread timers"),
                        "\nShowing timers for default\n--------------------------\n"
                        "  note_arg                                          00:01:57.284\n"
                        "  note_arg                                          00:01:57.285\n");
    for (int i = 0; i < 6000; i++)
        event_add_timer(loop, note_arg, "t", 1000 + i, NULL);
    show("show thread timers");
    assert_output_has("  ... and 1002 more\n");
    assert_int_equal(json_array_size(of_first_loop("show thread timers json", "timers")), 5000);
    show_json(NULL);
}

static bool three_items(struct event_job *job)
{
    for (int i = 0; i < 3; i++)
        event_job_should_yield(loop);
    return false;
}

static void work_queues_and_jobs_share_a_table(void **state)
{
    struct work_queue *queue = work_queue_new(loop, "label callbacks");
    struct event_job job;

    work_queue_plug(queue);
    work_queue_add(queue, queue);
    event_job_init(&job, three_items);
    event_job_start(loop, &job);
    event_loop_run(loop);
    show("show work-queues");
    assert_output_has(
        "Name\nP        1    50        0        0       0      1        0      0 label callbacks\n"
        "         0     0        1        0       3      1        3      3 three_items\n");
    assert_int_equal(json_array_size(of_first_loop("show work-queues json", "workQueues")), 2);
    show_json(NULL);
    work_queue_free_and_null(&queue);
}

static void memory_and_hash_tables_are_listed(void **state)
{
    struct rd_hash *table = rd_hash_new("Test table");
    struct rd_hash_node nodes[3];

    show("show memory");
    assert_output_has("System allocator statistics:\n  Total heap allocated:  ");
    assert_output_has("--- qmem event ---\n");
    assert_output_has("\nEvent loop                    :        1 ");
    assert_true(json_array_size(json_object_get(show_json("show memory json"), "event")) > 2);

    for (int i = 0; i < 3; i++)
        rd_hash_insert(table, &nodes[i], 7);
    show("show hashtable statistics");
    assert_output_has("Test table");

    json_t *rows = json_object_get(show_json("show hashtable statistics json"), "hashTables");

    assert_int_equal(number(json_array_get(rows, json_array_size(rows) - 1), "longestChain"), 3);
    show_json(NULL);
    rd_hash_free(table);
}

int run_show_tests(void)
{
    const struct CMUnitTest tests[] = {
        REAL_TEST(poll_lists_each_descriptor),
        REAL_TEST(cpu_counts_filters_and_clears),
        VIRTUAL_TEST(timers_are_sorted_and_a_crowd_is_cut_short),
        VIRTUAL_TEST(work_queues_and_jobs_share_a_table),
        REAL_TEST(memory_and_hash_tables_are_listed),
    };

    return RUN_GROUP(tests);
}
