/* show thread poll: each loop's descriptors, and what waiting for them has cost. */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/daemon/show_loops.h"

enum {
    SLOTS_PER_PART = 64
};

struct poll_report {
    struct loop_report base;
    bool summary;
    unsigned rows;
};

static bool is_used(const struct fd_slot *slot)
{
    return slot->watch || slot->reader || slot->writer;
}

static unsigned count_descriptors(const struct event_loop *loop)
{
    unsigned count = 0;

    for (int fd = 0; fd < loop->fds.slot_count; fd++)
        count += is_used(&loop->fds.slots[fd]);
    return count;
}

static void json_totals(struct rd_json *json, const struct event_loop *loop)
{
    const struct loop_totals *totals = &loop->stats.totals;

    rd_json_string(json, "backend", event_loop_backend_name(loop));
    rd_json_string(json, "clock", loop->is_virtual ? "virtual" : "real");
    rd_json_uint(json, "waitCalls", totals->waits);
    rd_json_int(json, "waitCpuNs", totals->wait_cpu);
    rd_json_uint(json, "waitCpuSamples", totals->wait_cpu_samples);
    rd_json_double(json, "cpuNsPerWait", show_ratio(totals->wait_cpu, totals->waits));
    rd_json_uint(json, "wakeups", totals->wakeups);
    rd_json_uint(json, "events", totals->events);
    rd_json_double(json, "eventsPerWakeup", show_ratio(totals->events, totals->wakeups));
    rd_json_uint(json, "kernelChanges", totals->kernel_changes);
    rd_json_uint(json, "lagSamples", totals->lag_samples);
    rd_json_int(json, "lagTotalUsec", totals->lag / 1000);
    rd_json_double(json, "lagAvgUsec", show_ratio(totals->lag / 1e3, totals->lag_samples));
    rd_json_int(json, "lagMaxUsec", totals->lag_max / 1000);
    rd_json_int(json, "longestRoundUsec", totals->round_max / 1000);
    rd_json_uint(json, "count", count_descriptors(loop));
    rd_json_int(json, "limit", fd_limit());
}

static void text_totals(struct rd_buf *out, const struct event_loop *loop)
{
    const struct loop_totals *totals = &loop->stats.totals;

    rd_buf_printf(out, "Wake-ups: %" PRIu64 ", events: %" PRIu64 ", events per wake-up: %.2f\n",
                  totals->wakeups, totals->events, show_ratio(totals->events, totals->wakeups));
    rd_buf_printf(out, "Wait calls: %" PRIu64 ", CPU per call: %.1f us (%" PRIu64 " samples)\n",
                  totals->waits, show_ratio(totals->wait_cpu / 1e3, totals->waits),
                  totals->wait_cpu_samples);
    rd_buf_printf(out, "Kernel changes: %" PRIu64 "\n", totals->kernel_changes);
    rd_buf_printf(out, "Loop lag: average %.3f ms, maximum %.3f ms; longest round: %.3f ms\n",
                  show_ratio(totals->lag / 1e6, totals->lag_samples), totals->lag_max / 1e6,
                  totals->round_max / 1e6);
}

/* What the watch says it is, or else what the kernel does. */
static void describe(const struct fd_slot *slot, int fd, struct rd_buf *out)
{
    char path[32], target[128];

    if (slot->watch && slot->watch->describe) {
        slot->watch->describe(slot->watch, out);
    } else {
        snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

        ssize_t size = readlink(path, target, sizeof(target));

        rd_buf_append(out, target, size > 0 ? (size_t)size : 0);
    }
    for (size_t i = 0; i < out->size; i++) {
        if (out->data[i] < ' ')
            out->data[i] = '?';
    }
}

static const char *callback_name(const struct fd_slot *slot, unsigned direction)
{
    const struct event *task = direction == EVENT_READABLE ? slot->reader : slot->writer;

    if (task)
        return event_callbacks[task->core.callback].name;
    /* A muted watch is listed as a reader, so that its row still has a name. */
    if (slot->watch && (slot->watch->interest ? slot->watch->interest : EVENT_READABLE) & direction)
        return event_callbacks[slot->watch->callback].name;
    return NULL;
}

static int poll_mask(unsigned bits)
{
    return (bits & EVENT_READABLE ? POLLIN : 0) | (bits & EVENT_WRITABLE ? POLLOUT : 0);
}

static void write_row(struct poll_report *report, const struct fd_slot *slot, int fd)
{
    static const char *const interests[] = {"none", "read", "write", "read,write"};
    const char *reader = callback_name(slot, EVENT_READABLE);
    const char *writer = callback_name(slot, EVENT_WRITABLE);
    struct rd_json *json = report->base.json;
    struct rd_buf what = {0};

    describe(slot, fd, &what);
    if (json) {
        rd_json_object(json, NULL);
        rd_json_int(json, "fd", fd);
        rd_json_string(json, "interest", interests[fd_interest(slot)]);
        rd_json_string(json, "readCallback", reader);
        rd_json_string(json, "writeCallback", writer);
        rd_json_string(json, "description", rd_buf_text(&what));
        rd_json_uint(json, "fired", slot->fired);
        rd_json_end(json);
    } else {
        rd_buf_printf(report->base.out,
                      "\t%6u fd: %-5d events:%2d revents:%2d\t\t%s %s\tfired: %" PRIu64 "\t%s\n",
                      report->rows++, fd, poll_mask(fd_interest(slot)), poll_mask(slot->reported),
                      reader ? reader : "", writer ? writer : "", slot->fired, rd_buf_text(&what));
    }
    rd_buf_free(&what);
}

static bool write_descriptors(struct loop_report *base, struct event_loop *loop)
{
    struct poll_report *report = rd_container_of(base, struct poll_report, base);
    int first = (int)base->part * SLOTS_PER_PART;
    int end = report->summary ? 0 : RD_MIN(first + SLOTS_PER_PART, loop->fds.slot_count);

    if (base->part == 0 && base->json) {
        json_totals(base->json, loop);
        if (!report->summary)
            rd_json_array(base->json, "fds");
    } else if (base->part == 0) {
        report->rows = 0;
        rd_buf_printf(base->out, "Count: %u/%d\n", count_descriptors(loop), fd_limit());
    }
    for (int fd = first; fd < end; fd++) {
        if (is_used(&loop->fds.slots[fd]))
            write_row(report, &loop->fds.slots[fd], fd);
    }
    if (!report->summary && end < loop->fds.slot_count)
        return true;
    if (!base->json)
        text_totals(base->out, loop);
    return false;
}

RD_COMMAND(show_thread_poll, "view", "show <thread|event> poll [summary] [json]",
           "The descriptors being watched, and the cost of waiting\n"
           "summary: The totals alone\n")
{
    static const struct loop_report_kind kind = {"Showing poll FD's for ", write_descriptors, NULL,
                                                 sizeof(struct poll_report)};
    const char *backend = event_loop_backend_name(rd_cli_loop(cli));
    struct rd_json *json = show_open_json(cli, args);

    if (json)
        rd_json_string(json, "backend", backend);
    else
        rd_cli_printf(cli, "Backend: %s\n", backend);

    struct poll_report *report = loop_report_start(cli, &kind, json);

    report->summary = rd_arg_has(args, "summary");
    return RD_CLI_LATER;
}
