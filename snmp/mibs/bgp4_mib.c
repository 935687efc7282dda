/* BGP4-MIB (RFC 4273), which has room only for IPv4 and 2-byte AS numbers. */
#include "snmp/mibs/bgp_mibs.h"

#define BGP "1.3.6.1.2.1.15"
#define PEER_ENTRY BGP ".3.1"
#define MAX_STRING 255
#define ABSENT (-1)

enum {
    PEER_IDENTIFIER = 1,
    PEER_STATE,
    PEER_ADMIN_STATUS,
    PEER_NEGOTIATED_VERSION,
    PEER_LOCAL_ADDR,
    PEER_LOCAL_PORT,
    PEER_REMOTE_ADDR,
    PEER_REMOTE_PORT,
    PEER_REMOTE_AS,
    PEER_IN_UPDATES,
    PEER_OUT_UPDATES,
    PEER_IN_MESSAGES,
    PEER_OUT_MESSAGES,
    PEER_LAST_ERROR,
    PEER_TRANSITIONS,
    PEER_ESTABLISHED_TIME,
    PEER_CONNECT_RETRY,
    PEER_HOLD_TIME,
    PEER_KEEPALIVE,
    PEER_HOLD_TIME_CONFIGURED,
    PEER_KEEPALIVE_CONFIGURED,
    PEER_ORIGINATION_INTERVAL,
    PEER_ADVERTISEMENT_INTERVAL,
    PEER_UPDATE_ELAPSED
};

enum {
    PATH_PEER = 1,
    PATH_PREFIX_LEN,
    PATH_PREFIX,
    PATH_ORIGIN,
    PATH_AS_PATH,
    PATH_NEXT_HOP,
    PATH_MED,
    PATH_LOCAL_PREF,
    PATH_ATOMIC_AGGREGATE,
    PATH_AGGREGATOR_AS,
    PATH_AGGREGATOR_ADDR,
    PATH_CALC_LOCAL_PREF,
    PATH_BEST,
    PATH_UNKNOWN
};

static void version(void *context, struct rd_snmp_value *value)
{
    rd_snmp_octets(value, &(uint8_t){0x80 >> (4 - 1)}, 1);
}

static void local_as(void *context, struct rd_snmp_value *value)
{
    const struct bgp_mibs *mibs = context;

    rd_snmp_integer(value, bgp_mibs_narrow_as(bgp_observe_router(mibs->router).as));
}

static void identifier(void *context, struct rd_snmp_value *value)
{
    const struct bgp_mibs *mibs = context;

    rd_snmp_ipv4(value, bgp_observe_router(mibs->router).id);
}

static const void *peer_after(void *context, struct rd_oid *index)
{
    struct bgp_mibs *mibs = context;
    struct mib_key key = {0};

    mib_key_bytes(&key, 4);
    if (!mib_key_after(&key, index) ||
        !bgp_observe_peer(mibs->router, &(struct bgp_endpoint){mib_key_addr(&key, 0, AF_INET), 0},
                          false, &mibs->peer))
        return NULL;
    index->length = 0;
    mib_append_ipv4(index, mib_ipv4(&mibs->peer.remote.address));
    return &mibs->peer;
}

static int32_t peer_integer(const struct bgp_peer_view *peer, unsigned column)
{
    const int32_t numbers[] = {
        [PEER_STATE] = peer->state,
        [PEER_ADMIN_STATUS] = peer->shut_down ? 1 : 2,
        [PEER_NEGOTIATED_VERSION] = peer->negotiated ? 4 : 0,
        [PEER_LOCAL_PORT] = peer->local_port,
        [PEER_REMOTE_PORT] = peer->remote_port,
        [PEER_REMOTE_AS] = bgp_mibs_narrow_as(peer->remote_as),
        [PEER_CONNECT_RETRY] = peer->connect_retry,
        [PEER_HOLD_TIME] = peer->hold,
        [PEER_KEEPALIVE] = peer->keepalive,
        [PEER_HOLD_TIME_CONFIGURED] = peer->configured_hold,
        [PEER_KEEPALIVE_CONFIGURED] = peer->configured_keepalive,
        /* One interval serves both. This MIB's range starts at 1. */
        [PEER_ORIGINATION_INTERVAL] = RD_MAX(peer->advertisement_interval, 1),
        [PEER_ADVERTISEMENT_INTERVAL] = RD_MAX(peer->advertisement_interval, 1),
    };

    return numbers[column];
}

static void peer_cell(void *context, const void *row, unsigned column, struct rd_snmp_value *value)
{
    const struct bgp_peer_view *peer = row;

    switch (column) {
    case PEER_IDENTIFIER:
        return rd_snmp_ipv4(value, peer->remote_id);
    case PEER_LOCAL_ADDR:
        return rd_snmp_ipv4(value, mib_ipv4(&peer->local.address));
    case PEER_REMOTE_ADDR:
        return rd_snmp_ipv4(value, mib_ipv4(&peer->remote.address));
    case PEER_IN_UPDATES:
        return rd_snmp_counter(value, peer->updates_in);
    case PEER_OUT_UPDATES:
        return rd_snmp_counter(value, peer->updates_out);
    case PEER_IN_MESSAGES:
        return rd_snmp_counter(value, peer->messages_in);
    case PEER_OUT_MESSAGES:
        return rd_snmp_counter(value, peer->messages_out);
    case PEER_LAST_ERROR:
        return rd_snmp_octets(value, (uint8_t[]){peer->error.code, peer->error.subcode}, 2);
    case PEER_TRANSITIONS:
        return rd_snmp_counter(value, peer->times_established);
    case PEER_ESTABLISHED_TIME:
        return rd_snmp_gauge(value, bgp_mibs_seconds_since(context, peer->changed_at));
    case PEER_UPDATE_ELAPSED:
        return rd_snmp_gauge(value, bgp_mibs_seconds_since(context, peer->updated_at));
    default:
        return rd_snmp_integer(value, peer_integer(peer, column));
    }
}

