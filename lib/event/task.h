/*
 * FRRouting's one-shot tasks, on the same loops as the handles.
 *
 * A task runs at most once. `ref` may be NULL. Otherwise the task is stored in `*ref`, which is
 * cleared just before the callback or on cancellation, and adding does nothing while it is set.
 * Within a round, events run first, then timers, then I/O; what a callback adds waits for the next.
 * Any pthread may add tasks. The callbacks run on the loop's owner.
 */
#ifndef RONDO_EVENT_TASK_H
#define RONDO_EVENT_TASK_H

#include <sys/time.h>

#include <rondo/event/loop.h>

RD_BEGIN_DECLS

struct event;

/* `task` is a copy, valid until the next fetch. */
typedef void event_task_callback(struct event *task);

struct event {
    struct event_timer core; /* private */
    struct event_loop *master;
    event_task_callback *func;
    void *arg;
    union {
        int val;
        int fd;
        struct timeval sands; /* a timer's deadline on the loop's clock */
    } u;
    /* The rest is private. */
    struct event **ref;
    uint32_t yield_usec;
    uint32_t tardy_usec;
    uint8_t kind;
    uint8_t state;
    bool paged;
};

#define EVENT_ARG(task) ((task)->arg)
#define EVENT_FD(task) ((task)->u.fd)
#define EVENT_VAL(task) ((task)->u.val)
/* Cancels through the pointer itself rather than its address. */
#define EVENT_OFF(task) event_cancel(&(task))

/* A loop with default options. Exits with a message if RONDO_EVENT_BACKEND names no backend. */
struct event_loop *event_master_create(const char *name);
/* Renames the loop in the show commands. */
void event_master_set_name(struct event_loop *loop, const char *name);
/* Frees the loop. Pending tasks are dropped without running and without clearing their refs. */
void event_master_free(struct event_loop *loop);

/*
 * Wait for a descriptor. It holds one read and one write task: a second is logged and replaces the
 * first. A negative descriptor, or one beyond RLIMIT_NOFILE, aborts.
 */
#define event_add_read(loop, fn, arg, fd, ref) event_add_read_named(loop, fn, arg, fd, ref, #fn)
#define event_add_write(loop, fn, arg, fd, ref) event_add_write_named(loop, fn, arg, fd, ref, #fn)
/* Runs in the next round. */
#define event_add_event(loop, fn, arg, val, ref) event_add_event_named(loop, fn, arg, val, ref, #fn)
/* Run after a delay, counted from this call. */
#define event_add_timer(loop, fn, arg, seconds, ref) \
    event_add_timer_named(loop, fn, arg, seconds, 0, ref, #fn)
#define event_add_timer_msec(loop, fn, arg, msec, ref) \
    event_add_timer_msec_named(loop, fn, arg, msec, ref, #fn)
#define event_add_timer_tv(loop, fn, arg, tv, ref) \
    event_add_timer_tv_named(loop, fn, arg, tv, ref, #fn)
/* Cancels `*ref`, then runs the callback at once, with statistics. `ref` may be left out. */
#define event_execute(loop, fn, arg, ...) \
    event_execute_named(loop, fn, arg, EVENT_FIRST_TWO(__VA_ARGS__, NULL, 0), #fn)
#define EVENT_FIRST_TWO(first, second, ...) first, second

/* What the macros call. The statistics list `fn` as `name`. */
void event_add_read_named(struct event_loop *loop, event_task_callback *fn, void *arg, int fd,
                          struct event **ref, const char *name);
void event_add_write_named(struct event_loop *loop, event_task_callback *fn, void *arg, int fd,
                           struct event **ref, const char *name);
void event_add_event_named(struct event_loop *loop, event_task_callback *fn, void *arg, int val,
                           struct event **ref, const char *name);
void event_add_timer_named(struct event_loop *loop, event_task_callback *fn, void *arg,
                           long seconds, long usec, struct event **ref, const char *name);
void event_add_timer_msec_named(struct event_loop *loop, event_task_callback *fn, void *arg,
                                long msec, struct event **ref, const char *name);
void event_add_timer_tv_named(struct event_loop *loop, event_task_callback *fn, void *arg,
                              const struct timeval *delay, struct event **ref, const char *name);
void event_execute_named(struct event_loop *loop, event_task_callback *fn, void *arg, int val,
                         struct event **ref, const char *name);

/* Cancels the task scheduled with `ref`, even if it is ready. `ref` and `*ref` may be NULL. Owner
 * only. */
void event_cancel(struct event **ref);
/* Cancels every task with this `arg` (NULL: none), by looking at them all. Owner only. */
void event_cancel_event(struct event_loop *loop, void *arg);
/* The same, sparing timers and I/O tasks that are still waiting. */
void event_cancel_event_ready(struct event_loop *loop, void *arg);
/*
 * Cancels by `ref` or by `arg` (pass exactly one) from another pthread. Blocks until the owner has
 * done so between callbacks: on return the task is neither pending nor running.
 */
void event_cancel_async(struct event_loop *loop, struct event **ref, void *arg);

/*
 * Serves signals and handles until a task is ready, copies it to `out` and returns `out`. NULL when
 * nothing is left, after event_loop_stop(), or if the wait fails. The caller becomes the owner.
 */
struct event *event_fetch(struct event_loop *loop, struct event *out);
/* Runs a fetched task, with statistics. */
void event_call(struct event *task);

/* Whether a ref's value is a task. */
static inline bool event_is_scheduled(const struct event *task)
{
    return task != NULL;
}
/* Time left, rounded down; 0 for NULL or an overdue timer. */
unsigned long event_timer_remain_second(const struct event *task);
unsigned long event_timer_remain_msec(const struct event *task);
/* Time left, negative when overdue. */
struct timeval event_timer_remain(const struct event *task);
/* Writes the time left as HH:MM:SS, or --:--:-- for NULL, and returns `text`. */
char *event_timer_to_hhmmss(char *text, int size, const struct event *task);

/* Whether the running task has used its slice: 10 ms, or 2,048 calls under a virtual clock. */
int event_should_yield(struct event *task);
/* Changes the slice. */
void event_set_yield_time(struct event *task, unsigned long usec);
/* A timer that fires more than 4 s late is logged. These change the threshold, and lift it. */
void event_set_tardy_threshold(struct event *task, unsigned long usec);
void event_ignore_late_timer(struct event *task);

RD_END_DECLS

#endif
