/* Only to Customer (RFC 9234 section 5). A role is ours, towards the neighbor. */
#ifndef BGP_DEFENCE_OTC_H
#define BGP_DEFENCE_OTC_H

#include "bgpd-sim/defence/validator.h"

/* Refuses leaks. It has no state, and ends any chain. */
extern const struct bgp_validator bgp_otc_validator;

/* Whether a route that has the attribute may be sent. */
static inline bool bgp_otc_may_send(enum bgp_role role)
{
    return role == BGP_ROLE_NONE || role == BGP_ROLE_PROVIDER || role == BGP_ROLE_RS_SERVER;
}

/* Whether one that lacks it gets the neighbor's AS on the way in; and ours on the way out. */
static inline bool bgp_otc_marks_received(enum bgp_role role)
{
    return !bgp_otc_may_send(role);
}

static inline bool bgp_otc_marks_sent(enum bgp_role role)
{
    return role == BGP_ROLE_PROVIDER || role == BGP_ROLE_RS_SERVER || role == BGP_ROLE_PEER;
}

#endif
