/*
 * One-shot timers that the caller embeds. Starting, restarting and stopping take constant time and
 * neither allocate nor read a clock. Timers fire in deadline order, ties in the order they were
 * started, and never early. One started by a callback fires in a later round.
 */
#ifndef RONDO_EVENT_TIMER_H
#define RONDO_EVENT_TIMER_H

#include <rondo/base/clock.h>
#include <rondo/base/list.h>

RD_BEGIN_DECLS

struct event_loop;

/* 32 bytes, all private. All zeroes may be stopped and asked whether it runs. */
struct event_timer {
    struct rd_list link;
    rd_time deadline;
    uint16_t callback;
    bool is_task;
};

typedef void event_timer_callback(struct event_timer *timer);

/* Prepares a stopped timer. The statistics list `callback` under the name written here. */
#define event_timer_init(timer, callback) event_timer_init_named(timer, callback, #callback)
void event_timer_init_named(struct event_timer *timer, event_timer_callback *callback,
                            const char *name);
/* Starts or restarts the timer, `delay` after event_loop_now(). It stops just before its callback.
 */
void event_timer_start(struct event_loop *loop, struct event_timer *timer, rd_time delay);
/* The same for an instant on the loop's clock. One in the past means event_loop_now(). */
void event_timer_start_at(struct event_loop *loop, struct event_timer *timer, rd_time deadline);
/* Stops the timer. Harmless if it is not running. */
void event_timer_stop(struct event_loop *loop, struct event_timer *timer);

/* Whether the timer has been started and has neither fired nor been stopped. */
static inline bool event_timer_is_running(const struct event_timer *timer)
{
    return timer->link.next != NULL;
}
/* The deadline it was last started with. */
static inline rd_time event_timer_deadline(const struct event_timer *timer)
{
    return timer->deadline;
}

RD_END_DECLS

#endif
