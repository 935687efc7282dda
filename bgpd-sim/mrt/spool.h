/*
 * A compressed log that survives a kill. Records go at once to a plain file, PATH.spool, and from
 * there to the log a chunk at a time. Whoever opens the spool next carries on where it stopped.
 * The calls block, and those that return an int return 0 or an errno.
 */
#ifndef BGP_MRT_SPOOL_H
#define BGP_MRT_SPOOL_H

#include <sys/types.h>

#include <rondo/base/buf.h>

#include "bgpd-sim/mrt/mend.h"

#define MRT_SPOOL_SUFFIX ".spool"

struct bgp_mrt_spool {
    struct rd_buf path, log_path;
    int fd, log;      /* `log` is -1 until it has been recovered */
    off_t moved, end; /* the records between these are not in the log yet */
};

/* Opens or makes the spool of a log. EBUSY if another writer has it. On success, close it. */
int bgp_mrt_spool_open(struct bgp_mrt_spool *spool, const char *log_path);
/* Adds whole records, or none. It may be called from `pause`. */
int bgp_mrt_spool_add(struct bgp_mrt_spool *spool, const struct rd_buf *records);
/* Makes the log fit to be appended to. It comes before the first move. */
int bgp_mrt_spool_recover(struct bgp_mrt_spool *spool, struct bgp_mrt_pause *pause);
/* Moves one chunk to the log. */
int bgp_mrt_spool_move(struct bgp_mrt_spool *spool);
/* The spool stays on disk if it holds anything. */
void bgp_mrt_spool_close(struct bgp_mrt_spool *spool);
/* Completes the logs whose names fit a strftime() pattern, and whose writers were killed. */
void bgp_mrt_spool_sweep(const char *pattern, struct bgp_mrt_pause *pause);

#endif
