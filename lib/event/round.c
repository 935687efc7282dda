/*
 * One round:
 *   1. Queued tasks become ready, and the backend hears of changes.
 *   2. The wait: none if there is work, else until the first deadline. A virtual clock jumps
 * instead.
 *   3. Signals, and other pthreads' requests.
 *   4. Watches, so that a timeout sees what has arrived; due timers; low-priority watches.
 *   5. Jobs.
 *   6. Ready tasks (events, timers, I/O), which event_fetch() hands out one by one instead.
 */
#include <errno.h>
#include <string.h>

#include "lib/event/loop_private.h"

enum {
    DONT_WAIT = 0
};

/* The doorbell is one of the low-priority users. */
static bool has_descriptors(const struct event_loop *loop)
{
    return loop->fds.users > 1;
}

static bool is_runnable(const struct event_loop *loop)
{
    return !rd_list_empty(&loop->ready_tasks) || !rd_list_empty(&loop->queued_tasks) ||
           jobs_are_waiting(loop) ||
           atomic_load_explicit(&loop->inbox.has_mail, memory_order_relaxed);
}

bool loop_has_work(struct event_loop *loop)
{
    tasks_settle(loop);
    return has_descriptors(loop) || loop->timers.count || is_runnable(loop) || loop->keep_alive;
}

void loop_serve_interrupts(struct event_loop *loop)
{
    if (!rd_list_empty(&loop->signals))
        signals_dispatch(loop);
    if (atomic_load_explicit(&loop->inbox.has_mail, memory_order_relaxed))
        inbox_serve(loop);
}

int64_t loop_open_round(struct event_loop *loop)
{
    tasks_settle(loop);
    event_splice(&loop->ready_tasks, &loop->queued_tasks);
    if (loop->fds.change_count)
        fd_flush(loop);
    if (loop->fds.event_count || is_runnable(loop))
        return loop->now;
    return timer_queue_next(&loop->timers);
}

static bool wait_for_kernel(struct event_loop *loop, int64_t timeout)
{
    /* No backend overflows on an hour, and waking that often costs nothing. */
    bool succeeded = stats_timed_wait(loop, RD_MIN(timeout, rd_seconds(3600).ns)) || errno == EINTR;

    if (!succeeded)
        rd_log_error("waiting on %s failed: %s", loop->backend->name, strerror(errno));
    loop->stats.totals.wakeups += timeout != 0 || loop->fds.event_count;
    loop_read_clock(loop);
    return succeeded;
}

/* A virtual loop asks the kernel about once in a millisecond of either clock, not once a timer. */
static bool virtual_poll_is_due(const struct event_loop *loop, int64_t until)
{
    if (!has_descriptors(loop))
        return false;
    if (until == DONT_WAIT || loop->mark - loop->polled_mark >= EVENT_MSEC)
        return true;
    return until > loop->now && loop->fds.users > loop->fds.low_users &&
           until - loop->polled_now >= EVENT_MSEC;
}

static bool wait_virtually(struct event_loop *loop, int64_t until)
{
    bool blocks = until > loop->now && (loop->paused || until == EVENT_NEVER);

    if (blocks || virtual_poll_is_due(loop, until)) {
        if (!wait_for_kernel(loop, blocks ? -1 : 0))
            return false;
        loop->polled_mark = loop->mark;
        /* Time stands still until the descriptors are quiet. */
        loop->polled_now = loop->fds.event_count ? 0 : loop->now;
    }
    if (!blocks && !loop->fds.event_count && until > loop->now)
        loop->now = until;
    return true;
}

void loop_dispatch(struct event_loop *loop)
{
    struct loop_totals *totals = &loop->stats.totals;
    int64_t started = loop->mark;

    totals->events += loop->fds.event_count;
    if (rd_list_empty(&loop->timers.due))
        timer_queue_collect(&loop->timers, loop->now);
    loop_serve_interrupts(loop);

    bool more_events = watches_dispatch(loop, false);

    if (!rd_list_empty(&loop->timers.due))
        timers_dispatch(loop);
    if (more_events) {
        tasks_collect_io(loop);
        watches_dispatch(loop, true);
    }
    loop->fds.event_count = 0;
    if (jobs_are_waiting(loop))
        jobs_dispatch(loop);
    totals->round_max = RD_MAX(totals->round_max, loop->mark - started);
}

bool loop_round(struct event_loop *loop, int64_t limit)
{
    int64_t work_at = loop_open_round(loop);
    int64_t until = RD_MIN(work_at, limit);
    bool succeeded;

    if (loop->is_virtual)
        succeeded = wait_virtually(loop, work_at <= loop->now ? work_at : until);
    else
        succeeded =
            wait_for_kernel(loop, until == EVENT_NEVER ? -1 : RD_MAX(until - loop->mark, 0));
    if (succeeded)
        loop_dispatch(loop);
    return succeeded;
}

static bool full_round(struct event_loop *loop, int64_t limit)
{
    if (!loop_round(loop, limit))
        return false;
    if (!rd_list_empty(&loop->ready_tasks))
        tasks_run_ready(loop);
    return true;
}

static bool is_stopping(const struct event_loop *loop)
{
    return atomic_load_explicit(&loop->stopping, memory_order_relaxed);
}

static void begin_run(struct event_loop *loop)
{
    rd_assert(loop_is_owner(loop) && !loop->depth && !loop->host);
    loop_read_clock(loop);
    loop_serve_interrupts(loop);
}

static void end_run(struct event_loop *loop)
{
    if (is_stopping(loop))
        atomic_exchange(&loop->stopping, false);
}

void event_loop_run(struct event_loop *loop)
{
    begin_run(loop);
    while (!is_stopping(loop) && loop_has_work(loop) && full_round(loop, EVENT_NEVER))
        ;
    end_run(loop);
}

bool event_loop_run_once(struct event_loop *loop, bool wait)
{
    uint64_t callbacks = loop->stats.callbacks;

    begin_run(loop);
    /* A round is empty when it only sorts timers, or wakes for one that has been stopped. */
    while (!is_stopping(loop) && loop_has_work(loop)) {
        if (!full_round(loop, wait && loop->stats.callbacks == callbacks ? EVENT_NEVER : DONT_WAIT))
            return false;
        if (!wait || loop->stats.callbacks != callbacks)
            break;
    }
    end_run(loop);
    return loop_has_work(loop);
}

static bool has_reached(struct event_loop *loop, int64_t deadline)
{
    return loop->now >= deadline && timer_queue_next(&loop->timers) > deadline &&
           !(loop->is_virtual && is_runnable(loop));
}

void event_loop_run_until(struct event_loop *loop, rd_time deadline)
{
    begin_run(loop);
    while (!is_stopping(loop) && full_round(loop, deadline.ns) && !has_reached(loop, deadline.ns))
        ;
    end_run(loop);
}

void event_loop_stop(struct event_loop *loop)
{
    pthread_mutex_lock(&loop->inbox.lock);
    loop->stopping = true;
    if (!loop_is_owner(loop))
        inbox_ring(loop);
    pthread_mutex_unlock(&loop->inbox.lock);
}
