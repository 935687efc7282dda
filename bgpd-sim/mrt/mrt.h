/* MRT files into and out of a router. To write records yourself, see record.h. */
#ifndef BGP_MRT_MRT_H
#define BGP_MRT_MRT_H

#include "bgpd-sim/core/instance.h"

/* A load or a dump in progress. It frees itself when it ends. */
struct bgp_mrt_task;

/* `report` is a few lines for the user, each with its newline. */
typedef void bgp_mrt_done(void *context, bool succeeded, const char *report);

/*
 * Each starts a task, which later calls `done` from the loop; without `done` it logs its report.
 * If the file cannot be opened they return NULL and set `problem`. A load takes the records of
 * `peer` only, unless that is NULL.
 */
struct bgp_mrt_task *bgp_mrt_load(struct bgp_router *router, const char *path,
                                  const struct rd_addr *peer, bgp_mrt_done *done, void *context,
                                  const char **problem);
struct bgp_mrt_task *bgp_mrt_dump(struct bgp_router *router, const char *path, bgp_mrt_done *done,
                                  void *context, const char **problem);
/* Lets the task go on without its `done`. */
void bgp_mrt_detach(struct bgp_mrt_task *task);

/* Withdraws what was loaded from `peer`, or with NULL from all. Returns how many peers that was. */
size_t bgp_mrt_unload(struct bgp_router *router, const struct rd_addr *peer);
/* For `no router bgp`: fails the tasks in progress, and unloads everything. */
void bgp_mrt_reset(struct bgp_router *router);

#endif
