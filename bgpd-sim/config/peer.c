/* The `neighbor`, `peer-group` and `listen-range` lists. */
#include "bgpd-sim/config/peer.h"

#include <stdlib.h>
#include <string.h>

#include "bgpd-sim/peer.h"
#include "bgpd-sim/session/session.h"

#define FIELD(leaf, kind, member) BGP_FIELD(struct bgp_peer_settings, leaf, kind, member)
static const struct bgp_field session_fields[] = {
    FIELD("peer-group", TEXT, group),
    FIELD("local-as", NUMBER, local_as.as),
    FIELD("local-as-no-prepend", BOOL, local_as.no_prepend),
    FIELD("local-as-replace-as", BOOL, local_as.replace_as),
    FIELD("description", TEXT, description),
    FIELD("password", TEXT, password),
    FIELD("shutdown", SWITCH, shutdown),
    FIELD("shutdown-message", TEXT, shutdown_message),
    FIELD("passive", SWITCH, passive),
    FIELD("port", NUMBER, port),
    FIELD("interface", TEXT, interface),
    FIELD("v6only", SWITCH, v6only),
    FIELD("update-source", ADDRESS, update_source),
    FIELD("update-source-interface", TEXT, update_source_interface),
    FIELD("connect-retry", NUMBER, connect_retry),
    FIELD("advertisement-interval", OPTIONAL, advertisement_interval),
    FIELD("ebgp-multihop", NUMBER, multihop_ttl),
    FIELD("ttl-security-hops", NUMBER, ttl_security_hops),
    FIELD("disable-connected-check", SWITCH, disable_connected_check),
    FIELD("strict-role", BOOL, role.strict),
    FIELD("extended-nexthop", SWITCH, extended_next_hop),
    FIELD("enforce-first-as", SWITCH, enforce_first_as),
    FIELD("sender-loop-detection", SWITCH, sender_loop_detection),
    FIELD("extended-optional-parameters", SWITCH, extended_optional_parameters),
    FIELD("dont-capability-negotiate", SWITCH, dont_negotiate),
    FIELD("graceful-restart", SWITCH, graceful_restart),
    FIELD("graceful-restart-disable", SWITCH, graceful_restart_disable),
    FIELD("bfd", SWITCH, bfd),
    {0},
};

#define FAMILY(leaf, kind, member) BGP_FIELD(struct bgp_peer_family_settings, leaf, kind, member)
static const struct bgp_field family_fields[] = {
    FAMILY("activate", SWITCH, activate),
    FAMILY("route-map-in", TEXT, route_map_in),
    FAMILY("route-map-out", TEXT, route_map_out),
    FAMILY("prefix-list-in", TEXT, prefix_list_in),
    FAMILY("prefix-list-out", TEXT, prefix_list_out),
    FAMILY("filter-list-in", TEXT, filter_list_in),
    FAMILY("filter-list-out", TEXT, filter_list_out),
    FAMILY("distribute-list-in", TEXT, distribute_list_in),
    FAMILY("distribute-list-out", TEXT, distribute_list_out),
    FAMILY("unsuppress-map", TEXT, unsuppress_map),
    FAMILY("default-originate", SWITCH, default_originate),
    FAMILY("default-originate-map", TEXT, default_originate_map),
    FAMILY("weight", OPTIONAL, weight),
    FAMILY("maximum-prefix", NUMBER, max_prefix.limit),
    FAMILY("maximum-prefix-threshold", NUMBER, max_prefix.threshold),
    FAMILY("maximum-prefix-restart", NUMBER, max_prefix.restart_minutes),
    FAMILY("maximum-prefix-warning-only", BOOL, max_prefix.warning_only),
    FAMILY("maximum-prefix-force", BOOL, max_prefix.force),
    FAMILY("allowas-in", NUMBER, allowas_in.count),
    FAMILY("allowas-in-origin", BOOL, allowas_in.origin),
    FAMILY("send-community-standard", SWITCH, send_standard),
    FAMILY("send-community-extended", SWITCH, send_extended),
    FAMILY("send-community-large", SWITCH, send_large),
    FAMILY("next-hop-self", SWITCH, next_hop_self),
    FAMILY("next-hop-self-force", SWITCH, next_hop_self_force),
    FAMILY("soft-reconfiguration", SWITCH, soft_reconfiguration),
    FAMILY("route-reflector-client", SWITCH, reflector_client),
    FAMILY("route-server-client", SWITCH, route_server_client),
    FAMILY("as-override", SWITCH, as_override),
    FAMILY("remove-private-as", SWITCH, remove_private_as),
    FAMILY("remove-private-as-all", SWITCH, remove_private_all),
    FAMILY("remove-private-as-replace", SWITCH, remove_private_replace),
    FAMILY("unchanged-as-path", SWITCH, unchanged_as_path),
    FAMILY("unchanged-next-hop", SWITCH, unchanged_next_hop),
    FAMILY("unchanged-med", SWITCH, unchanged_med),
    FAMILY("addpath-tx-all-paths", SWITCH, addpath_tx_all),
    FAMILY("addpath-tx-bestpath-per-as", SWITCH, addpath_tx_best_per_as),
    FAMILY("disable-addpath-rx", SWITCH, disable_addpath_rx),
    {0},
};

