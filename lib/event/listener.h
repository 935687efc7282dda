/*
 * Accepts connections, at low priority and a bounded number a round. When descriptors or memory run
 * out it says so, rests and tries again; the clients wait in the kernel's queue.
 */
#ifndef RONDO_EVENT_LISTENER_H
#define RONDO_EVENT_LISTENER_H

#include <sys/socket.h>

#include <rondo/base/log.h>
#include <rondo/event/timer.h>
#include <rondo/event/watch.h>

RD_BEGIN_DECLS

struct event_listener;

/* Takes over `fd`, which is non-blocking and close-on-exec. `peer` lives until the callback
 * returns. */
typedef void event_listener_callback(struct event_listener *listener, int fd,
                                     const struct sockaddr *peer);

/* All private. All zeroes may be stopped. */
struct event_listener {
    struct event_watch watch;
    struct event_timer rest;
    struct event_loop *loop;
    event_listener_callback *accepted;
    const char *what;
    struct rd_log_limit complaints;
};

/* Prepares a stopped listener. `what`, such as "BGP listener", is not copied. */
#define event_listener_init(listener, accepted, what) \
    event_listener_init_named(listener, accepted, what, #accepted)
void event_listener_init_named(struct event_listener *listener, event_listener_callback *accepted,
                               const char *what, const char *name);
/* Starts accepting on `fd`, a listening socket, which it makes non-blocking. */
void event_listener_start(struct event_loop *loop, struct event_listener *listener, int fd);
/* Stops accepting. The socket stays the caller's to close. Harmless twice. */
void event_listener_stop(struct event_loop *loop, struct event_listener *listener);

/* The socket it was last started on, or -1 after event_listener_init(). */
static inline int event_listener_fd(const struct event_listener *listener)
{
    return event_watch_fd(&listener->watch);
}

RD_END_DECLS

#endif
