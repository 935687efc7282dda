/* Making and copying the networks of the chaos test. */
#include "bgpd-sim/rib/origin/local.h"
#include "bgpd-sim/rib/routing.h"
#include "tests/bgpd-sim/chaos.h"
#include "tests/bgpd-sim/chaos_host.h"

#define CONFEDERATION 1000

static bool is_member(const struct bgp_router *router)
{
    return router->settings.as <= CHAOS_MEMBER_AS;
}

static void add_neighbor(struct bgp_router *router, const struct bgp_router *other)
{
    struct bgp_peer_settings own = {.remote_as = {BGP_AS_EXTERNAL}};
    struct rd_addr address = rd_addr_ipv4(other->id);

    if (is_member(router) && is_member(other)) {
        own.remote_as.kind = BGP_AS_NUMBER;
        own.remote_as.number = other->settings.as;
    }
    if (chaos_has_own_range(router))
        own.family[BGP_IPV4].distribute_list_in = CHAOS_NOT_OURS;
    bgp_peer_configure_address(router, &address, &own);
}

void chaos_join(struct bgp_router *a, struct bgp_router *b)
{
    add_neighbor(a, b);
    add_neighbor(b, a);
    network_join(a, b);
}

static struct bgp_router *add_router(struct chaos *chaos, uint32_t as, bool confederation)
{
    struct chaos_host *host = one_in(chaos, 3) ? chaos_host_new(NULL) : NULL;
    struct bgp_router *router = network_router_on(chaos->network, as, host ? &host->host : NULL);
    struct bgp_router_settings settings = router->settings;
    uint32_t other_member = CHAOS_BIG_AS + CHAOS_MEMBER_AS - as;

    settings.compare_router_id = settings.always_compare_med = true;
    settings.import_check = false;
    settings.family[BGP_IPV6].default_active = true;
    for (int family = 0; family < BGP_FAMILIES; family++)
        settings.family[family].damping = (struct bgp_damping_settings){false, 1, 4, 750, 2000};
    settings.graceful_restart = settings.preserve_forwarding = one_in(chaos, 2);
    if (confederation && is_member(router)) {
        settings.confederation_id = CONFEDERATION;
        settings.confederation_peer_count = 1;
        settings.confederation_peers = &other_member;
    }
    bgp_router_configure(router, &settings);
    bgp_peer_group_configure(router, CHAOS_GROUP, &(struct bgp_peer_settings){0});
    chaos_define_policy(chaos, router);
    return router;
}

void chaos_build(struct chaos *chaos)
{
    struct network *network = chaos->network;
    uint32_t count = chaos->prefixes > 1000 ? 4 : 4 + pick(chaos, 4);
    uint32_t in_big_as = 1 + pick(chaos, count - 1);
    bool confederation = one_in(chaos, 3);

    for (uint32_t i = 0; i < count; i++) {
        /* Paths do not grow between members, so more than one link could leave two outcomes. */
        bool one_link = confederation && i == in_big_as;
        uint32_t as = i < in_big_as ? CHAOS_BIG_AS : one_link ? CHAOS_MEMBER_AS : 65532 + i;
        struct bgp_router *router = add_router(chaos, as, confederation);
        uint32_t certain = pick(chaos, i);

        for (uint32_t other = 0; other < i; other++)
            if (other == certain || (!one_link && one_in(chaos, 3)))
                chaos_join(network->routers[other], router);
    }
    for (uint32_t i = 0; i < count; i++)
        chaos_furnish(chaos, network->routers[i]);
    for (uint32_t number = 0; number < chaos->prefixes; number++) {
        struct rd_prefix prefix = numbered(BGP_IPV4, number, 0);

        bgp_network_configure(network->routers[count - 1], &prefix,
                              &(struct bgp_network_settings){0});
    }
    network_run(network, rd_seconds(1));
}

static void copy_configuration(struct bgp_router *to, struct bgp_router *from)
{
    struct rd_prefix prefix;

    bgp_router_configure(to, &from->settings);
    bgp_routing_share_policy(to, from->policy);
    bgp_peer_group_configure(to, CHAOS_GROUP, bgp_peer_group_settings(from, CHAOS_GROUP));
    for (struct bgp_peer *peer = bgp_peer_first(from); peer; peer = bgp_peer_next(peer))
        bgp_peer_configure_address(to, &peer->address, bgp_peer_own_settings(peer));
    for (int family = 0; family < BGP_FAMILIES; family++) {
        for (bool more = bgp_network_after(from, family, NULL, &prefix); more;
             more = bgp_network_after(from, family, &prefix, &prefix))
            bgp_network_configure(to, &prefix, bgp_network_settings(from, &prefix));
        for (bool more = bgp_aggregate_after(from, family, NULL, &prefix); more;
             more = bgp_aggregate_after(from, family, &prefix, &prefix))
            bgp_aggregate_configure(to, &prefix, bgp_aggregate_settings(from, &prefix));
        bgp_redistribute_configure(to, family, BGP_FROM_STATIC,
                                   bgp_redistribute_settings(from, family, BGP_FROM_STATIC));
    }
}

struct network *chaos_copy(const struct network *old)
{
    struct network *fresh = network_new();

    for (size_t i = 0; i < old->count; i++) {
        struct bgp_router *router = old->routers[i];
        struct bgp_host *host =
            router->host ? &chaos_host_new(chaos_host_of(router->host))->host : NULL;

        copy_configuration(network_router_on(fresh, router->settings.as, host), router);
        for (size_t other = 0; other < i; other++) {
            struct bgp_peer *peer = network_peer(old->routers[other], router);

            if (peer)
                bgp_memory_set_state(
                    network_join(fresh->routers[other], fresh->routers[i])->session.transport,
                    bgp_memory_state(peer->session.transport) ? BGP_MEMORY_DOWN : BGP_MEMORY_UP);
        }
    }
    return fresh;
}

void chaos_free(struct network *network)
{
    struct chaos_host *hosts[NETWORK_MOST_ROUTERS];
    size_t count = network->count;

    for (size_t i = 0; i < count; i++)
        hosts[i] = chaos_host_of(network->routers[i]->host);
    network_free(network);
    for (size_t i = 0; i < count; i++)
        chaos_host_free(hosts[i]);
}
