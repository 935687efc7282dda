/* Peer settings, interned: equal ones are one pointer, and their strings are rd_names. */
#ifndef BGP_CORE_SETTINGS_POOL_H
#define BGP_CORE_SETTINGS_POOL_H

#include "bgpd-sim/core/settings.h"

struct bgp_settings_pool;

struct bgp_settings_pool *bgp_settings_pool_new(void);
void bgp_settings_pool_free(struct bgp_settings_pool *pool);

/* A new reference to the one copy of `settings`. */
const struct bgp_peer_settings *bgp_settings_intern(struct bgp_settings_pool *pool,
                                                    const struct bgp_peer_settings *settings);
/*
 * A new reference to what a neighbor gets from its own settings, its group's and its router's.
 * The first two come from the pool; `group` may be NULL.
 */
const struct bgp_peer_settings *bgp_settings_effective(struct bgp_settings_pool *pool,
                                                       const struct bgp_peer_settings *own,
                                                       const struct bgp_peer_settings *group,
                                                       const struct bgp_router_settings *router,
                                                       bool unnumbered);
/*
 * Effective settings with only the rows that are marked BGP_EXPORTS, in this family and outside the
 * families. Peers that are to be sent the same have the same pointer, borrowed from `effective`.
 */
const struct bgp_peer_settings *bgp_settings_outbound(struct bgp_settings_pool *pool,
                                                      const struct bgp_peer_settings *effective,
                                                      enum bgp_family family);
const struct bgp_peer_settings *bgp_settings_hold(const struct bgp_peer_settings *settings);
/* `settings` may be NULL. */
void bgp_settings_release(struct bgp_settings_pool *pool, const struct bgp_peer_settings *settings);

#endif
