/*
 * Each kind of neighbor is a peer group with two route-maps, which all routers share. A route is
 * tagged on the way in with whom it came from, and the tag decides where it may go. Tags are never
 * sent, so between siblings a community carries it.
 */
#include <stdio.h>
#include <string.h>

#include <rondo/base/log.h>

#include "bgpd-sim/packed/network.h"
#include "bgpd-sim/policy/edit.h"
#include "bgpd-sim/rpki/rpki.h"

#define LEAK_LIST "LEAK"
#define LEAK_LISTED_SEQ 3 /* and on, an entry for each family */
#define LEAK_ALL_SEQ (LEAK_LISTED_SEQ + BGP_FAMILIES)
#define MOST_FILES 64

static const struct kind {
    const char *group, *map_in, *map_out;
    const char *tag, *community, *preference;
    const char *aspa_failure;
    enum bgp_role role; /* ours */
    bool upstream;      /* it gets only our own and our customers' routes */
    bool limited;       /* by the maximum-prefix defence */
} kinds[RELATIONS] = {
    [CUSTOMER] = {"CUSTOMER", "CUSTOMER-IN", "CUSTOMER-OUT", "1", "65534:1", "300",
                  "invalid upstream", BGP_ROLE_PROVIDER, false, true},
    [PEER] = {"PEER", "PEER-IN", "PEER-OUT", "2", "65534:2", "200", "invalid upstream",
              BGP_ROLE_PEER, true, true},
    [PROVIDER] = {"PROVIDER", "PROVIDER-IN", "PROVIDER-OUT", "3", "65534:3", "100",
                  "invalid downstream", BGP_ROLE_CUSTOMER, true, false},
    [NEIGHBOR] = {"NEIGHBOR", "NEIGHBOR-IN", "NEIGHBOR-OUT", "4", "65534:4", "100", NULL,
                  BGP_ROLE_NONE, false, true},
    [SIBLING] = {.group = "SIBLING", .map_in = "SIBLING-IN", .map_out = "SIBLING-OUT"},
    [INTERNAL_SIBLING] = {.group = "INTERNAL", .map_in = "SIBLING-IN", .map_out = "SIBLING-OUT"},
};

const char *relation_group(enum relation relation)
{
    return kinds[relation].group;
}

static unsigned full_length(enum bgp_family family)
{
    return 8 * rd_family_bytes(bgp_family_af(family));
}

struct bgp_peer_settings relation_settings(const struct network *network, enum relation relation)
{
    struct bgp_peer_settings settings = {
        .remote_as.kind = relation == INTERNAL_SIBLING ? BGP_AS_INTERNAL : BGP_AS_EXTERNAL,
        .connect_retry = network->settings.connect_retry,
        .advertisement_interval = {network->settings.mrai != 0, network->settings.mrai},
    };

    for (int family = 0; family <= network->settings.ipv6; family++) {
        settings.family[family] = (struct bgp_peer_family_settings){
            .activate = BGP_ON,
            .route_map_in = kinds[relation].map_in,
            .route_map_out = kinds[relation].map_out,
            .prefix_list_in = (unsigned)network->settings.max_length[family] < full_length(family)
                                  ? "LENGTH"
                                  : NULL,
            .next_hop_self = relation == INTERNAL_SIBLING ? BGP_ON : BGP_UNSET,
        };
    }
    return settings;
}

#define SET_ENTRY(policy, map, ...) \
    rd_assert(bgp_route_map_set(policy, map, &(struct bgp_route_map_entry){__VA_ARGS__}))

static enum bgp_policy_kind prefix_list_kind(enum bgp_family family)
{
    return family == BGP_IPV6 ? BGP_PREFIX_LIST_IPV6 : BGP_PREFIX_LIST_IPV4;
}

static void permit_in_list(struct bgp_policy *policy, enum bgp_policy_kind kind, const char *name,
                           struct bgp_list_entry entry)
{
    entry.seq = bgp_policy_next_seq(bgp_policy_find(policy, kind, name));
    entry.permit = true;
    if (!bgp_list_find_equal(bgp_policy_find(policy, kind, name), &entry))
        rd_assert(bgp_list_set(policy, kind, name, &entry));
}

