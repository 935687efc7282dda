/* Watch handles. The descriptor table behind them is in descriptors.c. */
#include "lib/event/loop_private.h"

void event_watch_init_named(struct event_watch *watch, event_watch_callback *callback,
                            event_watch_describer *describe, const char *name)
{
    *watch = (struct event_watch){
        .describe = describe, .fd = -1, .callback = event_callback_id(callback, name)};
}

void event_watch_start(struct event_loop *loop, struct event_watch *watch, int fd,
                       unsigned interest)
{
    event_watch_stop(loop, watch);

    struct fd_slot *slot = fd_slot(loop, fd);

    /* Failing this, the last descriptor of this number was closed with its watch still running. */
    rd_assert(!slot->watch && !slot->reader && !slot->writer);
    rd_assert(watch->callback);
    slot->watch = watch;
    slot->fired = 0;
    watch->fd = fd;
    watch->interest = interest;
    watch->running = true;
    loop->fds.users++;
    loop->fds.low_users += watch->low_priority;
    stats_row(loop, watch->callback)->active++;
    fd_renew(loop, fd);
}

void event_watch_set_interest(struct event_loop *loop, struct event_watch *watch, unsigned interest)
{
    if (watch->interest == interest || !watch->running)
        return;
    watch->interest = interest;
    fd_changed(loop, watch->fd);
}

void event_watch_set_priority(struct event_loop *loop, struct event_watch *watch,
                              enum event_priority priority)
{
    bool low = priority == EVENT_PRIORITY_LOW;

    if (watch->running)
        loop->fds.low_users += (unsigned)low - watch->low_priority;
    watch->low_priority = low;
}

void event_watch_stop(struct event_loop *loop, struct event_watch *watch)
{
    if (!watch->running)
        return;

    struct fd_slot *slot = &loop->fds.slots[watch->fd];

    slot->watch = NULL;
    slot->fired = 0;
    slot->generation++;
    watch->interest = 0;
    watch->running = false;
    loop->fds.users--;
    loop->fds.low_users -= watch->low_priority;
    loop->stats.rows[watch->callback].active--;
    /* This cannot wait: once the number is closed, a duplicate keeps the registration for ever. */
    fd_flush_one(loop, watch->fd);
}

static void fire(struct event_loop *loop, struct event_watch *watch, unsigned ready)
{
    uint16_t callback = watch->callback;
    struct callback_span span = stats_enter(loop);

    ((event_watch_callback *)event_callbacks[callback].function)(watch, ready);
    _Static_assert((int)EVENT_READABLE == EVENT_KIND_READ &&
                       (int)EVENT_WRITABLE == EVENT_KIND_WRITE,
                   "readiness doubles as kinds");
    stats_leave(loop, &span, callback, ready);
}

/* The next watch, and with it its owner, can arrive while this callback is in the kernel. */
static void prefetch_watch(const struct event_loop *loop, unsigned index)
{
    if (index < loop->fds.event_count)
        __builtin_prefetch(loop->fds.slots[loop->fds.events[index].fd].watch);
}

bool watches_dispatch(struct event_loop *loop, bool low_priority)
{
    bool passed_over = false;

    for (unsigned i = 0; i < loop->fds.event_count; i++) {
        struct fd_event *event = &loop->fds.events[i];
        struct fd_slot *slot = &loop->fds.slots[event->fd];
        struct event_watch *watch = slot->watch;

        if (!event->ready || event->generation != slot->generation)
            continue;
        if (!watch || (watch->low_priority && !low_priority)) {
            passed_over = true;
            continue;
        }

        unsigned ready = event->ready & watch->interest;

        event->ready = 0;
        if (ready) {
            slot->fired++;
            prefetch_watch(loop, i + 1);
            fire(loop, watch, ready);
        }
    }
    return passed_over;
}
