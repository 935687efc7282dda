#include "bgpd-sim/policy/edit.h"
#include "bgpd-sim/rib/local.h"
#include "tests/bgpd-sim/chaos.h"

/* The first two maps suit any session. The others also set what would unsettle an AS's inside. */
static const char *const maps[] = {"ANY1", "ANY2", "EXTERNAL1", "EXTERNAL2"};
static const char *const lists[] = {"LIST1", "LIST2", "UNDEFINED"};

static uint32_t pick(struct chaos *chaos, uint32_t bound)
{
    return rd_random_below(&chaos->random, bound);
}

static bool one_in(struct chaos *chaos, uint32_t count)
{
    return !pick(chaos, count);
}

static uint8_t switch_on(struct chaos *chaos, uint32_t one_time_in)
{
    return one_in(chaos, one_time_in) ? BGP_ON : BGP_UNSET;
}

/* Prefix `number`, or the one around it that is `wider` bits shorter. */
static struct rd_prefix numbered(enum bgp_family family, uint32_t number, unsigned wider)
{
    struct rd_addr address = {bgp_family_af(family), {32, number >> 8, number}};

    return rd_prefix_of(&address, 24 - wider);
}

static struct bgp_peer *any_peer(struct chaos *chaos, struct bgp_router *router)
{
    struct bgp_peer *chosen = NULL;
    uint32_t seen = 0;

    for (struct bgp_peer *peer = bgp_peer_first(router); peer; peer = bgp_peer_next(peer))
        if (one_in(chaos, ++seen))
            chosen = peer;
    return chosen;
}

static const char *any_map(struct chaos *chaos, bool external)
{
    return one_in(chaos, 2) ? maps[pick(chaos, external ? 4 : 2)] : NULL;
}

static void change_networks(struct chaos *chaos, struct bgp_router *router, bool announce)
{
    struct bgp_network_settings settings = {one_in(chaos, 4) ? any_map(chaos, true) : NULL};
    uint32_t count = 1 + pick(chaos, one_in(chaos, 2) ? chaos->prefixes : 4);
    uint32_t first = pick(chaos, chaos->prefixes), stride = 1 + pick(chaos, 2);
    enum bgp_family family = one_in(chaos, 3);

    for (uint32_t i = 0; i < count; i += stride) {
        struct rd_prefix prefix = numbered(family, (first + i) % chaos->prefixes, 0);

        bgp_network_configure(router, &prefix, announce ? &settings : NULL);
    }
}

static void churn(struct chaos *chaos, struct bgp_router *router)
{
    change_networks(chaos, router, one_in(chaos, 2));
}

static void change_aggregate(struct chaos *chaos, struct bgp_router *router)
{
    struct rd_prefix prefix = numbered(one_in(chaos, 3), 0, 2 + 3 * pick(chaos, 3));
    struct bgp_aggregate_settings settings = {.route_map = any_map(chaos, true)};

    settings.summary_only = one_in(chaos, 2);
    settings.as_set = one_in(chaos, 2);
    settings.origin.set = one_in(chaos, 4);
    settings.suppress_map = !settings.summary_only && one_in(chaos, 3) ? maps[0] : NULL;
    bgp_aggregate_configure(router, &prefix, one_in(chaos, 3) ? NULL : &settings);
}

static void edit_list(struct chaos *chaos, struct bgp_router *router)
{
    struct bgp_policy *policy = bgp_routing_edit_policy(router);
    enum bgp_family family = one_in(chaos, 3);
    enum bgp_policy_kind kind = BGP_PREFIX_LIST_IPV4 + family;
    const char *name = lists[pick(chaos, 2)];
    uint32_t number = pick(chaos, chaos->prefixes);
    struct bgp_list_entry entry = {.prefix = numbered(family, number, 1 + pick(chaos, 10)),
                                   .le = 24};

    entry.seq = 1 + pick(chaos, 3);
    if (one_in(chaos, 8)) {
        bgp_policy_delete(policy, kind, name);
        return;
    }
    assert_true(bgp_list_set(policy, kind, name, &entry));
    bgp_list_set(policy, kind, name, &(struct bgp_list_entry){.seq = 9, true, .any = true});
}

