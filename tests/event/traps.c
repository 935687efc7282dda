/* The situations in which event loops go wrong. Reading another pthread's loop is in
 * test_threads.c. */
#include <fcntl.h>
#include <limits.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/un.h>

#include <rondo/event/stats.h>

#include "tests/event/harness.h"

static int pair[2];

/* The linker sends the library's calls here. */
static bool pretend_old_kernel, pretend_huge_limit;
static unsigned refused_calls, watches_to_refuse;

__typeof__(epoll_ctl) __wrap_epoll_ctl, __real_epoll_ctl;
__typeof__(epoll_pwait2) __wrap_epoll_pwait2, __real_epoll_pwait2;
__typeof__(getrlimit) __wrap_getrlimit, __real_getrlimit;

int __wrap_epoll_ctl(int epoll, int operation, int fd, struct epoll_event *event)
{
    if (!watches_to_refuse || operation != EPOLL_CTL_ADD)
        return __real_epoll_ctl(epoll, operation, fd, event);
    errno = watches_to_refuse-- % 2 ? ENOSPC : ENOMEM;
    return -1;
}

int __wrap_epoll_pwait2(int fd, struct epoll_event *events, int room,
                        const struct timespec *timeout, const sigset_t *mask)
{
    if (!pretend_old_kernel)
        return __real_epoll_pwait2(fd, events, room, timeout, mask);
    refused_calls++;
    errno = ENOSYS;
    return -1;
}

int __wrap_getrlimit(__rlimit_resource_t resource, struct rlimit *limit)
{
    if (!pretend_huge_limit)
        return __real_getrlimit(resource, limit);
    *limit = (struct rlimit){1000000000, 1000000000};
    return 0;
}

static void note_watch(struct event_watch *watch, unsigned ready)
{
    note((char)('0' + ready));
}

/* Lets the backend hear of what has been added. */
static void flush(void)
{
    event_loop_run_once(loop, false);
}

static void files_and_dev_null_are_always_ready(void **state)
{
    int fds[] = {open("/proc/self/exe", O_RDONLY), open("/dev/null", O_RDWR)};
    struct event_watch watch;

    for (int i = 0; i < 4; i++) {
        event_add_read(loop, note_arg, "r", fds[i / 2], NULL);
        event_add_write(loop, note_arg, "w", fds[i / 2], NULL);
        run_tasks();
    }
    event_watch_init(&watch, note_watch, NULL);
    event_watch_start(loop, &watch, fds[1], EVENT_READABLE);
    event_loop_run_once(loop, true);
    event_loop_run_once(loop, true);
    event_watch_stop(loop, &watch);
    assert_idles();
    assert_string_equal(trace(), "rwrwrwrw11");
    close_pair(fds);
}

static struct event *refs[2];

static void cancel_both(struct event *task)
{
    note('x');
    assert_true(refs[0] || refs[1]);
    event_cancel(&refs[0]);
    event_cancel(&refs[1]);
}

static void a_task_cancelled_in_its_batch_does_not_run(void **state)
{
    open_pair(pair);
    event_add_write(loop, cancel_both, NULL, pair[0], &refs[0]);
    event_add_write(loop, cancel_both, NULL, pair[1], &refs[1]);
    run_tasks();
    assert_string_equal(trace(), "x");
    close_pair(pair);
}

static void cancelling_after_close_is_harmless(void **state)
{
    open_pair(pair);
    event_add_read(loop, note_arg, "a", pair[0], &refs[0]);
    flush();
    event_add_read(loop, note_arg, "b", pair[1], &refs[1]);
    close_pair(pair);
    event_cancel(&refs[0]);
    event_cancel(&refs[1]);
    assert_idles();
    assert_string_equal(trace(), "");
    assert_string_equal(logged(), "");
}

static void reopen_and_rearm(struct event *task)
{
    int old[] = {pair[0], pair[1]};

    note('o');
    event_cancel(&refs[0]);
    event_cancel(&refs[1]);
    close_pair(pair);
    open_pair(pair);
    assert_memory_equal(pair, old, sizeof(old));
    event_add_read(loop, note_arg, "a", pair[0], &refs[0]);
    event_add_read(loop, note_arg, "b", pair[1], &refs[1]);
}

