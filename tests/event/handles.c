/* Watches and jobs, and a loop inside a libev program. */
#include <ev.h>

#include "tests/event/harness.h"

static struct event_watch watches[2];
static int pair[2];

static void note_watch(struct event_watch *watch, unsigned ready)
{
    note((char)((watch == watches ? '0' : 'a' - 1) + ready));
}

static void start_watches(event_watch_callback *callback, unsigned interest)
{
    open_pair(pair);
    for (int i = 0; i < 2; i++) {
        event_watch_init(&watches[i], callback, NULL);
        event_watch_start(loop, &watches[i], pair[i], interest);
    }
}

static void stop_watches(void)
{
    event_watch_stop(loop, &watches[0]);
    event_watch_stop(loop, &watches[1]);
    close_pair(pair);
}

static void a_steady_watch_costs_no_kernel_change(void **state)
{
    start_watches(note_watch, EVENT_READABLE);
    assert_idles();

    uint64_t changes = loop->stats.totals.kernel_changes;

    send_byte(pair[1]);
    for (int i = 0; i < 3; i++) {
        event_watch_set_interest(loop, &watches[0], EVENT_WRITABLE);
        assert_int_equal(event_watch_interest(&watches[0]), EVENT_WRITABLE);
        event_watch_set_interest(loop, &watches[0], EVENT_READABLE);
        event_loop_run_once(loop, true);
    }
    assert_int_equal(loop->stats.totals.kernel_changes, changes);
    event_watch_set_interest(loop, &watches[0], EVENT_READABLE | EVENT_WRITABLE);
    event_loop_run_once(loop, true);
    assert_string_equal(trace(), "1113");
    stop_watches();
}

static void a_muted_watch_hears_no_hang_up(void **state)
{
    start_watches(note_watch, EVENT_READABLE);
    assert_idles();
    event_watch_set_interest(loop, &watches[0], 0);
    event_watch_stop(loop, &watches[1]);
    shutdown(pair[1], SHUT_RDWR);
    assert_idles();
    event_watch_set_interest(loop, &watches[0], EVENT_READABLE);
    event_loop_run_once(loop, true);
    assert_string_equal(trace(), "1");
    stop_watches();
}

static void replace_both(struct event_watch *watch, unsigned ready)
{
    note('x');
    stop_watches();
    start_watches(note_watch, EVENT_READABLE);
}

static void a_new_watch_on_a_reused_number_gets_no_stale_event(void **state)
{
    start_watches(replace_both, EVENT_READABLE);
    send_byte(pair[0]);
    send_byte(pair[1]);
    assert_idles();
    send_byte(pair[0]);
    event_loop_run_once(loop, true);
    assert_string_equal(trace(), "xa");
    stop_watches();
}

static void note_timer(struct event_timer *timer)
{
    note('t');
}

static bool note_job(struct event_job *job)
{
    note('j');
    return false;
}

static void a_round_has_a_fixed_order(void **state)
{
    struct event_timer timer;
    struct event_job job;

    start_watches(note_watch, EVENT_WRITABLE);
    event_watch_set_priority(loop, &watches[0], EVENT_PRIORITY_LOW);
    event_timer_init(&timer, note_timer);
    event_timer_start(loop, &timer, rd_nsec(0));
    event_job_init(&job, note_job);
    event_job_start(loop, &job);
    event_job_start(loop, &job);
    event_add_event(loop, note_arg, "e", 0, NULL);
    event_loop_run_once(loop, true);
    assert_string_equal(trace(), "bt2je");
    stop_watches();
}

struct walk {
    struct event_job job;
    unsigned left, steps;
};

static bool walk_step(struct event_job *job)
{
    struct walk *walk = rd_container_of(job, struct walk, job);

    walk->steps++;
    while (walk->left && !event_job_should_yield(loop))
        walk->left--;
    assert_true(!walk->left || event_job_should_yield(loop));
    return walk->left > 0;
}