static void edit_map(struct chaos *chaos, struct bgp_router *router)
{
    static const struct {
        enum bgp_clause clause;
        bool external;
        const char *value;
    } choices[] = {
        {BGP_MATCH_IP_ADDRESS_LIST, false, "LIST1"},
        {BGP_MATCH_IPV6_ADDRESS_LIST, false, "LIST2"},
        {BGP_MATCH_METRIC, false, "5"},
        {BGP_ACTION_COMMUNITY, false, "1:1 additive"},
        {BGP_ACTION_COMMUNITY, false, "2:2 no-export"},
        {BGP_ACTION_LARGE_COMMUNITY, false, "1:2:3"},
        {BGP_ACTION_AS_PATH_PREPEND, true, "99"},
        {BGP_ACTION_METRIC, true, "5"},
        {BGP_ACTION_METRIC, true, "+7"},
        {BGP_ACTION_ORIGIN, true, "egp"},
    };
    struct bgp_policy *policy = bgp_routing_edit_policy(router);
    uint32_t map = pick(chaos, RD_COUNT(maps));
    struct bgp_route_map_entry entry = {.seq = 1 + pick(chaos, 2)};

    entry.permit = !one_in(chaos, 6);
    for (size_t i = 0; i < RD_COUNT(choices); i++)
        if (one_in(chaos, 4) && (map >= 2 || !choices[i].external))
            entry.values[choices[i].clause] = choices[i].value;
    if (one_in(chaos, 10)) {
        bgp_policy_delete(policy, BGP_ROUTE_MAP, maps[map]);
        return;
    }
    assert_true(bgp_route_map_set(policy, maps[map], &entry));
    bgp_route_map_set(policy, maps[map], &(struct bgp_route_map_entry){.seq = 9, .permit = true});
}

/* Its lists never hold a default route, which could otherwise keep itself alive. */
static void define_witnesses(struct bgp_router *router)
{
    struct bgp_policy *policy = bgp_routing_edit_policy(router);

    for (uint32_t number = 1; number <= 3; number++) {
        struct bgp_route_map_entry entry = {.seq = number, .permit = true};
        char name[] = {'0' + number, 0};

        bgp_list_set(policy, BGP_PREFIX_LIST_IPV4, name,
                     &(struct bgp_list_entry){1, true, .prefix = numbered(BGP_IPV4, number, 0)});
        entry.values[BGP_MATCH_IP_ADDRESS_LIST] = entry.values[BGP_ACTION_METRIC] = name;
        assert_true(bgp_route_map_set(policy, "WITNESS", &entry));
    }
}

static void choose_family_settings(struct chaos *chaos, struct bgp_peer_family_settings *settings,
                                   bool external)
{
    switch (pick(chaos, 8)) {
    case 0:
        settings->route_map_in = any_map(chaos, external);
        break;
    case 1:
        settings->route_map_out = any_map(chaos, external);
        break;
    case 2:
        settings->prefix_list_in = one_in(chaos, 2) ? lists[pick(chaos, 3)] : NULL;
        break;
    case 3:
        settings->prefix_list_out = one_in(chaos, 2) ? lists[pick(chaos, 3)] : NULL;
        settings->unsuppress_map = one_in(chaos, 3) ? maps[0] : NULL;
        break;
    case 4:
        settings->soft_reconfiguration = switch_on(chaos, 2);
        settings->allowas_in.count = external && one_in(chaos, 4);
        break;
    case 5:
        settings->default_originate = switch_on(chaos, 2);
        settings->default_originate_map = one_in(chaos, 2) ? "WITNESS" : NULL;
        break;
    case 6:
        settings->addpath_tx_all = switch_on(chaos, 2);
        settings->addpath_tx_best_per_as = switch_on(chaos, 3);
        break;
    default:
        settings->next_hop_self = switch_on(chaos, 2);
        settings->send_standard = one_in(chaos, 4) ? BGP_OFF : BGP_UNSET;
        settings->reflector_client = external ? BGP_UNSET : switch_on(chaos, 2);
    }
}

static void change_peer(struct chaos *chaos, struct bgp_router *router)
{
    struct bgp_peer *peer = any_peer(chaos, router);
    struct bgp_peer_settings own = *bgp_peer_own_settings(peer);

    if (one_in(chaos, 8))
        own.advertisement_interval = (struct bgp_optional){true, pick(chaos, 6)};
    else if (one_in(chaos, 8))
        own.shutdown = switch_on(chaos, 3);
    else
        choose_family_settings(chaos, &own.family[one_in(chaos, 3)],
                               own.remote_as.number != router->settings.as);
    bgp_peer_configure_address(router, &peer->address, &own);
}

