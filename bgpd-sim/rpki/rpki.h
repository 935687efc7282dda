/* Where a router's ROAs and ASPAs come from. defence/rpki.h judges routes by them. */
#ifndef BGP_RPKI_RPKI_H
#define BGP_RPKI_RPKI_H

#include "bgpd-sim/core/instance.h"
#include "bgpd-sim/defence/records.h"

/*
 * Reads the files in one go, as a snapshot of their day in which nothing has expired. NULL, with
 * the reason appended to `error`, if one is bad.
 */
struct bgp_rpki_records *bgp_rpki_load(enum bgp_rpki_kind kind, const char *const *paths,
                                       size_t count, struct rd_buf *error);
/* The router holds them, in place of any that it shared of that kind, and validates anew. */
void bgp_rpki_share(struct bgp_router *router, struct bgp_rpki_records *records);

#endif