static const char *const remote_as_kinds[] = {
    [BGP_AS_INTERNAL] = "internal", [BGP_AS_EXTERNAL] = "external", [BGP_AS_AUTO] = "auto"};
static const char *const roles[] = {
    [BGP_ROLE_PROVIDER] = "provider",   [BGP_ROLE_RS_SERVER] = "rs-server",
    [BGP_ROLE_RS_CLIENT] = "rs-client", [BGP_ROLE_CUSTOMER] = "customer",
    [BGP_ROLE_PEER] = "peer",
};

static void to_entry(const struct bgp_peer_settings *own, struct rd_nb_entry *entry)
{
    bgp_fields_to_entry(session_fields, own, NULL, entry, "");
    for (enum bgp_family family = 0; family < BGP_FAMILIES; family++)
        bgp_fields_to_entry(family_fields, &own->family[family], NULL, entry, bgp_below(family));
    if (own->remote_as.kind == BGP_AS_NUMBER)
        rd_nb_set_number(entry, "remote-as", own->remote_as.number);
    else if (own->remote_as.kind)
        rd_nb_set(entry, "remote-as", remote_as_kinds[own->remote_as.kind]);
    if (own->timers.set) {
        rd_nb_set_number(entry, "keepalive", own->timers.keepalive);
        rd_nb_set_number(entry, "hold-time", own->timers.hold);
    }
    if (own->role.local)
        rd_nb_set(entry, "local-role", roles[own->role.local]);
}

/* What has no leaf stays as it is in `old`, which may be NULL. */
static void from_entry(struct bgp_peer_settings *own, const struct bgp_peer_settings *old,
                       const struct rd_nb_entry *entry)
{
    if (old)
        memcpy(own, old, sizeof(*own));
    else
        memset(own, 0, sizeof(*own));
    bgp_fields_from_entry(session_fields, own, NULL, entry, "");
    for (enum bgp_family family = 0; family < BGP_FAMILIES; family++)
        bgp_fields_from_entry(family_fields, &own->family[family], NULL, entry, bgp_below(family));
    unsigned kinds = RD_COUNT(remote_as_kinds);
    unsigned kind = bgp_name_index(remote_as_kinds, kinds, rd_nb_get(entry, "remote-as"));
    own->remote_as.number = bgp_leaf_number(entry, "remote-as");
    own->remote_as.kind = own->remote_as.number ? BGP_AS_NUMBER : kind % kinds;
    own->timers.set = rd_nb_get(entry, "hold-time");
    own->timers.keepalive = bgp_leaf_number(entry, "keepalive");
    own->timers.hold = bgp_leaf_number(entry, "hold-time");
    own->role.local =
        bgp_name_index(roles, RD_COUNT(roles), rd_nb_get(entry, "local-role")) % RD_COUNT(roles);
}

bool bgp_entry_is_group(const struct rd_nb_entry *entry)
{
    return rd_nb_table_of(entry) == &bgp_group_table;
}

