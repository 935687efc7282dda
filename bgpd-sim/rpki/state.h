/* A router's RPKI state, which is made when it is first needed. */
#ifndef BGP_RPKI_STATE_H
#define BGP_RPKI_STATE_H

#include "bgpd-sim/defence/rpki.h"
#include "bgpd-sim/rpki/rpki.h"

struct bgp_rpki {
    struct bgp_attachment attachment;
    struct bgp_rpki_validator checks;
    struct bgp_rpki_input shared[2];
    struct bgp_rpki_review *review; /* NULL unless routes are being validated anew */
    struct bgp_rpki_config *config; /* NULL until something is configured */
};

/* NULL until the router has needed it. */
struct bgp_rpki *bgp_rpki_find(const struct bgp_router *router);

struct bgp_rpki *bgp_rpki_of(struct bgp_router *router);

/* Takes over a reference to `records`, which may be NULL, and reviews the routes it bears on. */
void bgp_rpki_replace(struct bgp_router *router, struct bgp_rpki_input *input,
                      struct bgp_rpki_records *records);
/* Says whether records may change, so that routes must be kept as they were received. */
void bgp_rpki_keep_received(struct bgp_router *router, bool keep);
/* Has the routes within `prefix`, or with NULL all, validated anew in the background. */
void bgp_rpki_review(struct bgp_router *router, const struct rd_prefix *prefix);
void bgp_rpki_stop_review(struct bgp_router *router);

#endif
