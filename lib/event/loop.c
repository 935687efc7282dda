/* Making and freeing loops, and their clocks. Running them is in round.c. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <rondo/base/mem.h>

#include "lib/event/loop_private.h"

RD_MTYPE(mt_loop, "event", "Event loop");

enum {
    VIRTUAL_START_SECONDS = 1000,
    VIRTUAL_WALL_SECONDS = 1735689600, /* 2025-01-01 00:00:00 UTC */
};

static const struct event_backend *const backends[] = {
    &event_backend_epoll,
    &event_backend_poll,
    &event_backend_libev,
};
static _Atomic(const struct event_backend *) chosen_backend;

static const struct event_backend *find_backend(const char *name)
{
    for (size_t i = 0; i < RD_COUNT(backends); i++) {
        if (!strcmp(backends[i]->name, name))
            return backends[i];
    }
    return NULL;
}

const char *event_default_backend(void)
{
    const struct event_backend *chosen = chosen_backend;
    const char *name = chosen ? chosen->name : getenv("RONDO_EVENT_BACKEND");

    return name && *name ? name : backends[0]->name;
}

bool event_set_default_backend(const char *name)
{
    const struct event_backend *backend = find_backend(name);

    if (backend)
        chosen_backend = backend;
    return backend != NULL;
}

const char *event_loop_backend_name(const struct event_loop *loop)
{
    return loop->backend->name;
}

static const struct event_backend *choose_backend(const struct event_loop_options *options)
{
    const char *fallback = options->host ? "libev" : event_default_backend();
    const char *name = options->backend ? options->backend : fallback;
    const struct event_backend *backend = find_backend(name);

    if (!backend) {
        rd_log_error("unknown event backend '%s'%s: choose epoll, poll or libev", name,
                     options->backend ? "" : " in RONDO_EVENT_BACKEND");
    } else if (options->host && (backend != &event_backend_libev || options->virtual_clock)) {
        rd_log_error("a loop hosted by libev needs the libev backend and the real clock");
        return NULL;
    }
    return backend;
}

static void start_clock(struct event_loop *loop, const struct event_loop_options *options)
{
    loop->is_virtual = options->virtual_clock;
    loop->slice_items = EVENT_SLICE_ITEMS;
    loop_read_clock(loop);
    if (loop->is_virtual) {
        rd_time wall =
            options->wall_time.ns ? options->wall_time : rd_seconds(VIRTUAL_WALL_SECONDS);

        loop->now = rd_seconds(VIRTUAL_START_SECONDS).ns;
        loop->wall_offset = wall.ns - loop->now;
    }
}

static void init_lists(struct event_loop *loop)
{
    rd_list_init(&loop->new_jobs.waiting);
    rd_list_init(&loop->new_jobs.admitted);
    rd_list_init(&loop->old_jobs.waiting);
    rd_list_init(&loop->old_jobs.admitted);
    rd_list_init(&loop->signals);
    rd_list_init(&loop->work_queues);
    rd_list_init(&loop->queued_tasks);
    rd_list_init(&loop->ready_tasks);
}

static void release(struct event_loop *loop)
{
    if (loop->backend_state)
        loop->backend->close(loop);
    fd_table_free(&loop->fds);
    timer_queue_free(&loop->timers);
    stats_free(loop);
    rd_free(&mt_loop, loop);
}

struct event_loop *event_loop_new(const struct event_loop_options *options)
{
    static const struct event_loop_options defaults;

    options = options ? options : &defaults;

    const struct event_backend *backend = choose_backend(options);

    if (!backend)
        return NULL;

    struct event_loop *loop = rd_zalloc(&mt_loop, sizeof(*loop));

    snprintf(loop->name, sizeof(loop->name), "%s", options->name ? options->name : "default");
    loop->owner = pthread_self();
    loop->backend = backend;
    loop->host = options->host;
    start_clock(loop, options);
    init_lists(loop);
    timer_queue_init(&loop->timers, loop->now);
    stats_init(loop);
    if (!backend->open(loop) || !inbox_open(loop)) {
        rd_log_error("cannot create an event loop on %s: %s", backend->name, strerror(errno));
        release(loop);
        return NULL;
    }
    registry_add(loop);
    return loop;
}

void event_loop_free(struct event_loop *loop)
{
    if (!loop)
        return;
    registry_remove(loop);
    signals_forget(loop);
    tasks_free_all(loop);
    inbox_close(loop);
    release(loop);
}

void event_loop_set_owner(struct event_loop *loop, pthread_t owner)
{
    /* The new owner has a CPU clock of its own. */
    stats_init(loop);
    loop->owner = owner;
}

rd_time event_loop_now(const struct event_loop *loop)
{
    return rd_nsec(loop->now);
}

void event_loop_update_now(struct event_loop *loop)
{
    if (!loop->is_virtual)
        loop->now = rd_monotonic().ns;
}

rd_time event_loop_wall_time(struct event_loop *loop)
{
    struct timespec wall;

    /* The system's date may be set at any moment, so the offset is good for one round only. */
    if (!loop->is_virtual && loop->wall_offset_at != loop->now) {
        clock_gettime(CLOCK_REALTIME, &wall);
        loop->wall_offset = rd_seconds(wall.tv_sec).ns + wall.tv_nsec - rd_monotonic().ns;
        loop->wall_offset_at = loop->now;
    }
    return rd_nsec(loop->now + loop->wall_offset);
}

bool event_loop_is_virtual(const struct event_loop *loop)
{
    return loop->is_virtual;
}

void event_loop_pause_clock(struct event_loop *loop, bool paused)
{
    loop->paused = paused;
}
