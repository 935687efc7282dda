/* Origin validation (RFC 6811) and ASPA verification of routes. */
#ifndef BGP_RPKI_RPKI_H
#define BGP_RPKI_RPKI_H

#include "bgpd-sim/rib/rib.h"

enum bgp_rpki_kind {
    BGP_RPKI_ROAS,
    BGP_RPKI_ASPAS
};

/* Counted and immutable, so any number of routers may share them. */
struct bgp_rpki_records;

/*
 * Reads the files in one go, as a snapshot of their day in which nothing has expired. NULL, with
 * the reason appended to `error`, if one is bad.
 */
struct bgp_rpki_records *bgp_rpki_load(enum bgp_rpki_kind kind, const char *const *paths,
                                       size_t count, struct rd_buf *error);
/* `records` may be NULL. */
void bgp_rpki_release(struct bgp_rpki_records *records);
/* The router holds them, in place of any that it shared of that kind, and validates anew. */
void bgp_rpki_share(struct bgp_router *router, struct bgp_rpki_records *records);
/* Call it before the router's routing is freed. */
void bgp_rpki_free(struct bgp_router *router);

/* For the RIB, which makes the first three calls only if `router->rpki` is set. */

/* Whether routes must be kept as received, so that new records need no refresh (RFC 9324). */
bool bgp_rpki_keeps_received(const struct bgp_router *router);
/* BGP_UNCHECKED if the router has no ROAs. */
enum bgp_validity bgp_rpki_validate_origin(const struct bgp_router *router,
                                           const struct rd_prefix *prefix,
                                           struct bgp_bytes as_path);
/* Sets the three ASPA results of a route from `source`, whose path is still as received. */
void bgp_rpki_verify_path(const struct bgp_router *router, const struct bgp_source *source,
                          struct bgp_attr_set *attrs);
/* As bgp_rib_add(), with the route validated first. */
void bgp_rpki_add_route(struct bgp_router *router, struct bgp_source *source,
                        const struct rd_prefix *prefix, uint32_t path_id, struct bgp_attrs *attrs);

#endif
