#include "bgpd-sim/rpki/work.h"

#include <rondo/base/mem.h>
#include <rondo/base/name.h>

RD_MTYPE(work_memory, "bgpd", "RPKI work");

static void free_work(struct bgp_rpki_work *work)
{
    bgp_rpki_release(work->base);
    bgp_rpki_release(work->result);
    rd_buf_free(&work->changes);
    rd_buf_free(&work->error);
    rd_name_unref(work->reading.path);
    rd_free(&work_memory, work);
}

static void run_work(struct bgp_worker *worker)
{
    struct bgp_rpki_work *work = rd_container_of(worker, struct bgp_rpki_work, worker);

    work->run(work);
    rd_buf_free(&work->changes);
    bgp_worker_notify(worker);
}

static void finish_work(struct bgp_worker *worker)
{
    struct bgp_rpki_work *work = rd_container_of(worker, struct bgp_rpki_work, worker);

    bgp_worker_join(worker);
    rd_list_remove(&work->link);
    if (work->done)
        work->done(work);
    free_work(work);
}

struct bgp_rpki_work *bgp_rpki_work_start(struct bgp_rpki_crew *crew,
                                          const struct bgp_rpki_work *plan)
{
    struct bgp_rpki_work *work = rd_alloc(&work_memory, sizeof(*work));

    *work = *plan;
    work->reading.path = rd_name_intern(plan->reading.path);
    if (bgp_worker_start(&work->worker, crew->loop, run_work, finish_work)) {
        free_work(work);
        return NULL;
    }
    rd_list_append(&crew->works, &work->link);
    return work;
}

void bgp_rpki_work_read(struct bgp_rpki_work *work)
{
    work->result = bgp_rpki_read(&work->reading, &work->error);
}

void bgp_rpki_work_abandon(struct bgp_rpki_work **work)
{
    if (*work)
        (*work)->done = NULL;
    *work = NULL;
}

void bgp_rpki_crew_finish(struct bgp_rpki_crew *crew)
{
    rd_list_for_each_safe (link, &crew->works)
        finish_work(&rd_container_of(link, struct bgp_rpki_work, link)->worker);
}