static void a_reused_number_gets_its_own_events_only(void **state)
{
    open_pair(pair);
    for (int i = 0; i < 2; i++) {
        send_byte(pair[i]);
        event_add_read(loop, reopen_and_rearm, NULL, pair[i], &refs[i]);
    }
    assert_idles();
    assert_string_equal(trace(), "o");
    send_byte(pair[0]);
    run_task();
    send_byte(pair[1]);
    run_tasks();
    assert_string_equal(trace(), "oba");
    close_pair(pair);
}

static void duplicated_closed_and_cancelled_does_not_spin(void **state)
{
    int bystander[2];

    open_pair(pair);
    open_pair(bystander);

    int copy = dup(pair[0]);

    event_add_read(loop, note_arg, "r", pair[0], &refs[0]);
    event_add_read(loop, note_arg, "b", bystander[0], &refs[1]);
    flush();
    close(pair[0]);
    event_cancel(&refs[0]);
    /* A backend that answers by starting afresh must cope with this closed one. */
    close_pair(bystander);
    send_byte(pair[1]);
    assert_idles();
    assert_string_equal(trace(), "");
    event_cancel(&refs[1]);
    close(copy);
    close(pair[1]);
}

static void a_watch_stopped_after_close_does_not_spin(void **state)
{
    struct event_watch watch;

    open_pair(pair);

    int copy = dup(pair[0]);

    event_watch_init(&watch, note_watch, NULL);
    event_watch_start(loop, &watch, pair[0], EVENT_READABLE);
    event_add_read(loop, note_arg, "r", pair[1], NULL);
    flush();
    close(pair[0]);
    event_watch_stop(loop, &watch);
    send_byte(pair[1]);
    assert_idles();
    send_byte(copy);
    run_tasks();
    assert_string_equal(trace(), "r");
    close(copy);
    close(pair[1]);
}

static void the_same_file_may_return_to_its_number(void **state)
{
    struct event_watch watch;

    open_pair(pair);

    int copy = dup(pair[0]);

    event_watch_init(&watch, note_watch, NULL);
    event_watch_start(loop, &watch, pair[0], EVENT_READABLE);
    flush();
    close(pair[0]);
    event_watch_stop(loop, &watch);
    assert_int_equal(dup2(copy, pair[0]), pair[0]);
    event_add_read(loop, note_arg, "a", pair[0], &refs[0]);
    flush();
    close(pair[0]);
    event_cancel(&refs[0]);
    flush();
    assert_int_equal(dup2(copy, pair[0]), pair[0]);
    event_add_read(loop, note_arg, "b", pair[0], NULL);
    send_byte(pair[1]);
    run_tasks();
    assert_string_equal(trace(), "b");
    close(copy);
    close_pair(pair);
}

static void a_task_on_a_closed_descriptor_stays_pending(void **state)
{
    open_pair(pair);
    event_add_read(loop, note_arg, "a", pair[0], &refs[0]);
    flush();
    event_add_write(loop, note_arg, "b", pair[1], &refs[1]);
    close_pair(pair);
    assert_idles();
    assert_true(refs[0] && refs[1]);
    event_cancel(&refs[0]);
    event_cancel(&refs[1]);
    run_tasks();
    assert_string_equal(trace(), "");
}

static void a_hang_up_wakes_a_lone_writer_and_then_nobody(void **state)
{
    assert_int_equal(pipe2(pair, O_NONBLOCK), 0);
    fill_socket(pair[1]);
    event_add_write(loop, note_arg, "w", pair[1], NULL);
    assert_idles();
    close(pair[0]);
    run_tasks();
    assert_idles();
    assert_string_equal(trace(), "w");
    close(pair[1]);
}

static void one_direction_firing_leaves_the_other_armed(void **state)
{
    open_pair(pair);
    event_add_read(loop, note_arg, "r", pair[0], NULL);
    event_add_write(loop, note_arg, "w", pair[0], NULL);
    assert_idles();
    assert_string_equal(trace(), "w");
    send_byte(pair[1]);
    run_tasks();
    assert_string_equal(trace(), "wr");
    close_pair(pair);
}

