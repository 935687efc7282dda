/* show work-queues: FRR-style work queues, and a row for each kind of job that has run. */
#include <inttypes.h>

#include <rondo/event/work_queue.h>

#include "lib/daemon/show_loops.h"

struct queue_row {
    const char *name;
    bool is_job, plugged;
    unsigned hold;
    uint64_t items, runs, yields, most_cycles, cycles;
};

static void write_row(struct loop_report *report, const struct queue_row *row)
{
    struct rd_json *json = report->json;
    uint64_t average = row->runs ? row->cycles / row->runs : 0;

    if (!json) {
        /* The granularity is 1: a slice may end after any item. */
        rd_buf_printf(report->out,
                      "%c %8" PRIu64 " %5u %8" PRIu64 " %8" PRIu64 " %7" PRIu64 " %6d %8" PRIu64
                      " %6" PRIu64 " %s\n",
                      row->plugged ? 'P' : ' ', row->items, row->hold, row->runs, row->yields,
                      row->most_cycles, 1, row->cycles, average, row->name);
        return;
    }
    rd_json_object(json, NULL);
    rd_json_string(json, "name", row->name);
    rd_json_string(json, "kind", row->is_job ? "job" : "queue");
    rd_json_bool(json, "plugged", row->plugged);
    rd_json_uint(json, "items", row->items);
    rd_json_uint(json, "holdMsec", row->hold);
    rd_json_uint(json, "runs", row->runs);
    rd_json_uint(json, "yields", row->yields);
    rd_json_uint(json, "cyclesBest", row->most_cycles);
    rd_json_uint(json, "cyclesTotal", row->cycles);
    rd_json_uint(json, "cyclesAverage", average);
    rd_json_end(json);
}

static bool write_queues(struct loop_report *report, struct event_loop *loop)
{
    if (report->json)
        rd_json_array(report->json, "workQueues");
    rd_list_for_each (node, &loop->work_queues) {
        const struct work_queue *queue = rd_container_of(node, struct work_queue, registered);

        write_row(report, &(struct queue_row){queue->name, false, queue->plugged, queue->spec.hold,
                                              queue->item_count, queue->runs, queue->yields,
                                              queue->most_cycles, queue->cycles});
    }
    for (unsigned id = 1; id < loop->stats.row_count; id++) {
        const struct callback_stats *job = &loop->stats.rows[id];

        if (job->is_job)
            write_row(report,
                      &(struct queue_row){event_callbacks[id].name, true, false, 0, job->active,
                                          job->invoked, job->yields, job->most_items, job->items});
    }
    return false;
}

RD_COMMAND(show_work_queues, "view", "show work-queues [json]", "Work queues and jobs\n")
{
    static const struct loop_report_kind kind = {NULL, write_queues, NULL,
                                                 sizeof(struct loop_report)};
    struct rd_json *json = show_open_json(cli, args);

    if (!json)
        rd_cli_printf(cli,
                      "      List (ms)   Q. Runs   Yields       Cycle Counts   \n"
                      "P    Items  Hold    Total    Total    Best  Gran.    Total   Avg. Name\n");
    loop_report_start(cli, &kind, json);
    return RD_CLI_LATER;
}
