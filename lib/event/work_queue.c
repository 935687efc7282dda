/* A queue has at most one task. While it runs nothing is scheduled: the run's end decides. */
#include <rondo/base/mem.h>
#include <rondo/event/work_queue.h>

#include "lib/event/loop_private.h"

RD_MTYPE(mt_queue, "event", "Work queue");
RD_MTYPE(mt_name, "event", "Work queue name");
RD_MTYPE(mt_item, "event", "Work queue item");

struct item {
    struct rd_list link;
    void *data;
    unsigned retries;
};

struct work_queue *work_queue_new(struct event_loop *loop, const char *name)
{
    struct work_queue *queue = rd_zalloc(&mt_queue, sizeof(*queue));

    queue->master = loop;
    queue->name = rd_strdup(&mt_name, name ? name : "");
    queue->spec.hold = 50;
    queue->spec.yield = 10000;
    rd_list_init(&queue->items);
    rd_list_append(&loop->work_queues, &queue->registered);
    return queue;
}

static struct item *first_item(struct work_queue *queue)
{
    return rd_container_of(queue->items.next, struct item, link);
}

static void remove_item(struct work_queue *queue, struct item *item)
{
    rd_list_remove(&item->link);
    queue->item_count--;
    if (queue->spec.del_item_data)
        queue->spec.del_item_data(queue, item->data);
    rd_free(&mt_item, item);
}

static void destroy(struct work_queue *queue)
{
    while (!work_queue_empty(queue))
        remove_item(queue, first_item(queue));
    event_cancel(&queue->task);
    rd_list_remove(&queue->registered);
    rd_free(&mt_name, queue->name);
    rd_free(&mt_queue, queue);
}

void work_queue_free_and_null(struct work_queue **ref)
{
    struct work_queue *queue = *ref;

    *ref = NULL;
    if (queue && queue->running)
        queue->doomed = true;
    else if (queue)
        destroy(queue);
}

static event_task_callback work_queue_run;

static void schedule(struct work_queue *queue, unsigned delay_msec)
{
    if (queue->plugged || queue->running || work_queue_empty(queue))
        return;
    if (delay_msec)
        event_add_timer_msec(queue->master, work_queue_run, queue, delay_msec, &queue->task);
    else
        event_add_event(queue->master, work_queue_run, queue, 0, &queue->task);
}

void work_queue_add(struct work_queue *queue, void *data)
{
    struct item *item = rd_zalloc(&mt_item, sizeof(*item));

    rd_assert(data);
    item->data = data;
    rd_list_append(&queue->items, &item->link);
    queue->item_count++;
    schedule(queue, queue->spec.hold);
}

void work_queue_plug(struct work_queue *queue)
{
    queue->plugged = true;
    event_cancel(&queue->task);
}

void work_queue_unplug(struct work_queue *queue)
{
    queue->plugged = false;
    schedule(queue, queue->spec.hold);
}

/* False if the run must end. */
static bool work_on(struct work_queue *queue, struct item *item)
{
    wq_item_status status = queue->spec.workfunc(queue, item->data);

    switch (status) {
    case WQ_QUEUE_BLOCKED:
        return false;
    case WQ_REQUEUE:
        rd_list_remove(&item->link);
        rd_list_append(&queue->items, &item->link);
        return true;
    case WQ_RETRY_NOW:
    case WQ_RETRY_LATER:
        if (item->retries++ < queue->spec.max_retries)
            return status == WQ_RETRY_NOW;
        break;
    case WQ_ERROR:
        if (queue->spec.errorfunc)
            queue->spec.errorfunc(queue, item->data);
        break;
    case WQ_SUCCESS:
        break;
    }
    remove_item(queue, item);
    return true;
}

static void work_queue_run(struct event *task)
{
    struct work_queue *queue = EVENT_ARG(task);
    bool blocked = false, yielded = false;
    uint64_t cycles = 0;

    event_set_yield_time(task, queue->spec.yield);
    queue->running = true;
    while (!work_queue_empty(queue) && !blocked && !yielded && !queue->plugged && !queue->doomed) {
        blocked = !work_on(queue, first_item(queue));
        yielded = !blocked && !work_queue_empty(queue) && event_should_yield(task);
        cycles++;
    }
    queue->running = false;
    queue->runs++;
    queue->yields += yielded;
    queue->cycles += cycles;
    queue->most_cycles = RD_MAX(queue->most_cycles, cycles);
    if (queue->doomed)
        destroy(queue);
    else if (!work_queue_empty(queue))
        schedule(queue, blocked ? queue->spec.retry : 0);
    else if (queue->spec.completion_func)
        queue->spec.completion_func(queue);
}
