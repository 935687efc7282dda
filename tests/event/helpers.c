/* Work queues and the timer wheel, under the virtual clock. */
#include <rondo/compat/wheel.h>
#include <rondo/compat/workqueue.h>

#include "tests/event/harness.h"

static struct work_queue *queue;
static struct timer_wheel *wheel;

static int64_t msec_since(rd_time start)
{
    return rd_to_msec(rd_time_sub(event_loop_now(loop), start));
}

/* An item is a script: each letter is the result of one attempt. */
static wq_item_status follow_script(struct work_queue *own, void *item)
{
    static const char results[] = "senlqb";
    const char **script = item;
    char letter = *(*script)++;

    note(letter);
    if (letter == 'f')
        work_queue_free_and_null(&queue);
    return letter == 'f' ? WQ_SUCCESS : (wq_item_status)(strchr(results, letter) - results);
}

static void note_error(struct work_queue *own, void *item)
{
    note('!');
}

static void note_removal(struct work_queue *own, void *item)
{
    note('-');
}

static void note_completion(struct work_queue *own)
{
    note('.');
}

static void open_queue(const char **scripts, size_t count)
{
    queue = work_queue_new(loop, "test");
    queue->spec.workfunc = follow_script;
    queue->spec.errorfunc = note_error;
    queue->spec.del_item_data = note_removal;
    queue->spec.completion_func = note_completion;
    for (size_t i = 0; i < count; i++)
        work_queue_add(queue, &scripts[i]);
}

static void each_result_has_its_effect(void **state)
{
    const char *scripts[] = {"qs", "e", "nn", "ls", "bbs"};
    rd_time start = event_loop_now(loop);

    open_queue(scripts, RD_COUNT(scripts));
    queue->spec.max_retries = 1;
    queue->spec.retry = 7;
    assert_int_equal(work_queue_item_count(queue), 5);
    run_tasks();
    assert_string_equal(trace(), "qe!-nn-ls-bbs-s-.");
    assert_int_equal(msec_since(start), 50 + 3 * 7);
    assert_true(work_queue_empty(queue));
    work_queue_free_and_null(&queue);
}

static void a_plugged_queue_waits(void **state)
{
    const char *scripts[] = {"s"};

    open_queue(scripts, 1);
    assert_true(work_queue_is_scheduled(queue));
    work_queue_plug(queue);
    run_tasks();
    assert_string_equal(trace(), "");
    work_queue_unplug(queue);
    run_tasks();
    assert_string_equal(trace(), "s-.");
    work_queue_free_and_null(&queue);
}

static void a_queue_may_be_freed_by_its_own_work(void **state)
{
    const char *scripts[] = {"f", "s"};

    open_queue(scripts, 2);
    run_tasks();
    assert_null(queue);
    assert_string_equal(trace(), "f--");
}

static wq_item_status succeed(struct work_queue *own, void *item)
{
    return WQ_SUCCESS;
}

static void a_long_queue_runs_in_slices(void **state)
{
    queue = work_queue_new(loop, "long");
    queue->spec.workfunc = succeed;
    for (int i = 0; i < 5000; i++)
        work_queue_add(queue, queue);
    run_task();
    assert_int_equal(work_queue_item_count(queue), 5000 - 2048);
    run_tasks();
    assert_int_equal(queue->yields, 2);
    assert_int_equal(queue->cycles, 5000);
    work_queue_free_and_null(&queue);
}

static unsigned digit_key(const void *item)
{
    return (unsigned)(*(const char *)item - '0');
}

static char digits[] = "0123456789";

static void note_digit(void *item)
{
    note(*(char *)item);
    if (item == &digits[2])
        wheel_remove_item(wheel, &digits[7]);
    if (item == &digits[9])
        wheel_delete(wheel);
}

static void the_wheel_runs_each_item_once_a_period(void **state)
{
    rd_time start = event_loop_now(loop);

    wheel = wheel_init(loop, 1000, 5, digit_key, note_digit, "test");
    wheel_add_item(wheel, &digits[3]);
    wheel_add_item(wheel, &digits[3]);
    wheel_add_item(wheel, &digits[1]);
    wheel_add_item(wheel, &digits[6]);
    for (int i = 0; i < 4; i++)
        run_task();
    assert_string_equal(trace(), "163163");
    assert_int_equal(msec_since(start), 1600);
    wheel_remove_item(wheel, &digits[1]);
    wheel_remove_item(wheel, &digits[1]);
    wheel_add_item(wheel, &digits[2]);
    wheel_add_item(wheel, &digits[7]);
    for (int i = 0; i < 3; i++)
        run_task();
    assert_string_equal(trace(), "163163623");
    wheel_add_item(wheel, &digits[9]);
    wheel_add_item(wheel, &digits[4]);
    run_tasks();
    assert_string_equal(trace(), "1631636239");
    assert_int_equal(msec_since(start), 2800);
}

int run_helper_tests(void)
{
    const struct CMUnitTest tests[] = {
        VIRTUAL_TEST(each_result_has_its_effect),
        VIRTUAL_TEST(a_plugged_queue_waits),
        VIRTUAL_TEST(a_queue_may_be_freed_by_its_own_work),
        VIRTUAL_TEST(a_long_queue_runs_in_slices),
        VIRTUAL_TEST(the_wheel_runs_each_item_once_a_period),
    };

    return RUN_GROUP(tests);
}
