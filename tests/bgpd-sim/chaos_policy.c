/* The lists and route-maps of the chaos test. */
#include "bgpd-sim/policy/edit.h"
#include "bgpd-sim/rib/routing.h"
#include "tests/bgpd-sim/chaos.h"

/* The first two maps suit any session. The others also set what would unsettle an AS's inside. */
static const char *const maps[] = {"ANY1", "ANY2", "EXTERNAL1", "EXTERNAL2"};
static const char *const lists[] = {"LIST1", "LIST2", "UNDEFINED"};

const char *chaos_any_map(struct chaos *chaos, bool external)
{
    return one_in(chaos, 2) ? maps[pick(chaos, external ? 4 : 2)] : NULL;
}

const char *chaos_any_list(struct chaos *chaos)
{
    return one_in(chaos, 2) ? lists[pick(chaos, RD_COUNT(lists))] : NULL;
}

static void edit_text_lists(struct chaos *chaos, struct bgp_policy *policy, const char *name)
{
    static const char *const patterns[] = {"_99_", "_65535$", "^1_", "_.+_.+_.+_"};
    struct bgp_list_entry path = {.seq = 1, .text = patterns[pick(chaos, RD_COUNT(patterns))]};
    struct bgp_list_entry community = {1, true, .text = one_in(chaos, 2) ? "1:1" : "2:2"};

    assert_true(bgp_list_set(policy, BGP_AS_PATH_LIST, name, &path));
    bgp_list_set(policy, BGP_AS_PATH_LIST, name, &(struct bgp_list_entry){9, true, .text = ".*"});
    assert_true(bgp_list_set(policy, BGP_COMMUNITY_LIST, name, &community));
}

void chaos_edit_list(struct chaos *chaos, struct bgp_router *router)
{
    struct bgp_policy *policy = bgp_routing_edit_policy(router);
    enum bgp_family family = one_in(chaos, 3);
    enum bgp_policy_kind kind = BGP_PREFIX_LIST_IPV4 + family;
    const char *name = lists[pick(chaos, 2)];
    uint32_t number = pick(chaos, chaos->prefixes);
    struct bgp_list_entry entry = {.prefix = numbered(family, number, 1 + pick(chaos, 10)),
                                   .le = 24};

    entry.seq = 1 + pick(chaos, 3);
    if (one_in(chaos, 3))
        edit_text_lists(chaos, policy, name);
    if (one_in(chaos, 8)) {
        bgp_policy_delete(policy, kind, name);
        return;
    }
    assert_true(bgp_list_set(policy, kind, name, &entry));
    bgp_list_set(policy, kind, name, &(struct bgp_list_entry){.seq = 9, true, .any = true});
}

void chaos_edit_map(struct chaos *chaos, struct bgp_router *router)
{
    static const struct {
        enum bgp_clause clause;
        bool external;
        const char *value;
    } choices[] = {
        {BGP_MATCH_IP_ADDRESS_LIST, false, "LIST1"},
        {BGP_MATCH_IPV6_ADDRESS_LIST, false, "LIST2"},
        {BGP_MATCH_METRIC, false, "5"},
        {BGP_ACTION_EXTCOMMUNITY_RT, false, "1:5"},
        {BGP_ACTION_COMM_LIST_DELETE, false, "LIST2 delete"},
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
    if (one_in(chaos, 6))
        entry.values[one_in(chaos, 2) ? BGP_MATCH_AS_PATH : BGP_MATCH_COMMUNITY] = "LIST1";
    if (entry.permit && one_in(chaos, 6))
        entry.values[BGP_CLAUSE_ON_MATCH] = "next";
    if (map && one_in(chaos, 6))
        entry.values[BGP_CLAUSE_CALL] = maps[0];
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

struct rd_prefix chaos_own_prefix(const struct bgp_router *router, uint8_t number, unsigned length)
{
    return rd_prefix_of(&(struct rd_addr){AF_INET, {33, (uint8_t)router->id, number}}, length);
}

bool chaos_has_own_range(const struct bgp_router *router)
{
    return bgp_policy_find(router->policy, BGP_ACCESS_LIST_IPV4, CHAOS_NOT_OURS);
}

static void define_own_range(struct bgp_router *router)
{
    struct bgp_policy *policy = bgp_routing_edit_policy(router);
    struct bgp_list_entry ours = {.seq = 1, .prefix = chaos_own_prefix(router, 0, 16)};

    assert_true(bgp_list_set(policy, BGP_ACCESS_LIST_IPV4, CHAOS_NOT_OURS, &ours));
    bgp_list_set(policy, BGP_ACCESS_LIST_IPV4, CHAOS_NOT_OURS,
                 &(struct bgp_list_entry){2, true, .any = true});
}

void chaos_define_policy(struct chaos *chaos, struct bgp_router *router)
{
    define_witnesses(router);
    if (one_in(chaos, 3))
        define_own_range(router);
    for (unsigned i = 0; i < 8; i++) {
        chaos_edit_list(chaos, router);
        chaos_edit_map(chaos, router);
    }
}
