/* Origin validation (RFC 6811) and path verification (draft-ietf-sidrops-aspa-verification). */
#ifndef BGP_DEFENCE_RPKI_H
#define BGP_DEFENCE_RPKI_H

#include <rondo/base/list.h>

#include "bgpd-sim/defence/records.h"
#include "bgpd-sim/defence/validator.h"

/* One file, the caches, or what was shared. */
struct bgp_rpki_input {
    struct rd_list link;
    enum bgp_rpki_kind kind;
    struct bgp_rpki_records *records; /* NULL while there are none */
};

/* It judges by all its inputs together, notes what it finds, and refuses nothing. */
struct bgp_rpki_validator {
    struct bgp_validator validator;
    struct rd_list inputs;
};

/* Makes one with no inputs, at the head of the chain `next`. */
void bgp_rpki_validator_init(struct bgp_rpki_validator *rpki, const struct bgp_validator *next);

static inline struct bgp_rpki_input *bgp_rpki_input_of(struct rd_list *link)
{
    return rd_container_of(link, struct bgp_rpki_input, link);
}

#endif
