#include "bgpd-sim/rib/fib.h"

#include "bgpd-sim/rib/next_hop.h"

static bool gateway_of(const struct bgp_router *router, const struct bgp_path *path,
                       struct bgp_gateway *gateway)
{
    const struct bgp_next_hop *hop = bgp_next_hop_of(router, path);
    struct bgp_resolution resolution;
    struct rd_addr address, link_local;

    if (hop) {
        *gateway = hop->resolution.gateway;
        return true;
    }
    /* A recorded route counts as reachable, but is installed only if it is. */
    bgp_attrs_next_hop(path->attrs, &address, &link_local);
    if (path->source->kind != BGP_SOURCE_RECORDED || !address.family ||
        !router->host->ops->resolve(router->host, &address, &resolution))
        return false;
    *gateway = resolution.gateway;
    return true;
}

static bool is_among(const struct bgp_gateway *gateway, const struct bgp_gateway *list,
                     size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (list[i].ifindex == gateway->ifindex &&
            rd_addr_equal(&list[i].address, &gateway->address))
            return true;
    return false;
}

void bgp_fib_update(struct bgp_router *router, struct bgp_dest *dest)
{
    const struct bgp_path *best = bgp_dest_best(router, dest);
    struct bgp_gateway gateways[BGP_MAX_MULTIPATH], gateway;
    struct rd_prefix prefix = bgp_dest_prefix(dest);
    size_t count = 0;

    if (!router->host->ops->install)
        return;
    for (const struct bgp_path *path = best ? dest->paths : NULL; path; path = path->next)
        if (path->flags & (BGP_PATH_BEST | BGP_PATH_MULTIPATH) && count < RD_COUNT(gateways) &&
            gateway_of(router, path, &gateway) && !is_among(&gateway, gateways, count))
            gateways[count++] = gateway;

    /* Traffic that an aggregate attracts and no component takes must not loop (RFC 4632 5.1). */
    bool blackhole = best && best->source->kind == BGP_SOURCE_AGGREGATE;

    if (count || blackhole || dest->installed)
        router->host->ops->install(router->host, &prefix, gateways, count, blackhole);
    dest->installed = count || blackhole;
}