static void fetch_ends_after_the_last_io_task(void **state)
{
    struct event task;

    open_pair(pair);
    event_add_write(loop, note_arg, "w", pair[0], NULL);
    run_task();
    assert_null(event_fetch(loop, &task));
    close_pair(pair);
}

static void cancelling_by_argument_takes_exactly_the_matches(void **state)
{
    static char doomed[] = "d", kept[] = "k";
    struct event *timers[300] = {0}, *survivor = NULL;

    open_pair(pair);
    event_add_read(loop, note_arg, doomed, pair[0], &refs[0]);
    event_add_write(loop, note_arg, doomed, pair[0], &refs[1]);
    event_add_read(loop, note_arg, doomed, pair[1], NULL);
    event_add_write(loop, note_arg, kept, pair[1], &survivor);
    for (int i = 0; i < 300; i++)
        event_add_timer_msec(loop, note_arg, i % 3 ? doomed : kept, i * 7919 % 5000, &timers[i]);
    event_cancel_event(loop, doomed);
    assert_true(!refs[0] && !refs[1] && survivor);
    for (int i = 0; i < 300; i++)
        assert_int_equal(timers[i] != NULL, i % 3 == 0);
    run_tasks();
    assert_int_equal(strspn(trace(), "k"), 101);
    assert_int_equal(strlen(trace()), 101);
    close_pair(pair);
}

static rd_time not_before;

static void check_not_early(struct event *task)
{
    assert_false(rd_time_before(rd_monotonic(), not_before));
    note('t');
}

static void add_checked_timer(long usec)
{
    not_before = rd_time_add(rd_monotonic(), rd_usec(usec));
    event_add_timer_tv(loop, check_not_early, NULL, (&(struct timeval){0, usec}), NULL);
}

static void add_timer_late(struct event *task)
{
    spin_msec(10);
    add_checked_timer(5000);
}

static void a_timer_added_late_in_a_callback_counts_from_then(void **state)
{
    event_add_event(loop, add_timer_late, NULL, 0, NULL);
    run_tasks();
    assert_string_equal(trace(), "t");
}

static void short_timeouts_are_never_early_and_do_not_spin(void **state)
{
    for (long usec = 100; usec <= 1900; usec += 200) {
        add_checked_timer(usec);
        run_tasks();
    }
    assert_int_equal(strlen(trace()), 10);
    assert_in_range(loop->stats.totals.waits, 10, 20);
}

static void end_the_wait(struct event_signal *handle)
{
    note('s');
    event_loop_stop(loop);
}

/* Has the kernel send SIGUSR1 in a moment. */
static timer_t signal_soon(void)
{
    struct sigevent how = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    timer_t timer;

    assert_int_equal(timer_create(CLOCK_MONOTONIC, &how, &timer), 0);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = rd_msec(5).ns}, NULL);
    return timer;
}

static void long_timeouts_do_not_overflow(void **state)
{
    static const long seconds[] = {2147484, 4294968, LONG_MAX};
    struct event_signal handle;

    event_signal_start(loop, &handle, SIGUSR1, end_the_wait);
    for (size_t i = 0; i < RD_COUNT(seconds); i++) {
        timer_t timer = signal_soon();

        event_add_timer(loop, note_arg, "t", seconds[i], &refs[0]);
        assert_true(event_timer_remain_second(refs[0]) >= 2147483);
        run_tasks();
        event_cancel(&refs[0]);
        timer_delete(timer);
    }
    assert_string_equal(trace(), "sss");
    assert_true(loop->stats.totals.waits <= 9);
    event_signal_stop(loop, &handle);
}

static void a_kernel_without_epoll_pwait2_is_asked_once(void **state)
{
    pretend_old_kernel = true;
    refused_calls = 0;
    for (int i = 0; i < 3; i++) {
        add_checked_timer(1500);
        run_tasks();
    }
    pretend_old_kernel = false;
    assert_string_equal(trace(), "ttt");
    assert_true(refused_calls <= 1);
    assert_true(loop->stats.totals.waits <= 6);
}

