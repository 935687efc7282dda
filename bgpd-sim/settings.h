/*
 * What can be configured, as plain values. To change something, read its struct, edit the copy and
 * pass it to the setter, which does only what the difference requires. Setters copy the strings.
 */
#ifndef BGP_SETTINGS_H
#define BGP_SETTINGS_H

#include "bgpd-sim/wire/protocol.h"

/* Where the host learned a route. */
enum bgp_protocol {
    BGP_FROM_CONNECTED,
    BGP_FROM_STATIC,
    BGP_FROM_KERNEL,
    BGP_FROM_OSPF,
    BGP_FROM_RIP,
    BGP_FROM_ISIS,
    BGP_FROM_BABEL,
    BGP_FROM_EIGRP,
    BGP_PROTOCOLS
};

#define BGP_MAX_MULTIPATH 256

/* RFC 2439. Times are in minutes. */
struct bgp_damping_settings {
    bool enabled;
    uint8_t half_life, max_suppress;
    uint16_t reuse, suppress;
};

struct bgp_router_family_settings {
    bool default_active;                     /* bgp default ipv4-unicast */
    uint16_t max_ebgp_paths, max_ibgp_paths; /* maximum-paths [ibgp] */
    struct bgp_damping_settings damping;
};

struct bgp_router_settings {
    uint32_t as;         /* 0: there is no `router bgp` */
    uint32_t router_id;  /* 0: the host chooses */
    uint32_t cluster_id; /* 0: the router ID */
    uint32_t confederation_id;
    uint32_t confederation_peer_count;
    const uint32_t *confederation_peers; /* ascending */
    const char *hostname;
    uint32_t default_local_pref;
    uint16_t keepalive, hold, connect_retry, minimum_hold; /* seconds */
    uint16_t restart_time, stalepath_time;
    uint16_t listen_limit;
    uint16_t policy_delay; /* bgp route-map delay-timer; with 0, changes apply within 100 ms */
    uint8_t conditional_interval; /* only for show; 0 unless configured */
    bool shutdown;
    bool keepalive_batching;
    bool log_neighbor_changes, show_hostname, show_nexthop_hostname;
    bool ebgp_requires_policy, import_check, enforce_first_as, reject_as_sets;
    bool suppress_duplicates, allow_martian_next_hop, disable_connected_check;
    bool graceful_restart, graceful_restart_disable, preserve_forwarding;
    bool no_client_reflection, reflector_outbound_policy;
    bool always_compare_med, deterministic_med, med_missing_as_worst;
    bool compare_router_id, ignore_as_path, multipath_relax;
    bool count_confed_path, multipath_as_set, peer_type_relax;
    bool med_confed; /* only to be saved: as in FRR, those MEDs are compared even without it */
    struct bgp_router_family_settings family[BGP_FAMILIES];
};

/* FRR 8.4.4's defaults under either profile, with no AS. */
struct bgp_router_settings bgp_router_defaults(bool datacenter);

/*
 * A neighbor's own settings, or a peer group's. A member that is all zeroes is not set: it comes
 * from the group, or else from the default. In a peer's effective settings everything is filled
 * in, and each switch is plain 0 or 1. A new member also needs its row in settings.c.
 */
enum bgp_switch {
    BGP_UNSET,
    BGP_ON,
    BGP_OFF
};

struct bgp_optional {
    bool set;
    uint32_t value;
};

enum bgp_remote_as_kind {
    BGP_AS_UNSET,
    BGP_AS_NUMBER,
    BGP_AS_INTERNAL,
    BGP_AS_EXTERNAL,
    BGP_AS_AUTO
};

struct bgp_peer_family_settings {
    /* Policy names, inbound and outbound. */
    const char *route_map_in, *route_map_out;
    const char *prefix_list_in, *prefix_list_out;
    const char *filter_list_in, *filter_list_out;
    const char *distribute_list_in, *distribute_list_out;
    const char *unsuppress_map;
    const char *default_originate_map;
    struct bgp_optional weight;
    struct {
        uint32_t limit;
        uint16_t restart_minutes;
        uint8_t threshold; /* percent; 0 is 75 */
        bool warning_only, force;
    } max_prefix;
    struct {
        uint8_t count;
        bool origin;
    } allowas_in;
    /* The rest are switches. These four default to on: `activate` as the router says. */
    uint8_t activate, send_standard, send_extended, send_large;
    uint8_t default_originate, next_hop_self, next_hop_self_force, soft_reconfiguration;
    uint8_t reflector_client, route_server_client, as_override;
    uint8_t remove_private_as, remove_private_all, remove_private_replace;
    uint8_t unchanged_as_path, unchanged_next_hop, unchanged_med;
    uint8_t addpath_tx_all, addpath_tx_best_per_as, disable_addpath_rx;
};

struct bgp_peer_settings {
    const char *group; /* a neighbor's peer group */
    const char *description, *password, *shutdown_message;
    const char *interface; /* of a link-local address */
    const char *update_source_interface;
    struct rd_addr update_source;
    struct {
        uint8_t kind; /* enum bgp_remote_as_kind */
        uint32_t number;
    } remote_as;
    struct {
        uint32_t as;
        bool no_prepend, replace_as;
    } local_as;
    struct {
        bool set;
        uint16_t keepalive, hold;
    } timers;
    struct bgp_optional advertisement_interval; /* seconds */
    uint16_t connect_retry, port;
    uint8_t multihop_ttl, ttl_security_hops;
    struct {
        uint8_t local; /* enum bgp_role */
        bool strict;
        bool unannounced; /* applied to routes, but left out of our OPEN: it needs no reset */
    } role;
    /* Switches. */
    uint8_t shutdown, passive, v6only, disable_connected_check, extended_next_hop;
    uint8_t enforce_first_as, sender_loop_detection, extended_optional_parameters;
    uint8_t dont_negotiate, graceful_restart, graceful_restart_disable;
    uint8_t bfd; /* remembered only */
    struct bgp_peer_family_settings family[BGP_FAMILIES];
};

static inline enum bgp_role bgp_announced_role(const struct bgp_peer_settings *settings)
{
    return settings->role.unannounced ? BGP_ROLE_NONE : (enum bgp_role)settings->role.local;
}

/* `network` */
struct bgp_network_settings {
    const char *route_map;
};

/* `aggregate-address` */
struct bgp_aggregate_settings {
    const char *route_map, *suppress_map;
    bool summary_only, as_set, matching_med_only;
    struct bgp_optional origin;
};

/* `redistribute` */
struct bgp_redistribute_settings {
    bool enabled;
    struct bgp_optional metric;
    const char *route_map;
};

#endif
