/* A show command that has one section for each of the process's loops. */
#ifndef RONDO_DAEMON_SHOW_LOOPS_H
#define RONDO_DAEMON_SHOW_LOOPS_H

#include <rondo/cli/session.h>

#include "lib/event/loop_private.h"

struct loop_report;

struct loop_report_kind {
    const char *title; /* the loop's name follows it; NULL for none */
    /*
     * Writes part of a section and returns true if there is more. It runs on the pthread that owns
     * the loop, while the session's own waits. JSON that it leaves open is closed for it.
     */
    bool (*write)(struct loop_report *report, struct event_loop *loop);
    void (*finish)(struct loop_report *report); /* after the last section; may be NULL */
    size_t size;                                /* of the structure that begins with the report */
};

struct loop_report {
    const struct loop_report_kind *kind;
    struct rd_buf *out;
    struct rd_json *json; /* NULL for text */
    unsigned part;        /* of this section, from 0 */
    /* The rest is the driver's. */
    uint64_t serial;
    bool more;
};

/* Starts the stream. With `json`, the caller has opened the top object; "loops" is added to it. */
void *loop_report_start(struct rd_cli *cli, const struct loop_report_kind *kind,
                        struct rd_json *json);
/* Opens the top object if the command was given `json`; otherwise NULL. */
struct rd_json *show_open_json(struct rd_cli *cli, const struct rd_args *args);
/* Writes a blank line, the title and name, and a line of dashes. */
void show_title(struct rd_buf *out, const char *title, const char *name);

static inline double show_ratio(double total, uint64_t count)
{
    return count ? total / (double)count : 0;
}

#endif
