/* IF-MIB (RFC 2863). Where Linux has no answer, the value is the one that net-snmp gives. */
#include <net/if.h>
#include <net/if_arp.h>

#include <linux/if.h>

#include "snmp/mibs/kernel_mibs.h"

#define IF_TABLE "1.3.6.1.2.1.2.2"
#define LINK_DOWN "1.3.6.1.6.3.1.1.5.3"
#define LINK_UP "1.3.6.1.6.3.1.1.5.4"
#define LOOPBACK_MBPS 10
#define ALIAS_BYTES 64

enum {
    IF_INDEX = 1,
    IF_DESCR,
    IF_TYPE,
    IF_MTU,
    IF_SPEED,
    IF_PHYS_ADDRESS,
    IF_ADMIN_STATUS,
    IF_OPER_STATUS,
    IF_LAST_CHANGE,
    IF_IN_OCTETS,
    IF_IN_UCAST,
    IF_IN_NUCAST,
    IF_IN_DISCARDS,
    IF_IN_ERRORS,
    IF_IN_UNKNOWN_PROTOS,
    IF_OUT_OCTETS,
    IF_OUT_UCAST,
    IF_OUT_NUCAST,
    IF_OUT_DISCARDS,
    IF_OUT_ERRORS,
    IF_OUT_QLEN,
    IF_SPECIFIC
};

enum {
    IFX_NAME = 1,
    IFX_IN_MULTICAST,
    IFX_IN_BROADCAST,
    IFX_OUT_MULTICAST,
    IFX_OUT_BROADCAST,
    IFX_HC_IN_OCTETS,
    IFX_HC_IN_UCAST,
    IFX_HC_IN_MULTICAST,
    IFX_HC_IN_BROADCAST,
    IFX_HC_OUT_OCTETS,
    IFX_HC_OUT_UCAST,
    IFX_HC_OUT_MULTICAST,
    IFX_HC_OUT_BROADCAST,
    IFX_TRAP_ENABLE,
    IFX_HIGH_SPEED,
    IFX_PROMISCUOUS,
    IFX_CONNECTOR_PRESENT,
    IFX_ALIAS,
    IFX_DISCONTINUITY_TIME
};

enum {
    STATUS_UP = 1,
    STATUS_DOWN,
    STATUS_TESTING,
    STATUS_DORMANT = 5
};

static const void *link_row(void *context, const struct rd_oid *index)
{
    struct kernel_mibs *mibs = context;

    return index->length == 1 ? rd_mirror_link(mibs->mirror, index->ids[0]) : NULL;
}

static const void *link_after(void *context, struct rd_oid *index)
{
    struct kernel_mibs *mibs = context;
    const struct rd_link *link =
        rd_mirror_link_after(mibs->mirror, index->length ? index->ids[0] : 0);

    index->length = 1;
    index->ids[0] = link ? link->index : 0;
    return link;
}

static int iana_type(const struct rd_link *link)
{
    static const struct {
        uint16_t hardware, iana;
    } types[] = {
        {ARPHRD_ETHER, 6},        {ARPHRD_LOOPBACK, 24}, {ARPHRD_PPP, 23},    {ARPHRD_SLIP, 28},
        {ARPHRD_CSLIP, 28},       {ARPHRD_FDDI, 15},     {ARPHRD_ARCNET, 35}, {ARPHRD_ATM, 37},
        {ARPHRD_TUNNEL, 131},     {ARPHRD_TUNNEL6, 131}, {ARPHRD_IPGRE, 131}, {ARPHRD_SIT, 131},
        {ARPHRD_INFINIBAND, 199},
    };

    for (size_t i = 0; i < RD_COUNT(types); i++)
        if (types[i].hardware == link->type)
            return types[i].iana;
    return 1; /* other */
}

static int oper_status(const struct rd_link *link)
{
    if (rd_link_is_up(link))
        return STATUS_UP;
    if (link->oper_state == IF_OPER_DORMANT)
        return STATUS_DORMANT;
    return link->oper_state == IF_OPER_TESTING ? STATUS_TESTING : STATUS_DOWN;
}

static uint64_t megabits(const struct kernel_mibs *mibs, const struct rd_link *link)
{
    return link->flags & IFF_LOOPBACK ? LOOPBACK_MBPS : rd_mirror_link_speed(mibs->mirror, link);
}

/* The number behind one of ifTable's counter columns. */
static uint64_t count_of(const struct rtnl_link_stats64 *counters, unsigned column)
{
    switch (column) {
    case IF_IN_OCTETS:
        return counters->rx_bytes;
    case IF_IN_UCAST:
        return counters->rx_packets - RD_MIN(counters->multicast, counters->rx_packets);
    case IF_IN_NUCAST:
        return counters->multicast;
    case IF_IN_DISCARDS:
        return counters->rx_dropped + counters->rx_missed_errors;
    case IF_IN_ERRORS:
        return counters->rx_errors;
    case IF_OUT_OCTETS:
        return counters->tx_bytes;
    case IF_OUT_UCAST:
        return counters->tx_packets;
    case IF_OUT_DISCARDS:
        return counters->tx_dropped;
    case IF_OUT_ERRORS:
        return counters->tx_errors;
    default:
        return 0;
    }
}

