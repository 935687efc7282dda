/*
 * A timer in real time. The master is another process, so it must not be timed by a virtual clock,
 * which leaps over seconds at once and then stands still.
 */
#ifndef RONDO_AGENTX_ALARM_H
#define RONDO_AGENTX_ALARM_H

#include <rondo/event/loop.h>

struct agentx_alarm {
    struct event_loop *loop;
    event_timer_callback *ring; /* it is given `timer` */
    struct event_timer timer;
    struct event_watch watch; /* a timerfd, in place of `timer` under a virtual clock */
    bool in_real_time;
};

void agentx_alarm_init(struct agentx_alarm *alarm, struct event_loop *loop,
                       event_timer_callback *ring);
rd_time agentx_alarm_now(const struct agentx_alarm *alarm);
/* Starts or restarts it. */
void agentx_alarm_start(struct agentx_alarm *alarm, rd_time delay);
void agentx_alarm_stop(struct agentx_alarm *alarm);

#endif
