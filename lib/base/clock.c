#include <rondo/base/clock.h>

#include <time.h>

rd_time rd_monotonic(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return rd_time_add(rd_seconds(now.tv_sec), rd_nsec(now.tv_nsec));
}
