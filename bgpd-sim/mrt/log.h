/* FRR's `dump bgp` settings: logs of received messages, and periodic table dumps. */
#ifndef BGP_MRT_LOG_H
#define BGP_MRT_LOG_H

#include "bgpd-sim/mrt/state.h"

struct bgp_mrt_log_settings {
    const char *path;  /* a pattern for strftime() */
    uint32_t interval; /* seconds between files; 0 is one file */
    bool microseconds;
};

/* Starts or changes a log; NULL stops it. Returns NULL, or why the file cannot be made. */
const char *bgp_mrt_configure_log(struct bgp_router *router, enum bgp_mrt_log_kind kind,
                                  const struct bgp_mrt_log_settings *settings);
/* NULL if there is no such log. */
const struct bgp_mrt_log_settings *bgp_mrt_log_settings(const struct bgp_router *router,
                                                        enum bgp_mrt_log_kind kind);
/* Around a reload: the logs that are not configured between the two are stopped. */
void bgp_mrt_mark_logs(struct bgp_router *router);
void bgp_mrt_sweep_logs(struct bgp_router *router);
/* Stops them all, and waits for their files to be written. */
void bgp_mrt_close_logs(struct bgp_router *router);

#endif
