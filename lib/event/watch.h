/*
 * Persistent, level-triggered watches on descriptors, which the caller embeds. The kernel hears
 * only of net changes, just before the wait. A descriptor has one watch, or else tasks, in a loop.
 */
#ifndef RONDO_EVENT_WATCH_H
#define RONDO_EVENT_WATCH_H

#include <rondo/base/buf.h>

RD_BEGIN_DECLS

struct event_loop;
struct event_watch;

/* Bits of interest and of readiness. */
enum {
    EVENT_READABLE = 1,
    EVENT_WRITABLE = 2
};

/*
 * Low-priority watches are served after the others and after timers, and a virtual clock does not
 * look at them before it jumps (only every millisecond of real time). For connection set-up and
 * management.
 */
enum event_priority {
    EVENT_PRIORITY_NORMAL,
    EVENT_PRIORITY_LOW
};

/* `ready` is a part of the interest. An error or a hang-up gives all of it: read or write to learn
 * which. */
typedef void event_watch_callback(struct event_watch *watch, unsigned ready);
/* Appends what the descriptor is, such as "peer 10.0.0.2", for `show thread poll`. */
typedef void event_watch_describer(const struct event_watch *watch, struct rd_buf *out);

/* 16 bytes, all private. All zeroes may be stopped and asked whether it runs. */
struct event_watch {
    event_watch_describer *describe;
    int fd;
    uint16_t callback;
    uint8_t interest;
    bool running : 1;
    bool low_priority : 1;
};

/* Prepares a stopped watch of normal priority. `describe` may be NULL. */
#define event_watch_init(watch, callback, describe) \
    event_watch_init_named(watch, callback, describe, #callback)
void event_watch_init_named(struct event_watch *watch, event_watch_callback *callback,
                            event_watch_describer *describe, const char *name);
/* Starts watching `fd`. A running watch is stopped first. */
void event_watch_start(struct event_loop *loop, struct event_watch *watch, int fd,
                       unsigned interest);
/* Changes the interest of a running watch. 0 mutes it, errors included. Free if nothing changes. */
void event_watch_set_interest(struct event_loop *loop, struct event_watch *watch,
                              unsigned interest);
/* Changes the priority, whether the watch is running or not. */
void event_watch_set_priority(struct event_loop *loop, struct event_watch *watch,
                              enum event_priority priority);
/* Stops the watch and discards its events of this round. Call it before close(). Harmless twice. */
void event_watch_stop(struct event_loop *loop, struct event_watch *watch);

/* Whether the watch has been started and not stopped. */
static inline bool event_watch_is_running(const struct event_watch *watch)
{
    return watch->running;
}
/* The descriptor it was last started on (also once stopped), or -1 after event_watch_init(). */
static inline int event_watch_fd(const struct event_watch *watch)
{
    return watch->fd;
}
/* Its interest; 0 when stopped. */
static inline unsigned event_watch_interest(const struct event_watch *watch)
{
    return watch->interest;
}

RD_END_DECLS

#endif
