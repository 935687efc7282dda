/* A small seeded generator: the same seed gives the same numbers everywhere. Not for secrets. */
#ifndef RONDO_BASE_RANDOM_H
#define RONDO_BASE_RANDOM_H

#include <rondo/base/api.h>

/* Any value of `state` is a good seed. */
struct rd_random {
    uint64_t state;
};

/* The next 64 bits (SplitMix64). */
static inline uint64_t rd_random_next(struct rd_random *random)
{
    uint64_t value = random->state += 0x9e3779b97f4a7c15;

    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

/* A number from 0 to bound - 1; 0 if `bound` is 0. */
static inline uint64_t rd_random_below(struct rd_random *random, uint64_t bound)
{
    return bound ? rd_random_next(random) % bound : 0;
}

#endif
