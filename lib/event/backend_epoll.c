/*
 * A watch is a level-triggered registration that stays. A task is EPOLLONESHOT: its callback may
 * close the descriptor and get the number back, so each re-arming needs one epoll_ctl, but firing
 * and cancelling need none, and a registration that a duplicate keeps alive fires at most once.
 */
#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <rondo/base/mem.h>

#include "lib/event/loop_private.h"

RD_MTYPE(mt_epoll, "event", "epoll backend");

/* The kernel moves what it reports to the back of its list, so a full batch is still fair. */
enum {
    BATCH = 256,
    RETRY_MS = 100, /* room may be freed by another process, so no event tells of it */
};

/* An event's tag is its generation (32 bits), this flag, and its descriptor (31 bits). */
#define TAG_PERSISTENT (UINT64_C(1) << 31)

struct epoll_state {
    int fd;
    bool milliseconds_only;
    bool is_full; /* a descriptor has been refused since the last wait */
    struct rd_log_limit log_limit;
    struct epoll_event batch[BATCH];
};

static bool open_epoll(struct event_loop *loop)
{
    int fd = epoll_create1(EPOLL_CLOEXEC);

    if (fd < 0)
        return false;

    struct epoll_state *state = rd_alloc(&mt_epoll, sizeof(*state));

    state->fd = fd;
    state->milliseconds_only = state->is_full = false;
    state->log_limit = (struct rd_log_limit){0};
    loop->backend_state = state;
    return true;
}

static void close_epoll(struct event_loop *loop)
{
    struct epoll_state *state = loop->backend_state;

    close(state->fd);
    rd_free(&mt_epoll, state);
}

/* Returns 0 or the error. */
static int control(struct event_loop *loop, int operation, int fd, struct epoll_event *event)
{
    struct epoll_state *state = loop->backend_state;

    loop->stats.totals.kernel_changes++;
    return epoll_ctl(state->fd, operation, fd, event) < 0 ? errno : 0;
}

static enum backend_answer refused(struct event_loop *loop, int fd, int error)
{
    struct epoll_state *state = loop->backend_state;
    bool no_room = error == ENOSPC || error == ENOMEM;

    if (error == EPERM)
        return BACKEND_ALWAYS_READY;
    if (error != EBADF)
        rd_log_limited(&state->log_limit, event_loop_now(loop), LOG_ERR,
                       "cannot watch descriptor %d: %s%s", fd, strerror(error),
                       error == ENOSPC ? " (raise fs.epoll.max_user_watches)" : "");
    state->is_full |= no_room;
    return no_room ? BACKEND_FULL : BACKEND_CLOSED;
}

static enum backend_answer update_epoll(struct event_loop *loop, int fd, unsigned wanted)
{
    struct fd_slot *slot = &loop->fds.slots[fd];

    if (!wanted) {
        if (slot->persistent) {
            int saved_errno = errno;

            /* It fails only if the descriptor is closed already. */
            control(loop, EPOLL_CTL_DEL, fd, NULL);
            slot->registered = slot->persistent = false;
            errno = saved_errno;
        }
        return BACKEND_ARMED;
    }

    struct epoll_event event = {
        .events = (wanted & EVENT_READABLE ? EPOLLIN : 0) |
                  (wanted & EVENT_WRITABLE ? EPOLLOUT : 0) | (slot->watch ? 0 : EPOLLONESHOT),
        .data.u64 =
            (uint64_t)slot->generation << 32 | (slot->watch ? TAG_PERSISTENT : 0) | (unsigned)fd,
    };
    int error = control(loop, slot->registered ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, fd, &event);

    if (error == ENOENT || error == EEXIST)
        error = control(loop, error == ENOENT ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, fd, &event);
    slot->registered = !error;
    slot->persistent = !error && slot->watch;
    return error ? refused(loop, fd, error) : BACKEND_ARMED;
}

static int collect(struct epoll_state *state, int64_t timeout)
{
    if (rd_unlikely(state->is_full) && (timeout < 0 || timeout > rd_msec(RETRY_MS).ns))
        timeout = rd_msec(RETRY_MS).ns;
    state->is_full = false;
#if __GLIBC_PREREQ(2, 35)
    /* From a second up, the kernel's own slack is a millisecond, and the older call is cheaper. */
    if (timeout > 0 && timeout < rd_seconds(1).ns && !state->milliseconds_only) {
        int count =
            epoll_pwait2(state->fd, state->batch, BATCH, &(struct timespec){0, timeout}, NULL);

        /* Container sandboxes answer EPERM to calls that they do not know. */
        if (count >= 0 || (errno != ENOSYS && errno != EPERM))
            return count;
        state->milliseconds_only = true;
    }
#endif
    return epoll_wait(state->fd, state->batch, BATCH,
                      timeout < 0 ? -1 : (int)((timeout + EVENT_MSEC - 1) / EVENT_MSEC));
}

static bool wait_epoll(struct event_loop *loop, int64_t timeout)
{
    struct epoll_state *state = loop->backend_state;
    int count = collect(state, timeout);
    bool haunted = false;

    for (int i = 0; i < count; i++) {
        uint64_t tag = state->batch[i].data.u64;
        uint32_t events = state->batch[i].events;
        int fd = (int)(tag & (TAG_PERSISTENT - 1));
        const struct fd_slot *slot = &loop->fds.slots[fd];

        if (rd_unlikely(slot->generation != tag >> 32 || !slot->armed)) {
            haunted |= (tag & TAG_PERSISTENT) != 0;
            continue;
        }
        fd_report(loop, fd,
                  (events & (EPOLLIN | EPOLLERR | EPOLLHUP) ? EVENT_READABLE : 0) |
                      (events & (EPOLLOUT | EPOLLERR | EPOLLHUP) ? EVENT_WRITABLE : 0));
    }
    /* A watch was stopped after close(), and a duplicate keeps it firing. No call can remove it. */
    if (haunted)
        fd_rebuild(loop);
    return count >= 0;
}

const struct event_backend event_backend_epoll = {"epoll", open_epoll, close_epoll, update_epoll,
                                                  wait_epoll};
