/* Time, wrapped in a type so that a bare number of unknown unit does not compile. */
#ifndef RONDO_BASE_CLOCK_H
#define RONDO_BASE_CLOCK_H

#include <rondo/base/api.h>

RD_BEGIN_DECLS

/* A duration, or an instant on a loop's clock. */
typedef struct {
    int64_t ns;
} rd_time;

/* Durations from a number and its unit. */
static inline rd_time rd_nsec(int64_t count)
{
    rd_time time = {count};
    return time;
}
static inline rd_time rd_usec(int64_t count)
{
    return rd_nsec(count * 1000);
}
static inline rd_time rd_msec(int64_t count)
{
    return rd_nsec(count * 1000000);
}
static inline rd_time rd_seconds(int64_t count)
{
    return rd_nsec(count * 1000000000);
}

/* Whole units, rounded towards zero. */
static inline int64_t rd_to_usec(rd_time time)
{
    return time.ns / 1000;
}
static inline int64_t rd_to_msec(rd_time time)
{
    return time.ns / 1000000;
}
static inline int64_t rd_to_seconds(rd_time time)
{
    return time.ns / 1000000000;
}

/* a + b, a - b and a < b. */
static inline rd_time rd_time_add(rd_time a, rd_time b)
{
    return rd_nsec(a.ns + b.ns);
}
static inline rd_time rd_time_sub(rd_time a, rd_time b)
{
    return rd_nsec(a.ns - b.ns);
}
static inline bool rd_time_before(rd_time a, rd_time b)
{
    return a.ns < b.ns;
}

/* Reads CLOCK_MONOTONIC. Code that runs on a loop asks the loop instead. */
rd_time rd_monotonic(void);

RD_END_DECLS

#endif
