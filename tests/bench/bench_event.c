/*
 * Rondo's two APIs beside libev, in CPU nanoseconds an operation. The contestants take turns, and
 * each cost and each ratio is the median of the turns.
 *
 * A hop reads a byte, restarts that socket's timer and writes to the next of 9,000 socket pairs.
 * A restart moves a random one of N running timers to a random deadline, 10 to 100 s ahead.
 * An expiry fires one of a million timers under the virtual clock and starts it again.
 */
#include <ev.h>
#include <sys/resource.h>

#include <rondo/base/random.h>
#include <rondo/compat/frrevent.h>

enum {
    TURNS = 9,
    PAIRS = 9000,
    HOPS = 27000,
    RESTARTS = 300000,
    EXPIRIES = 3000000
};
enum contestant {
    LIBEV,
    HANDLES,
    TASKS,
    CONTESTANTS
};

static struct event_loop *loop;
static struct ev_loop *ev;
static struct rd_random dice;
static long remaining;
static const char *wanted;

static double cpu_ns(void)
{
    struct timespec time;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void must(bool succeeded, const char *what)
{
    if (!succeeded) {
        fprintf(stderr, "bench_event: %s: %s\n", what, strerror(errno));
        exit(EXIT_FAILURE);
    }
}

/* Cheaper than a division, which would show in the figures. */
static unsigned roll(unsigned bound)
{
    return (unsigned)((rd_random_next(&dice) >> 32) * bound >> 32);
}

static unsigned random_msec(void)
{
    return 10000 + roll(90000);
}

static void libev_timeout(struct ev_loop *own, ev_timer *timer, int events)
{
    must(false, "a timer expired");
}

static void handle_timeout(struct event_timer *timer)
{
    must(false, "a timer expired");
}

static void task_timeout(struct event *task)
{
    must(false, "a timer expired");
}

/* Each contestant has its state to itself, so that none pays for another's cache lines. */
static int pairs[PAIRS][2];
static unsigned pair_count;
static struct libev_end {
    ev_io io;
    ev_timer timer;
} libev_ends[PAIRS];
static struct handle_end {
    struct event_watch watch;
    struct event_timer timer;
} handle_ends[PAIRS];
static struct task_end {
    struct event *reader, *timer;
} task_ends[PAIRS];

static void pass_byte(long index)
{
    char byte;

    must(read(pairs[index][0], &byte, 1) == 1, "read");
    must(write(pairs[(index + 1) % pair_count][1], &byte, 1) == 1, "write");
    remaining--;
}

static void libev_hop(struct ev_loop *own, ev_io *io, int events)
{
    struct libev_end *end = rd_container_of(io, struct libev_end, io);

    pass_byte(end - libev_ends);
    ev_timer_again(ev, &end->timer);
    if (!remaining)
        ev_break(ev, EVBREAK_ONE);
}

static void handle_hop(struct event_watch *watch, unsigned ready)
{
    struct handle_end *end = rd_container_of(watch, struct handle_end, watch);

    pass_byte(end - handle_ends);
    event_timer_start(loop, &end->timer, rd_seconds(30));
    if (!remaining)
        event_loop_stop(loop);
}

static void task_hop(struct event *task)
{
    struct task_end *end = EVENT_ARG(task);

    pass_byte(end - task_ends);
    event_cancel(&end->timer);
    event_add_timer(loop, task_timeout, end, 30, &end->timer);
    event_add_read(loop, task_hop, end, EVENT_FD(task), &end->reader);
}

static void arm_end(enum contestant who, unsigned i)
{
    if (who == LIBEV) {
        ev_io_init(&libev_ends[i].io, libev_hop, pairs[i][0], EV_READ);
        ev_io_start(ev, &libev_ends[i].io);
        ev_timer_init(&libev_ends[i].timer, libev_timeout, 0., 30.);
        ev_timer_again(ev, &libev_ends[i].timer);
    } else if (who == HANDLES) {
        event_watch_init(&handle_ends[i].watch, handle_hop, NULL);
        event_watch_start(loop, &handle_ends[i].watch, pairs[i][0], EVENT_READABLE);
        event_timer_init(&handle_ends[i].timer, handle_timeout);
        event_timer_start(loop, &handle_ends[i].timer, rd_seconds(30));
    } else {
        task_ends[i] = (struct task_end){0};
        event_add_read(loop, task_hop, &task_ends[i], pairs[i][0], &task_ends[i].reader);
        event_add_timer(loop, task_timeout, &task_ends[i], 30, &task_ends[i].timer);
    }
}

static double run_hops(enum contestant who, long hops)
{
    double started = cpu_ns();
    struct event task;

    remaining = hops;
    if (who == LIBEV)
        ev_run(ev, 0);
    else if (who == HANDLES)
        event_loop_run(loop);
    else
        while (remaining > 0 && event_fetch(loop, &task))
            event_call(&task);
    return (cpu_ns() - started) / (double)(hops - remaining);
}

static double hop(enum contestant who, unsigned active)
{
    char byte;

    for (unsigned i = 0; i < pair_count; i++)
        arm_end(who, i);
    for (unsigned i = 0; i < active; i++)
        must(write(pairs[i * pair_count / active][1], "x", 1) == 1, "write");
    run_hops(who, PAIRS);

    double cost = run_hops(who, HOPS);

    for (unsigned i = 0; i < pair_count; i++) {
        while (read(pairs[i][0], &byte, 1) > 0)
            ;
    }
    return cost;
}

/* Tasks can only be cancelled and added again. The others may do likewise, or move in place. */
static bool stop_first;

static inline void restart_one(enum contestant who, void *timers, unsigned i)
{
    if (who == LIBEV) {
        ev_timer *timer = (ev_timer *)timers + i;

        if (stop_first) {
            ev_timer_stop(ev, timer);
            ev_timer_set(timer, random_msec() * 1e-3, 0.);
            ev_timer_start(ev, timer);
        } else {
            timer->repeat = random_msec() * 1e-3;
            ev_timer_again(ev, timer);
        }
    } else if (who == HANDLES) {
        if (stop_first)
            event_timer_stop(loop, (struct event_timer *)timers + i);
        event_timer_start(loop, (struct event_timer *)timers + i, rd_msec(random_msec()));
    } else {
        struct event **ref = (struct event **)timers + i;

        event_cancel(ref);
        event_add_timer_msec(loop, task_timeout, NULL, random_msec(), ref);
    }
}

static void *timer_memory;

static double restart(enum contestant who, unsigned count)
{
    void *timers = timer_memory = calloc(count, sizeof(ev_timer));

    for (unsigned i = 0; i < count; i++) {
        if (who == LIBEV)
            ev_init((ev_timer *)timers + i, libev_timeout);
        else if (who == HANDLES)
            event_timer_init((struct event_timer *)timers + i, handle_timeout);
        restart_one(who, timers, i);
    }

    double started = cpu_ns();

    for (int i = 0; i < RESTARTS; i++)
        restart_one(who, timers, roll(count));
    return (cpu_ns() - started) / RESTARTS;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double values[TURNS])
{
    qsort(values, TURNS, sizeof(double), compare_doubles);
    return values[TURNS / 2];
}

static void compare(const char *title, double (*measure)(enum contestant, unsigned), unsigned size)
{
    double costs[CONTESTANTS][TURNS], ratios[CONTESTANTS][TURNS];

    if (!strstr(title, wanted))
        return;
    for (unsigned turn = 0; turn < TURNS; turn++) {
        for (unsigned i = 0; i < CONTESTANTS; i++) {
            enum contestant who = (turn + i) % CONTESTANTS;

            ev = ev_loop_new(EVBACKEND_EPOLL);
            loop = event_master_create(NULL);
            dice.state = turn;
            costs[who][turn] = measure(who, size);
            event_loop_free(loop);
            ev_loop_destroy(ev);
            free(timer_memory);
            timer_memory = NULL;
        }
        for (enum contestant who = 0; who < CONTESTANTS; who++)
            ratios[who][turn] = costs[who][turn] / costs[LIBEV][turn];
    }
    printf("%-26s %8.0f", title, median(costs[LIBEV]));
    for (enum contestant who = HANDLES; who < CONTESTANTS; who++)
        printf(" %8.0f (%.2fx)", median(costs[who]), median(ratios[who]));
    printf("\n");
}

static void expire_again(struct event_timer *timer)
{
    event_timer_start(loop, timer, rd_msec(1 + roll(30000)));
    if (--remaining == 0)
        event_loop_stop(loop);
}

static void report_expiry(const char *title)
{
    if (!strstr(title, wanted))
        return;

    enum {
        COUNT = 1000000
    };
    struct event_timer *timers = calloc(COUNT, sizeof(*timers));

    loop = event_loop_new(&(struct event_loop_options){.virtual_clock = true});
    remaining = EXPIRIES + COUNT;
    for (int i = 0; i < COUNT; i++) {
        event_timer_init(&timers[i], expire_again);
        expire_again(&timers[i]);
    }

    double started = cpu_ns();

    event_loop_run(loop);
    printf("%-26s %8s %8.0f\n", title, "", (cpu_ns() - started) / EXPIRIES);
    event_loop_free(loop);
    free(timers);
}

static void open_pairs(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    pair_count = (unsigned)RD_MIN(PAIRS, (limit.rlim_cur - 32) / 2);
    for (unsigned i = 0; i < pair_count; i++)
        must(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pairs[i]), "socketpair");
}

int main(int argc, char **argv)
{
    if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
        fprintf(stderr, "usage: bench_event [TEXT]    runs the rows whose title holds TEXT\n");
        return 2;
    }
    wanted = argc == 2 ? argv[1] : "";
    open_pairs();
    printf("Rondo on %s, libev %d.%d on epoll, %u socket pairs\n", event_default_backend(),
           ev_version_major(), ev_version_minor(), pair_count);
    printf("%-26s %8s %16s %16s\n", "CPU ns an operation", "libev", "handles", "tasks");
    compare("Hop, 1 socket active", hop, 1);
    compare("Hop, 100 active", hop, 100);
    compare("Restart one of 1,000", restart, 1000);
    compare("Restart one of 1,000,000", restart, 1000000);
    stop_first = true;
    compare("Stop, start of 1,000,000", restart, 1000000);
    report_expiry("Virtual expiry, 1,000,000");
    return 0;
}
