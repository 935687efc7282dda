/*
 * A delay line. All memory links of one delay share a lane: what enters leaves in the same order,
 * so a million messages need one timer, and lie end to end with no allocation each. What a router
 * sends to many neighbors in a row is stored once.
 */
#ifndef BGP_LINK_LANE_H
#define BGP_LINK_LANE_H

#include <rondo/event/loop.h>

/* The most parcels that are announced together. */
#define BGP_LANE_BATCH 32

struct bgp_parcel {
    struct bgp_memory_end *to;
    const uint8_t *bytes;
    uint32_t size;
    uint16_t connection;
    uint8_t kind;
};

struct bgp_lane;

struct bgp_lane_ops {
    /* Takes a parcel that is due. It may send more. */
    void (*deliver)(struct bgp_lane *lane, const struct bgp_parcel *parcel);
    /* Hints that these are next. */
    void (*expect)(struct bgp_lane *lane, const struct bgp_parcel *parcels, unsigned count);
};

struct bgp_lane {
    struct event_loop *loop;
    const struct bgp_lane_ops *ops;
    rd_time delay;
    struct event_timer timer;
    struct bgp_lane_chunk *head, *tail;
    size_t spare; /* bytes that it has freed, and not taken again */
};

void bgp_lane_init(struct bgp_lane *lane, struct event_loop *loop, rd_time delay,
                   const struct bgp_lane_ops *ops);
/* Adds a copy of the parcel and its bytes. */
void bgp_lane_send(struct bgp_lane *lane, const struct bgp_parcel *parcel);
/* Delivers everything now, which leaves the lane with nothing to free. */
void bgp_lane_flush(struct bgp_lane *lane);

#endif
