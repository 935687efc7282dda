/* A router's MRT state, which is made when it is first needed. */
#ifndef BGP_MRT_STATE_H
#define BGP_MRT_STATE_H

#include <rondo/base/btree.h>

#include "bgpd-sim/mrt/mrt.h"

/* The three `dump bgp` settings. */
enum bgp_mrt_log_kind {
    MRT_LOG_ALL,
    MRT_LOG_UPDATES,
    MRT_LOG_ROUTES,
    MRT_LOG_KINDS
};

struct bgp_mrt {
    struct bgp_attachment attachment;
    struct rd_btree sources; /* the recorded peers, by address and then AS */
    struct rd_list tasks;
    struct rd_list closing; /* log files that are still being written out */
    struct bgp_mrt_log *logs[MRT_LOG_KINDS];
};

/* NULL until the router has needed it. */
struct bgp_mrt *bgp_mrt_find(const struct bgp_router *router);

struct bgp_mrt_task {
    struct rd_list link;
    struct bgp_router *router;
    struct event_job job;
    char *path;
    bgp_mrt_done *done;
    void *context;
    void (*release)(struct bgp_mrt_task *task); /* frees what holds this structure */
};

struct bgp_mrt *bgp_mrt_of(struct bgp_router *router);

/* Enlists a task whose `job`, `done`, `context` and `release` are set, and starts the job. */
void bgp_mrt_task_start(struct bgp_mrt_task *task, struct bgp_router *router, const char *path);
/* Releases the task, delivers the report and frees that too. */
void bgp_mrt_task_end(struct bgp_mrt_task *task, bool succeeded, struct rd_buf *report);
/* What a task without `done` does. */
bgp_mrt_done bgp_mrt_log_report;

/* The source of a recorded peer. If it is new it is made, or without `create` NULL is returned. */
struct bgp_source *bgp_mrt_source(struct bgp_router *router, const struct rd_addr *address,
                                  uint32_t as, uint32_t router_id, bool create);

/* "" or "s". */
static inline const char *bgp_mrt_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
