/*
 * IP-FORWARD-MIB (RFC 4292): a row for each hop of the main table.
 *
 * inetCidrRoutePolicy is 0.0 unless that could give two hops one index. Then it is 0.0.ZONE.RANK:
 * the link of a hop whose gateway is absent or link-local, and the hop's place, by metric, among
 * those with the same gateway. That is the mirror's own order, so a step looks at one zone's hops.
 */
#include <stdlib.h>

#include <rondo/event/loop.h>

#include "snmp/mibs/kernel_mibs.h"

enum {
    INET_IF_INDEX = 7,
    INET_TYPE,
    INET_PROTO,
    INET_AGE,
    INET_NEXT_HOP_AS,
    INET_METRIC1,
    INET_STATUS = 17
};
enum {
    CIDR_DEST = 1,
    CIDR_MASK,
    CIDR_TOS,
    CIDR_NEXT_HOP,
    CIDR_IF_INDEX,
    CIDR_TYPE,
    CIDR_PROTO,
    CIDR_AGE,
    CIDR_INFO,
    CIDR_NEXT_HOP_AS,
    CIDR_METRIC1,
    CIDR_STATUS = 16
};
enum {
    TYPE_OTHER = 1,
    TYPE_REJECT,
    TYPE_LOCAL,
    TYPE_REMOTE,
    TYPE_BLACKHOLE
};

#define PROTO_OTHER 1
#define LAST_CIDR_PROTO 16
#define LONG_POLICY 4

static int route_type(const struct rd_hop *hop)
{
    switch (hop->type) {
    case RTN_UNICAST:
        return hop->gateway.family ? TYPE_REMOTE : TYPE_LOCAL;
    case RTN_BLACKHOLE:
        return TYPE_BLACKHOLE;
    case RTN_UNREACHABLE:
    case RTN_PROHIBIT:
        return TYPE_REJECT;
    default:
        return TYPE_OTHER;
    }
}

/* IANAipRouteProtocol. */
static int route_protocol(const struct rd_hop *hop)
{
    static const uint8_t protocols[256] = {
        [RTPROT_KERNEL] = 2,   [RTPROT_BOOT] = 3, [RTPROT_STATIC] = 3, [RTPROT_FRR_STATIC] = 3,
        [RTPROT_REDIRECT] = 4, [RTPROT_RA] = 4,   [RTPROT_RIP] = 8,    [RTPROT_ISIS] = 9,
        [RTPROT_OSPF] = 13,    [RTPROT_BGP] = 14, [RTPROT_EIGRP] = 16, [RTPROT_DHCP] = 19,
    };

    return protocols[hop->protocol] ? protocols[hop->protocol] : PROTO_OTHER;
}

static int32_t route_link(const struct rd_hop *hop)
{
    /* IPv6 files a route that goes nowhere under the loopback. */
    return route_type(hop) == TYPE_BLACKHOLE || route_type(hop) == TYPE_REJECT ? 0 : hop->link;
}

static int32_t route_age(const struct kernel_mibs *mibs, const struct route_row *row)
{
    return rd_to_seconds(rd_time_sub(event_loop_now(mibs->loop), row->updated));
}

static struct route_row row_at(const struct rd_route_cursor *at)
{
    return (struct route_row){at->prefix, at->hop, at->updated};
}

static int by_gateway_and_metric(const void *left, const void *right)
{
    const struct rd_hop *a = ((const struct route_row *)left)->hop;
    const struct rd_hop *b = ((const struct route_row *)right)->hop;
    int order = rd_addr_compare(&a->gateway, &b->gateway);

    if (order)
        return order;
    if (a->metric != b->metric)
        return a->metric < b->metric ? -1 : 1;
    return __builtin_memcmp(a, b, sizeof(*a));
}

static void offer_inet_row(struct kernel_mibs *mibs, struct mib_search *search,
                           const struct route_row *row, bool in_first_zone, unsigned rank)
{
    bool plain = in_first_zone && !rank;
    struct rd_oid index;

    index.length = 0;
    mib_append_inet(&index, &row->prefix.addr, 0);
    rd_oid_append(&index, row->prefix.length);
    rd_oid_append(&index, plain ? 2 : LONG_POLICY);
    rd_oid_append_bytes(&index, "\0", 2);
    if (!plain) {
        rd_oid_append(&index, rd_hop_zone(row->hop));
        rd_oid_append(&index, rank);
    }
    mib_append_inet(&index, &row->hop->gateway, 0);
    if (mib_offer(search, &index, false))
        mibs->route = *row;
}

