/*
 * The array that goes to the kernel is dense and kept between rounds, so a change costs constant
 * time. What is left is poll's own price: the kernel visits every entry in every call.
 */
#include <poll.h>

#include <rondo/base/mem.h>

#include "lib/event/loop_private.h"

RD_MTYPE(mt_poll, "event", "poll backend");

struct poll_state {
    struct pollfd *entries;
    unsigned count, room;
    unsigned *positions; /* of each armed descriptor in `entries` */
    unsigned position_room;
    unsigned first; /* rotates, so that no descriptor is always served last */
};

static bool open_poll(struct event_loop *loop)
{
    loop->backend_state = rd_zalloc(&mt_poll, sizeof(struct poll_state));
    return true;
}

static void close_poll(struct event_loop *loop)
{
    struct poll_state *state = loop->backend_state;

    fd_array_free(state->entries);
    fd_array_free(state->positions);
    rd_free(&mt_poll, state);
}

static void add_entry(struct poll_state *state, int fd)
{
    state->entries =
        fd_array_grow(state->entries, sizeof(*state->entries), &state->room, state->count);
    state->positions = fd_array_grow(state->positions, sizeof(*state->positions),
                                     &state->position_room, (unsigned)fd);
    state->positions[fd] = state->count;
    state->entries[state->count++] = (struct pollfd){.fd = fd};
}

static void remove_entry(struct poll_state *state, int fd)
{
    unsigned position = state->positions[fd];

    state->entries[position] = state->entries[--state->count];
    state->positions[state->entries[position].fd] = position;
}

static enum backend_answer update_poll(struct event_loop *loop, int fd, unsigned wanted)
{
    struct poll_state *state = loop->backend_state;

    if (!wanted) {
        remove_entry(state, fd);
        return BACKEND_ARMED;
    }
    if (!loop->fds.slots[fd].armed)
        add_entry(state, fd);
    state->entries[state->positions[fd]].events =
        (short)((wanted & EVENT_READABLE ? POLLIN : 0) | (wanted & EVENT_WRITABLE ? POLLOUT : 0));
    return BACKEND_ARMED;
}

static void drop_closed(struct event_loop *loop, struct poll_state *state)
{
    for (unsigned i = state->count; i-- > 0;) {
        int fd = state->entries[i].fd;

        if (state->entries[i].revents & POLLNVAL) {
            remove_entry(state, fd);
            loop->fds.slots[fd].armed = 0;
        }
    }
}

static bool wait_poll(struct event_loop *loop, int64_t timeout)
{
    struct poll_state *state = loop->backend_state;
    struct timespec limit = {timeout / rd_seconds(1).ns, timeout % rd_seconds(1).ns};
    int left = ppoll(state->entries, state->count, timeout < 0 ? NULL : &limit, NULL);
    bool any_closed = false;

    if (left <= 0)
        return left == 0;
    state->first = (state->first + 1) % state->count;
    for (unsigned i = state->first; left > 0; i = i + 1 < state->count ? i + 1 : 0) {
        int events = state->entries[i].revents;

        if (!events)
            continue;
        left--;
        if (events & POLLNVAL)
            any_closed = true;
        else
            fd_report(loop, state->entries[i].fd,
                      (events & (POLLIN | POLLERR | POLLHUP) ? EVENT_READABLE : 0) |
                          (events & (POLLOUT | POLLERR | POLLHUP) ? EVENT_WRITABLE : 0));
    }
    if (any_closed)
        drop_closed(loop, state);
    return true;
}

const struct event_backend event_backend_poll = {"poll", open_poll, close_poll, update_poll,
                                                 wait_poll};
