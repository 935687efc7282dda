#include "bgpd-sim/link/lane.h"

#include <rondo/base/mem.h>

/* Chunks grow while a lane fills, so that a lane with one message stays small. */
#define FIRST_CHUNK 256
#define LARGEST_CHUNK (64 * 1024)
#define BATCH 128
/* Parcels ahead of the one being delivered: the furthest is fetched at depth 0, the next at 1... */
#define LOOK_AHEAD 8

RD_MTYPE(chunk_memory, "bgpd", "BGP messages in flight");

struct bgp_lane_chunk {
    struct bgp_lane_chunk *next;
    size_t read, written, room;
    uint8_t bytes[];
};

static struct bgp_parcel *parcel_at(struct bgp_lane_chunk *chunk, size_t offset)
{
    return (struct bgp_parcel *)(void *)(chunk->bytes + offset);
}

static void add_chunk(struct bgp_lane *lane, size_t span)
{
    size_t room = lane->tail ? RD_MIN(2 * lane->tail->room, LARGEST_CHUNK) : FIRST_CHUNK;

    room = RD_MAX(room, span);

    struct bgp_lane_chunk *chunk = rd_alloc(&chunk_memory, sizeof(*chunk) + room);

    *chunk = (struct bgp_lane_chunk){.room = room};
    if (lane->tail) {
        lane->tail->next = chunk;
    } else {
        lane->head = chunk;
        event_timer_start(lane->loop, &lane->timer, lane->delay);
    }
    lane->tail = chunk;
}

struct bgp_parcel *bgp_lane_send(struct bgp_lane *lane, size_t size)
{
    size_t span = bgp_parcel_span(size);

    if (rd_unlikely(!lane->tail || lane->tail->room - lane->tail->written < span))
        add_chunk(lane, span);

    struct bgp_parcel *parcel = parcel_at(lane->tail, lane->tail->written);

    lane->tail->written += span;
    parcel->due = rd_time_add(event_loop_now(lane->loop), lane->delay);
    parcel->size = (uint32_t)size;
    return parcel;
}

struct batch {
    const struct bgp_parcel *parcels[BATCH];
    bool fetched[BATCH];
    int count;
};

static void prefetch_beyond(struct bgp_lane *lane, struct batch *batch, int current)
{
    for (int i = RD_MAX(current + 1, 0); i <= current + LOOK_AHEAD && i < batch->count; i++)
        if (!batch->fetched[i])
            batch->fetched[i] =
                !lane->ops->prefetch(lane, batch->parcels[i], current + LOOK_AHEAD - i);
}

/*
 * Delivers a few parcels of the first chunk, taken together so that their cache misses overlap.
 * False if none was due, or if it is time to yield.
 */
static bool deliver_batch(struct bgp_lane *lane, rd_time now)
{
    struct bgp_lane_chunk *chunk = lane->head;
    struct batch batch;
    bool yield = false;

    batch.count = 0;
    for (size_t at = chunk->read; batch.count < BATCH && at < chunk->written;) {
        const struct bgp_parcel *parcel = parcel_at(chunk, at);

        if (rd_time_before(now, parcel->due))
            break;
        batch.fetched[batch.count] = false;
        batch.parcels[batch.count++] = parcel;
        at += bgp_parcel_span(parcel->size);
    }
    for (int i = -LOOK_AHEAD; i < 0 && batch.count > 1; i++)
        prefetch_beyond(lane, &batch, i);
    for (int i = 0; i < batch.count && !yield; i++) {
        prefetch_beyond(lane, &batch, i);
        lane->ops->deliver(lane, batch.parcels[i]);
        chunk->read += bgp_parcel_span(batch.parcels[i]->size);
        yield = event_job_should_yield(lane->loop);
    }
    if (chunk->read == chunk->written) {
        lane->head = chunk->next;
        if (!lane->head)
            lane->tail = NULL;
        rd_free(&chunk_memory, chunk);
    }
    return batch.count && !yield;
}

static void bgp_lane_timer(struct event_timer *timer)
{
    struct bgp_lane *lane = rd_container_of(timer, struct bgp_lane, timer);
    rd_time now = event_loop_now(lane->loop);

    while (lane->head && deliver_batch(lane, now))
        continue;
    if (lane->head)
        event_timer_start_at(lane->loop, timer, parcel_at(lane->head, lane->head->read)->due);
}

void bgp_lane_init(struct bgp_lane *lane, struct event_loop *loop, rd_time delay,
                   const struct bgp_lane_ops *ops)
{
    *lane = (struct bgp_lane){.loop = loop, .ops = ops, .delay = delay};
    event_timer_init(&lane->timer, bgp_lane_timer);
}

void bgp_lane_flush(struct bgp_lane *lane)
{
    while (lane->head)
        deliver_batch(lane, rd_nsec(INT64_MAX));
    event_timer_stop(lane->loop, &lane->timer);
}
