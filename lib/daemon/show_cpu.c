/* show thread cpu and clear thread cpu: what each callback has cost. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "lib/daemon/show_loops.h"

/* In the order of enum event_kind's bits. */
static const char kind_letters[] = "RWTEX";

enum {
    ALL_KINDS = 31
};

struct cpu_report {
    struct loop_report base;
    unsigned kinds;
    struct callback_stats total;
};

/* 0 if the filter has no valid letter. */
static unsigned parse_filter(const char *filter)
{
    unsigned kinds = filter ? 0 : ALL_KINDS;

    for (; filter && *filter; filter++) {
        const char *letter = strchr(kind_letters, toupper((unsigned char)*filter));

        if (letter)
            kinds |= 1U << (letter - kind_letters);
    }
    return kinds;
}

static enum rd_cli_status refuse_filter(struct rd_cli *cli, const char *filter)
{
    return rd_cli_warn(cli, "Invalid filter \"%s\" specified; must contain at least one of '%s'",
                       filter, kind_letters);
}

/* With `padded`, each kind keeps its position. */
static const char *format_kinds(unsigned kinds, bool padded, char text[sizeof(kind_letters)])
{
    char *end = text;

    for (unsigned bit = 0; kind_letters[bit]; bit++) {
        if (kinds >> bit & 1)
            *end++ = kind_letters[bit];
        else if (padded)
            *end++ = ' ';
    }
    *end = '\0';
    return text;
}

static int64_t average_usec(int64_t total, uint64_t count)
{
    return count ? total / (int64_t)count / 1000 : 0;
}

static void json_row(struct rd_json *json, const char *key, const struct callback_stats *row,
                     const char *name)
{
    char kinds[sizeof(kind_letters)];

    rd_json_object(json, key);
    rd_json_string(json, "name", name);
    rd_json_string(json, "type", format_kinds(row->kinds, false, kinds));
    rd_json_uint(json, "active", row->active);
    rd_json_uint(json, "invoked", row->invoked);
    rd_json_double(json, "runtimeMs", row->cpu / 1e6);
    rd_json_int(json, "cpuAvgUsec", average_usec(row->cpu, row->invoked));
    rd_json_int(json, "cpuMaxUsec", row->cpu_max / 1000);
    rd_json_int(json, "wallAvgUsec", average_usec(row->wall, row->invoked));
    rd_json_int(json, "wallMaxUsec", row->wall_max / 1000);
    rd_json_uint(json, "cpuWarnings", row->cpu_warnings);
    rd_json_uint(json, "wallWarnings", row->wall_warnings);
    rd_json_uint(json, "starvationWarnings", row->late_warnings);
    rd_json_end(json);
}

static void text_heading(struct rd_buf *out)
{
    rd_buf_puts(out, "                               CPU (user+system): Real (wall-clock):\n"
                     "Active   Runtime(ms)   Invoked Avg uSec Max uSecs Avg uSec Max uSecs"
                     "  CPU_Warn Wall_Warn Starv_Warn Type   Thread\n");
}

static void text_row(struct rd_buf *out, const struct callback_stats *row, const char *name)
{
    char kinds[sizeof(kind_letters)];

    rd_buf_printf(out,
                  "%5u %14.3f %9" PRIu64 " %8" PRId64 " %9" PRId64 " %8" PRId64 " %9" PRId64
                  " %9u %9u %10u  %s  %s\n",
                  row->active, row->cpu / 1e6, row->invoked, average_usec(row->cpu, row->invoked),
                  row->cpu_max / 1000, average_usec(row->wall, row->invoked), row->wall_max / 1000,
                  row->cpu_warnings, row->wall_warnings, row->late_warnings,
                  format_kinds(row->kinds, true, kinds), name);
}

static void add_row(struct callback_stats *total, const struct callback_stats *row)
{
    total->active += row->active;
    total->invoked += row->invoked;
    total->cpu += row->cpu;
    total->wall += row->wall;
    total->cpu_max = RD_MAX(total->cpu_max, row->cpu_max);
    total->wall_max = RD_MAX(total->wall_max, row->wall_max);
    total->cpu_warnings += row->cpu_warnings;
    total->wall_warnings += row->wall_warnings;
    total->late_warnings += row->late_warnings;
}

static bool write_callbacks(struct loop_report *base, struct event_loop *loop)
{
    struct cpu_report *report = rd_container_of(base, struct cpu_report, base);
    bool any_record = false;

    if (base->json)
        rd_json_array(base->json, "callbacks");
    else
        text_heading(base->out);
    for (unsigned id = 1; id < loop->stats.row_count; id++) {
        const struct callback_stats *row = &loop->stats.rows[id];

        any_record |= row->invoked > 0;
        if (!(row->kinds & report->kinds))
            continue;
        add_row(&report->total, row);
        if (base->json)
            json_row(base->json, NULL, row, event_callbacks[id].name);
        else
            text_row(base->out, row, event_callbacks[id].name);
    }
    if (!base->json)
        rd_buf_puts(base->out, any_record ? "\n" : "No data to display yet.\n\n");
    return false;
}

static void write_total(struct loop_report *base)
{
    struct cpu_report *report = rd_container_of(base, struct cpu_report, base);

    report->total.kinds = report->kinds;
    if (base->json) {
        json_row(base->json, "total", &report->total, "TOTAL");
        return;
    }
    show_title(base->out, "Total thread statistics", "");
    text_heading(base->out);
    text_row(base->out, &report->total, "TOTAL");
}

#define FILTER_HELP "FILTER: Any of r (read), w (write), t (timer), e (event) and x (execute)\n"

RD_COMMAND(show_thread_cpu, "view", "show <thread|event> cpu [FILTER] [json]",
           "Time spent in each callback\n" FILTER_HELP)
{
    static const struct loop_report_kind kind = {"Showing statistics for pthread ", write_callbacks,
                                                 write_total, sizeof(struct cpu_report)};
    unsigned kinds = parse_filter(rd_arg(args, "FILTER"));

    if (!kinds)
        return refuse_filter(cli, rd_arg(args, "FILTER"));

    struct rd_json *json = show_open_json(cli, args);

    if (json)
        rd_json_bool(json, "cpuExact", stats_cpu_is_exact());

    struct cpu_report *report = loop_report_start(cli, &kind, json);

    report->kinds = kinds;
    return RD_CLI_LATER;
}

static void clear_loop(struct event_loop *loop, void *context)
{
    unsigned kinds = *(unsigned *)context;

    for (unsigned id = 1; id < loop->stats.row_count; id++) {
        struct callback_stats *row = &loop->stats.rows[id];

        if (row->kinds & kinds)
            *row = (struct callback_stats){.active = row->active};
    }
    if (kinds == ALL_KINDS) {
        loop->stats.totals.lag = loop->stats.totals.lag_max = loop->stats.totals.round_max = 0;
        loop->stats.totals.lag_samples = 0;
    }
}

RD_COMMAND(clear_thread_cpu, "enable", "clear <thread|event> cpu [FILTER]",
           "Reset the callbacks' statistics\n" FILTER_HELP)
{
    unsigned kinds = parse_filter(rd_arg(args, "FILTER"));
    enum rd_cli_status status = RD_CLI_OK;
    char name[EVENT_NAME_SIZE];

    if (!kinds)
        return refuse_filter(cli, rd_arg(args, "FILTER"));
    for (uint64_t serial = 0; registry_next(&serial, name);) {
        if (!registry_call(serial, clear_loop, &kinds))
            status = rd_cli_warn(cli, "Pthread %s is busy and was not cleared", name);
    }
    return status;
}
