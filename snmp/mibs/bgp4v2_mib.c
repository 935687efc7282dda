/* BGP4V2-MIB, where FRR roots it. Indexes follow the MIB: an address comes with its length. */
#include <string.h>

#include "snmp/mibs/bgp_mibs.h"

#define BGP4V2 "1.3.6.1.3.5.1"
#define OBJECTS BGP4V2 ".1"
#define INSTANCE 1
#define MAX_TEXT 255
#define MAX_ATTRIBUTE 4072

enum {
    PEER_LOCAL_ADDR_TYPE = 2,
    PEER_LOCAL_ADDR,
    PEER_LOCAL_PORT = 6,
    PEER_LOCAL_AS,
    PEER_LOCAL_IDENTIFIER,
    PEER_REMOTE_PORT,
    PEER_REMOTE_AS,
    PEER_REMOTE_IDENTIFIER,
    PEER_ADMIN_STATUS,
    PEER_STATE,
    PEER_DESCRIPTION
};

/* Five columns for the last error received, and the same five for the last sent. */
enum {
    ERROR_CODE,
    ERROR_SUBCODE,
    ERROR_TIME,
    ERROR_TEXT,
    ERROR_DATA,
    ERROR_COLUMNS
};

enum {
    NLRI_BEST = 7,
    NLRI_CALC_LOCAL_PREF,
    NLRI_ORIGIN,
    NLRI_NEXT_HOP_TYPE,
    NLRI_NEXT_HOP,
    NLRI_LINK_LOCAL_TYPE,
    NLRI_LINK_LOCAL,
    NLRI_LOCAL_PREF_PRESENT,
    NLRI_LOCAL_PREF,
    NLRI_MED_PRESENT,
    NLRI_MED,
    NLRI_ATOMIC_AGGREGATE,
    NLRI_AGGREGATOR_PRESENT,
    NLRI_AGGREGATOR_AS,
    NLRI_AGGREGATOR_ADDR,
    NLRI_PATH_LENGTH,
    NLRI_PATH_STRING,
    NLRI_PATH,
    NLRI_UNKNOWN
};

static void peer_index(const struct bgp_peer_view *peer, struct rd_oid *index)
{
    index->length = 0;
    rd_oid_append(index, INSTANCE);
    mib_append_inet(index, &peer->remote.address, peer->remote.zone);
}

/* Finds the first peer whose key `choose` allows, and sets `index` to it. */
static bool find_peer(struct bgp_mibs *mibs, struct rd_oid *index,
                      bool (*choose)(struct mib_key *key, const struct rd_oid *index))
{
    static const enum inet_type types[] = {INET_IPV4, INET_IPV6, INET_IPV6Z};

    for (size_t i = 0; i < RD_COUNT(types); i++) {
        bool zoned = types[i] == INET_IPV6Z;
        struct mib_key key = {0};
        struct bgp_endpoint from;
        unsigned at;

        mib_key_number(&key, INSTANCE, INSTANCE);
        at = mib_key_inet(&key, types[i]);
        if (!choose(&key, index))
            continue;
        from.address = mib_key_addr(&key, at, types[i] == INET_IPV4 ? AF_INET : AF_INET6);
        from.zone = zoned ? mib_key_zone(&key, at) : 0;
        if (bgp_observe_peer(mibs->router, &from, zoned, &mibs->peer)) {
            peer_index(&mibs->peer, index);
            return true;
        }
    }
    return false;
}

static const void *peer_after(void *context, struct rd_oid *index)
{
    struct bgp_mibs *mibs = context;

    return find_peer(mibs, index, mib_key_after) ? &mibs->peer : NULL;
}

static void identifier(struct rd_snmp_value *value, uint32_t id)
{
    rd_snmp_octets(value, rd_addr_ipv4(id).bytes, 4);
}

