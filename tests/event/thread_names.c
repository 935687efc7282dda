/* The calls of FRR 8.x that no other test or example makes. Each is a thin wrapper. */
#include <string.h>

#include <rondo/compat/thread.h>

#include "tests/event/harness.h"

static void note_thread(struct thread *task)
{
    note(*(const char *)THREAD_ARG(task));
}

static void descriptors_are_watched(void **state)
{
    int pair[2];

    open_pair(pair);
    thread_add_read(loop, note_thread, "r", pair[0], NULL);
    thread_add_write(loop, note_thread, "w", pair[0], NULL);
    run_task();
    send_byte(pair[1]);
    run_task();
    assert_string_equal(trace(), "wr");
    close_pair(pair);
}

static void timers_tell_what_remains(void **state)
{
    struct thread *soon = NULL, *later = NULL;
    char text[32];

    thread_add_timer_msec(loop, note_thread, "s", 1500, &soon);
    thread_add_timer_tv(loop, note_thread, "l", (&(struct timeval){.tv_sec = 3661}), &later);
    assert_int_equal(thread_timer_remain_msec(soon), 1500);
    assert_int_equal(thread_timer_remain(soon).tv_usec, 500000);
    assert_string_equal(thread_timer_to_hhmmss(text, sizeof(text), later), "01:01:01");
    run_tasks();
    assert_string_equal(trace(), "sl");
}

static void work_until_told(struct thread *task)
{
    thread_set_yield_time(task, 1000);
    while (!thread_should_yield(task))
        ;
    assert_true(rd_monotonic().ns - loop->mark >= rd_msec(1).ns);
    note('y');
}

static void lateness_and_slices_can_be_set(void **state)
{
    struct thread *late = NULL, *excused = NULL;

    thread_add_timer(loop, note_thread, "l", 0, &late);
    thread_add_timer(loop, work_until_told, NULL, 0, &excused);
    thread_set_tardy_threshold(late, 1000);
    thread_set_tardy_threshold(excused, 1000);
    thread_ignore_late_timer(excused);
    spin_msec(3);
    run_tasks();
    assert_string_equal(trace(), "ly");
    assert_non_null(strstr(logged(), "CPU starvation: timer note_thread"));
    assert_null(strstr(logged(), "timer work_until_told"));
}

static void *run_loop(void *none)
{
    frr_event_loop_set_pthread_owner(loop, pthread_self());
    run_tasks();
    return NULL;
}

static void another_pthread_cancels_on_the_owner(void **state)
{
    struct thread *forever = NULL;
    pthread_t owner;

    thread_add_timer(loop, note_thread, "f", 3600, &forever);
    frr_event_loop_set_pthread_owner(loop, (pthread_t){0});
    assert_int_equal(pthread_create(&owner, NULL, run_loop, NULL), 0);
    thread_cancel_async(loop, &forever, NULL);
    assert_null(forever);
    assert_int_equal(pthread_join(owner, NULL), 0);
    frr_event_loop_set_pthread_owner(loop, pthread_self());
    assert_string_equal(trace(), "");
}

int run_thread_name_tests(void)
{
    const struct CMUnitTest tests[] = {
        REAL_TEST(descriptors_are_watched),
        VIRTUAL_TEST(timers_tell_what_remains),
        REAL_TEST(lateness_and_slices_can_be_set),
        REAL_TEST(another_pthread_cancels_on_the_owner),
    };

    return RUN_GROUP(tests);
}
