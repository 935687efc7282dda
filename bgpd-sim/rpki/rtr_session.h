/* Following one RPKI cache (RFC 8210, or RFC 6810 with an old one), through any failure. */
#ifndef BGP_RPKI_RTR_SESSION_H
#define BGP_RPKI_RTR_SESSION_H

#include "bgpd-sim/rpki/dial.h"
#include "bgpd-sim/rpki/work.h"

/* In seconds; 0 where none is given. */
struct bgp_rtr_intervals {
    uint32_t polling, retry, expire;
};

struct bgp_rtr_status {
    enum {
        BGP_CACHE_UNTRIED,
        BGP_CACHE_IN_SYNC,
        BGP_CACHE_FAILING
    } health;
    /* While it is in sync. */
    struct bgp_rpki_records *roas;
    rd_time confirmed_at;
    uint32_t expire_interval;
};

struct bgp_rtr_session;

/* The status has changed. The callee may stop any session but this one. */
typedef void bgp_rtr_news(void *context);

/* `cache` and `configured` must outlive the session. No news comes from within this call. */
struct bgp_rtr_session *bgp_rtr_session_start(struct bgp_rpki_crew *crew,
                                              const struct bgp_cache *cache,
                                              const struct bgp_rtr_intervals *configured,
                                              bgp_rtr_news *news, void *context);
const struct bgp_rtr_status *bgp_rtr_session_status(const struct bgp_rtr_session *session);
/* Whether an answer has begun, and is not yet in the status. */
bool bgp_rtr_session_is_loading(const struct bgp_rtr_session *session);
/* Frees it at once. `session` may be NULL. */
void bgp_rtr_session_stop(struct bgp_rtr_session *session);

#endif
