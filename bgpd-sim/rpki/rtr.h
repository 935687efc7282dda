/* A client of RPKI caches (RFC 8210), which delivers their ROAs as whole sets. */
#ifndef BGP_RPKI_RTR_H
#define BGP_RPKI_RTR_H

#include "bgpd-sim/rpki/records.h"

#define BGP_MAX_CACHES 16

struct bgp_cache {
    char host[256];
    char port[8];
    char source[RD_ADDR_TEXT]; /* empty for any */
    uint8_t preference;        /* the lowest is tried first; no two are equal */
};

/* What is not in use is zero, so memcmp() compares two. Times are in seconds. */
struct bgp_rtr_settings {
    uint32_t polling_period, expire_interval, retry_interval;
    uint32_t count;
    struct bgp_cache caches[BGP_MAX_CACHES]; /* by preference */
};

struct bgp_rtr;

/* Takes over a reference to `roas`. */
typedef void bgp_rtr_deliver(void *context, struct bgp_rpki_records *roas);

RD_BEGIN_DECLS
/* Loads librtr, which only those who use it should pay for. Returns NULL, or why it cannot. */
const char *bgp_rtr_load_library(void);
RD_END_DECLS

/* The library must be loaded. Logs why, and returns NULL, if the client cannot start. */
struct bgp_rtr *bgp_rtr_start(struct event_loop *loop, const struct bgp_rtr_settings *settings,
                              bgp_rtr_deliver *deliver, void *context);
/* The preference of the cache in use; 0 if there is none, or `client` is NULL. */
unsigned bgp_rtr_connected(const struct bgp_rtr *client);
/* Nothing more is delivered. The client stays on `closing` until it has wound down by itself. */
void bgp_rtr_stop(struct bgp_rtr *client, struct rd_list *closing);
/* Waits for those on the list. */
void bgp_rtr_wait(struct rd_list *closing);

#endif
