/*
 * The path is looked at twice a second, which sees a new file however it got there: through a
 * rename, a symbolic link, a mount or the network. It is read once it has stopped changing.
 */
#include "bgpd-sim/rpki/follow.h"

#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <rondo/base/log.h>
#include <rondo/base/mem.h>
#include <rondo/base/name.h>

#define TICK rd_msec(500)
/* A writer that has been idle for a minute is taken to be done. */
#define MAX_WRITER_TICKS 120

RD_MTYPE(followed_memory, "bgpd", "RPKI file");

static bool same(struct bgp_file_stamp a, struct bgp_file_stamp b)
{
    return !memcmp(&a, &b, sizeof(a));
}

/* CSV that stops at the end of a line looks whole. Only inotify can tell that more is to come. */
static void notice_writers(struct bgp_rpki_followed *file)
{
    int watched = inotify_add_watch(file->inotify, file->last.path, IN_MODIFY | IN_CLOSE_WRITE);
    struct inotify_event event; /* those of a file have no name */

    if (watched != file->watched) {
        inotify_rm_watch(file->inotify, file->watched);
        file->watched = watched;
        file->being_written = false;
    }
    for (int i = 0; i < 1000 && read(file->inotify, &event, sizeof(event)) > 0; i++)
        if (event.wd == watched)
            file->being_written = event.mask & IN_MODIFY;
}

static void file_read(struct bgp_rpki_work *work)
{
    struct bgp_rpki_followed *file = work->context;

    file->work = NULL;
    if (!same(work->reading.stamp, file->seen) ||
        !same(bgp_file_stamp(file->last.path), file->seen))
        return;
    if (work->result) {
        rd_log_notice("RPKI: %s has changed, and was read again", file->last.path);
        bgp_rpki_follow_set(file, &work->reading, work->result);
    } else {
        rd_log_error("RPKI: %s; the records read before stay in use", rd_buf_text(&work->error));
        file->last.stamp = file->seen;
    }
}

static void drop_expired(struct bgp_rpki_work *work)
{
    work->result = bgp_rpki_unexpired(work->base, work->reading.now);
}

static void expired_dropped(struct bgp_rpki_work *work)
{
    struct bgp_rpki_followed *file = work->context;

    file->work = NULL;
    if (!work->result->count)
        rd_log_warn("RPKI: every record of %s has expired", file->last.path);
    bgp_rpki_replace(file->router, &file->input, bgp_rpki_hold(work->result));
}

static void start_work(struct bgp_rpki_followed *file)
{
    struct bgp_rpki_work plan = {.context = file, .reading = file->last};
    bool settled = file->still_ticks >= (file->being_written ? MAX_WRITER_TICKS : 1);

    plan.reading.now = rd_to_seconds(event_loop_wall_time(file->router->loop));
    if (settled && !same(file->seen, file->last.stamp)) {
        plan.run = bgp_rpki_work_read;
        plan.done = file_read;
    } else if (file->input.records->first_expiry <= plan.reading.now) {
        plan.base = bgp_rpki_hold(file->input.records);
        plan.run = drop_expired;
        plan.done = expired_dropped;
    }
    if (plan.run)
        file->work = bgp_rpki_work_start(file->crew, &plan);
}

static void rpki_check_file(struct event_timer *timer)
{
    struct bgp_rpki_followed *file = rd_container_of(timer, struct bgp_rpki_followed, tick);

    event_timer_start(file->router->loop, timer, TICK);
    if (file->work)
        return;

    struct bgp_file_stamp stamp = bgp_file_stamp(file->last.path);

    file->still_ticks = same(stamp, file->seen) ? file->still_ticks + 1 : 0;
    file->seen = stamp;
    notice_writers(file);
    start_work(file);
}

struct bgp_rpki_followed *bgp_rpki_follow(struct bgp_router *router, struct bgp_rpki_crew *crew,
                                          enum bgp_rpki_kind kind, const char *path)
{
    struct bgp_rpki_followed *file = rd_alloc(&followed_memory, sizeof(*file));

    *file = (struct bgp_rpki_followed){.input.kind = kind,
                                       .last = {.kind = kind, .path = rd_name_intern(path)},
                                       .router = router,
                                       .crew = crew,
                                       .inotify = -1,
                                       .watched = -1};
    event_timer_init(&file->tick, rpki_check_file);
    rd_list_append(&bgp_rpki_of(router)->checks.inputs, &file->input.link);
    return file;
}

void bgp_rpki_follow_set(struct bgp_rpki_followed *file, const struct bgp_rpki_reading *reading,
                         struct bgp_rpki_records *records)
{
    bgp_rpki_work_abandon(&file->work);
    file->last.stamp = reading->stamp;
    file->last.ends_in_break = reading->ends_in_break;
    if (reading->expired)
        rd_log(records->count ? LOG_NOTICE : LOG_WARNING,
               "RPKI: %s: expired records are not used (%zu)", file->last.path, reading->expired);
    bgp_rpki_replace(file->router, &file->input, bgp_rpki_hold(records));
    if (!reading->now)
        return;
    if (file->inotify < 0)
        file->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    notice_writers(file);
    event_timer_start(file->router->loop, &file->tick, TICK);
}

void bgp_rpki_unfollow(struct bgp_rpki_followed *file)
{
    bgp_rpki_work_abandon(&file->work);
    event_timer_stop(file->router->loop, &file->tick);
    if (file->inotify >= 0)
        close(file->inotify);
    bgp_rpki_replace(file->router, &file->input, NULL);
    rd_list_remove(&file->input.link);
    rd_name_unref(file->last.path);
    rd_free(&followed_memory, file);
}
