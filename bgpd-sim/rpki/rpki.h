/* Origin validation (RFC 6811) and ASPA verification of received routes. */
#ifndef BGP_RPKI_RPKI_H
#define BGP_RPKI_RPKI_H

#include "bgpd-sim/router.h"

enum bgp_rpki_kind {
    BGP_RPKI_ROAS,
    BGP_RPKI_ASPAS
};

/* Counted and immutable, so any number of routers may share them. */
struct bgp_rpki_records;

/* Reads the files, in one go. NULL, with the reason appended to `error`, if one is bad. */
struct bgp_rpki_records *bgp_rpki_load(enum bgp_rpki_kind kind, const char *const *paths,
                                       size_t count, struct rd_buf *error);
/* `records` may be NULL. */
void bgp_rpki_release(struct bgp_rpki_records *records);
/* The router holds them in place of its files of that kind, and validates its routes anew. */
void bgp_rpki_share(struct bgp_router *router, struct bgp_rpki_records *records);

#endif
