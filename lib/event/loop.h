/*
 * The event loop, and the handles that callers embed: timers, watches, jobs, listeners and signals.
 *
 * One round waits for the kernel once, reads the clock, and then serves signals, watches, due
 * timers, low-priority watches, jobs and tasks (<rondo/event/task.h>). A callback may start, stop
 * or free any handle, its own included; a handle must be stopped before it is freed. A loop and
 * its handles belong to one pthread. After fork() the child's copy works on its own.
 */
#ifndef RONDO_EVENT_LOOP_H
#define RONDO_EVENT_LOOP_H

#include <pthread.h>

#include <rondo/event/job.h>
#include <rondo/event/listener.h>
#include <rondo/event/signals.h>
#include <rondo/event/timer.h>
#include <rondo/event/watch.h>

RD_BEGIN_DECLS

struct ev_loop;

/* All zeroes gives the defaults. */
struct event_loop_options {
    const char *name;    /* for the show commands; NULL is "default" */
    const char *backend; /* "epoll", "poll" or "libev"; NULL is event_default_backend() */
    bool virtual_clock;  /* time jumps to the next deadline whenever nothing is ready */
    rd_time wall_time;   /* where a virtual clock's wall time starts; zero is 2025-01-01 UTC */
    /* A libev loop that runs this one from within its ev_run(). Implies the libev backend. */
    struct ev_loop *host;
};

/* A new loop owned by the calling pthread; or logs why not and returns NULL. `options` may be NULL.
 */
struct event_loop *event_loop_new(const struct event_loop_options *options);
/* Frees the loop, which may be NULL, and its tasks. Handles still running must not be used again.
 */
void event_loop_free(struct event_loop *loop);

/* What event_set_default_backend() chose, else RONDO_EVENT_BACKEND, else "epoll". */
const char *event_default_backend(void);
/* Chooses the backend of loops created from now on. False if there is none of that name. */
bool event_set_default_backend(const char *name);
/* "epoll", "poll" or "libev". */
const char *event_loop_backend_name(const struct event_loop *loop);

/* Runs until event_loop_stop(), or until no timer, watch, job or task is left. */
void event_loop_run(struct event_loop *loop);
/* Runs one round; with `wait`, sleeps (or jumps) until there is work. False if nothing is left. */
bool event_loop_run_once(struct event_loop *loop, bool wait);
/* Runs until the loop's time is `deadline` and all due by then is done, or until event_loop_stop().
 */
void event_loop_run_until(struct event_loop *loop, rd_time deadline);
/* Makes the current, or else the next, run return after its round. Any pthread may call. */
void event_loop_stop(struct event_loop *loop);
/* Makes `owner` the pthread that runs the loop. Nobody may be running it. */
void event_loop_set_owner(struct event_loop *loop, pthread_t owner);

/* The time of this round, without a system call: CLOCK_MONOTONIC, or virtual. Always above zero. */
rd_time event_loop_now(const struct event_loop *loop);
/* Reads the real clock again, so that timers started after slow work count from its end. */
void event_loop_update_now(struct event_loop *loop);
/* The time of this round since the epoch. Reproducible under a virtual clock. */
rd_time event_loop_wall_time(struct event_loop *loop);
/* Whether the clock is virtual. */
bool event_loop_is_virtual(const struct event_loop *loop);
/* Holds a virtual clock, or lets it go. Descriptors, jobs and timers already due are still served.
 */
void event_loop_pause_clock(struct event_loop *loop, bool paused);

RD_END_DECLS

#endif
