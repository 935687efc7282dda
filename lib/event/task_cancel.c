/* Cancelling tasks: by ref, by argument, from another pthread, and all at once. */
#include "lib/event/task_private.h"

void tasks_retire_cancelled(struct event_loop *loop)
{
    unsigned count = loop->cancelled_count;

    loop->cancelled_count = 0;
    for (unsigned i = 0; i < count; i++)
        prefetch_task(&loop->cancelled[i]);
    for (unsigned i = 0; i < count; i++)
        prefetch_neighbours(&loop->cancelled[i]);
    for (unsigned i = 0; i < count; i++) {
        struct event *task = loop->cancelled[i].task;

        /* Cancelled twice, through its ref and through a copy. */
        if (task->state == TASK_RETIRED)
            continue;
        /* The ref that was passed has been cleared, and may be in use again, or gone. */
        if (task->ref == loop->cancelled[i].ref || load_ref(task->ref) != task)
            task->ref = NULL;
        task_retire(loop, task);
    }
}

/* One of a crowd of timers is not in the cache. Retiring several together overlaps the misses. */
static void cancel_in_batch(struct event_loop *loop, struct event *task, struct event **ref)
{
    rd_assert(loop_is_owner(loop));
    if (loop->cancelled_count == RD_COUNT(loop->cancelled))
        tasks_retire_cancelled(loop);
    __atomic_store_n(ref, NULL, __ATOMIC_RELEASE);
    loop->cancelled[loop->cancelled_count++] = (struct cancellation){task, ref};
}

void event_cancel(struct event **ref)
{
    /* Unlike the load, this need not wait for earlier stores or for a reading of the clock. */
    __builtin_prefetch(ref, 1);

    struct event *task = load_ref(ref);

    if (!task)
        return;

    struct event_loop *crowded = task_paged_loop(task);

    if (crowded) {
        cancel_in_batch(crowded, task, ref);
        return;
    }
    rd_assert(loop_is_owner(task->master));
    if (rd_unlikely(task->state == TASK_POSTED)) {
        inbox_take_tasks(task->master);
        /* A later task for the same descriptor may have replaced it. */
        event_cancel(ref);
        return;
    }
    /* The caller may hold a copy of the pointer, rather than the ref it scheduled with. */
    if (task->ref != ref)
        *ref = NULL;
    task_retire(task->master, task);
}

struct sweep {
    struct event_loop *loop;
    void *arg; /* NULL takes every task and leaves the refs alone */
};

static void sweep_task(const struct sweep *sweep, struct event *task)
{
    if (!task || (sweep->arg && task->arg != sweep->arg))
        return;
    if (!sweep->arg)
        task->ref = NULL;
    task_retire(sweep->loop, task);
}

static void sweep_ready(struct sweep *sweep)
{
    tasks_retire_cancelled(sweep->loop);
    rd_list_for_each_safe (node, &sweep->loop->queued_tasks) {
        sweep_task(sweep, task_of(node));
    }
    rd_list_for_each_safe (node, &sweep->loop->ready_tasks) {
        sweep_task(sweep, task_of(node));
    }
}

static bool sweep_timer(struct event_timer *timer, void *sweep)
{
    if (timer->is_task)
        sweep_task(sweep, task_of(&timer->link));
    return true;
}

static void sweep_waiting(struct sweep *sweep)
{
    struct event_loop *loop = sweep->loop;

    for (int fd = 0; fd < loop->fds.slot_count; fd++) {
        sweep_task(sweep, loop->fds.slots[fd].reader);
        sweep_task(sweep, loop->fds.slots[fd].writer);
    }
    if (loop->task_timers)
        timer_queue_visit(&loop->timers, sweep_timer, sweep);
}

void event_cancel_event_ready(struct event_loop *loop, void *arg)
{
    if (!arg)
        return;
    rd_assert(loop_is_owner(loop));
    inbox_take_tasks(loop);
    sweep_ready(&(struct sweep){loop, arg});
}

void event_cancel_event(struct event_loop *loop, void *arg)
{
    event_cancel_event_ready(loop, arg);
    if (arg)
        sweep_waiting(&(struct sweep){loop, arg});
}

static void cancel_ref(struct event_loop *loop, void *ref)
{
    event_cancel(ref);
}

void event_cancel_async(struct event_loop *loop, struct event **ref, void *arg)
{
    rd_assert(!loop_is_owner(loop));
    rd_assert(!ref != !arg);
    inbox_call(loop, ref ? cancel_ref : event_cancel_event, ref ? (void *)ref : arg, EVENT_NEVER);
}

void tasks_free_all(struct event_loop *loop)
{
    struct sweep everything = {loop, NULL};

    inbox_take_tasks(loop);
    sweep_ready(&everything);
    sweep_waiting(&everything);
    task_pool_free(&loop->task_pool);
}