static void counter_cell(struct kernel_mibs *mibs, const struct rd_link *link, unsigned column,
                         bool wide, struct rd_snmp_value *value)
{
    const struct rtnl_link_stats64 *counters = rd_mirror_link_counters(mibs->mirror, link);

    if (counters)
        (wide ? rd_snmp_counter64 : rd_snmp_counter)(value, count_of(counters, column));
}

static void if_cell(void *context, const void *row, unsigned column, struct rd_snmp_value *value)
{
    struct kernel_mibs *mibs = context;
    const struct rd_link *link = row;

    switch (column) {
    case IF_INDEX:
        return rd_snmp_integer(value, link->index);
    case IF_DESCR:
        return rd_snmp_text(value, link->name, sizeof(link->name));
    case IF_TYPE:
        return rd_snmp_integer(value, iana_type(link));
    case IF_MTU:
        return rd_snmp_integer(value, RD_MIN(link->mtu, INT32_MAX));
    case IF_SPEED:
        return rd_snmp_gauge(value, 1000000 * megabits(mibs, link));
    case IF_PHYS_ADDRESS:
        return rd_snmp_octets(value, link->hardware,
                              link->flags & IFF_LOOPBACK ? 0 : link->hardware_size);
    case IF_ADMIN_STATUS:
        return rd_snmp_integer(value, link->flags & IFF_UP ? STATUS_UP : STATUS_DOWN);
    case IF_OPER_STATUS:
        return rd_snmp_integer(value, oper_status(link));
    case IF_LAST_CHANGE:
        return rd_snmp_ticks(value, rd_agentx_timestamp(mibs->agent, link->changed));
    case IF_OUT_QLEN:
        return rd_snmp_gauge(value, 0);
    case IF_SPECIFIC:
        return rd_snmp_oid(value, NULL);
    default:
        return counter_cell(mibs, link, column, false, value);
    }
}

static void ifx_cell(void *context, const void *row, unsigned column, struct rd_snmp_value *value)
{
    /* Linux counts no broadcasts, and no multicasts that it sends. */
    static const uint8_t same_count_as[IFX_HC_OUT_BROADCAST + 1] = {
        [IFX_IN_MULTICAST] = IF_IN_NUCAST,   [IFX_HC_IN_OCTETS] = IF_IN_OCTETS,
        [IFX_HC_IN_UCAST] = IF_IN_UCAST,     [IFX_HC_IN_MULTICAST] = IF_IN_NUCAST,
        [IFX_HC_OUT_OCTETS] = IF_OUT_OCTETS, [IFX_HC_OUT_UCAST] = IF_OUT_UCAST,
    };
    struct kernel_mibs *mibs = context;
    const struct rd_link *link = row;

    switch (column) {
    case IFX_NAME:
        return rd_snmp_text(value, link->name, sizeof(link->name));
    case IFX_TRAP_ENABLE:
        return rd_snmp_truth(value, true);
    case IFX_HIGH_SPEED:
        return rd_snmp_gauge(value, megabits(mibs, link));
    case IFX_PROMISCUOUS:
        return rd_snmp_truth(value, link->promiscuous);
    case IFX_CONNECTOR_PRESENT:
        return rd_snmp_truth(value, !(link->flags & IFF_LOOPBACK));
    case IFX_ALIAS:
        return rd_snmp_text(value, link->alias, ALIAS_BYTES);
    case IFX_DISCONTINUITY_TIME:
        return rd_snmp_ticks(value, rd_agentx_timestamp(mibs->agent, link->created));
    default:
        return counter_cell(mibs, link, same_count_as[column], column >= IFX_HC_IN_OCTETS, value);
    }
}

static void if_number(void *context, struct rd_snmp_value *value)
{
    struct kernel_mibs *mibs = context;

    rd_snmp_integer(value, (int32_t)rd_mirror_link_count(mibs->mirror));
}

void if_mib_serve(struct kernel_mibs *mibs)
{
    static const struct rd_snmp_table if_table = {IF_TABLE, RD_SNMP_COLUMNS(IF_INDEX, IF_SPECIFIC),
                                                  link_row, link_after, if_cell};
    static const struct rd_snmp_table ifx_table = {
        "1.3.6.1.2.1.31.1.1", RD_SNMP_COLUMNS(IFX_NAME, IFX_DISCONTINUITY_TIME), link_row,
        link_after, ifx_cell};

    rd_agentx_add_scalar(mibs->agent, "1.3.6.1.2.1.2.1", if_number, mibs);
    rd_agentx_add_table(mibs->agent, &if_table, mibs);
    rd_agentx_add_table(mibs->agent, &ifx_table, mibs);
}

void if_mib_link_changed(void *context, const struct rd_link *before, const struct rd_link *after)
{
    static const char *const index_and_statuses[] = {IF_TABLE ".1.1", IF_TABLE ".1.7",
                                                     IF_TABLE ".1.8", NULL};
    struct kernel_mibs *mibs = context;
    bool was_down = !before || oper_status(before) == STATUS_DOWN;

    if (after && was_down != (oper_status(after) == STATUS_DOWN))
        rd_agentx_notify(mibs->agent, was_down ? LINK_UP : LINK_DOWN, index_and_statuses,
                         &(struct rd_oid){1, {after->index}});
}