bool bgp_entry_is_interface(const struct rd_nb_entry *entry)
{
    struct rd_addr addr;
    return !bgp_entry_is_group(entry) && !rd_addr_parse(rd_nb_key(entry), &addr);
}

static struct bgp_peer *configured_peer(const struct bgp_router *router,
                                        const struct rd_nb_entry *entry)
{
    struct bgp_peer *peer = bgp_peer_find(router, rd_nb_key(entry));
    return peer && !bgp_peer_is_dynamic(peer) ? peer : NULL;
}

static bool read_neighbor(void *instance, struct rd_nb_entry *entry)
{
    const struct bgp_peer *peer = configured_peer(instance, entry);
    if (!peer)
        return false;
    to_entry(bgp_peer_own_settings(peer), entry);
    bgp_inert_load(instance, "neighbor", entry);
    return true;
}

static bool next_neighbor(void *instance, const char *after, struct rd_buf *key)
{
    char name[RD_ADDR_TEXT];
    const struct bgp_peer *peer =
        *after ? bgp_peer_after(instance, after) : bgp_peer_first(instance);
    while (peer && bgp_peer_is_dynamic(peer))
        peer = bgp_peer_next(peer);
    if (peer)
        rd_buf_puts(key, bgp_peer_name(peer, name));
    return peer;
}

static const char *apply_neighbor(void *instance, const struct rd_nb_entry *entry)
{
    struct bgp_peer *peer = configured_peer(instance, entry);
    struct bgp_peer_settings own;
    from_entry(&own, peer ? bgp_peer_own_settings(peer) : NULL, entry);
    if (rd_nb_exists(entry))
        bgp_peer_configure(instance, rd_nb_key(entry), &own);
    else if (peer)
        bgp_peer_delete(peer);
    bgp_inert_save(instance, "neighbor", entry);
    return NULL;
}

/* For neighbors and listen ranges. */
static const char *check_member(struct rd_nb_txn *txn, const struct rd_nb_entry *entry)
{
    const char *group = rd_nb_get(entry, "peer-group");
    if (group && !rd_nb_find(txn, &bgp_group_table, group))
        return "Configure the peer-group first";
    return group ? NULL : bgp_check_router_exists(txn, entry);
}

static void add_neighbor_state(void *instance, struct rd_nb_entry *entry)
{
    const struct bgp_peer *peer = configured_peer(instance, entry);
    rd_nb_set(entry, "state/session-state", bgp_state_name(peer->session.state));
    if (!bgp_peer_is_established(peer))
        return;
    struct rd_addr id = rd_addr_ipv4(peer->remote_id);
    rd_nb_set(entry, "state/remote-router-id", rd_addr_text(&id));
    rd_nb_set_number(entry, "state/remote-as", peer->remote_as);
    for (enum bgp_family family = 0; family < BGP_FAMILIES; family++) {
        const char *below = family == BGP_IPV6 ? "state/ipv6-" : "state/ipv4-";
        struct bgp_peer_route_counts counts = bgp_routing_peer_counts(peer, family);
        rd_nb_set_number(entry, bgp_leaf(below, "prefixes-accepted"), counts.accepted);
        rd_nb_set_number(entry, bgp_leaf(below, "prefixes-sent"), counts.sent);
    }
}

const struct rd_nb_table bgp_neighbor_table = {
    .name = "neighbor",
    .read = read_neighbor,
    .next = next_neighbor,
    .check = check_member,
    .apply = apply_neighbor,
    .state = add_neighbor_state,
};

static bool read_group(void *instance, struct rd_nb_entry *entry)
{
    const struct bgp_peer_settings *own = bgp_peer_group_settings(instance, rd_nb_key(entry));
    if (!own)
        return false;
    to_entry(own, entry);
    bgp_inert_load(instance, "peer-group", entry);
    return true;
}

static bool next_group(void *instance, const char *after, struct rd_buf *key)
{
    const char *name = bgp_peer_group_after(instance, *after ? after : NULL);
    if (name)
        rd_buf_puts(key, name);
    return name;
}

