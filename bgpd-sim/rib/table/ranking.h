/*
 * A knockout tournament among the usable paths of a dest, first within each neighboring AS and then
 * among those winners. A path that comes or goes replays only its own matches.
 */
#ifndef BGP_RIB_TABLE_RANKING_H
#define BGP_RIB_TABLE_RANKING_H

#include "bgpd-sim/rib/table/decide.h"

struct bgp_ranking {
    const struct bgp_router *router;
    struct bgp_bracket *final;
    struct rd_btree by_tx_id;
    /* The tx_ids of the paths that have come or gone, or have won or lost their AS. */
    struct bgp_idset touched;
};

struct bgp_ranking *bgp_ranking_new(const struct bgp_router *router);
/* `ranking` may be NULL. */
void bgp_ranking_free(struct bgp_ranking *ranking);
/* A path must be removed before it is freed or takes other attributes. */
void bgp_ranking_add(struct bgp_ranking *ranking, struct bgp_path *path);
/* False if it was not there. */
bool bgp_ranking_remove(struct bgp_ranking *ranking, const struct bgp_path *path);

struct bgp_contest bgp_ranking_outcome(const struct bgp_ranking *ranking);
/* The path with this identifier, or NULL. With `per_as`, only if it is the best of its AS. */
const struct bgp_path *bgp_ranking_find(const struct bgp_ranking *ranking, uint16_t tx_id,
                                        bool per_as);

#endif