/* Paths that have no IPv4 peer go under 0.0.0.0. Of those that share an index, the best is shown.
 */
static void path_index(const struct bgp_path_key *path, struct rd_oid *index)
{
    mib_append_ipv4(index, mib_ipv4(&path->prefix.addr));
    rd_oid_append(index, path->prefix.length);
    mib_append_ipv4(index, mib_ipv4(&path->peer.address));
}

static const void *path_after(void *context, struct rd_oid *index)
{
    struct bgp_mibs *mibs = context;
    struct mib_search search = {.after = index};
    struct mib_key key = {0};
    unsigned address = mib_key_bytes(&key, 4), length = mib_key_number(&key, 0, 32);

    if (mib_key_from(&key, index))
        bgp_mibs_search_paths(
            mibs, &search,
            (struct rd_prefix){mib_key_addr(&key, address, AF_INET), key.ids[length]}, path_index);
    return mib_result(&search, index, &mibs->path);
}

static void optional_number(struct rd_snmp_value *value, bool present, uint32_t number)
{
    rd_snmp_integer(value, present ? (int32_t)RD_MIN(number, INT32_MAX) : ABSENT);
}

static void path_cell(void *context, const void *row, unsigned column, struct rd_snmp_value *value)
{
    const struct bgp_mibs *mibs = context;
    const struct bgp_path_key *path = row;
    struct bgp_path_view view = bgp_observe_path(mibs->router, path);
    const struct bgp_attr_set *attrs = &view.attrs;

    switch (column) {
    case PATH_PEER:
        return rd_snmp_ipv4(value, mib_ipv4(&path->peer.address));
    case PATH_PREFIX_LEN:
        return rd_snmp_integer(value, path->prefix.length);
    case PATH_PREFIX:
        return rd_snmp_ipv4(value, mib_ipv4(&path->prefix.addr));
    case PATH_ORIGIN:
        return rd_snmp_integer(value, attrs->origin + 1);
    case PATH_AS_PATH:
        return bgp_mibs_as_path(value, attrs->as_path, 2, MAX_STRING);
    case PATH_NEXT_HOP:
        return rd_snmp_ipv4(value, mib_ipv4(&attrs->next_hop));
    case PATH_MED:
        return optional_number(value, attrs->has & BGP_HAS_MED, attrs->med);
    case PATH_LOCAL_PREF:
        return optional_number(value, attrs->has & BGP_HAS_LOCAL_PREF, attrs->local_pref);
    case PATH_ATOMIC_AGGREGATE:
        return rd_snmp_integer(value, attrs->has & BGP_HAS_ATOMIC_AGGREGATE ? 1 : 2);
    case PATH_AGGREGATOR_AS:
        return rd_snmp_integer(value, bgp_mibs_narrow_as(attrs->aggregator_as));
    case PATH_AGGREGATOR_ADDR:
        return rd_snmp_ipv4(value, attrs->aggregator_id);
    case PATH_CALC_LOCAL_PREF:
        return optional_number(value, true, view.preference);
    case PATH_BEST:
        return rd_snmp_integer(value, path->best ? 2 : 1); /* not a TruthValue: true is 2 */
    case PATH_UNKNOWN:
        return rd_snmp_octets(value, attrs->unknown.data, RD_MIN(attrs->unknown.size, MAX_STRING));
    }
}

void bgp4_mib_serve(struct bgp_mibs *mibs)
{
    static const struct rd_snmp_table peer_table = {
        BGP ".3", RD_SNMP_COLUMNS(PEER_IDENTIFIER, PEER_UPDATE_ELAPSED), NULL, peer_after,
        peer_cell};
    static const struct rd_snmp_table path_table = {
        BGP ".6", RD_SNMP_COLUMNS(PATH_PEER, PATH_UNKNOWN), NULL, path_after, path_cell};

    rd_agentx_add_scalar(mibs->agent, BGP ".1", version, mibs);
    rd_agentx_add_scalar(mibs->agent, BGP ".2", local_as, mibs);
    rd_agentx_add_table(mibs->agent, &peer_table, mibs);
    rd_agentx_add_scalar(mibs->agent, BGP ".4", identifier, mibs);
    rd_agentx_add_table(mibs->agent, &path_table, mibs);
}

void bgp4_mib_notify(struct bgp_mibs *mibs, const struct bgp_peer_view *peer)
{
    static const char *const address_error_and_state[] = {PEER_ENTRY ".7", PEER_ENTRY ".14",
                                                          PEER_ENTRY ".2", NULL};
    struct rd_oid index = {0};

    mib_append_ipv4(&index, mib_ipv4(&peer->remote.address));
    rd_agentx_notify(mibs->agent, peer->established ? BGP ".0.1" : BGP ".0.2",
                     address_error_and_state, &index);
}
