/* Memory for the tasks that a loop's owner adds. See task_pool.c. */
#ifndef RONDO_EVENT_TASK_POOL_H
#define RONDO_EVENT_TASK_POOL_H

#include <rondo/event/task.h>

/* A loop with this many timer tasks takes further ones from huge pages. */
enum {
    TASK_CROWD = 16384
};

/* All zeroes is an empty pool. Free tasks are chained through `arg`. */
struct task_pool {
    struct event *spare; /* from the heap */
    unsigned spare_count;
    struct task_page *pages;
    struct event *page_spare, *fresh, *fresh_end;
    size_t paged_count; /* in use */
};

/* An uninitialised task from the heap, and its return. Any pthread may call. */
struct event *task_alloc_shared(void);
void task_free_shared(struct event *task);

/* An uninitialised task, and the return of any task. For the owner. */
struct event *task_alloc(struct event_loop *loop, bool is_timer);
void task_recycle(struct event_loop *loop, struct event *task);
void task_pool_free(struct task_pool *pool);

/* The loop of a task that lies in a huge page, found without touching the task. May give NULL. */
struct event_loop *task_paged_loop(const struct event *task);

#endif
