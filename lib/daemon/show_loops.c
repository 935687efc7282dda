/* A loop's state is only ever read by its owner, so statistics need neither locks nor atomics. */
#include "lib/daemon/show_loops.h"

#include <string.h>

/* The top object and its array of loops. */
enum {
    LOOPS_DEPTH = 2
};

RD_CLI_GLOSSARY(event_words, "thread: Event loop information\n"
                             "event: Event loop information\n");

struct rd_json *show_open_json(struct rd_cli *cli, const struct rd_args *args)
{
    struct rd_json *json = rd_arg_has(args, "json") ? rd_cli_json(cli) : NULL;

    if (json)
        rd_json_object(json, NULL);
    return json;
}

void show_title(struct rd_buf *out, const char *title, const char *name)
{
    size_t width = strlen(title) + strlen(name);

    rd_buf_printf(out, "\n%s%s\n", title, name);
    memset(rd_buf_extend(out, width), '-', width);
    rd_buf_put8(out, '\n');
}

static bool open_section(struct loop_report *report)
{
    char name[EVENT_NAME_SIZE];

    if (!registry_next(&report->serial, name))
        return false;
    report->part = 0;
    if (report->json) {
        rd_json_object(report->json, NULL);
        rd_json_string(report->json, "name", name);
    } else if (report->kind->title) {
        show_title(report->out, report->kind->title, name);
    }
    return true;
}

static void close_section(struct loop_report *report, bool answered)
{
    struct rd_json *json = report->json;

    if (!json) {
        if (!answered)
            rd_buf_puts(report->out, "% A loop's pthread is busy or has ended; try again\n");
        return;
    }
    while (json->depth > LOOPS_DEPTH + 1)
        rd_json_end(json);
    if (!answered)
        rd_json_bool(json, "busy", true);
    rd_json_end(json);
}

static void finish(struct loop_report *report)
{
    if (report->json)
        rd_json_end(report->json);
    if (report->kind->finish)
        report->kind->finish(report);
    if (report->json)
        rd_json_end(report->json);
}

static void write_part(struct event_loop *loop, void *state)
{
    struct loop_report *report = state;

    tasks_settle(loop);
    report->more = report->kind->write(report, loop);
    report->part++;
}

static bool step(struct rd_cli *cli, void *state)
{
    struct loop_report *report = state;

    if (!report->more && !open_section(report)) {
        finish(report);
        return false;
    }
    report->more = false;

    bool answered = registry_call(report->serial, write_part, report);

    if (!report->more)
        close_section(report, answered);
    return true;
}

void *loop_report_start(struct rd_cli *cli, const struct loop_report_kind *kind,
                        struct rd_json *json)
{
    struct loop_report *report = rd_cli_stream(cli, kind->size, step, NULL);

    report->kind = kind;
    report->out = rd_cli_out(cli);
    report->json = json;
    if (json)
        rd_json_array(json, "loops");
    return report;
}