static const char *apply_group(void *instance, const struct rd_nb_entry *entry)
{
    const struct bgp_peer_settings *old = bgp_peer_group_settings(instance, rd_nb_key(entry));
    struct bgp_peer_settings own;
    from_entry(&own, old, entry);
    if (rd_nb_exists(entry))
        bgp_peer_group_configure(instance, rd_nb_key(entry), &own);
    else if (old)
        bgp_peer_group_delete(instance, rd_nb_key(entry));
    bgp_inert_save(instance, "peer-group", entry);
    return NULL;
}

/* The groups that a neighbor has joined in this transaction. */
const struct rd_nb_table bgp_joined_table = {0};

/* The first of the group's running members from `peer` on, or NULL. */
static const struct bgp_peer *member_from(const struct bgp_peer *peer, const char *group)
{
    while (peer && !(bgp_peer_own_settings(peer)->group &&
                     !strcmp(bgp_peer_own_settings(peer)->group, group)))
        peer = bgp_peer_next(peer);
    return peer;
}

static const struct bgp_peer *first_member(const struct bgp_router *router, const char *group)
{
    return bgp_peer_group_settings(router, group) ? member_from(bgp_peer_first(router), group)
                                                  : NULL;
}

bool bgp_group_may_have_members(struct rd_nb_txn *txn, const char *group)
{
    return rd_nb_find(txn, &bgp_joined_table, group) || first_member(rd_nb_instance(txn), group);
}

static bool keeps_a_running_member(struct rd_nb_txn *txn, const char *group)
{
    const struct bgp_peer *peer = first_member(rd_nb_instance(txn), group);
    char name[RD_ADDR_TEXT];
    for (; peer; peer = member_from(bgp_peer_next(peer), group)) {
        const struct rd_nb_entry *entry =
            rd_nb_find(txn, &bgp_neighbor_table, bgp_peer_name(peer, name));
        if (entry && bgp_leaf_is(entry, "peer-group", group))
            break;
    }
    return peer;
}

static bool is_outside_group(struct rd_nb_txn *txn, const struct rd_nb_entry *entry, void *group)
{
    return !bgp_leaf_is(entry, "peer-group", group);
}

/* Deleting a group deletes its members, but another session may have added one since. */
static const char *check_group(struct rd_nb_txn *txn, const struct rd_nb_entry *entry)
{
    char *name = (char *)rd_nb_key(entry);
    if (rd_nb_exists(entry) || !rd_nb_find(txn, &bgp_router_table, ""))
        return bgp_check_router_exists(txn, entry);
    if (!keeps_a_running_member(txn, name) &&
        rd_nb_each(txn, &bgp_listen_range_table, "", is_outside_group, name))
        return NULL;
    return rd_nb_reason(txn, "Peer-group %s has gained a member", name);
}

const struct rd_nb_table bgp_group_table = {
    .name = "peer-group",
    .read = read_group,
    .next = next_group,
    .check = check_group,
    .apply = apply_group,
};

static bool read_listen_range(void *instance, struct rd_nb_entry *entry)
{
    struct rd_prefix range;
    rd_prefix_parse(rd_nb_key(entry), &range);
    rd_nb_set(entry, "peer-group", bgp_listen_range_group(instance, &range));
    return rd_nb_get(entry, "peer-group");
}

static bool next_listen_range(void *instance, const char *after, struct rd_buf *key)
{
    struct rd_prefix last, range;
    if (!bgp_listen_range_after(instance, rd_prefix_parse(after, &last) ? &last : NULL, &range))
        return false;
    rd_buf_puts(key, rd_prefix_text(&range));
    return true;
}

static const char *apply_listen_range(void *instance, const struct rd_nb_entry *entry)
{
    struct rd_prefix range;
    rd_prefix_parse(rd_nb_key(entry), &range);
    bgp_listen_range_configure(instance, &range, rd_nb_get(entry, "peer-group"));
    return NULL;
}

const struct rd_nb_table bgp_listen_range_table = {
    .name = "listen-range",
    .read = read_listen_range,
    .next = next_listen_range,
    .check = check_member,
    .apply = apply_listen_range,
};