static void a_descriptor_that_found_no_room_is_tried_again(void **state)
{
    open_pair(pair);
    send_byte(pair[1]);
    flush();
    watches_to_refuse = 2;
    event_add_read(loop, note_arg, "r", pair[0], NULL);
    run_task();
    watches_to_refuse = 0;
    assert_string_equal(trace(), "r");
    assert_true(loop->stats.totals.waits <= 4);
    close_pair(pair);
}

static void note_signal(struct event_signal *handle)
{
    note('s');
}

static void an_interrupted_wait_runs_handlers_and_resumes(void **state)
{
    struct event_signal handle;

    event_signal_start(loop, &handle, SIGUSR1, note_signal);

    timer_t timer = signal_soon();

    add_checked_timer(30000);
    run_tasks();
    assert_string_equal(trace(), "st");
    timer_delete(timer);
    event_signal_stop(loop, &handle);
}

static void a_signal_just_before_the_wait_ends_it(void **state)
{
    struct event_signal handle;

    event_signal_start(loop, &handle, SIGUSR1, end_the_wait);
    raise(SIGUSR1);
    assert_true(loop_round(loop, EVENT_NEVER));
    assert_string_equal(trace(), "s");
    event_signal_stop(loop, &handle);
}

static struct event_watch inherited;

static void use_and_free_the_loop(void)
{
    event_watch_stop(loop, &inherited);
    send_byte(pair[0]);
    run_tasks();
    assert_string_equal(trace(), "r");
    event_loop_free(loop);
}

static void a_child_has_a_loop_of_its_own(void **state)
{
    open_pair(pair);
    event_watch_init(&inherited, note_watch, NULL);
    event_watch_start(loop, &inherited, pair[0], EVENT_READABLE);
    event_add_read(loop, note_arg, "r", pair[1], NULL);
    flush();
    assert_int_equal(in_child(use_and_free_the_loop), 0);
    run_task();
    send_byte(pair[1]);
    event_loop_run_once(loop, true);
    assert_string_equal(trace(), "r1");
    event_watch_stop(loop, &inherited);
    close_pair(pair);
}

static void the_loops_descriptors_are_close_on_exec(void **state)
{
    bool was_open[64];

    for (int fd = 0; fd < 64; fd++)
        was_open[fd] = fcntl(fd, F_GETFD) >= 0;

    struct event_loop *other = event_master_create("other");

    event_add_timer_msec(other, note_arg, "t", 1, NULL);
    event_loop_run(other);
    for (int fd = 0; fd < 64; fd++)
        assert_true(was_open[fd] || fcntl(fd, F_GETFD) != 0);
    event_master_free(other);
}

static void count_and_rearm(struct event *task)
{
    ++*(int *)EVENT_ARG(task);
    event_add_write(loop, count_and_rearm, EVENT_ARG(task), EVENT_FD(task), NULL);
}

static void more_ready_descriptors_than_a_batch_are_served_fairly(void **state)
{
    enum {
        COUNT = 700,
        TURNS = 5
    };
    int fds[COUNT], served[COUNT] = {0};

    for (int i = 0; i < COUNT; i += 2)
        open_pair(&fds[i]);
    for (int i = 0; i < COUNT; i++)
        event_add_write(loop, count_and_rearm, &served[i], fds[i], NULL);
    for (int i = 0; i < COUNT * TURNS; i++)
        run_task();
    for (int i = 0; i < COUNT; i++) {
        assert_in_range(served[i], 1, 2 * TURNS);
        close(fds[i]);
    }
}

static void tables_are_sized_by_use_not_by_the_limit(void **state)
{
    pretend_huge_limit = true;

    struct event_loop *other = event_master_create("other");

    pretend_huge_limit = false;
    assert_int_equal(other->fds.limit, 1000000000);
    assert_true(other->fds.slot_count < 64);
    open_pair(pair);
    assert_int_equal(dup2(pair[0], 900), 900);
    event_add_write(other, note_arg, "w", 900, NULL);
    event_loop_run(other);
    assert_string_equal(trace(), "w");
    assert_in_range(other->fds.slot_count, 901, 2000);
    event_master_free(other);
    close(900);
    close_pair(pair);
}

