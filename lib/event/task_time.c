/* Reading and tuning a task's times. */
#include <stdio.h>

#include "lib/event/loop_private.h"

static rd_time time_left(const struct event *task)
{
    rd_time now = rd_nsec(loop_exact_now(task->master));

    return rd_nsec(rd_seconds(task->u.sands.tv_sec).ns + rd_usec(task->u.sands.tv_usec).ns -
                   rd_usec(rd_to_usec(now)).ns);
}

unsigned long event_timer_remain_msec(const struct event *task)
{
    int64_t msec = task && task->kind == EVENT_KIND_TIMER ? rd_to_msec(time_left(task)) : 0;

    return (unsigned long)RD_MAX(msec, 0);
}

unsigned long event_timer_remain_second(const struct event *task)
{
    return event_timer_remain_msec(task) / 1000;
}

struct timeval event_timer_remain(const struct event *task)
{
    int64_t usec = task->kind == EVENT_KIND_TIMER ? rd_to_usec(time_left(task)) : 0;
    struct timeval left = {usec / 1000000, usec % 1000000};

    /* As from timersub(): only the seconds are negative. */
    if (left.tv_usec < 0) {
        left.tv_sec--;
        left.tv_usec += 1000000;
    }
    return left;
}

char *event_timer_to_hhmmss(char *text, int size, const struct event *task)
{
    unsigned long seconds = event_timer_remain_second(task);

    if (size <= 0)
        return text;
    if (task)
        snprintf(text, (size_t)size, "%02lu:%02lu:%02lu", seconds / 3600, seconds / 60 % 60,
                 seconds % 60);
    else
        snprintf(text, (size_t)size, "--:--:--");
    return text;
}

void event_set_yield_time(struct event *task, unsigned long usec)
{
    task->yield_usec = (uint32_t)RD_MIN(usec, UINT32_MAX);
}

void event_set_tardy_threshold(struct event *task, unsigned long usec)
{
    task->tardy_usec = (uint32_t)RD_MIN(usec, UINT32_MAX);
}

void event_ignore_late_timer(struct event *task)
{
    task->tardy_usec = 0;
}
