/* The leaves of a neighbor or a peer group, and the settings that they stand for. */
#include <string.h>

#include "bgpd-sim/config/peer.h"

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

void bgp_peer_to_entry(const struct bgp_peer_settings *own, struct rd_nb_entry *entry)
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

void bgp_peer_from_entry(struct bgp_peer_settings *own, const struct bgp_peer_settings *old,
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
