/*
 * A log gathers a round's records and hands them to its file's writer. If that falls too far
 * behind, or fails, records are dropped and counted; a failed file is tried again after a while.
 */
#include "bgpd-sim/mrt/log.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <time.h>

#include <rondo/base/log.h>
#include <rondo/base/mem.h>
#include <rondo/base/name.h>

#include "bgpd-sim/mrt/output.h"
#include "bgpd-sim/mrt/record.h"
#include "bgpd-sim/rib/table/intern.h"
#include "bgpd-sim/session/peer.h"
#include "bgpd-sim/session/session.h"
#include "bgpd-sim/wire/message.h"
#include "bgpd-sim/wire/update.h"

#define MAX_QUEUED (32 << 20)
#define RETRY_SECONDS 10
/* A timer runs on another clock, so it may fire just before the edge of an interval. */
#define CLOCK_SLACK rd_msec(100)

/* It outlives its place in a log until all of it has been written. */
struct file {
    struct rd_list link;     /* on `closing`, once it has no log */
    struct bgp_mrt_log *log; /* or NULL */
    struct bgp_mrt_output *output;
    char name[];
};

struct bgp_mrt_log {
    struct bgp_router *router;
    enum bgp_mrt_log_kind kind;
    struct bgp_mrt_log_settings settings;
    bool marked;
    struct file *file;
    struct bgp_mrt_task *dump;
    struct bgp_message_hook on_message;
    struct bgp_state_hook on_state_change;
    struct event_timer timer;
    struct event_job flush;
    struct rd_buf records;
    uint64_t record_count, dropped;
    struct rd_log_limit complaints;
};

RD_MTYPE(log_memory, "bgpd", "MRT log");

static const char *expand_name(const struct bgp_mrt_log *log, char name[PATH_MAX])
{
    time_t now = rd_to_seconds(rd_time_add(event_loop_wall_time(log->router->loop), CLOCK_SLACK));
    struct tm local;

    if (!strftime(name, PATH_MAX, log->settings.path, localtime_r(&now, &local)))
        return "its name is empty or too long";
    return NULL;
}

static void report_dropped(struct bgp_mrt_log *log)
{
    if (log->dropped)
        rd_log_limited(&log->complaints, event_loop_now(log->router->loop), LOG_WARNING,
                       "%" PRIu64 " MRT records were lost: %s could not take them", log->dropped,
                       log->settings.path);
    log->dropped = 0;
}

static void flush(struct bgp_mrt_log *log)
{
    if (log->file && bgp_mrt_output_state(log->file->output).queued < MAX_QUEUED) {
        bgp_mrt_output_write(log->file->output, &log->records);
        report_dropped(log);
    } else {
        log->dropped += log->record_count;
    }
    rd_buf_free(&log->records);
    log->record_count = 0;
}

static bool mrt_log_flush(struct event_job *job)
{
    flush(rd_container_of(job, struct bgp_mrt_log, flush));
    return false;
}

static void retire_file(struct bgp_mrt_log *log)
{
    struct file *file = log->file;

    if (!file)
        return;
    flush(log);
    bgp_mrt_output_finish(file->output);
    rd_list_append(&bgp_mrt_find(log->router)->closing, &file->link);
    file->log = NULL;
    log->file = NULL;
}

static void free_file(struct file *file)
{
    rd_list_remove(&file->link);
    bgp_mrt_output_free(file->output);
    rd_free(&log_memory, file);
}

static void follow_writer(void *context)
{
    struct file *file = context;
    struct bgp_mrt_output_state state = bgp_mrt_output_state(file->output);
    struct bgp_mrt_log *log = file->log;

    if (state.error && log) {
        retire_file(log);
        event_timer_start(log->router->loop, &log->timer, rd_seconds(RETRY_SECONDS));
    }
    if (state.error && state.closed)
        rd_log_error("MRT records were lost: cannot write %s: %s", file->name,
                     strerror(state.error));
    if (state.closed)
        free_file(file);
}

/* The old file stays in use if the new one has its name, or cannot be made. */
static const char *open_file(struct bgp_mrt_log *log, const char *name)
{
    if (log->file && !strcmp(log->file->name, name))
        return NULL;

    size_t size = strlen(name) + 1;
    struct file *file = rd_zalloc(&log_memory, sizeof(*file) + size);
    const char *problem;

    file->output = bgp_mrt_output_open(log->router->loop, name, log->settings.path, follow_writer,
                                       file, &problem);
    if (!file->output) {
        rd_free(&log_memory, file);
        return problem;
    }
    memcpy(file->name, name, size);
    retire_file(log);
    file->log = log;
    log->file = file;
    return NULL;
}