/* Offers the hops of the cursor's prefix and zone, and moves past them. False at the end. */
static bool offer_zone(struct kernel_mibs *mibs, struct mib_search *search,
                       struct rd_route_cursor *at, bool is_first)
{
    struct route_row first = row_at(at), *rows;
    size_t count = 0;
    bool more;

    rd_buf_clear(&mibs->hops);
    do {
        struct route_row row = row_at(at);

        rd_buf_append(&mibs->hops, &row, sizeof(row));
        count++;
        more = rd_mirror_next_route(mibs->mirror, at);
    } while (more && !rd_prefix_compare(&at->prefix, &first.prefix) &&
             rd_hop_zone(at->hop) == rd_hop_zone(first.hop));
    rows = (struct route_row *)mibs->hops.data;
    if (count > 1)
        qsort(rows, count, sizeof(*rows), by_gateway_and_metric);
    for (size_t i = 0, rank = 0; i < count; i++) {
        rank = i && rd_addr_equal(&rows[i].hop->gateway, &rows[i - 1].hop->gateway) ? rank + 1 : 0;
        offer_inet_row(mibs, search, &rows[i], is_first, rank);
    }
    return more;
}

/* The zone that a walk has reached within the key's prefix, or 0. */
static uint32_t zone_reached(const struct mib_key *key, const struct rd_oid *index)
{
    const uint32_t *policy = index->ids + key->count;

    if (index->length < key->count + LONG_POLICY ||
        __builtin_memcmp(index->ids, key->ids, key->count * sizeof(*key->ids)) != 0)
        return 0;
    return policy[0] == LONG_POLICY && !policy[1] && !policy[2] ? policy[3] : 0;
}

static void search_inet(struct kernel_mibs *mibs, struct mib_search *search, int family)
{
    struct mib_key key = {0};
    unsigned address = mib_key_inet(&key, family == AF_INET ? INET_IPV4 : INET_IPV6);
    unsigned length = mib_key_number(&key, 0, 8 * rd_family_bytes(family));
    struct rd_prefix prefix, previous = {0};
    struct rd_route_cursor at;
    uint32_t zone;
    bool more;

    if (!mib_key_from(&key, search->after))
        return;
    prefix = (struct rd_prefix){mib_key_addr(&key, address, family), key.ids[length]};
    zone = zone_reached(&key, search->after);
    more = rd_mirror_seek_route(mibs->mirror, &prefix, 0, &at);
    if (more && !rd_prefix_compare(&at.prefix, &prefix) && rd_hop_zone(at.hop) < zone) {
        previous = prefix;
        more = rd_mirror_seek_route(mibs->mirror, &prefix, zone, &at);
    }
    while (more && !search->found) {
        bool is_first = rd_prefix_compare(&at.prefix, &previous) != 0;

        previous = at.prefix;
        more = offer_zone(mibs, search, &at, is_first);
    }
}

static const void *inet_route_after(void *context, struct rd_oid *index)
{
    struct kernel_mibs *mibs = context;
    struct mib_search search = {.after = index};

    search_inet(mibs, &search, AF_INET);
    if (!search.found)
        search_inet(mibs, &search, AF_INET6);
    return mib_result(&search, index, &mibs->route);
}

static void inet_route_cell(void *context, const void *pointer, unsigned column,
                            struct rd_snmp_value *value)
{
    const struct route_row *row = pointer;

    switch (column) {
    case INET_IF_INDEX:
        return rd_snmp_integer(value, route_link(row->hop));
    case INET_TYPE:
        return rd_snmp_integer(value, route_type(row->hop));
    case INET_PROTO:
        return rd_snmp_integer(value, route_protocol(row->hop));
    case INET_AGE:
        return rd_snmp_gauge(value, route_age(context, row));
    case INET_NEXT_HOP_AS:
        return rd_snmp_gauge(value, 0);
    case INET_METRIC1:
        return rd_snmp_integer(value, RD_MIN(row->hop->metric, INT32_MAX));
    case INET_STATUS:
        return rd_snmp_integer(value, ROW_ACTIVE);
    default:
        return rd_snmp_integer(value, -1); /* a metric that is not used */
    }
}

/* Hops that this older table cannot tell apart share a row, which shows the lowest metric. */
static void offer_cidr_row(struct kernel_mibs *mibs, struct mib_search *search,
                           const struct rd_route_cursor *at)
{
    struct rd_oid index;

    index.length = 0;
    mib_append_ipv4(&index, mib_ipv4(&at->prefix.addr));
    mib_append_ipv4(&index, mib_netmask(at->prefix.length));
    rd_oid_append(&index, at->hop->tos);
    mib_append_ipv4(&index, mib_ipv4(&at->hop->gateway));
    if (mib_offer(search, &index, search->found && at->hop->metric < mibs->route.hop->metric))
        mibs->route = row_at(at);
}

