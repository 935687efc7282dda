/* Everything that crosses pthreads. `make check-threads` runs this alone, for ThreadSanitizer. */
#include <rondo/cli/session.h>
#include <rondo/compat/frr_pthread.h>

#include "tests/event/harness.h"

static struct frr_pthread *worker;

static void start_worker(const struct frr_pthread_attr *attr)
{
    frr_pthread_init();
    worker = frr_pthread_new(attr, "worker loop", "worker");
    assert_int_equal(frr_pthread_run(worker, NULL), 0);
    frr_pthread_wait_running(worker);
}

enum {
    POSTERS = 3,
    POSTS = 3000
};

static int next_expected[POSTERS], arrivals;

static void count_arrival(struct event *task)
{
    int *expected = EVENT_ARG(task);

    assert_true(loop_is_owner(loop));
    assert_int_equal(EVENT_VAL(task), (*expected)++);
    if (++arrivals == POSTERS * POSTS)
        event_loop_stop(loop);
}

static void *post_many(void *expected)
{
    for (int i = 0; i < POSTS; i++)
        event_add_event(loop, count_arrival, expected, i, NULL);
    return NULL;
}

static void posted_events_all_arrive_in_order(void **state)
{
    pthread_t posters[POSTERS];

    arrivals = 0;
    for (int i = 0; i < POSTERS; i++) {
        next_expected[i] = 0;
        pthread_create(&posters[i], NULL, post_many, &next_expected[i]);
    }
    event_loop_run_until(loop, rd_nsec(EVENT_NEVER));
    for (int i = 0; i < POSTERS; i++)
        pthread_join(posters[i], NULL);
    assert_int_equal(arrivals, POSTERS * POSTS);
}

static void stop_main_loop(struct event *task)
{
    sigset_t blocked;

    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    if (pthread_equal(pthread_self(), worker->thread) && sigismember(&blocked, SIGTERM))
        note_arg(task);
    event_loop_stop(loop);
}

static void await_worker(void)
{
    event_loop_run_until(loop, rd_nsec(EVENT_NEVER));
}

static void every_kind_of_task_wakes_an_idle_pthread(void **state)
{
    int pair[2];

    open_pair(pair);
    send_byte(pair[1]);
    start_worker(NULL);
    event_add_timer_msec(worker->master, stop_main_loop, "t", 1, NULL);
    await_worker();
    event_add_read(worker->master, stop_main_loop, "r", pair[0], NULL);
    await_worker();
    event_add_write(worker->master, stop_main_loop, "w", pair[0], NULL);
    await_worker();
    assert_int_equal(frr_pthread_stop(worker, NULL), 0);
    assert_false(worker->running);
    assert_int_equal(frr_pthread_run(worker, NULL), 0);
    event_add_event(worker->master, stop_main_loop, "e", 0, NULL);
    await_worker();
    frr_pthread_finish();
    assert_string_equal(trace(), "trwe");
    close_pair(pair);
}

struct churn {
    struct event *ref;
    unsigned runs; /* unguarded on purpose: the cancellation must order it */
};

static void churn(struct event *task)
{
    struct churn *self = EVENT_ARG(task);

    event_add_timer_tv(task->master, churn, self, (&(struct timeval){0, 20}), &self->ref);
    self->runs++;
}

static void after_cancel_async_the_task_is_neither_running_nor_pending(void **state)
{
    start_worker(NULL);
    for (int i = 0; i < 200; i++) {
        struct churn *self = calloc(1, sizeof(*self));

        /* The same ref is claimed from both sides at once. */
        for (int j = 0; j < 20; j++)
            event_add_event(worker->master, churn, self, 0, &self->ref);
        event_cancel_async(worker->master, i % 2 ? &self->ref : NULL, i % 2 ? NULL : self);
        assert_null(self->ref);
        free(self);
    }
    frr_pthread_finish();
}

static void *post_one(void *ref)
{
    event_add_event(loop, note_arg, "x", 0, ref);
    return NULL;
}

static void the_owner_cancels_a_task_still_in_the_post(void **state)
{
    struct event *ref = NULL;
    pthread_t poster;

    pthread_create(&poster, NULL, post_one, &ref);
    pthread_join(poster, NULL);
    assert_non_null(ref);
    event_cancel(&ref);
    assert_null(ref);
    run_tasks();
    assert_string_equal(trace(), "");
}

static void *own_body(void *argument)
{
    struct frr_pthread *fpt = argument;

    frr_pthread_notify_running(fpt);
    frr_with_mutex ((pthread_mutex_t *)fpt->data)
        return "result";
    return NULL;
}

static void a_pthread_may_have_its_own_body(void **state)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    void *result = NULL;

    worker = frr_pthread_new(&(struct frr_pthread_attr){.start = own_body}, NULL, NULL);
    worker->data = &mutex;
    frr_pthread_run(worker, NULL);
    frr_pthread_wait_running(worker);
    assert_int_equal(frr_pthread_stop(worker, &result), 0);
    assert_string_equal(result, "result");
    assert_int_equal(pthread_mutex_trylock(&mutex), 0);
    pthread_mutex_unlock(&mutex);
    frr_pthread_destroy(worker);
}

static void assert_shows(struct rd_cli *cli, const char *command, const char *text)
{
    rd_buf_clear(rd_cli_out(cli));
    assert_int_equal(rd_cli_execute(cli, command), RD_CLI_OK);
    if (!strstr(rd_buf_text(rd_cli_out(cli)), text))
        fail_msg("no '%s' in:\n%s", text, rd_buf_text(rd_cli_out(cli)));
}

static void write_for_ever(struct event *task)
{
    event_add_write(task->master, write_for_ever, NULL, EVENT_FD(task), NULL);
}

static void show_commands_read_a_loop_that_another_pthread_runs(void **state)
{
    struct rd_cli *cli = rd_cli_new(loop, NULL, NULL);
    struct churn self = {0};
    int pair[2];

    open_pair(pair);
    start_worker(NULL);
    event_add_event(worker->master, churn, &self, 0, NULL);
    event_add_write(worker->master, write_for_ever, NULL, pair[0], NULL);
    event_add_read(worker->master, note_arg, "r", pair[1], NULL);
    event_add_timer(worker->master, stop_main_loop, "t", 100, NULL);
    for (int i = 0; i < 10; i++) {
        assert_shows(cli, "show thread poll", "note_arg");
        assert_shows(cli, "show thread cpu", "Showing statistics for pthread worker loop\n");
        assert_shows(cli, "show event timers json", "stop_main_loop");
        assert_shows(cli, "show work-queues", "Q. Runs");
        assert_shows(cli, "show memory", "Pthread");
        assert_shows(cli, "clear thread cpu", "");
    }
    frr_pthread_finish();
    rd_cli_free(cli);
    rd_cli_free_grammar();
    close_pair(pair);
}

static int run_groups(void)
{
    const struct CMUnitTest tests[] = {
        REAL_TEST(posted_events_all_arrive_in_order),
        REAL_TEST(every_kind_of_task_wakes_an_idle_pthread),
        REAL_TEST(after_cancel_async_the_task_is_neither_running_nor_pending),
        REAL_TEST(the_owner_cancels_a_task_still_in_the_post),
        REAL_TEST(a_pthread_may_have_its_own_body),
        REAL_TEST(show_commands_read_a_loop_that_another_pthread_runs),
    };

    return RUN_GROUP(tests);
}

int main(void)
{
    return on_every_backend(run_groups) != 0;
}
