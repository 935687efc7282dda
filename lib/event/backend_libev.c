/*
 * libev does the waiting, and its callbacks only note what is ready. Either this loop calls
 * ev_run() for one iteration, or a host program runs libev and a round happens around each of its
 * waits: it opens in a prepare watcher and is dispatched in a check watcher.
 *
 * libev aborts if it is made to register a closed descriptor, so each is checked first. The
 * watchers here are unreferenced; one reference stands for all of the loop's work.
 */
#include <ev.h>
#include <fcntl.h>

#include <rondo/base/mem.h>

#include "lib/event/loop_private.h"

RD_MTYPE(mt_libev, "event", "libev backend");

struct libev_state {
    struct event_loop *loop;
    struct ev_loop *ev;
    ev_io **watchers; /* by descriptor */
    unsigned watcher_room;
    ev_timer timeout;
    ev_fork reregistration;
    bool referenced;
    /* Under a host only. */
    ev_prepare before_wait;
    ev_check after_wait, after_callbacks;
};

static void set_referenced(struct libev_state *state, bool referenced)
{
    if (referenced && !state->referenced)
        ev_ref(state->ev);
    else if (!referenced && state->referenced)
        ev_unref(state->ev);
    state->referenced = referenced;
}

static void on_timeout(struct ev_loop *ev, ev_timer *timer, int events)
{
    /* Ending the wait was all. */
}

static void start_timeout(struct libev_state *state, int64_t timeout)
{
    ev_timer_stop(state->ev, &state->timeout);
    if (timeout < 0)
        return;
    ev_now_update(state->ev);
    ev_timer_set(&state->timeout, (double)timeout / 1e9, 0.);
    ev_timer_start(state->ev, &state->timeout);
}

static void on_io(struct ev_loop *ev, ev_io *watcher, int events)
{
    struct event_loop *loop = watcher->data;

    if (events & EV_ERROR) {
        /* libev has stopped the watcher, dropping a reference that it did not hold. */
        ev_ref(ev);
        loop->fds.slots[watcher->fd].armed = 0;
        return;
    }
    /* A host's callback may have given the number a new user since the wait. */
    if (!loop->fds.slots[watcher->fd].renew)
        fd_report(loop, watcher->fd,
                  (events & EV_READ ? EVENT_READABLE : 0) |
                      (events & EV_WRITE ? EVENT_WRITABLE : 0));
}

static void stop_watcher(struct libev_state *state, ev_io *watcher)
{
    if (ev_is_active(watcher))
        ev_ref(state->ev);
    ev_io_stop(state->ev, watcher);
}

static ev_io *watcher_of(struct libev_state *state, int fd)
{
    state->watchers = fd_array_grow(state->watchers, sizeof(*state->watchers), &state->watcher_room,
                                    (unsigned)fd);
    if (!state->watchers[fd]) {
        state->watchers[fd] = rd_zalloc(&mt_libev, sizeof(ev_io));
        ev_init(state->watchers[fd], on_io);
        state->watchers[fd]->data = state->loop;
    }
    return state->watchers[fd];
}

static bool is_open(int fd)
{
    return fcntl(fd, F_GETFD) >= 0;
}

static enum backend_answer update_libev(struct event_loop *loop, int fd, unsigned wanted)
{
    struct libev_state *state = loop->backend_state;
    ev_io *watcher = watcher_of(state, fd);

    stop_watcher(state, watcher);
    if (!wanted)
        return BACKEND_ARMED;
    if (!is_open(fd))
        return BACKEND_CLOSED;
    ev_io_set(watcher, fd,
              (wanted & EVENT_READABLE ? EV_READ : 0) | (wanted & EVENT_WRITABLE ? EV_WRITE : 0));
    ev_io_start(state->ev, watcher);
    ev_unref(state->ev);
    loop->stats.totals.kernel_changes++;
    return BACKEND_ARMED;
}

/*
 * libev answers a stray event by registering everything again, and announces that as a fork. A
 * descriptor that was closed with its task pending must be withdrawn first.
 */
static void drop_closed(struct libev_state *state)
{
    for (unsigned fd = 0; fd < state->watcher_room; fd++) {
        if (state->watchers[fd] && ev_is_active(state->watchers[fd]) && !is_open((int)fd)) {
            stop_watcher(state, state->watchers[fd]);
            state->loop->fds.slots[fd].armed = 0;
        }
    }
}