static const void *cidr_route_after(void *context, struct rd_oid *index)
{
    struct kernel_mibs *mibs = context;
    struct mib_search search = {.after = index};
    struct mib_key key = {0};
    struct rd_route_cursor at;
    bool more;

    mib_key_bytes(&key, 4);
    if (!mib_key_from(&key, index))
        return NULL;
    more = rd_mirror_seek_route(mibs->mirror,
                                &(struct rd_prefix){mib_key_addr(&key, 0, AF_INET), 0}, 0, &at);
    for (; more && !(search.found && rd_prefix_compare(&at.prefix, &mibs->route.prefix));
         more = rd_mirror_next_route(mibs->mirror, &at))
        offer_cidr_row(mibs, &search, &at);
    return mib_result(&search, index, &mibs->route);
}

static void cidr_route_cell(void *context, const void *pointer, unsigned column,
                            struct rd_snmp_value *value)
{
    const struct route_row *row = pointer;
    int type = route_type(row->hop), protocol = route_protocol(row->hop);

    switch (column) {
    case CIDR_DEST:
        return rd_snmp_ipv4(value, mib_ipv4(&row->prefix.addr));
    case CIDR_MASK:
        return rd_snmp_ipv4(value, mib_netmask(row->prefix.length));
    case CIDR_TOS:
        return rd_snmp_integer(value, row->hop->tos);
    case CIDR_NEXT_HOP:
        return rd_snmp_ipv4(value, mib_ipv4(&row->hop->gateway));
    case CIDR_IF_INDEX:
        return rd_snmp_integer(value, route_link(row->hop));
    case CIDR_TYPE:
        return rd_snmp_integer(value, type == TYPE_BLACKHOLE ? TYPE_REJECT : type);
    case CIDR_PROTO:
        return rd_snmp_integer(value, protocol > LAST_CIDR_PROTO ? PROTO_OTHER : protocol);
    case CIDR_AGE:
        return rd_snmp_integer(value, route_age(context, row));
    case CIDR_INFO:
        return rd_snmp_oid(value, NULL);
    case CIDR_NEXT_HOP_AS:
        return rd_snmp_integer(value, 0);
    default: /* the metrics and the status are those of the newer table */
        return inet_route_cell(context, row, column - CIDR_METRIC1 + INET_METRIC1, value);
    }
}

void ip_forward_mib_route_changed(void *context, const struct rd_prefix *prefix,
                                  const struct rd_hop *hop, bool present)
{
    struct kernel_mibs *mibs = context;
    struct rd_route_cursor at;

    if (prefix->addr.family != AF_INET)
        return;
    for (bool more = rd_mirror_first_hop(mibs->mirror, prefix, &at); more;
         more = rd_mirror_next_hop(mibs->mirror, &at))
        if (at.hop != hop && at.hop->tos == hop->tos &&
            mib_ipv4(&at.hop->gateway) == mib_ipv4(&hop->gateway))
            return;
    mibs->ip_cidr_rows += present ? 1 : -1;
}

static void cidr_route_number(void *context, struct rd_snmp_value *value)
{
    rd_snmp_gauge(value, ((struct kernel_mibs *)context)->ip_cidr_rows);
}

static void inet_route_number(void *context, struct rd_snmp_value *value)
{
    const struct rd_mirror *mirror = ((struct kernel_mibs *)context)->mirror;

    rd_snmp_gauge(value,
                  rd_mirror_hop_count(mirror, AF_INET) + rd_mirror_hop_count(mirror, AF_INET6));
}

void ip_forward_mib_serve(struct kernel_mibs *mibs)
{
    static const struct rd_snmp_table cidr_table = {"1.3.6.1.2.1.4.24.4",
                                                    RD_SNMP_COLUMNS(CIDR_DEST, CIDR_STATUS), NULL,
                                                    cidr_route_after, cidr_route_cell};
    static const struct rd_snmp_table inet_table = {"1.3.6.1.2.1.4.24.7",
                                                    RD_SNMP_COLUMNS(INET_IF_INDEX, INET_STATUS),
                                                    NULL, inet_route_after, inet_route_cell};

    rd_agentx_add_scalar(mibs->agent, "1.3.6.1.2.1.4.24.3", cidr_route_number, mibs);
    rd_agentx_add_table(mibs->agent, &cidr_table, mibs);
    rd_agentx_add_scalar(mibs->agent, "1.3.6.1.2.1.4.24.6", inet_route_number, mibs);
    rd_agentx_add_table(mibs->agent, &inet_table, mibs);
}
