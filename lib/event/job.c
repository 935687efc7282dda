/*
 * Jobs wait in two queues, so that a short one (flush this buffer) never sits behind a crowd of
 * long ones (walk this table). Each queue gets one slice a round, however many jobs it holds.
 */
#include "lib/event/loop_private.h"

enum {
    MAX_ITEMS_UNCHECKED = 8,
    CHECK_PERIOD = 50000
};

void event_job_init_named(struct event_job *job, event_job_step *step, const char *name)
{
    *job = (struct event_job){.callback = event_callback_id(step, name)};
}

static void enqueue(struct event_loop *loop, struct job_queue *queue, struct event_job *job)
{
    if (event_job_is_running(job))
        return;
    rd_assert(job->callback);
    rd_list_append(&queue->waiting, &job->link);
    stats_row(loop, job->callback)->active++;
}

static void dequeue(struct event_loop *loop, struct event_job *job)
{
    event_unlink(&job->link);
    loop->stats.rows[job->callback].active--;
}

void event_job_start(struct event_loop *loop, struct event_job *job)
{
    enqueue(loop, &loop->new_jobs, job);
}

void event_job_stop(struct event_loop *loop, struct event_job *job)
{
    if (loop && loop->stepping == job)
        loop->stepping = NULL;
    if (event_job_is_running(job))
        dequeue(loop, job);
}

/* Reads the clock after every slow item, but only now and then among quick ones. */
static bool check_slice(struct event_loop *loop)
{
    struct loop_slice *slice = &loop->slice;

    if (!loop->depth)
        return false;
    if (loop->is_virtual) {
        slice->next_check = loop->slice_items + 1;
        return slice->items > loop->slice_items;
    }

    int64_t now = rd_monotonic().ns;
    bool quick = now - slice->checked_at < CHECK_PERIOD;

    slice->checked_at = now;
    slice->next_check = slice->items + (quick ? RD_MIN(slice->items, MAX_ITEMS_UNCHECKED) : 1);
    return now - slice->started >= EVENT_SLICE;
}

void event_loop_set_slice_items(struct event_loop *loop, uint32_t items)
{
    rd_assert(items && items < UINT32_MAX / 4);
    loop->slice_items = items;
}

bool event_job_should_yield(struct event_loop *loop)
{
    struct loop_slice *slice = &loop->slice;

    if (rd_unlikely(slice->spent))
        return loop->depth > 0;
    if (rd_unlikely(++slice->items >= slice->next_check))
        slice->spent = check_slice(loop);
    return slice->spent;
}

static void count_step(struct callback_stats *row, uint32_t items, bool yielded)
{
    row->is_job = true;
    row->items += items;
    row->most_items = RD_MAX(row->most_items, items);
    row->yields += yielded;
}

static void step(struct event_loop *loop, struct event_job *job)
{
    uint16_t callback = job->callback;

    dequeue(loop, job);
    loop->stepping = job;

    struct callback_span span = stats_enter(loop);
    bool more = ((event_job_step *)event_callbacks[callback].function)(job);

    stats_leave(loop, &span, callback, EVENT_KIND_EVENT);
    count_step(&loop->stats.rows[callback], loop->slice.items, more);
    if (more && loop->stepping)
        enqueue(loop, &loop->old_jobs, job);
    loop->stepping = NULL;
}

static void serve(struct event_loop *loop, struct rd_list *jobs)
{
    int64_t until = loop->mark + EVENT_SLICE;
    unsigned items = 0;

    while (!rd_list_empty(jobs) &&
           (loop->is_virtual ? items < loop->slice_items : loop->mark < until)) {
        /* Among thousands of jobs, each is cold by the time that its turn comes. */
        __builtin_prefetch(jobs->next->next->next);
        step(loop, rd_container_of(jobs->next, struct event_job, link));
        items += 1 + loop->slice.items;
    }
}

bool jobs_are_waiting(const struct event_loop *loop)
{
    return !rd_list_empty(&loop->new_jobs.waiting) || !rd_list_empty(&loop->new_jobs.admitted) ||
           !rd_list_empty(&loop->old_jobs.waiting) || !rd_list_empty(&loop->old_jobs.admitted);
}

void jobs_dispatch(struct event_loop *loop)
{
    event_splice(&loop->new_jobs.admitted, &loop->new_jobs.waiting);
    event_splice(&loop->old_jobs.admitted, &loop->old_jobs.waiting);
    serve(loop, &loop->new_jobs.admitted);
    serve(loop, &loop->old_jobs.admitted);
}