static void on_reregistration(struct ev_loop *ev, ev_fork *watcher, int events)
{
    drop_closed(watcher->data);
}

static bool wait_libev(struct event_loop *loop, int64_t timeout)
{
    struct libev_state *state = loop->backend_state;

    start_timeout(state, timeout > 0 ? timeout : -1);
    ev_run(state->ev, timeout ? EVRUN_ONCE : EVRUN_NOWAIT);
    return true;
}

static void host_before_wait(struct ev_loop *ev, ev_prepare *watcher, int events)
{
    struct libev_state *state = watcher->data;
    struct event_loop *loop = state->loop;

    loop_read_clock(loop);

    int64_t until = loop_open_round(loop);

    start_timeout(state, until == EVENT_NEVER ? -1 : RD_MAX(until - loop->now, 0));
    set_referenced(state, loop_has_work(loop));
}

/* First of all, so that timers which the host's callbacks start count from after the wait. */
static void host_after_wait(struct ev_loop *ev, ev_check *watcher, int events)
{
    struct libev_state *state = watcher->data;

    state->loop->stats.totals.waits++;
    state->loop->stats.totals.wakeups++;
    loop_read_clock(state->loop);
}

static void host_after_callbacks(struct ev_loop *ev, ev_check *watcher, int events)
{
    struct libev_state *state = watcher->data;
    struct event_loop *loop = state->loop;

    start_timeout(state, -1);
    loop_read_clock(loop);
    loop_dispatch(loop);
    tasks_run_ready(loop);
    /* A callback that forks replaces the state in the child. */
    set_referenced(loop->backend_state, loop_has_work(loop));
    if (atomic_load(&loop->stopping) && atomic_exchange(&loop->stopping, false))
        ev_break(ev, EVBREAK_ONE);
}

static void join_host(struct libev_state *state)
{
    ev_prepare_init(&state->before_wait, host_before_wait);
    ev_check_init(&state->after_wait, host_after_wait);
    ev_check_init(&state->after_callbacks, host_after_callbacks);
    ev_set_priority(&state->before_wait, EV_MINPRI);
    ev_set_priority(&state->after_wait, EV_MAXPRI);
    ev_set_priority(&state->after_callbacks, EV_MINPRI);
    state->before_wait.data = state->after_wait.data = state->after_callbacks.data = state;
    ev_prepare_start(state->ev, &state->before_wait);
    ev_unref(state->ev);
    ev_check_start(state->ev, &state->after_wait);
    ev_unref(state->ev);
    ev_check_start(state->ev, &state->after_callbacks);
    ev_unref(state->ev);
}

static void leave_host(struct libev_state *state)
{
    ev_ref(state->ev);
    ev_prepare_stop(state->ev, &state->before_wait);
    ev_ref(state->ev);
    ev_check_stop(state->ev, &state->after_wait);
    ev_ref(state->ev);
    ev_check_stop(state->ev, &state->after_callbacks);
}

static bool open_libev(struct event_loop *loop)
{
    struct ev_loop *ev = loop->host ? loop->host : ev_loop_new(EVFLAG_AUTO | EVFLAG_NOSIGMASK);

    if (!ev)
        return false;

    struct libev_state *state = rd_zalloc(&mt_libev, sizeof(*state));

    state->loop = loop;
    state->ev = ev;
    ev_init(&state->timeout, on_timeout);
    ev_fork_init(&state->reregistration, on_reregistration);
    state->reregistration.data = state;
    ev_fork_start(ev, &state->reregistration);
    ev_unref(ev);
    if (loop->host)
        join_host(state);
    else
        set_referenced(state, true);
    loop->backend_state = state;
    return true;
}

static void close_libev(struct event_loop *loop)
{
    struct libev_state *state = loop->backend_state;

    for (unsigned fd = 0; fd < state->watcher_room; fd++) {
        if (state->watchers[fd])
            stop_watcher(state, state->watchers[fd]);
        rd_free(&mt_libev, state->watchers[fd]);
    }
    start_timeout(state, -1);
    ev_ref(state->ev);
    ev_fork_stop(state->ev, &state->reregistration);
    set_referenced(state, false);
    if (loop->host)
        leave_host(state);
    else
        ev_loop_destroy(state->ev);
    fd_array_free(state->watchers);
    rd_free(&mt_libev, state);
}

const struct event_backend event_backend_libev = {"libev", open_libev, close_libev, update_libev,
                                                  wait_libev};
