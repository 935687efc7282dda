/* Timer handles, checked against what a sorted list would do, and the virtual clock. */
#include "tests/event/harness.h"

struct probe {
    struct event_timer timer;
    int64_t deadline; /* 0 when it should not be running */
    uint64_t order;
};

static struct {
    struct probe *probes;
    unsigned count, changes_left, fired;
    struct rd_random random;
    uint64_t started;
    int64_t last_deadline;
    uint64_t last_order;
} model;

static void start_probe(struct probe *probe, int64_t delay)
{
    probe->deadline = event_loop_now(loop).ns + delay;
    probe->order = ++model.started;
    event_timer_start(loop, &probe->timer, rd_nsec(delay));
}

/* Delays of every magnitude, and many that end on the same instant. */
static int64_t random_delay(void)
{
    int64_t delay =
        (int64_t)rd_random_below(&model.random, UINT64_C(1) << rd_random_below(&model.random, 50));
    int64_t grid = INT64_C(1) << 26;

    if (rd_random_below(&model.random, 2))
        return delay;
    return delay % (8 * grid) / grid * grid + grid - event_loop_now(loop).ns % grid;
}

static void change_a_probe(void)
{
    struct probe *probe = &model.probes[rd_random_below(&model.random, model.count)];

    assert_int_equal(event_timer_is_running(&probe->timer), probe->deadline != 0);
    if (rd_random_below(&model.random, 5)) {
        start_probe(probe, random_delay());
    } else {
        event_timer_stop(loop, &probe->timer);
        probe->deadline = 0;
    }
}

static void probe_fired(struct event_timer *timer)
{
    struct probe *probe = rd_container_of(timer, struct probe, timer);

    assert_int_equal(event_loop_now(loop).ns, probe->deadline);
    assert_true(probe->deadline > model.last_deadline ||
                (probe->deadline == model.last_deadline && probe->order > model.last_order));
    model.last_deadline = probe->deadline;
    model.last_order = probe->order;
    model.fired++;
    probe->deadline = 0;
    for (int i = 0; i < 3 && model.changes_left; i++, model.changes_left--)
        change_a_probe();
}

static void make_probes(unsigned count, unsigned changes)
{
    model =
        (__typeof__(model)){calloc(count, sizeof(struct probe)), count, changes, .random = {count}};
    for (unsigned i = 0; i < count; i++)
        event_timer_init(&model.probes[i].timer, probe_fired);
}

static void finish_probes(void)
{
    event_loop_run(loop);
    for (unsigned i = 0; i < model.count; i++)
        assert_int_equal(model.probes[i].deadline, 0);
    assert_true(model.fired >= model.count / 2);
    assert_int_equal(loop->timers.count, 0);
    free(model.probes);
}

static void random_timers_fire_on_time_and_in_order(void **state)
{
    for (unsigned count = 2; count <= 20000; count *= 10) {
        make_probes(count, 30000);
        for (unsigned i = 0; i < count; i++)
            start_probe(&model.probes[i], random_delay());
        finish_probes();
    }
}

static void timers_started_during_a_long_cascade_keep_their_order(void **state)
{
    make_probes(60000, 0);
    for (unsigned i = 0; i < model.count; i++)
        start_probe(&model.probes[i], rd_seconds(100).ns + i * 7919 % 1000);
    event_loop_run_until(loop, rd_time_add(event_loop_now(loop), rd_seconds(99)));
    assert_true(loop_round(loop, EVENT_NEVER));
    assert_false(rd_list_empty(&loop->timers.cascading));
    for (unsigned i = 0; i < 2000; i++)
        start_probe(&model.probes[i * 30], i);
    finish_probes();
}

static void count_firing(struct event_timer *timer)
{
    model.fired++;
}