static void start_walk(struct walk *walk, unsigned items)
{
    *walk = (struct walk){.left = items};
    event_job_init(&walk->job, walk_step);
    event_job_start(loop, &walk->job);
}

static void virtual_slices_are_counted_and_take_no_time(void **state)
{
    rd_time start = event_loop_now(loop);
    struct walk walk;

    start_walk(&walk, 10 * 2048);
    event_add_timer_msec(loop, note_arg, "t", 1, NULL);
    while (event_job_is_running(&walk.job))
        event_loop_run_once(loop, true);
    assert_int_equal(walk.steps, 10);
    assert_int_equal(event_loop_now(loop).ns, start.ns);
    assert_false(event_job_should_yield(loop));
}

static void long_jobs_share_a_slice_and_let_short_ones_by(void **state)
{
    struct walk walks[8];
    struct event_job quick;
    unsigned steps = 0;

    for (int i = 0; i < 8; i++)
        start_walk(&walks[i], UINT32_MAX);
    for (int round = 0; round < 8; round++)
        event_loop_run_once(loop, true);
    event_job_init(&quick, note_job);
    event_job_start(loop, &quick);
    event_loop_run_once(loop, true);
    assert_string_equal(trace(), "j");
    for (int i = 0; i < 8; i++) {
        assert_true(walks[i].steps >= 1);
        steps += walks[i].steps;
        event_job_stop(loop, &walks[i].job);
    }
    assert_int_equal(steps, 8 + 8);
}

static bool restart_then_free(struct event_job *job)
{
    note('j');
    if (strlen(trace()) < 3) {
        event_job_start(loop, job);
        return false;
    }
    event_job_stop(loop, job);
    free(job);
    return true;
}

static void a_step_may_restart_or_free_its_job(void **state)
{
    struct event_job *job = malloc(sizeof(*job));

    event_job_init(job, restart_then_free);
    event_job_start(loop, job);
    event_loop_run_once(loop, true);
    assert_string_equal(trace(), "j");
    event_loop_run(loop);
    assert_string_equal(trace(), "jjj");
}

static void host_tick(struct ev_loop *ev, ev_timer *timer, int events)
{
    note('h');
    send_byte(pair[1]);
    event_add_timer_msec(timer->data, note_arg, "t", 5, NULL);
}

static void a_libev_program_hosts_a_loop(void **state)
{
    struct ev_loop *ev = ev_loop_new(EVFLAG_AUTO);
    struct event_loop *guest = event_loop_new(&(struct event_loop_options){.host = ev});
    ev_timer tick = {.data = guest};

    open_pair(pair);
    event_add_event(guest, note_arg, "e", 0, NULL);
    event_add_read(guest, note_arg, "r", pair[0], NULL);
    ev_run(ev, EVRUN_ONCE);
    ev_timer_init(&tick, host_tick, 0.002, 0.);
    ev_timer_start(ev, &tick);
    ev_run(ev, 0);
    assert_true(!strcmp(trace(), "ehrt") || !strcmp(trace(), "ehtr"));
    assert_string_equal(event_loop_backend_name(guest), "libev");
    assert_true(ev_iteration(ev) < 10);
    event_loop_free(guest);
    assert_int_equal(ev_run(ev, EVRUN_NOWAIT), 0);
    ev_loop_destroy(ev);
    close_pair(pair);
}

int run_handle_tests(void)
{
    const struct CMUnitTest tests[] = {
        REAL_TEST(a_steady_watch_costs_no_kernel_change),
        REAL_TEST(a_muted_watch_hears_no_hang_up),
        REAL_TEST(a_new_watch_on_a_reused_number_gets_no_stale_event),
        REAL_TEST(a_round_has_a_fixed_order),
        VIRTUAL_TEST(virtual_slices_are_counted_and_take_no_time),
        REAL_TEST(long_jobs_share_a_slice_and_let_short_ones_by),
        REAL_TEST(a_step_may_restart_or_free_its_job),
        REAL_TEST(a_libev_program_hosts_a_loop),
    };

    return RUN_GROUP(tests);
}
