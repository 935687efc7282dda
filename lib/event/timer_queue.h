/* The running timers of one loop, in deadline order. See timer_queue.c. */
#ifndef RONDO_EVENT_TIMER_QUEUE_H
#define RONDO_EVENT_TIMER_QUEUE_H

#include <rondo/event/timer.h>

#define EVENT_NEVER INT64_MAX

enum {
    TIMER_DIGIT_BITS = 6,
    TIMER_LEVEL_BUCKETS = 1 << TIMER_DIGIT_BITS,
    TIMER_LEVELS = 11, /* enough digits for 63 bits of nanoseconds */
};

struct timer_bucket {
    struct rd_list timers;
    int64_t earliest, latest; /* bounds: removing a timer does not tighten them */
};

struct timer_queue {
    int64_t cursor;
    size_t count;
    struct rd_list due;       /* expired, in order */
    struct rd_list cascading; /* a bucket part-way through being spread over lower levels */
    int64_t cascading_until;
    uint16_t used_levels;
    uint64_t used_buckets[TIMER_LEVELS];
    struct timer_bucket *buckets; /* one is initialised only while its bit is set */
};

void timer_queue_init(struct timer_queue *queue, int64_t now);
void timer_queue_free(struct timer_queue *queue);
/* When timer_queue_collect() next has work: never after the first deadline. Or EVENT_NEVER. */
int64_t timer_queue_next(struct timer_queue *queue);
/* Moves timers that have expired by `now` to `due`, doing a bounded amount of work. */
void timer_queue_collect(struct timer_queue *queue, int64_t now);
/*
 * Visits the timers, roughly earliest first, until `visit` returns false. It may unlink the one
 * it is given.
 */
void timer_queue_visit(struct timer_queue *queue, bool (*visit)(struct event_timer *, void *),
                       void *context);

static inline struct timer_bucket *timer_bucket_at(struct timer_queue *queue, unsigned level,
                                                   unsigned digit)
{
    return &queue->buckets[level * TIMER_LEVEL_BUCKETS + digit];
}

static inline void timer_queue_place(struct timer_queue *queue, struct event_timer *timer)
{
    int64_t deadline = timer->deadline.ns;
    unsigned top_bit = 63 ^ (unsigned)__builtin_clzll((uint64_t)(deadline ^ queue->cursor) | 1);
    unsigned level = top_bit / TIMER_DIGIT_BITS;
    unsigned digit = (uint64_t)deadline >> (level * TIMER_DIGIT_BITS) & (TIMER_LEVEL_BUCKETS - 1);
    struct timer_bucket *bucket = timer_bucket_at(queue, level, digit);

    if (rd_unlikely(!(queue->used_buckets[level] >> digit & 1) || rd_list_empty(&bucket->timers))) {
        queue->used_buckets[level] |= UINT64_C(1) << digit;
        queue->used_levels |= 1U << level;
        rd_list_init(&bucket->timers);
        bucket->earliest = bucket->latest = deadline;
    }
    bucket->earliest = RD_MIN(bucket->earliest, deadline);
    bucket->latest = RD_MAX(bucket->latest, deadline);
    rd_list_append(&bucket->timers, &timer->link);
}

/* Links a timer, whose deadline is no earlier than the last `now` given. The caller keeps `count`.
 */
static inline void timer_queue_insert(struct timer_queue *queue, struct event_timer *timer)
{
    if (rd_unlikely(timer->deadline.ns <= queue->cascading_until))
        rd_list_append(&queue->cascading, &timer->link);
    else
        timer_queue_place(queue, timer);
}

/* Unlinks a handle's node and marks it as stopped. */
static inline void event_unlink(struct rd_list *node)
{
    node->prev->next = node->next;
    node->next->prev = node->prev;
    node->next = NULL;
}

/* Moves all of `from` to the end of `to`. */
static inline void event_splice(struct rd_list *to, struct rd_list *from)
{
    if (rd_list_empty(from))
        return;
    from->next->prev = to->prev;
    to->prev->next = from->next;
    from->prev->next = to;
    to->prev = from->prev;
    rd_list_init(from);
}

#endif
