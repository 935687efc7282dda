/* A listener is a watch that rests on a timer whenever accepting cannot succeed. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "lib/event/loop_private.h"

enum {
    ACCEPTS_PER_ROUND = 16,
    REST_MSEC = 100
};

static void describe_listener(const struct event_watch *watch, struct rd_buf *out)
{
    rd_buf_puts(out, rd_container_of(watch, const struct event_listener, watch)->what);
}

static void listener_resume(struct event_timer *timer)
{
    struct event_listener *listener = rd_container_of(timer, struct event_listener, rest);

    event_watch_set_interest(listener->loop, &listener->watch, EVENT_READABLE);
}

static void rest(struct event_listener *listener, int error)
{
    struct event_loop *loop = listener->loop;

    rd_log_limited(&listener->complaints, rd_nsec(loop->mark), LOG_WARNING,
                   "%s cannot accept a connection: %s%s", listener->what, strerror(error),
                   error == EMFILE ? " (raise the limit with ulimit -n)" : "");
    event_watch_set_interest(loop, &listener->watch, 0);
    event_timer_start(loop, &listener->rest, rd_msec(REST_MSEC));
}

/* accept(2) passes on the new connection's own errors, which say nothing about the next one. */
static bool spoils_one_connection(int error)
{
    return error == ECONNABORTED || error == EINTR || error == EPROTO || error == ENETDOWN ||
           error == ENETUNREACH || error == EHOSTDOWN || error == EHOSTUNREACH;
}

static void accept_some(struct event_watch *watch, unsigned ready)
{
    struct event_listener *listener = rd_container_of(watch, struct event_listener, watch);
    struct event_loop *loop = listener->loop;

    loop->accepting = listener;
    for (unsigned count = 0; count < ACCEPTS_PER_ROUND && loop->accepting; count++) {
        struct sockaddr_storage peer = {0};
        socklen_t size = sizeof(peer);
        int fd = accept4(watch->fd, (struct sockaddr *)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (fd >= 0) {
            listener->accepted(listener, fd, (struct sockaddr *)&peer);
        } else if (!spoils_one_connection(errno)) {
            if (errno != EAGAIN)
                rest(listener, errno);
            break;
        }
    }
    loop->accepting = NULL;
}

void event_listener_init_named(struct event_listener *listener, event_listener_callback *accepted,
                               const char *what, const char *name)
{
    *listener = (struct event_listener){.accepted = accepted, .what = what};
    listener->watch = (struct event_watch){
        .describe = describe_listener,
        .fd = -1,
        .callback = event_callback_intern((event_any_function *)accept_some,
                                          (event_any_function *)accepted, name),
        .low_priority = true,
    };
    event_timer_init(&listener->rest, listener_resume);
}

void event_listener_start(struct event_loop *loop, struct event_listener *listener, int fd)
{
    event_listener_stop(loop, listener);
    listener->loop = loop;
    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
    event_watch_start(loop, &listener->watch, fd, EVENT_READABLE);
}

void event_listener_stop(struct event_loop *loop, struct event_listener *listener)
{
    if (!event_watch_is_running(&listener->watch))
        return;
    if (loop->accepting == listener)
        loop->accepting = NULL;
    event_watch_stop(loop, &listener->watch);
    event_timer_stop(loop, &listener->rest);
}
