/*
 * A delay line. All memory links of one delay share a lane: what enters leaves in the same order,
 * so a million messages need one timer, and lie end to end with no allocation each.
 */
#ifndef BGP_LINK_LANE_H
#define BGP_LINK_LANE_H

#include <rondo/event/loop.h>

struct bgp_parcel {
    rd_time due;
    struct bgp_memory_end *to;
    uint32_t size;
    uint16_t connection;
    uint8_t kind;
    uint8_t bytes[] __attribute__((aligned(8)));
};

struct bgp_lane;

struct bgp_lane_ops {
    /* Takes a parcel that is due. It may send more. */
    void (*deliver)(struct bgp_lane *lane, const struct bgp_parcel *parcel);
    /* Hints that a parcel is coming up. While it returns true, it is called a `depth` further. */
    bool (*prefetch)(struct bgp_lane *lane, const struct bgp_parcel *parcel, unsigned depth);
};

struct bgp_lane {
    struct event_loop *loop;
    const struct bgp_lane_ops *ops;
    rd_time delay;
    struct event_timer timer;
    struct bgp_lane_chunk *head, *tail;
};

void bgp_lane_init(struct bgp_lane *lane, struct event_loop *loop, rd_time delay,
                   const struct bgp_lane_ops *ops);
/* Adds a parcel with room for `size` bytes. The caller fills in all but `due` and `size`. */
struct bgp_parcel *bgp_lane_send(struct bgp_lane *lane, size_t size);
/* Delivers everything now, which leaves the lane with nothing to free. */
void bgp_lane_flush(struct bgp_lane *lane);

/* The room that a parcel of `size` bytes takes. */
static inline size_t bgp_parcel_span(size_t size)
{
    return sizeof(struct bgp_parcel) + ((size + 7) & ~(size_t)7);
}

#endif
