#include "snmp/agentx/alarm.h"

#include <sys/timerfd.h>
#include <unistd.h>

static void agentx_alarm_ready(struct event_watch *watch, unsigned ready)
{
    struct agentx_alarm *alarm = rd_container_of(watch, struct agentx_alarm, watch);
    uint64_t expirations;

    if (read(event_watch_fd(watch), &expirations, sizeof(expirations)) > 0)
        alarm->ring(&alarm->timer);
}

static void describe(const struct event_watch *watch, struct rd_buf *out)
{
    rd_buf_puts(out, "agentx timer");
}

void agentx_alarm_init(struct agentx_alarm *alarm, struct event_loop *loop,
                       event_timer_callback *ring)
{
    *alarm = (struct agentx_alarm){.loop = loop, .ring = ring};
    alarm->in_real_time = event_loop_is_virtual(loop);
    event_timer_init_named(&alarm->timer, ring, "agentx_timer");
    event_watch_init(&alarm->watch, agentx_alarm_ready, describe);
    event_watch_set_priority(loop, &alarm->watch, EVENT_PRIORITY_LOW);
}

rd_time agentx_alarm_now(const struct agentx_alarm *alarm)
{
    return alarm->in_real_time ? rd_monotonic() : event_loop_now(alarm->loop);
}

/* False without a descriptor to spare. The loop's own timer is then better than none. */
static bool start_timerfd(struct agentx_alarm *alarm, int64_t ns)
{
    struct itimerspec when = {.it_value = {ns / rd_seconds(1).ns, ns % rd_seconds(1).ns}};

    if (!event_watch_is_running(&alarm->watch)) {
        int fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);

        if (fd < 0)
            return false;
        event_watch_start(alarm->loop, &alarm->watch, fd, EVENT_READABLE);
    }
    return timerfd_settime(event_watch_fd(&alarm->watch), 0, &when, NULL) == 0;
}

void agentx_alarm_start(struct agentx_alarm *alarm, rd_time delay)
{
    if (alarm->in_real_time && start_timerfd(alarm, RD_MAX(delay.ns, 1)))
        event_timer_stop(alarm->loop, &alarm->timer);
    else
        event_timer_start(alarm->loop, &alarm->timer, delay);
}

void agentx_alarm_stop(struct agentx_alarm *alarm)
{
    event_timer_stop(alarm->loop, &alarm->timer);
    if (event_watch_is_running(&alarm->watch)) {
        event_watch_stop(alarm->loop, &alarm->watch);
        close(event_watch_fd(&alarm->watch));
    }
}
