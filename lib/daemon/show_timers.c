/* show thread timers. Timers have no key to resume from, so one go lists a bounded number. */
#include <inttypes.h>
#include <stdlib.h>

#include <rondo/base/mem.h>

#include "lib/daemon/show_loops.h"

RD_MTYPE(mt_listing, "event", "Timer listing");

enum {
    MAX_LISTED = 5000
};

struct listed_timer {
    int64_t deadline;
    unsigned found; /* keeps ties in their order */
    uint16_t callback;
};

struct listing {
    unsigned count;
    struct listed_timer timers[MAX_LISTED];
};

static bool list_timer(struct event_timer *timer, void *context)
{
    struct listing *listing = context;

    listing->timers[listing->count] =
        (struct listed_timer){timer->deadline.ns, listing->count, timer->callback};
    return ++listing->count < MAX_LISTED;
}

static int compare_timers(const void *left, const void *right)
{
    const struct listed_timer *a = left, *b = right;

    if (a->deadline != b->deadline)
        return a->deadline < b->deadline ? -1 : 1;
    return (int)a->found - (int)b->found;
}

static void write_timer(struct loop_report *report, const char *name, int64_t msec)
{
    if (report->json) {
        rd_json_object(report->json, NULL);
        rd_json_string(report->json, "name", name);
        rd_json_int(report->json, "remainingMsec", msec);
        rd_json_end(report->json);
        return;
    }
    rd_buf_printf(report->out, "  %-50s%02" PRId64 ":%02d:%02d.%03d\n", name, msec / 3600000,
                  (int)(msec / 60000 % 60), (int)(msec / 1000 % 60), (int)(msec % 1000));
}

static bool write_timers(struct loop_report *report, struct event_loop *loop)
{
    struct listing *listing = rd_alloc(&mt_listing, sizeof(*listing));
    int64_t now = loop_exact_now(loop);

    listing->count = 0;
    timer_queue_visit(&loop->timers, list_timer, listing);
    qsort(listing->timers, listing->count, sizeof(*listing->timers), compare_timers);
    if (report->json) {
        rd_json_uint(report->json, "count", loop->timers.count);
        rd_json_array(report->json, "timers");
    }
    for (const struct listed_timer *at = listing->timers; at < listing->timers + listing->count;
         at++)
        write_timer(report, event_callbacks[at->callback].name,
                    RD_MAX(at->deadline - now, 0) / EVENT_MSEC);
    if (!report->json && listing->count < loop->timers.count)
        rd_buf_printf(report->out, "  ... and %zu more\n", loop->timers.count - listing->count);
    rd_free(&mt_listing, listing);
    return false;
}

RD_COMMAND(show_thread_timers, "view", "show <thread|event> timers [json]",
           "The running timers and the time they have left\n")
{
    static const struct loop_report_kind kind = {"Showing timers for ", write_timers, NULL,
                                                 sizeof(struct loop_report)};

    loop_report_start(cli, &kind, show_open_json(cli, args));
    return RD_CLI_LATER;
}