static void peer_cell(void *context, const void *row, unsigned column, struct rd_snmp_value *value)
{
    const struct bgp_mibs *mibs = context;
    const struct bgp_peer_view *peer = row;

    switch (column) {
    case PEER_LOCAL_ADDR_TYPE:
        return rd_snmp_integer(value, mib_inet_type(&peer->local.address, peer->local.zone));
    case PEER_LOCAL_ADDR:
        return mib_inet_value(value, &peer->local.address, peer->local.zone);
    case PEER_LOCAL_PORT:
        return rd_snmp_gauge(value, peer->local_port);
    case PEER_LOCAL_AS:
        return rd_snmp_gauge(value, peer->local_as);
    case PEER_LOCAL_IDENTIFIER:
        return identifier(value, bgp_observe_router(mibs->router).id);
    case PEER_REMOTE_PORT:
        return rd_snmp_gauge(value, peer->remote_port);
    case PEER_REMOTE_AS:
        return rd_snmp_gauge(value, peer->remote_as);
    case PEER_REMOTE_IDENTIFIER:
        return identifier(value, peer->remote_id);
    case PEER_ADMIN_STATUS:
        return rd_snmp_integer(value, peer->shut_down ? 1 : 2);
    case PEER_STATE:
        return rd_snmp_integer(value, peer->state);
    case PEER_DESCRIPTION:
        return rd_snmp_text(value, peer->description, MAX_TEXT);
    }
}

static void errors_cell(void *context, const void *row, unsigned column,
                        struct rd_snmp_value *value)
{
    const struct bgp_mibs *mibs = context;
    struct bgp_error_view error = ((const struct bgp_peer_view *)row)->error;

    if (error.sent != (column > ERROR_COLUMNS))
        error = (struct bgp_error_view){0};
    switch ((column - 1) % ERROR_COLUMNS) {
    case ERROR_CODE:
        return rd_snmp_gauge(value, error.code);
    case ERROR_SUBCODE:
        return rd_snmp_gauge(value, error.subcode);
    case ERROR_TIME:
        return rd_snmp_ticks(value, rd_agentx_timestamp(mibs->agent, error.at));
    case ERROR_TEXT:
        return rd_snmp_text(value, error.text, MAX_TEXT);
    case ERROR_DATA:
        return rd_snmp_octets(value, NULL, 0); /* the router does not keep it */
    }
}

/* In the next five tables the columns are numbers of one type, listed here in their order. */

static void event_times_cell(void *context, const void *row, unsigned column,
                             struct rd_snmp_value *value)
{
    const struct bgp_peer_view *peer = row;
    const rd_time instants[] = {peer->changed_at, peer->updated_at};

    rd_snmp_gauge(value, bgp_mibs_seconds_since(context, instants[column - 1]));
}

static void configured_timers_cell(void *context, const void *row, unsigned column,
                                   struct rd_snmp_value *value)
{
    const struct bgp_peer_view *peer = row;
    const uint32_t seconds[] = {peer->connect_retry, peer->configured_hold,
                                peer->configured_keepalive, peer->advertisement_interval,
                                peer->advertisement_interval};

    rd_snmp_gauge(value, seconds[column - 1]);
}

static void negotiated_timers_cell(void *context, const void *row, unsigned column,
                                   struct rd_snmp_value *value)
{
    const struct bgp_peer_view *peer = row;
    const uint32_t seconds[] = {peer->hold, peer->keepalive};

    rd_snmp_gauge(value, seconds[column - 1]);
}

static void counters_cell(void *context, const void *row, unsigned column,
                          struct rd_snmp_value *value)
{
    const struct bgp_peer_view *peer = row;
    const uint32_t counts[] = {peer->updates_in, peer->updates_out, peer->messages_in,
                               peer->messages_out, peer->times_established};

    rd_snmp_counter(value, counts[column - 1]);
}

static void gauges_cell(void *context, const void *row, unsigned column,
                        struct rd_snmp_value *value)
{
    const struct bgp_peer_view *peer = row;
    enum bgp_family family = ((const struct bgp_mibs *)context)->family;
    const uint32_t counts[] = {peer->prefixes_in[family], peer->prefixes_in[family],
                               peer->prefixes_out[family]};

