/*
 * FRRouting's work queues: items are handed to a function in order, in slices, as tasks. A queue
 * belongs to its loop's pthread and is freed before the loop.
 */
#ifndef RONDO_EVENT_WORK_QUEUE_H
#define RONDO_EVENT_WORK_QUEUE_H

#include <rondo/event/task.h>

RD_BEGIN_DECLS

typedef enum {
    WQ_SUCCESS,       /* remove the item */
    WQ_ERROR,         /* call errorfunc, then remove it */
    WQ_RETRY_NOW,     /* try it again at once; after max_retries, remove it */
    WQ_RETRY_LATER,   /* the same, in the next run */
    WQ_REQUEUE,       /* move it to the tail and go on */
    WQ_QUEUE_BLOCKED, /* keep it and end this run */
} wq_item_status;

struct work_queue {
    struct event_loop *master;
    char *name;
    /* The user fills this in. Only `workfunc` is required. */
    struct {
        wq_item_status (*workfunc)(struct work_queue *queue, void *item);
        void (*errorfunc)(struct work_queue *queue, void *item);
        void (*del_item_data)(struct work_queue *queue, void *item); /* on every removal */
        void (*completion_func)(struct work_queue *queue); /* when a run leaves the queue empty */
        void *data;
        unsigned max_retries;
        unsigned hold;       /* milliseconds before the first run; 50 */
        unsigned long yield; /* microseconds that a run may take; 10,000 */
        unsigned retry;      /* milliseconds after a blocked run; 0 */
    } spec;
    /* The rest is private. */
    struct event *task;
    struct rd_list items, registered;
    size_t item_count;
    uint64_t runs, yields, cycles, most_cycles;
    bool plugged, running, doomed;
};

/* An empty, unplugged queue. `name`, for `show work-queues`, is copied. */
struct work_queue *work_queue_new(struct event_loop *loop, const char *name);
/* Removes the items, frees the queue and clears the pointer. The queue's own functions may call it.
 */
void work_queue_free_and_null(struct work_queue **queue);
/* Appends an item, which is not NULL. */
void work_queue_add(struct work_queue *queue, void *item);
/* Pause and resume. */
void work_queue_plug(struct work_queue *queue);
void work_queue_unplug(struct work_queue *queue);

/* The number of items, whether there are none, and whether a run is scheduled. */
static inline int work_queue_item_count(const struct work_queue *queue)
{
    return (int)queue->item_count;
}
static inline bool work_queue_empty(const struct work_queue *queue)
{
    return queue->item_count == 0;
}
static inline bool work_queue_is_scheduled(const struct work_queue *queue)
{
    return queue->task != NULL;
}

RD_END_DECLS

#endif
