/*
 * Descriptor state lives here, not in the backends. Users change a slot and put it on a list; just
 * before the wait the backend is told the difference.
 *
 *   in step  --fd_changed-->  changed  --fd_flush-->  in step: armed as wanted
 *                                                     in step: closed, unarmed until a new user
 *                                                     changed: no room, so tried again each round
 *                                                     changed: always ready, and reported as such
 */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include <rondo/base/mem.h>

#include "lib/event/loop_private.h"

RD_MTYPE(mt_descriptors, "event", "Descriptor tables");

void *fd_array_grow(void *array, size_t item_size, unsigned *room, unsigned index)
{
    if (index < *room)
        return array;

    unsigned new_room = index + index / 2 + 16;
    char *grown = rd_realloc(&mt_descriptors, array, new_room * item_size);

    memset(grown + *room * item_size, 0, (new_room - *room) * item_size);
    *room = new_room;
    return grown;
}

void fd_array_free(void *array)
{
    rd_free(&mt_descriptors, array);
}

void fd_table_free(struct fd_table *table)
{
    fd_array_free(table->slots);
    fd_array_free(table->changes);
    fd_array_free(table->events);
}

int fd_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur > INT_MAX / 2)
        return INT_MAX / 2;
    return (int)limit.rlim_cur;
}

static __attribute__((cold)) void make_slot(struct fd_table *table, int fd)
{
    unsigned room = (unsigned)table->slot_count;

    /* A limit that has been lowered leaves the descriptors above it open. */
    if (fd >= table->limit) {
        int limit = fd_limit();

        table->limit = RD_MAX(table->limit, limit);
    }
    if (fd < 0 || fd >= table->limit) {
        rd_log_error("cannot watch descriptor %d: it is not between 0 and %d", fd,
                     table->limit - 1);
        abort();
    }
    table->slots = fd_array_grow(table->slots, sizeof(*table->slots), &room, (unsigned)fd);
    table->slot_count = (int)room;
}

struct fd_slot *fd_slot(struct event_loop *loop, int fd)
{
    if (rd_unlikely(fd < 0 || fd >= loop->fds.slot_count || fd >= loop->fds.limit))
        make_slot(&loop->fds, fd);
    return &loop->fds.slots[fd];
}

void fd_changed(struct event_loop *loop, int fd)
{
    struct fd_table *table = &loop->fds;

    if (table->slots[fd].changed)
        return;
    table->slots[fd].changed = true;
    table->changes = fd_array_grow(table->changes, sizeof(*table->changes), &table->change_room,
                                   table->change_count);
    table->changes[table->change_count++] = fd;
}

void fd_renew(struct event_loop *loop, int fd)
{
    loop->fds.slots[fd].generation++;
    loop->fds.slots[fd].renew = true;
    fd_changed(loop, fd);
}

void fd_report(struct event_loop *loop, int fd, unsigned ready)
{
    struct fd_table *table = &loop->fds;

    table->events = fd_array_grow(table->events, sizeof(*table->events), &table->event_room,
                                  table->event_count);
    table->slots[fd].reported = ready;
    table->events[table->event_count++] = (struct fd_event){fd, table->slots[fd].generation, ready};
}

static enum backend_answer update(struct event_loop *loop, int fd)
{
    struct fd_slot *slot = &loop->fds.slots[fd];
    unsigned wanted = fd_interest(slot);
    enum backend_answer answer = BACKEND_ARMED;

    if (wanted != slot->armed || (wanted && slot->renew))
        answer = loop->backend->update(loop, fd, wanted);
    slot->armed = answer == BACKEND_ARMED ? wanted : 0;
    slot->renew = false;
    return answer;
}

void fd_flush_one(struct event_loop *loop, int fd)
{
    update(loop, fd);
}

void fd_flush(struct event_loop *loop)
{
    struct fd_table *table = &loop->fds;
    unsigned kept = 0;

    for (unsigned i = 0; i < table->change_count; i++) {
        int fd = table->changes[i];
        enum backend_answer answer = update(loop, fd);

        if (answer == BACKEND_ALWAYS_READY)
            fd_report(loop, fd, EVENT_READABLE | EVENT_WRITABLE);
        if (answer == BACKEND_ALWAYS_READY || answer == BACKEND_FULL)
            table->changes[kept++] = fd;
        else
            table->slots[fd].changed = false;
    }
    table->change_count = kept;
}

void fd_rebuild(struct event_loop *loop)
{
    loop->backend->close(loop);
    if (!loop->backend->open(loop)) {
        rd_log_error("cannot reopen the %s backend: %s", loop->backend->name, strerror(errno));
        abort();
    }
    for (int fd = 0; fd < loop->fds.slot_count; fd++) {
        struct fd_slot *slot = &loop->fds.slots[fd];

        slot->armed = 0;
        slot->registered = slot->persistent = false;
        if (fd_interest(slot))
            fd_changed(loop, fd);
    }
}
