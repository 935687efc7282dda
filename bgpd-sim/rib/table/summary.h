/* The attributes of many routes, folded into those of an aggregate (RFC 4271 section 9.2.2.2). */
#ifndef BGP_RIB_TABLE_SUMMARY_H
#define BGP_RIB_TABLE_SUMMARY_H

#include <rondo/base/btree.h>

#include "bgpd-sim/wire/attrs.h"

/* The part of the AS paths that lies within the confederation, or the part outside it. */
struct bgp_path_summary {
    struct rd_buf common;   /* the leading AS numbers that every route has, as uint32_t */
    struct rd_btree others; /* every other AS number */
};

struct bgp_summary {
    bool started, atomic, paths_differ;
    struct rd_buf first_path;
    struct bgp_path_summary inside, outside;
    struct rd_btree communities; /* of all kinds */
    size_t size;                 /* of all that on the wire */
};

void bgp_summary_init(struct bgp_summary *summary);
/* Empties it, freeing its memory. */
void bgp_summary_clear(struct bgp_summary *summary);
void bgp_summary_add(struct bgp_summary *summary, const struct bgp_attr_set *attrs);
/*
 * Sets the AS path, which may borrow from `summary`, the communities and ATOMIC_AGGREGATE. False if
 * no message could hold them.
 */
bool bgp_summary_apply(const struct bgp_summary *summary, struct bgp_attr_set *attrs,
                       struct bgp_scratch *scratch);

#endif