    rd_snmp_gauge(value, counts[column - 3]);
}

static const void *gauges_after(void *context, struct rd_oid *index)
{
    struct bgp_mibs *mibs = context;
    struct mib_search search = {.after = index};
    struct rd_oid peer = *index;

    for (bool more = find_peer(mibs, &peer, mib_key_from); more;
         more = find_peer(mibs, &peer, mib_key_after)) {
        for (enum bgp_family family = 0; family < BGP_FAMILIES; family++) {
            struct rd_oid candidate = peer;

            rd_oid_append(&candidate, bgp_families[family].afi);
            rd_oid_append(&candidate, bgp_families[family].safi);
            if (bgp_families_have(mibs->peer.families, family) &&
                mib_offer(&search, &candidate, false))
                mibs->family = family;
        }
        if (search.found)
            break;
    }
    return mib_result(&search, index, &mibs->peer);
}

static void nlri_index(const struct bgp_path_key *path, struct rd_oid *index)
{
    rd_oid_append(index, INSTANCE);
    rd_oid_append(index, bgp_families[bgp_family_of(&path->prefix.addr)].afi);
    rd_oid_append(index, bgp_families[bgp_family_of(&path->prefix.addr)].safi);
    mib_append_inet(index, &path->prefix.addr, 0);
    rd_oid_append(index, path->prefix.length);
    mib_append_inet(index, &path->peer.address, path->peer.zone);
    rd_oid_append(index, path->id + (path->id < UINT32_MAX)); /* it counts from 1 */
}

static const void *nlri_after(void *context, struct rd_oid *index)
{
    struct bgp_mibs *mibs = context;
    struct mib_search search = {.after = index};

    for (enum bgp_family family = 0; family < BGP_FAMILIES && !search.found; family++) {
        int af = bgp_families[family].af;
        struct mib_key key = {0};
        unsigned address, length;

        mib_key_number(&key, INSTANCE, INSTANCE);
        mib_key_number(&key, bgp_families[family].afi, bgp_families[family].afi);
        mib_key_number(&key, bgp_families[family].safi, bgp_families[family].safi);
        address = mib_key_inet(&key, af == AF_INET ? INET_IPV4 : INET_IPV6);
        length = mib_key_number(&key, 0, 8 * rd_family_bytes(af));
        if (mib_key_from(&key, index))
            bgp_mibs_search_paths(
                mibs, &search, (struct rd_prefix){mib_key_addr(&key, address, af), key.ids[length]},
                nlri_index);
    }
    return mib_result(&search, index, &mibs->path);
}

static void path_string(struct rd_snmp_value *value, struct bgp_bytes path)
{
    struct rd_buf text = {0};

    bgp_observe_as_path_text(&text, path);
    if (text.size > MAX_TEXT) {
        text.size = MAX_TEXT - strlen("...");
        rd_buf_puts(&text, "...");
    }
    rd_snmp_octets(value, text.data, text.size);
    rd_buf_free(&text);
}

