/* Timer handles. Their order is kept by timer_queue.c. */
#include "lib/event/loop_private.h"

/* Under the real clock a slice of time ends the turn sooner. */
enum {
    TIMERS_PER_ROUND = 4096
};

void event_timer_init_named(struct event_timer *timer, event_timer_callback *callback,
                            const char *name)
{
    *timer = (struct event_timer){.callback = event_callback_id(callback, name)};
}

static inline __attribute__((always_inline)) void start(struct event_loop *loop,
                                                        struct event_timer *timer, int64_t deadline)
{
    /* Unlike a load, this need not wait to learn where the last restart's stores went. */
    __builtin_prefetch(timer, 1);
    if (event_timer_is_running(timer)) {
        event_unlink(&timer->link);
        timer->deadline.ns = RD_MAX(deadline, loop->now);
        timer_queue_insert(&loop->timers, timer);
    } else {
        rd_assert(timer->callback);
        timer_link(loop, timer, deadline);
    }
}

void event_timer_start(struct event_loop *loop, struct event_timer *timer, rd_time delay)
{
    start(loop, timer, loop_deadline(loop->now, delay.ns));
}

void event_timer_start_at(struct event_loop *loop, struct event_timer *timer, rd_time deadline)
{
    start(loop, timer, RD_MIN(deadline.ns, EVENT_NEVER - 1));
}

void event_timer_stop(struct event_loop *loop, struct event_timer *timer)
{
    __builtin_prefetch(timer, 1);
    if (event_timer_is_running(timer))
        timer_unlink(loop, timer);
}

static int64_t lateness(const struct event_loop *loop, const struct event_timer *timer)
{
    return loop->is_virtual ? 0 : RD_MAX(loop->mark - timer->deadline.ns, 0);
}

static void fire(struct event_loop *loop, struct event_timer *timer)
{
    uint16_t callback = timer->callback;
    struct event *task = timer->is_task ? rd_container_of(timer, struct event, core) : NULL;
    int64_t threshold = rd_usec(task ? task->tardy_usec : EVENT_LATE_USEC).ns;

    if (rd_unlikely(lateness(loop, timer) > threshold && threshold))
        stats_late_timer(loop, callback, lateness(loop, timer), threshold);
    event_timer_stop(loop, timer);
    if (task) {
        task_timer_expired(loop, task);
        return;
    }

    struct callback_span span = stats_enter(loop);

    ((event_timer_callback *)event_callbacks[callback].function)(timer);
    stats_leave(loop, &span, callback, EVENT_KIND_TIMER);
}

static struct event_timer *first_due(struct event_loop *loop)
{
    return rd_container_of(loop->timers.due.next, struct event_timer, link);
}

void timers_dispatch(struct event_loop *loop)
{
    struct loop_totals *totals = &loop->stats.totals;
    int64_t until = loop->is_virtual ? EVENT_NEVER : loop->mark + EVENT_SLICE;
    int64_t lag = lateness(loop, first_due(loop));

    totals->lag_samples++;
    totals->lag += lag;
    totals->lag_max = RD_MAX(totals->lag_max, lag);
    for (unsigned count = 0; count < TIMERS_PER_ROUND; count++) {
        struct event_timer *timer = first_due(loop);

        __builtin_prefetch(timer->link.next->next);
        fire(loop, timer);
        if (rd_list_empty(&loop->timers.due) || loop->mark >= until)
            break;
    }
}