static void a_crowd_of_due_timers_lets_io_through(void **state)
{
    enum {
        COUNT = 100000
    };
    struct event_timer *timers = calloc(COUNT, sizeof(*timers));
    int pair[2];

    model.fired = 0;
    for (int i = 0; i < COUNT; i++) {
        event_timer_init(&timers[i], count_firing);
        event_timer_start(loop, &timers[i], rd_nsec(0));
    }
    event_loop_run_once(loop, true);
    open_pair(pair);
    event_add_write(loop, note_arg, "w", pair[0], NULL);
    run_task();
    assert_in_range(model.fired, 1, COUNT / 10);
    event_loop_run(loop);
    assert_int_equal(model.fired, COUNT);
    close_pair(pair);
    free(timers);
}

static void restart_at_once(struct event_timer *timer)
{
    note('t');
    event_timer_start(loop, timer, rd_nsec(-5));
}

static void a_timer_started_by_a_callback_waits_for_the_next_round(void **state)
{
    struct event_timer timer;

    event_timer_init(&timer, restart_at_once);
    event_timer_start_at(loop, &timer, rd_nsec(1));
    event_loop_run_once(loop, true);
    event_loop_run_once(loop, true);
    assert_string_equal(trace(), "tt");
    event_timer_stop(loop, &timer);
    event_timer_stop(loop, &timer);
    assert_false(event_loop_run_once(loop, true));
}

static void note_timer(struct event_timer *timer)
{
    assert_false(rd_time_before(event_loop_now(loop), event_timer_deadline(timer)));
    note('t');
}

static void a_virtual_day_takes_no_system_call(void **state)
{
    struct event_timer timer;
    rd_time start = event_loop_now(loop);

    assert_int_equal(rd_to_seconds(event_loop_wall_time(loop)), 1735689600);
    event_timer_init(&timer, note_timer);
    event_timer_start(loop, &timer, rd_seconds(86400));
    event_loop_run_until(loop, rd_time_add(start, rd_seconds(86399)));
    assert_string_equal(trace(), "");
    assert_int_equal(event_loop_now(loop).ns - start.ns, rd_seconds(86399).ns);
    event_loop_run_until(loop, rd_time_add(start, rd_seconds(86400)));
    assert_string_equal(trace(), "t");
    assert_int_equal(rd_to_seconds(event_loop_wall_time(loop)), 1735689600 + 86400);
    assert_int_equal(loop->stats.totals.waits, 0);
}

static void a_virtual_clock_serves_descriptors_before_it_jumps(void **state)
{
    int pair[2];

    open_pair(pair);
    event_add_read(loop, note_arg, "r", pair[0], NULL);
    event_add_timer(loop, note_arg, "a", 1, NULL);
    event_add_timer(loop, note_arg, "b", 2, NULL);
    run_task();
    send_byte(pair[1]);
    run_tasks();
    assert_string_equal(trace(), "arb");
    close_pair(pair);
}

static void a_paused_clock_still_serves_descriptors(void **state)
{
    rd_time start = event_loop_now(loop);
    int pair[2];

    open_pair(pair);
    event_loop_pause_clock(loop, true);
    event_add_timer_msec(loop, note_arg, "t", 1, NULL);
    event_add_timer(loop, note_arg, "0", 0, NULL);
    run_task();
    event_add_write(loop, note_arg, "w", pair[0], NULL);
    run_task();
    assert_true(event_loop_run_once(loop, false));
    assert_int_equal(event_loop_now(loop).ns, start.ns);
    event_loop_pause_clock(loop, false);
    run_tasks();
    assert_string_equal(trace(), "0wt");
    close_pair(pair);
}

int run_timer_tests(void)
{
    const struct CMUnitTest tests[] = {
        VIRTUAL_TEST(random_timers_fire_on_time_and_in_order),
        VIRTUAL_TEST(timers_started_during_a_long_cascade_keep_their_order),
        REAL_TEST(a_crowd_of_due_timers_lets_io_through),
        REAL_TEST(a_timer_started_by_a_callback_waits_for_the_next_round),
        VIRTUAL_TEST(a_timer_started_by_a_callback_waits_for_the_next_round),
        VIRTUAL_TEST(a_virtual_day_takes_no_system_call),
        VIRTUAL_TEST(a_virtual_clock_serves_descriptors_before_it_jumps),
        VIRTUAL_TEST(a_paused_clock_still_serves_descriptors),
    };

    return RUN_GROUP(tests);
}