static void dump_done(void *context, bool succeeded, const char *report)
{
    struct bgp_mrt_log *log = context;

    log->dump = NULL;
    bgp_mrt_log_report(NULL, succeeded, report);
}

static const char *start_file(struct bgp_mrt_log *log)
{
    char name[PATH_MAX];
    const char *problem = expand_name(log, name);

    if (problem)
        return problem;
    if (log->kind != MRT_LOG_ROUTES)
        return open_file(log, name);
    if (log->dump)
        return "the previous dump has not finished";
    log->dump = bgp_mrt_dump(log->router, name, dump_done, log, &problem);
    return problem;
}

/* Intervals count from 1970, so that 15m means every full quarter of an hour. */
static void schedule(struct bgp_mrt_log *log)
{
    struct event_loop *loop = log->router->loop;
    int64_t interval = rd_seconds(log->settings.interval).ns;
    rd_time now = rd_time_add(event_loop_wall_time(loop), CLOCK_SLACK);

    if (log->kind != MRT_LOG_ROUTES && !log->file)
        event_timer_start(loop, &log->timer, rd_seconds(RETRY_SECONDS));
    else if (interval)
        event_timer_start(loop, &log->timer,
                          rd_time_add(rd_nsec(interval - now.ns % interval), CLOCK_SLACK));
}

static void mrt_log_next_file(struct event_timer *timer)
{
    struct bgp_mrt_log *log = rd_container_of(timer, struct bgp_mrt_log, timer);
    const char *problem = start_file(log);

    if (problem)
        rd_log_error("Cannot write %s: %s", log->settings.path, problem);
    schedule(log);
}

/* A record says whether its prefixes have path identifiers; a session, only for each family. */
static bool has_path_ids(const struct bgp_peer *peer, struct bgp_bytes message)
{
    const struct bgp_negotiated *agreed = &peer->negotiated;

    if (!agreed->add_path_rx || agreed->add_path_rx == agreed->families)
        return agreed->add_path_rx != 0;

    struct bgp_wire_format format = {
        .as4 = agreed->as4, .add_path = agreed->add_path_rx, .recorded = true};
    struct bgp_scratch *scratch = &peer->router->shared->scratch;
    size_t mark = scratch->used;
    struct bgp_update update;

    bgp_update_decode(&update, bgp_message_body(message), &format, scratch);
    bgp_scratch_rewind(scratch, mark);
    if (update.announced.bytes.left || update.withdrawn.bytes.left)
        return update.announced.add_path;
    return update.mp_announced.add_path || update.mp_withdrawn.add_path;
}

/* Makes way for a record about this peer. */
static struct bgp_mrt_session begin_record(struct bgp_mrt_log *log, const struct bgp_peer *peer)
{
    log->record_count++;
    event_job_start(log->router->loop, &log->flush);
    return (struct bgp_mrt_session){
        .peer = peer->address,
        .local = bgp_session_local_address(peer),
        .peer_as = peer->remote_as,
        .local_as = bgp_peer_local_as(peer),
        .ifindex = peer->ifindex,
        .as4 = true,
        .microseconds = log->settings.microseconds,
    };
}

static void log_message(struct bgp_message_hook *hook, struct bgp_peer *peer,
                        struct bgp_bytes message)
{
    struct bgp_mrt_log *log = rd_container_of(hook, struct bgp_mrt_log, on_message);
    bool is_update = bgp_message_type(message) == BGP_UPDATE;

    if (peer->router != log->router || (!is_update && log->kind != MRT_LOG_ALL))
        return;

    struct bgp_mrt_session session = begin_record(log, peer);

    if (is_update) {
        session.as4 = peer->negotiated.as4;
        session.add_path = has_path_ids(peer, message);
    }
    bgp_mrt_put_message(&log->records, event_loop_wall_time(log->router->loop), &session, message);
}