static void accept_and_stop(struct event_listener *listener, int fd, const struct sockaddr *peer)
{
    assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
    assert_int_equal(peer->sa_family, AF_UNIX);
    note('a');
    close(fd);
    event_listener_stop(loop, listener);
}

static void accepting_without_descriptors_backs_off_and_recovers(void **state)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size = sizeof(address);
    int server = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
    struct event_listener listener;
    struct rlimit usual;

    /* Binding with no name picks an unused one. */
    assert_int_equal(bind(server, (struct sockaddr *)&address, sizeof(sa_family_t)), 0);
    assert_int_equal(listen(server, 8), 0);
    getsockname(server, (struct sockaddr *)&address, &size);
    assert_int_equal(connect(client, (struct sockaddr *)&address, size), 0);
    event_listener_init(&listener, accept_and_stop, "test listener");
    event_listener_start(loop, &listener, server);

    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)client, usual.rlim_max});
    assert_idles();
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_string_equal(trace(), "");
    assert_non_null(strstr(logged(), "test listener cannot accept a connection: Too many open"));
    event_loop_run(loop);
    assert_string_equal(trace(), "a");
    close(server);
    close(client);
}

static void hog(struct event *task)
{
    for (clock_t until = clock() + CLOCKS_PER_SEC / 40; clock() < until;)
        ;
}

static void dawdle(struct event *task)
{
    usleep(25000);
}

static void slow_callbacks_are_reported_whatever_their_argument(void **state)
{
    event_set_cputime_warning(rd_msec(15));
    event_set_walltime_warning(rd_msec(15));
    event_add_event(loop, hog, "argument", 0, NULL);
    event_add_event(loop, dawdle, "argument", 0, NULL);
    run_tasks();
    event_set_cputime_warning(rd_seconds(5));
    event_set_walltime_warning(rd_seconds(5));
    assert_non_null(strstr(logged(), "CPU HOG: task hog ran for"));
    assert_non_null(strstr(logged(), "STARVATION: task dawdle ran for"));
}

int run_trap_tests(void)
{
    const struct CMUnitTest tests[] = {
        REAL_TEST(files_and_dev_null_are_always_ready),
        REAL_TEST(a_task_cancelled_in_its_batch_does_not_run),
        REAL_TEST(cancelling_after_close_is_harmless),
        REAL_TEST(a_reused_number_gets_its_own_events_only),
        REAL_TEST(duplicated_closed_and_cancelled_does_not_spin),
        REAL_TEST(a_watch_stopped_after_close_does_not_spin),
        REAL_TEST(the_same_file_may_return_to_its_number),
        REAL_TEST(a_task_on_a_closed_descriptor_stays_pending),
        REAL_TEST(a_hang_up_wakes_a_lone_writer_and_then_nobody),
        REAL_TEST(one_direction_firing_leaves_the_other_armed),
        REAL_TEST(fetch_ends_after_the_last_io_task),
        VIRTUAL_TEST(cancelling_by_argument_takes_exactly_the_matches),
        REAL_TEST(a_timer_added_late_in_a_callback_counts_from_then),
        REAL_TEST(short_timeouts_are_never_early_and_do_not_spin),
        REAL_TEST(long_timeouts_do_not_overflow),
        REAL_TEST(a_kernel_without_epoll_pwait2_is_asked_once),
        REAL_TEST(a_descriptor_that_found_no_room_is_tried_again),
        REAL_TEST(an_interrupted_wait_runs_handlers_and_resumes),
        REAL_TEST(a_signal_just_before_the_wait_ends_it),
        REAL_TEST(a_child_has_a_loop_of_its_own),
        REAL_TEST(the_loops_descriptors_are_close_on_exec),
        REAL_TEST(more_ready_descriptors_than_a_batch_are_served_fairly),
        REAL_TEST(tables_are_sized_by_use_not_by_the_limit),
        REAL_TEST(accepting_without_descriptors_backs_off_and_recovers),
        REAL_TEST(slow_callbacks_are_reported_whatever_their_argument),
    };

    return RUN_GROUP(tests);
}
