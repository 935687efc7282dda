/* What task.c shares with task_cancel.c. */
#ifndef RONDO_EVENT_TASK_PRIVATE_H
#define RONDO_EVENT_TASK_PRIVATE_H

#include "lib/event/loop_private.h"

enum task_state {
    TASK_POSTED,
    TASK_WAITING,
    TASK_READY,
    TASK_RETIRED
};

static inline struct event *task_of(struct rd_list *node)
{
    return rd_container_of(node, struct event, core.link);
}

static inline struct event *load_ref(struct event **ref)
{
    return ref ? __atomic_load_n(ref, __ATOMIC_ACQUIRE) : NULL;
}

/* Fetch what retiring a cancelled task will touch. The second reads what the first fetched. */
static inline void prefetch_task(const struct cancellation *cancellation)
{
    __builtin_prefetch(cancellation->task, 1);
    __builtin_prefetch(&cancellation->task->state, 1);
}

static inline void prefetch_neighbours(const struct cancellation *cancellation)
{
    __builtin_prefetch(cancellation->task->core.link.next, 1);
    __builtin_prefetch(cancellation->task->core.link.prev, 1);
}

/* Takes a scheduled task from wherever it is, clears its ref and recycles it. */
void task_retire(struct event_loop *loop, struct event *task);

#endif
