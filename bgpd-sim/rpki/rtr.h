/* A client of RPKI caches, which delivers the ROAs of one of them at a time, as whole sets. */
#ifndef BGP_RPKI_RTR_H
#define BGP_RPKI_RTR_H

#include "bgpd-sim/rpki/rtr_session.h"

#define BGP_MAX_CACHES 16

/* What is not in use is zero, so memcmp() compares two. */
struct bgp_rtr_settings {
    struct bgp_rtr_intervals intervals;
    uint32_t count;
    struct bgp_cache caches[BGP_MAX_CACHES]; /* by preference */
};

struct bgp_rtr;

/* Takes over a reference to `roas`, which is NULL once no cache is configured. */
typedef void bgp_rtr_deliver(struct bgp_rtr *client, struct bgp_rpki_records *roas);

struct bgp_rtr {
    struct bgp_rtr_settings settings;
    unsigned in_use; /* the preference of the cache in use, or 0 */

    struct bgp_rpki_crew *crew;
    bgp_rtr_deliver *deliver;
    struct bgp_rtr_session *sessions[BGP_MAX_CACHES]; /* NULL where a cache is not needed */
    struct event_timer expiry;
    rd_time confirmed_at; /* of the ROAs that were last delivered */
};

void bgp_rtr_init(struct bgp_rtr *client, struct bgp_rpki_crew *crew, bgp_rtr_deliver *deliver);
/*
 * Connects afresh. What was delivered serves until a cache has answered, or until it expires.
 * Without caches the client holds nothing, and may be freed.
 */
void bgp_rtr_configure(struct bgp_rtr *client, const struct bgp_rtr_settings *settings);

enum bgp_rtr_prospect {
    BGP_RTR_SETTLED, /* a cache is in use, or all of them have failed */
    BGP_RTR_ASKING,
    BGP_RTR_LOADING
};

enum bgp_rtr_prospect bgp_rtr_prospect(const struct bgp_rtr *client);

#endif
