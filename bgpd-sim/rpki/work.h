/* Making a set of records on a pthread: the world's ROAs take too long to read or sort on the loop.
 */
#ifndef BGP_RPKI_WORK_H
#define BGP_RPKI_WORK_H

#include "bgpd-sim/core/worker.h"
#include "bgpd-sim/rpki/file.h"

/* The work under way for a router, wanted or not. */
struct bgp_rpki_crew {
    struct event_loop *loop;
    struct rd_list works;
};

/* It owns all that it refers to, but `context`, so whoever started it may go away meanwhile. */
struct bgp_rpki_work {
    void (*run)(struct bgp_rpki_work *work);  /* on the pthread */
    void (*done)(struct bgp_rpki_work *work); /* on the loop; the work is freed after it */
    void *context;

    /* To work from, as `run` needs them. */
    struct bgp_rpki_records *base;
    struct rd_buf changes;
    struct bgp_rpki_reading reading;

    struct bgp_rpki_records *result; /* NULL if it failed */
    struct rd_buf error;
    unsigned error_code;

    struct bgp_worker worker;
    struct rd_list link;
};

/* Starts a copy of `plan`, taking over its base and changes. NULL if there can be no pthread. */
struct bgp_rpki_work *bgp_rpki_work_start(struct bgp_rpki_crew *crew,
                                          const struct bgp_rpki_work *plan);
/* A `run` that reads the file of `reading`. */
void bgp_rpki_work_read(struct bgp_rpki_work *work);
/* Clears `*work`, which may be NULL already. Its result is thrown away, and `done` is not called.
 */
void bgp_rpki_work_abandon(struct bgp_rpki_work **work);
/* Waits for every work. */
void bgp_rpki_crew_finish(struct bgp_rpki_crew *crew);

#endif
