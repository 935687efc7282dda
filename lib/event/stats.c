/*
 * Statistics that are always on. A callback costs one reading of the monotonic clock, which needs
 * no system call: its end is the next one's start. The thread's CPU clock does need one, so it is
 * read once for every 2 ms of callbacks, and around a random sample of the waits.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <rondo/base/mem.h>
#include <rondo/event/stats.h>

#include "lib/event/loop_private.h"

RD_MTYPE(mt_stats, "event", "Callback statistics");

enum {
    CPU_MARK_PERIOD = 2 * EVENT_MSEC,
    MIN_WAIT_ODDS = 8,
    MAX_WAIT_ODDS = 1024
};

static atomic_bool exact_cpu;
static _Atomic int64_t cpu_threshold = INT64_C(5000) * EVENT_MSEC;
static _Atomic int64_t wall_threshold = INT64_C(5000) * EVENT_MSEC;

void event_set_cputime_stats(bool exact)
{
    exact_cpu = exact;
}

bool stats_cpu_is_exact(void)
{
    return exact_cpu;
}

void event_set_cputime_warning(rd_time threshold)
{
    cpu_threshold = threshold.ns > 0 ? threshold.ns : EVENT_NEVER;
}

void event_set_walltime_warning(rd_time threshold)
{
    wall_threshold = threshold.ns > 0 ? threshold.ns : EVENT_NEVER;
}

static int64_t thread_cpu(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return rd_seconds(time.tv_sec).ns + time.tv_nsec;
}

void stats_init(struct event_loop *loop)
{
    loop->stats.wait_odds = MIN_WAIT_ODDS;
    loop->stats.wait_dice.state = (uint64_t)loop->mark;
    loop->stats.busy_since_cpu_mark = CPU_MARK_PERIOD;
}

void stats_free(struct event_loop *loop)
{
    rd_free(&mt_stats, loop->stats.rows);
}

void stats_grow(struct event_loop *loop, uint16_t callback)
{
    struct loop_stats *stats = &loop->stats;
    unsigned count = callback + 8U;

    stats->rows = rd_realloc(&mt_stats, stats->rows, count * sizeof(*stats->rows));
    memset(stats->rows + stats->row_count, 0, (count - stats->row_count) * sizeof(*stats->rows));
    stats->row_count = count;
}

struct callback_span stats_enter(struct event_loop *loop)
{
    struct loop_stats *stats = &loop->stats;
    bool exact = atomic_load_explicit(&exact_cpu, memory_order_relaxed);

    if (rd_unlikely(exact || stats->busy_since_cpu_mark >= CPU_MARK_PERIOD)) {
        stats->cpu_mark = thread_cpu();
        stats->busy_since_cpu_mark = 0;
    }
    if (loop->depth++ == 0)
        loop->slice = (struct loop_slice){loop->mark, loop->mark, .next_check = 2};
    return (struct callback_span){loop->mark, exact, stats->cpu_mark};
}

static __attribute__((cold)) void report_slow(struct event_loop *loop, uint16_t callback,
                                              int64_t wall, int64_t cpu)
{
    struct callback_stats *row = stats_row(loop, callback);
    bool hog = cpu > cpu_threshold;

    if (hog)
        row->cpu_warnings++;
    else
        row->wall_warnings++;
    rd_log_warn("%s: task %s ran for %" PRId64 "ms (cpu time %" PRId64 "ms)",
                hog ? "CPU HOG" : "STARVATION", event_callbacks[callback].name, wall / EVENT_MSEC,
                cpu / EVENT_MSEC);
}

void stats_leave(struct event_loop *loop, const struct callback_span *span, uint16_t callback,
                 unsigned kinds)
{
    struct callback_stats *row = stats_row(loop, callback);

    loop->depth--;
    loop->mark = rd_monotonic().ns;

    int64_t wall = loop->mark - span->started;
    int64_t cpu = wall;

    if (rd_unlikely(span->exact || wall >= CPU_MARK_PERIOD)) {
        int64_t used = thread_cpu() - span->cpu_started;

        /* A child's CPU clock starts again at fork(). */
        cpu = used < 0 ? 0 : RD_MIN(used, wall);
    }
    loop->stats.busy_since_cpu_mark += wall;
    loop->stats.callbacks++;
    row->invoked++;
    row->kinds |= kinds;
    row->wall += wall;
    row->cpu += cpu;
    row->wall_max = RD_MAX(row->wall_max, wall);
    row->cpu_max = RD_MAX(row->cpu_max, cpu);
    if (rd_unlikely(cpu > atomic_load_explicit(&cpu_threshold, memory_order_relaxed) ||
                    wall > atomic_load_explicit(&wall_threshold, memory_order_relaxed)))
        report_slow(loop, callback, wall, cpu);
}

void stats_late_timer(struct event_loop *loop, uint16_t callback, int64_t late, int64_t threshold)
{
    struct loop_stats *stats = &loop->stats;
    double load[3] = {0};

    stats_row(loop, callback)->late_warnings++;
    if (stats->late_logged_at && loop->mark - stats->late_logged_at < rd_seconds(10).ns)
        return;
    stats->late_logged_at = loop->mark;
    getloadavg(load, RD_COUNT(load));
    rd_log_warn("CPU starvation: timer %s is running %" PRId64 "ms late, warning threshold %" PRId64
                "ms. System load: %.2f, %.2f, %.2f",
                event_callbacks[callback].name, late / EVENT_MSEC, threshold / EVENT_MSEC, load[0],
                load[1], load[2]);
}

/* Aims at a sample every 100 to 800 ms, so that a busy loop pays next to nothing. */
static void adjust_wait_odds(struct event_loop *loop)
{
    struct loop_stats *stats = &loop->stats;
    int64_t gap = loop->mark - stats->wait_timed_at;

    stats->wait_timed_at = loop->mark;
    if (gap < rd_msec(100).ns && stats->wait_odds < MAX_WAIT_ODDS)
        stats->wait_odds *= 2;
    else if (gap > rd_msec(800).ns && stats->wait_odds > MIN_WAIT_ODDS)
        stats->wait_odds /= 2;
}

bool stats_timed_wait(struct event_loop *loop, int64_t timeout)
{
    struct loop_stats *stats = &loop->stats;

    /* A loop that has gone quiet would otherwise take minutes to come to its next sample. */
    if (rd_unlikely(stats->wait_odds > MIN_WAIT_ODDS &&
                    loop->mark - stats->wait_timed_at > rd_seconds(3).ns))
        stats->wait_odds = MIN_WAIT_ODDS;
    stats->totals.waits++;
    if (rd_likely(rd_random_next(&stats->wait_dice) & (stats->wait_odds - 1)))
        return loop->backend->wait(loop, timeout);

    /* The first pair of readings gives the cost of a reading, which is not the wait's. */
    int64_t warm_up = thread_cpu();
    int64_t before = thread_cpu();
    bool succeeded = loop->backend->wait(loop, timeout);
    int64_t used = thread_cpu() - before - (before - warm_up);

    stats->totals.wait_cpu_samples++;
    stats->totals.wait_cpu += RD_MAX(used, 0) * stats->wait_odds;
    adjust_wait_odds(loop);
    return succeeded;
}
