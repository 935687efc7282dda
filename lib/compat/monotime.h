/* FRRouting's helpers for the monotonic clock, which is that of a timer's `u.sands`. */
#ifndef RONDO_COMPAT_MONOTIME_H
#define RONDO_COMPAT_MONOTIME_H

#include <sys/time.h>
#include <time.h>

#include <rondo/base/clock.h>

/* Stores microseconds in `out`, unless it is NULL, as timersub() would; and returns them. */
static inline int64_t rd_usec_to_timeval(int64_t usec, struct timeval *out)
{
    if (out) {
        out->tv_usec = (usec % 1000000 + 1000000) % 1000000;
        out->tv_sec = (usec - out->tv_usec) / 1000000;
    }
    return usec;
}

/* The time in seconds, and in `out` unless it is NULL. */
static inline time_t monotime(struct timeval *out)
{
    return rd_usec_to_timeval(rd_to_usec(rd_monotonic()), out) / 1000000;
}

/* The microseconds since, and until, `then`; also in `out` unless it is NULL. */
static inline int64_t monotime_since(const struct timeval *then, struct timeval *out)
{
    int64_t usec = (int64_t)then->tv_sec * 1000000 + then->tv_usec;

    return rd_usec_to_timeval(rd_to_usec(rd_monotonic()) - usec, out);
}
static inline int64_t monotime_until(const struct timeval *then, struct timeval *out)
{
    return rd_usec_to_timeval(-monotime_since(then, NULL), out);
}

#endif
