/* Settings of the statistics and warnings that every loop keeps. Any pthread may call. */
#ifndef RONDO_EVENT_STATS_H
#define RONDO_EVENT_STATS_H

#include <rondo/base/clock.h>

RD_BEGIN_DECLS

/*
 * Whether each callback's CPU time is measured, at two system calls a callback. Off by default:
 * then a callback shorter than 2 ms is charged its wall time, and a longer one is right within
 * about that much.
 */
void event_set_cputime_stats(bool exact);
/* A callback that uses more CPU time, or more wall time, is logged. 5 s by default; zero is never.
 */
void event_set_cputime_warning(rd_time threshold);
void event_set_walltime_warning(rd_time threshold);

RD_END_DECLS

#endif
