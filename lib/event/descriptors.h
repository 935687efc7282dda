/* What a loop knows of each descriptor, and the interface between that and a backend. */
#ifndef RONDO_EVENT_DESCRIPTORS_H
#define RONDO_EVENT_DESCRIPTORS_H

#include <rondo/event/task.h>

struct fd_slot {
    struct event_watch *watch; /* never together with tasks */
    struct event *reader, *writer;
    uint64_t fired;
    uint32_t
        generation;   /* changes with the user, so that events meant for the last one are known */
    uint8_t armed;    /* the interest that the backend holds */
    uint8_t reported; /* the readiness that it last gave */
    bool changed : 1; /* on the list of changes */
    bool renew : 1;   /* the number may mean another file now: tell the backend regardless */
    bool registered : 1; /* these two are the backend's own */
    bool persistent : 1;
};

struct fd_event {
    int fd;
    uint32_t generation;
    unsigned ready;
};

struct fd_table {
    struct fd_slot *slots;
    int slot_count;
    int limit; /* RLIMIT_NOFILE, as last read */
    int *changes;
    unsigned change_count, change_room;
    struct fd_event *events; /* of this round */
    unsigned event_count, event_room;
    unsigned users;     /* watches and tasks */
    unsigned low_users; /* those of low priority */
};

enum backend_answer {
    BACKEND_ARMED,
    BACKEND_ALWAYS_READY,
    BACKEND_FULL, /* the kernel has no room for it now */
    BACKEND_CLOSED
};

struct event_backend {
    const char *name;
    /* Sets loop->backend_state; false, with errno, if it cannot. */
    bool (*open)(struct event_loop *loop);
    /* Leaves the kernel's registrations alone, since after fork() they are the parent's. */
    void (*close)(struct event_loop *loop);
    /* Replaces the slot's `armed` interest with `wanted`, which may be 0. */
    enum backend_answer (*update)(struct event_loop *loop, int fd, unsigned wanted);
    /* Calls fd_report() for what is ready. A negative timeout is for ever. False, with errno, on
     * failure. */
    bool (*wait)(struct event_loop *loop, int64_t timeout_ns);
};

extern const struct event_backend event_backend_epoll, event_backend_poll, event_backend_libev;

/* The slot of `fd`, growing the table; other slots may move. Aborts on an impossible number. */
struct fd_slot *fd_slot(struct event_loop *loop, int fd);
/* Notes that the slot's interest may differ from what the backend holds. */
void fd_changed(struct event_loop *loop, int fd);
/* Notes that the slot has a new user. */
void fd_renew(struct event_loop *loop, int fd);
/* Tells the backend of one change at once, or of all of them. */
void fd_flush_one(struct event_loop *loop, int fd);
void fd_flush(struct event_loop *loop);
/* Replaces the backend's kernel state with a fresh one, to be filled by the next flush. */
void fd_rebuild(struct event_loop *loop);
/* Adds to the events of this round. */
void fd_report(struct event_loop *loop, int fd, unsigned ready);
void fd_table_free(struct fd_table *table);
/* Reads RLIMIT_NOFILE. */
int fd_limit(void);
/* Grows a zero-filled array that is counted as descriptor state, so that it has an item `index`. */
void *fd_array_grow(void *array, size_t item_size, unsigned *room, unsigned index);
void fd_array_free(void *array);

static inline unsigned fd_interest(const struct fd_slot *slot)
{
    if (slot->watch)
        return slot->watch->interest;
    return (slot->reader ? EVENT_READABLE : 0) | (slot->writer ? EVENT_WRITABLE : 0);
}

#endif