/* An update log has the comings and goings of sessions too, without which it would not replay. */
static void log_state_change(struct bgp_state_hook *hook, struct bgp_peer *peer, int old_state)
{
    struct bgp_mrt_log *log = rd_container_of(hook, struct bgp_mrt_log, on_state_change);

    if (peer->router != log->router || (log->kind != MRT_LOG_ALL && old_state != BGP_ESTABLISHED &&
                                        !bgp_peer_is_established(peer)))
        return;

    struct bgp_mrt_session session = begin_record(log, peer);

    bgp_mrt_put_state_change(&log->records, event_loop_wall_time(log->router->loop), &session,
                             old_state, peer->session.state);
}

static struct bgp_mrt_log *new_log(struct bgp_router *router, enum bgp_mrt_log_kind kind)
{
    struct bgp_mrt_log *log = rd_zalloc(&log_memory, sizeof(*log));

    log->router = router;
    log->kind = kind;
    log->on_message.call = log_message;
    log->on_state_change.call = log_state_change;
    event_timer_init(&log->timer, mrt_log_next_file);
    event_job_init(&log->flush, mrt_log_flush);
    if (kind != MRT_LOG_ROUTES) {
        rd_hook_add(&router->shared->on_message, &log->on_message);
        rd_hook_add(&router->shared->on_state_change, &log->on_state_change);
    }
    return bgp_mrt_find(router)->logs[kind] = log;
}

static void free_log(struct bgp_mrt_log *log)
{
    struct bgp_router *router = log->router;

    rd_hook_remove(&router->shared->on_message, &log->on_message);
    rd_hook_remove(&router->shared->on_state_change, &log->on_state_change);
    event_timer_stop(router->loop, &log->timer);
    event_job_stop(router->loop, &log->flush);
    if (log->dump)
        bgp_mrt_detach(log->dump);
    flush(log);
    retire_file(log);
    report_dropped(log);
    bgp_mrt_find(router)->logs[log->kind] = NULL;
    rd_name_unref(log->settings.path);
    rd_free(&log_memory, log);
}

static const char *change_log(struct bgp_mrt_log *log, const struct bgp_mrt_log_settings *settings)
{
    struct bgp_mrt_log_settings old = log->settings;
    bool is_same =
        old.path && !strcmp(old.path, settings->path) && old.interval == settings->interval;

    log->settings = *settings;

    /* Typing a single dump again repeats it. */
    bool starts = !is_same || (log->kind == MRT_LOG_ROUTES && !old.interval && !log->marked);
    const char *problem = starts ? start_file(log) : NULL;

    if (problem) {
        log->settings = old;
        return problem;
    }
    log->settings.path = rd_name_intern(settings->path);
    rd_name_unref(old.path);
    log->marked = false;
    event_timer_stop(log->router->loop, &log->timer);
    schedule(log);
    return NULL;
}

const char *bgp_mrt_configure_log(struct bgp_router *router, enum bgp_mrt_log_kind kind,
                                  const struct bgp_mrt_log_settings *settings)
{
    struct bgp_mrt_log *log = bgp_mrt_of(router)->logs[kind];

    if (!settings) {
        if (log)
            free_log(log);
        return NULL;
    }
    if (log)
        return change_log(log, settings);
    log = new_log(router, kind);

    const char *problem = change_log(log, settings);

    if (problem)
        free_log(log);
    return problem;
}

const struct bgp_mrt_log_settings *bgp_mrt_log_settings(const struct bgp_router *router,
                                                        enum bgp_mrt_log_kind kind)
{
    return bgp_mrt_find(router) && bgp_mrt_find(router)->logs[kind]
               ? &bgp_mrt_find(router)->logs[kind]->settings
               : NULL;
}

void bgp_mrt_mark_logs(struct bgp_router *router)
{
    for (int kind = 0; bgp_mrt_find(router) && kind < MRT_LOG_KINDS; kind++)
        if (bgp_mrt_find(router)->logs[kind])
            bgp_mrt_find(router)->logs[kind]->marked = true;
}

void bgp_mrt_sweep_logs(struct bgp_router *router)
{
    for (int kind = 0; bgp_mrt_find(router) && kind < MRT_LOG_KINDS; kind++)
        if (bgp_mrt_find(router)->logs[kind] && bgp_mrt_find(router)->logs[kind]->marked)
            free_log(bgp_mrt_find(router)->logs[kind]);
}

void bgp_mrt_close_logs(struct bgp_router *router)
{
    bgp_mrt_mark_logs(router);
    bgp_mrt_sweep_logs(router);
    rd_list_for_each_safe (link, &bgp_mrt_find(router)->closing)
        free_file(rd_container_of(link, struct file, link));
}