static void write_sibling_maps(struct bgp_policy *policy, enum relation origin)
{
    const struct kind *kind = &kinds[origin];
    char list[32], additive[32];

    snprintf(list, sizeof(list), "FROM-%s", kind->group);
    snprintf(additive, sizeof(additive), "%s additive", kind->community);
    permit_in_list(policy, BGP_COMMUNITY_LIST, list,
                   (struct bgp_list_entry){.text = kind->community});
    permit_in_list(policy, BGP_COMMUNITY_LIST, "TAGGED",
                   (struct bgp_list_entry){.text = kind->community});
    SET_ENTRY(policy, "SIBLING-IN", 11 + origin, true,
              {[BGP_MATCH_COMMUNITY] = list,
               [BGP_ACTION_TAG] = kind->tag,
               [BGP_ACTION_LOCAL_PREFERENCE] = kind->preference,
               [BGP_ACTION_COMM_LIST_DELETE] = "TAGGED delete"});
    /* A route without a tag is the router's own, and goes as a customer's does. */
    if (origin == CUSTOMER)
        SET_ENTRY(policy, "SIBLING-OUT", 20, true, {[BGP_ACTION_COMMUNITY] = additive});
    else
        SET_ENTRY(policy, "SIBLING-OUT", 11 + origin, true,
                  {[BGP_MATCH_TAG] = kind->tag, [BGP_ACTION_COMMUNITY] = additive});
}

static void write_relations(const struct network *network, struct bgp_policy *policy)
{
    for (enum relation relation = 0; relation < SIBLING; relation++) {
        const struct kind *kind = &kinds[relation];

        SET_ENTRY(policy, kind->map_in, 10, true,
                  {[BGP_ACTION_TAG] = kind->tag, [BGP_ACTION_LOCAL_PREFERENCE] = kind->preference});
        if (kind->upstream) {
            SET_ENTRY(policy, kind->map_out, 10, false, {[BGP_MATCH_TAG] = kinds[PEER].tag});
            SET_ENTRY(policy, kind->map_out, 11, false, {[BGP_MATCH_TAG] = kinds[PROVIDER].tag});
        }
        SET_ENTRY(policy, kind->map_out, 20, true, {NULL});
        write_sibling_maps(policy, relation);
    }
    SET_ENTRY(policy, "SIBLING-IN", 20, true, {NULL});
    for (int family = 0; family < BGP_FAMILIES; family++)
        if ((unsigned)network->settings.max_length[family] < full_length(family))
            permit_in_list(policy, prefix_list_kind(family), "LENGTH",
                           (struct bgp_list_entry){.prefix.addr.family = bgp_family_af(family),
                                                   .le = network->settings.max_length[family]});
}

static void write_defences(struct bgp_policy *policy, unsigned defences)
{
    for (enum relation relation = 0; relation <= SIBLING; relation++) {
        if (defences & DROPS_ROV_INVALID)
            SET_ENTRY(policy, kinds[relation].map_in, 1, false, {[BGP_MATCH_RPKI] = "invalid"});
        if (defences & DROPS_ASPA_INVALID && kinds[relation].aspa_failure)
            SET_ENTRY(policy, kinds[relation].map_in, 2, false,
                      {[BGP_MATCH_ASPA] = kinds[relation].aspa_failure});
    }
}

struct bgp_policy *relations_policy(struct network *network, unsigned defences)
{
    struct bgp_policy **policy = &network->policies[defences];

    if (!*policy) {
        *policy = bgp_policy_new();
        write_relations(network, *policy);
        write_defences(*policy, defences);
    }
    return *policy;
}

static void drop_invalid_routes(struct network *network, struct node *node, unsigned defence)
{
    struct bgp_router *router = node->router;
    bool shares = router->policy == network->policies[node->defences];

    node->defences |= defence;
    if (shares) {
        bgp_routing_share_policy(router, relations_policy(network, node->defences));
    } else {
        write_defences(bgp_routing_edit_policy(router), defence);
        bgp_routing_apply_policy(router);
    }
}

/* With no limit it takes up its roles. */
static void guard_sessions(struct bgp_router *router, uint32_t limit)
{
    for (const struct kind *kind = kinds; kind < kinds + RELATIONS; kind++) {
        const struct bgp_peer_settings *old = bgp_peer_group_settings(router, kind->group);

        if (!old || !(limit ? kind->limited : kind->role))
            continue;
        struct bgp_peer_settings new = *old;

        for (int family = 0; limit && family < BGP_FAMILIES; family++)
            new.family[family].max_prefix.limit = limit;
        if (!limit) {
            new.role.local = kind->role;
            new.role.unannounced = true;
        }
        bgp_peer_group_configure(router, kind->group, &new);
    }
}

