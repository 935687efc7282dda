#include "bgpd-sim/rib/table/fib.h"

#include "bgpd-sim/overlay/overlay.h"
#include "bgpd-sim/rib/table/next_hop.h"

/* A recorded route is selected whatever its next hop is, even an address of ours. */
static bool way_of(const struct bgp_router *router, const struct rd_prefix *prefix,
                   const struct bgp_path *path, struct bgp_resolution *way)
{
    const struct bgp_next_hop *hop = bgp_next_hop_of(router, path);

    if (!hop || !hop->reachable ||
        (hop->resolution.own && path->source->kind == BGP_SOURCE_RECORDED) ||
        (hop->via.addr.family && rd_prefix_compare(&hop->via, prefix) == 0))
        return false;
    *way = hop->resolution;
    return true;
}

void bgp_fib_update(struct bgp_router *router, struct bgp_dest *dest)
{
    const struct bgp_path *best = bgp_dest_best(router, dest);
    struct bgp_resolution ways[BGP_MAX_MULTIPATH];
    struct rd_prefix prefix = bgp_dest_prefix(dest);
    size_t count = 0;

    if (!router->host->ops->install)
        return;
    if (bgp_overlay_forwards(router->overlay, &prefix))
        best = NULL;
    for (const struct bgp_path *path = best ? dest->paths : NULL; path; path = path->next)
        if (path->flags & (BGP_PATH_BEST | BGP_PATH_MULTIPATH) && count < RD_COUNT(ways))
            count += way_of(router, &prefix, path, &ways[count]);

    /* Traffic that an aggregate attracts and no component takes must not loop (RFC 4632 5.1). */
    bool blackhole = best && best->source->kind == BGP_SOURCE_AGGREGATE;

    if (count || blackhole || dest->installed)
        router->host->ops->install(router->host, &prefix, ways, count, blackhole);
    dest->installed = count || blackhole;
}
