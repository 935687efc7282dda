/*
 * A hierarchical timing wheel at nanosecond resolution, which is to say a radix heap.
 *
 * Read a time as digits of 6 bits. A timer sits at the level of the highest digit in which its
 * deadline differs from the cursor, in the bucket for that digit. Its place therefore depends on
 * nothing but the deadline: equal deadlines share a bucket, and as buckets are FIFO, ties keep
 * their order. The first bucket of the lowest level in use holds the first deadline.
 *
 * When that bucket's time comes the cursor moves into it. If its deadlines are all equal it is due
 * as a whole; otherwise it cascades to lower levels. A timer that is restarted before then, as most
 * are, never moves. A cascade may take several rounds, and timers started meanwhile queue behind
 * it.
 */
#include "lib/event/timer_queue.h"

#include <rondo/base/mem.h>

RD_MTYPE(mt_buckets, "event", "Timer buckets");

enum {
    MOVES_PER_COLLECT = 16384
};

void timer_queue_init(struct timer_queue *queue, int64_t now)
{
    *queue = (struct timer_queue){.cursor = now, .cascading_until = -1};
    rd_list_init(&queue->due);
    rd_list_init(&queue->cascading);
    queue->buckets =
        rd_alloc(&mt_buckets, sizeof(*queue->buckets) * TIMER_LEVELS * TIMER_LEVEL_BUCKETS);
}

void timer_queue_free(struct timer_queue *queue)
{
    rd_free(&mt_buckets, queue->buckets);
}

/* Stopping a timer leaves its bucket's bit set, so this is where bits are cleared. */
static struct timer_bucket *first_bucket(struct timer_queue *queue)
{
    while (queue->used_levels) {
        unsigned level = (unsigned)__builtin_ctz(queue->used_levels);
        uint64_t *used = &queue->used_buckets[level];

        for (; *used; *used &= *used - 1) {
            struct timer_bucket *bucket =
                timer_bucket_at(queue, level, (unsigned)__builtin_ctzll(*used));

            if (!rd_list_empty(&bucket->timers))
                return bucket;
        }
        queue->used_levels &= queue->used_levels - 1;
    }
    return NULL;
}

int64_t timer_queue_next(struct timer_queue *queue)
{
    if (!rd_list_empty(&queue->due) || !rd_list_empty(&queue->cascading))
        return queue->cursor;

    struct timer_bucket *bucket = first_bucket(queue);

    return bucket ? bucket->earliest : EVENT_NEVER;
}

/* Returns what is left of the budget. */
static unsigned cascade(struct timer_queue *queue, unsigned budget)
{
    for (; budget && !rd_list_empty(&queue->cascading); budget--) {
        struct rd_list *node = queue->cascading.next;

        event_unlink(node);
        timer_queue_place(queue, rd_container_of(node, struct event_timer, link));
    }
    if (rd_list_empty(&queue->cascading))
        queue->cascading_until = -1;
    return budget;
}

void timer_queue_collect(struct timer_queue *queue, int64_t now)
{
    for (unsigned budget = MOVES_PER_COLLECT; (budget = cascade(queue, budget)); budget--) {
        struct timer_bucket *bucket = first_bucket(queue);

        if (!bucket || bucket->earliest > now)
            return;
        queue->cursor = bucket->earliest;
        if (bucket->earliest == bucket->latest) {
            event_splice(&queue->due, &bucket->timers);
        } else {
            event_splice(&queue->cascading, &bucket->timers);
            queue->cascading_until = bucket->latest;
        }
    }
}

static bool visit_list(struct rd_list *timers, bool (*visit)(struct event_timer *, void *),
                       void *context)
{
    rd_list_for_each_safe (node, timers) {
        if (!visit(rd_container_of(node, struct event_timer, link), context))
            return false;
    }
    return true;
}

void timer_queue_visit(struct timer_queue *queue, bool (*visit)(struct event_timer *, void *),
                       void *context)
{
    if (!visit_list(&queue->due, visit, context) || !visit_list(&queue->cascading, visit, context))
        return;
    for (unsigned level = 0; level < TIMER_LEVELS; level++) {
        for (uint64_t used = queue->used_buckets[level]; used; used &= used - 1) {
            struct timer_bucket *bucket =
                timer_bucket_at(queue, level, (unsigned)__builtin_ctzll(used));

            if (!visit_list(&bucket->timers, visit, context))
                return;
        }
    }
}