static struct bgp_rpki_records *load_records(struct request *request, enum bgp_rpki_kind kind)
{
    const json_t *files = json_object_get(request->json, "files");
    size_t count = json_array_size(files);
    const char *paths[MOST_FILES];

    if (!count || count > MOST_FILES) {
        request_fail(request, "files: expected from 1 to %d paths", MOST_FILES);
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        paths[i] = json_string_value(json_array_get(files, i)) ?: "";
    return bgp_rpki_load(kind, paths, count, &request->error);
}

bool handle_adopt(struct request *request)
{
    struct bgp_rpki_records *records = NULL;
    const char *defence;
    json_t *routers;
    json_int_t limit = 0;

    if (!request_unpack(request, "{s:s,s:o}", "defence", &defence, "routers", &routers))
        return false;
    for (size_t i = 0; i < json_array_size(routers); i++)
        if (!request_node(request, json_array_get(routers, i), true))
            return false;
    bool aspa = strcmp(defence, "aspa") == 0;

    if (aspa || strcmp(defence, "rov") == 0) {
        records = load_records(request, aspa ? BGP_RPKI_ASPAS : BGP_RPKI_ROAS);
        if (!records)
            return false;
    } else if (strcmp(defence, "max_prefix") == 0) {
        if (!request_unpack(request, "{s:I}", "limit", &limit) || limit < 1 || limit > UINT32_MAX)
            return request_fail(request, "the limit is out of range");
    } else if (strcmp(defence, "otc") != 0) {
        return request_fail(request, "there is no defence \"%s\"", defence);
    }
    for (size_t i = 0; i < json_array_size(routers); i++) {
        struct node *node = request_node(request, json_array_get(routers, i), true);

        if (records) {
            bgp_rpki_share(node->router, records);
            drop_invalid_routes(request->network, node,
                                aspa ? DROPS_ASPA_INVALID : DROPS_ROV_INVALID);
        } else {
            guard_sessions(node->router, limit);
        }
    }
    if (records)
        bgp_rpki_release(records);
    return true;
}

static void leak(struct bgp_policy *policy, const struct rd_prefix *only)
{
    struct bgp_route_map_entry entry = {.seq = LEAK_ALL_SEQ, .permit = true};

    if (only) {
        enum bgp_family family = bgp_family_of(&only->addr);

        permit_in_list(policy, prefix_list_kind(family), LEAK_LIST,
                       (struct bgp_list_entry){.prefix = *only});
        entry.seq = LEAK_LISTED_SEQ + family;
        entry.values[family == BGP_IPV6 ? BGP_MATCH_IPV6_ADDRESS_LIST : BGP_MATCH_IP_ADDRESS_LIST] =
            LEAK_LIST;
    }
    for (const struct kind *kind = kinds; kind < kinds + RELATIONS; kind++)
        if (kind->upstream)
            rd_assert(bgp_route_map_set(policy, kind->map_out, &entry));
}

static void stop_leaks(struct bgp_policy *policy)
{
    for (const struct kind *kind = kinds; kind < kinds + RELATIONS; kind++)
        for (uint32_t seq = LEAK_LISTED_SEQ; kind->upstream && seq <= LEAK_ALL_SEQ; seq++)
            bgp_policy_delete_entry(policy, BGP_ROUTE_MAP, kind->map_out, seq);
    for (int family = 0; family < BGP_FAMILIES; family++)
        bgp_policy_delete(policy, prefix_list_kind(family), LEAK_LIST);
}

bool handle_leak(struct request *request)
{
    struct node *node = request_router(request, "router");
    struct rd_prefix prefix;
    json_t *only;
    int on;

    if (!node || !request_unpack(request, "{s:b,s:o}", "on", &on, "prefix", &only) ||
        (!json_is_null(only) && !request_prefix(request, only, &prefix)))
        return false;
    struct bgp_policy *policy = bgp_routing_edit_policy(node->router);

    if (on)
        leak(policy, json_is_null(only) ? NULL : &prefix);
    else
        stop_leaks(policy);
    bgp_routing_apply_policy(node->router);
    return true;
}