static void nlri_cell(void *context, const void *row, unsigned column, struct rd_snmp_value *value)
{
    const struct bgp_mibs *mibs = context;
    const struct bgp_path_key *path = row;
    struct bgp_path_view view = bgp_observe_path(mibs->router, path);
    const struct bgp_attr_set *attrs = &view.attrs;

    switch (column) {
    case NLRI_BEST:
        return rd_snmp_truth(value, path->best);
    case NLRI_CALC_LOCAL_PREF:
        return rd_snmp_gauge(value, view.eligible ? view.preference : 0);
    case NLRI_ORIGIN:
        return rd_snmp_integer(value, attrs->origin + 1);
    case NLRI_NEXT_HOP_TYPE:
        return rd_snmp_integer(value, mib_inet_type(&attrs->next_hop, 0));
    case NLRI_NEXT_HOP:
        return mib_inet_value(value, &attrs->next_hop, 0);
    case NLRI_LINK_LOCAL_TYPE:
        return rd_snmp_integer(value, mib_inet_type(&attrs->link_local, 0));
    case NLRI_LINK_LOCAL:
        return mib_inet_value(value, &attrs->link_local, 0);
    case NLRI_LOCAL_PREF_PRESENT:
        return rd_snmp_truth(value, attrs->has & BGP_HAS_LOCAL_PREF);
    case NLRI_LOCAL_PREF:
        return rd_snmp_gauge(value, attrs->local_pref);
    case NLRI_MED_PRESENT:
        return rd_snmp_truth(value, attrs->has & BGP_HAS_MED);
    case NLRI_MED:
        return rd_snmp_gauge(value, attrs->med);
    case NLRI_ATOMIC_AGGREGATE:
        return rd_snmp_truth(value, attrs->has & BGP_HAS_ATOMIC_AGGREGATE);
    case NLRI_AGGREGATOR_PRESENT:
        return rd_snmp_truth(value, attrs->has & BGP_HAS_AGGREGATOR);
    case NLRI_AGGREGATOR_AS:
        return rd_snmp_gauge(value, attrs->aggregator_as);
    case NLRI_AGGREGATOR_ADDR:
        return identifier(value, attrs->aggregator_id);
    case NLRI_PATH_LENGTH:
        return rd_snmp_gauge(value, view.path_length);
    case NLRI_PATH_STRING:
        return path_string(value, attrs->as_path);
    case NLRI_PATH:
        return bgp_mibs_as_path(value, attrs->as_path, 4, MAX_ATTRIBUTE);
    case NLRI_UNKNOWN:
        return rd_snmp_octets(value, attrs->unknown.data,
                              RD_MIN(attrs->unknown.size, MAX_ATTRIBUTE));
    }
}

void bgp4v2_mib_serve(struct bgp_mibs *mibs)
{
    static const struct rd_snmp_table tables[] = {
        {OBJECTS ".2",
         RD_SNMP_COLUMNS(PEER_LOCAL_ADDR_TYPE, PEER_LOCAL_ADDR) |
             RD_SNMP_COLUMNS(PEER_LOCAL_PORT, PEER_DESCRIPTION),
         NULL, peer_after, peer_cell},
        {OBJECTS ".3", RD_SNMP_COLUMNS(1, 2 * ERROR_COLUMNS), NULL, peer_after, errors_cell},
        {OBJECTS ".4", RD_SNMP_COLUMNS(1, 2), NULL, peer_after, event_times_cell},
        {OBJECTS ".5", RD_SNMP_COLUMNS(1, 5), NULL, peer_after, configured_timers_cell},
        {OBJECTS ".6", RD_SNMP_COLUMNS(1, 2), NULL, peer_after, negotiated_timers_cell},
        {OBJECTS ".7", RD_SNMP_COLUMNS(1, 5), NULL, peer_after, counters_cell},
        {OBJECTS ".8", RD_SNMP_COLUMNS(3, 5), NULL, gauges_after, gauges_cell},
        {OBJECTS ".9", RD_SNMP_COLUMNS(NLRI_BEST, NLRI_UNKNOWN), NULL, nlri_after, nlri_cell},
    };

    for (size_t i = 0; i < RD_COUNT(tables); i++)
        rd_agentx_add_table(mibs->agent, &tables[i], mibs);
}

#define STATE_AND_PORTS OBJECTS ".2.1.13", OBJECTS ".2.1.6", OBJECTS ".2.1.9"
#define ERROR_RECEIVED OBJECTS ".3.1.1", OBJECTS ".3.1.2", OBJECTS ".3.1.4"

void bgp4v2_mib_notify(struct bgp_mibs *mibs, const struct bgp_peer_view *peer)
{
    static const char *const up[] = {STATE_AND_PORTS, NULL};
    static const char *const down[] = {STATE_AND_PORTS, ERROR_RECEIVED, NULL};
    struct rd_oid index;

    peer_index(peer, &index);
    rd_agentx_notify(mibs->agent, peer->established ? BGP4V2 ".0.1" : BGP4V2 ".0.2",
                     peer->established ? up : down, &index);
}