static void change_router(struct chaos *chaos, struct bgp_router *router)
{
    struct bgp_router_settings settings = router->settings;
    bool *const switches[] = {
        &settings.graceful_restart,          &settings.preserve_forwarding,
        &settings.deterministic_med,         &settings.suppress_duplicates,
        &settings.no_client_reflection,      &settings.multipath_relax,
        &settings.reflector_outbound_policy, &settings.reject_as_sets,
        &settings.enforce_first_as,          &settings.family[BGP_IPV4].damping.enabled};

    *switches[pick(chaos, RD_COUNT(switches))] ^= 1;
    settings.family[BGP_IPV4].max_ebgp_paths = 1 + pick(chaos, 3);
    bgp_router_configure(router, &settings);
}

static void disturb_session(struct chaos *chaos, struct bgp_router *router)
{
    struct bgp_peer *peer = any_peer(chaos, router);

    switch (pick(chaos, 8)) {
    case 0:
        bgp_memory_set_state(peer, BGP_MEMORY_DOWN);
        break;
    case 1:
        bgp_memory_set_state(peer, BGP_MEMORY_SILENT);
        break;
    case 2:
        bgp_session_clear(peer);
        break;
    case 3:
        bgp_session_abort(peer);
        break;
    case 4:
        bgp_routing_soft_in(peer, pick(chaos, 2));
        break;
    case 5:
        bgp_routing_soft_out(peer, pick(chaos, 2));
        break;
    default:
        bgp_memory_set_state(peer, BGP_MEMORY_UP);
    }
}

static void make_something_happen(struct chaos *chaos)
{
    static void (*const events[])(struct chaos *, struct bgp_router *) = {
        churn,       churn,       change_aggregate, edit_list,       edit_map,       change_peer,
        change_peer, change_peer, change_router,    disturb_session, disturb_session};
    struct bgp_router *router = chaos->network->routers[pick(chaos, chaos->network->count)];

    events[pick(chaos, RD_COUNT(events))](chaos, router);
}

void chaos_step(struct chaos *chaos)
{
    static const uint32_t milliseconds[] = {15, 15, 100, 3000, 200000};

    make_something_happen(chaos);
    if (one_in(chaos, 2))
        network_run(chaos->network,
                    rd_msec(pick(chaos, milliseconds[pick(chaos, RD_COUNT(milliseconds))])));
    for (uint32_t rounds = pick(chaos, 4); rounds--;)
        event_loop_run_once(chaos->network->loop, false);
}

static struct bgp_router *add_router(struct chaos *chaos, uint32_t as)
{
    struct bgp_router *router = network_router(chaos->network, as);
    struct bgp_router_settings settings = router->settings;

    settings.compare_router_id = settings.always_compare_med = true;
    settings.family[BGP_IPV6].default_active = true;
    settings.family[BGP_IPV4].damping = (struct bgp_damping_settings){false, 1, 4, 750, 2000};
    settings.graceful_restart = settings.preserve_forwarding = one_in(chaos, 2);
    bgp_router_configure(router, &settings);
    define_witnesses(router);
    for (unsigned i = 0; i < 8; i++) {
        edit_list(chaos, router);
        edit_map(chaos, router);
    }
    return router;
}

void chaos_build(struct chaos *chaos)
{
    struct network *network = chaos->network;
    uint32_t count = chaos->prefixes > 1000 ? 4 : 4 + pick(chaos, 4);
    uint32_t in_first_as = 1 + pick(chaos, count - 1);

    for (uint32_t i = 0; i < count; i++) {
        struct bgp_router *router = add_router(chaos, i < in_first_as ? 1 : 65533 + i);
        uint32_t certain = pick(chaos, i);

        for (uint32_t other = 0; other < i; other++)
            if (other == certain || one_in(chaos, 3))
                network_join(network->routers[other], router);
    }
    for (uint32_t i = 0; i < 6 * count; i++)
        change_peer(chaos, network->routers[i % count]);
    for (uint32_t number = 0; number < chaos->prefixes; number++) {
        struct rd_prefix prefix = numbered(BGP_IPV4, number, 0);

        bgp_network_configure(network->routers[count - 1], &prefix,
                              &(struct bgp_network_settings){0});
    }
    network_run(network, rd_seconds(1));
}
