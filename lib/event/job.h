/*
 * Jobs: long work done in slices, and work put off until later in this round or the next.
 * Newly started jobs run in the order they were started, ahead of those that are continuing, which
 * take turns. A round gives each kind a few milliseconds. A virtual clock stands still while a job
 * is running.
 */
#ifndef RONDO_EVENT_JOB_H
#define RONDO_EVENT_JOB_H

#include <rondo/base/list.h>

RD_BEGIN_DECLS

struct event_loop;

/* 24 bytes, all private. All zeroes may be stopped and asked whether it runs. */
struct event_job {
    struct rd_list link;
    uint16_t callback;
};

/* Does one slice and returns true while there is more. It may free the job if it returns false. */
typedef bool event_job_step(struct event_job *job);

/* Prepares a stopped job. */
#define event_job_init(job, step) event_job_init_named(job, step, #step)
void event_job_init_named(struct event_job *job, event_job_step *step, const char *name);
/* Makes sure of another step. Called during its own step, it holds even if that returns false. */
void event_job_start(struct event_loop *loop, struct event_job *job);
/* Stops the job. Called during its own step, it holds even if that returns true. Harmless twice. */
void event_job_stop(struct event_loop *loop, struct event_job *job);
/*
 * Call once for each item of work, in a step or any other callback. It turns true, and stays so,
 * after about 3 ms; under a virtual clock, after 2,048 calls. The first call in a callback gives
 * false, and so does every call outside one.
 */
bool event_job_should_yield(struct event_loop *loop);
/* Changes that number of calls, for a virtual loop that nobody waits on. From 1 to 2^29. */
void event_loop_set_slice_items(struct event_loop *loop, uint32_t items);

/* Whether the job is waiting for a step. */
static inline bool event_job_is_running(const struct event_job *job)
{
    return job->link.next != NULL;
}

RD_END_DECLS

#endif
