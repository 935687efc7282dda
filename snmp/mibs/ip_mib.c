/*
 * IP-MIB's address tables (RFC 4293). An address that several links have is listed under the first.
 * Further copies of a link-local one are different addresses, and are listed with their zones.
 */
#include "snmp/mibs/kernel_mibs.h"

#define BROADCAST_KEY_WORDS 3

enum {
    AD_ENT_ADDR = 1,
    AD_ENT_IF_INDEX,
    AD_ENT_NET_MASK,
    AD_ENT_BCAST_ADDR,
    AD_ENT_REASM_MAX_SIZE
};
enum {
    ADDRESS_IF_INDEX = 3,
    ADDRESS_TYPE,
    ADDRESS_PREFIX,
    ADDRESS_ORIGIN,
    ADDRESS_STATUS,
    ADDRESS_CREATED,
    ADDRESS_LAST_CHANGED,
    ADDRESS_ROW_STATUS,
    ADDRESS_STORAGE_TYPE
};

enum {
    TYPE_UNICAST = 1,
    TYPE_BROADCAST = 3
};
enum {
    ORIGIN_MANUAL = 2,
    ORIGIN_DHCP = 4,
    ORIGIN_LINK_LAYER,
    ORIGIN_RANDOM
};
enum {
    STATUS_PREFERRED = 1,
    STATUS_DEPRECATED,
    STATUS_TENTATIVE = 6,
    STATUS_DUPLICATE,
    STATUS_OPTIMISTIC
};
enum {
    STORAGE_VOLATILE = 2,
    STORAGE_PERMANENT = 4
};

static bool is_ipv6_link_local(const struct rd_link_address *address)
{
    return address->local.family == AF_INET6 && rd_addr_is_link_local(&address->local);
}

static const void *ipv4_address_after(void *context, struct rd_oid *index)
{
    struct kernel_mibs *mibs = context;
    const struct rd_link_address *address;
    struct mib_key key = {0};
    struct rd_addr from;

    mib_key_bytes(&key, 4);
    if (!mib_key_after(&key, index))
        return NULL;
    from = mib_key_addr(&key, 0, AF_INET);
    address = rd_mirror_seek_address(mibs->mirror, &from, 0);
    if (!address || address->local.family != AF_INET)
        return NULL;
    index->length = 0;
    mib_append_ipv4(index, mib_ipv4(&address->local));
    return address;
}

static void ipv4_address_cell(void *context, const void *row, unsigned column,
                              struct rd_snmp_value *value)
{
    const struct rd_link_address *address = row;

    switch (column) {
    case AD_ENT_ADDR:
        return rd_snmp_ipv4(value, mib_ipv4(&address->local));
    case AD_ENT_IF_INDEX:
        return rd_snmp_integer(value, address->link);
    case AD_ENT_NET_MASK:
        return rd_snmp_ipv4(value, mib_netmask(address->network.length));
    case AD_ENT_BCAST_ADDR:
        return rd_snmp_integer(value, mib_ipv4(&address->broadcast) & 1);
    case AD_ENT_REASM_MAX_SIZE:
        return rd_snmp_integer(value, UINT16_MAX);
    }
}

static void offer(struct kernel_mibs *mibs, struct mib_search *search, struct address_row row,
                  uint32_t zone)
{
    struct rd_oid index;

    index.length = 0;
    mib_append_inet(&index, row.is_broadcast ? &row.address->broadcast : &row.address->local, zone);
    if (mib_offer(search, &index, false))
        mibs->address = row;
}

static void search_family(struct kernel_mibs *mibs, struct mib_search *search, int family)
{
    const struct rd_link_address *address;
    struct mib_key key = {0};
    unsigned at = mib_key_inet(&key, family == AF_INET ? INET_IPV4 : INET_IPV6);
    struct rd_btree_cursor broadcast;
    struct rd_addr from;

    if (!mib_key_after(&key, search->after))
        return;
    from = mib_key_addr(&key, at, family);
    address = rd_mirror_seek_address(mibs->mirror, &from, 0);
    if (address && address->local.family == family)
        offer(mibs, search, (struct address_row){address, false}, 0);
    if (family == AF_INET &&
        rd_btree_seek(&mibs->broadcasts,
                      (uint64_t[BROADCAST_KEY_WORDS]){(uint64_t)mib_ipv4(&from) << 32}, &broadcast))
        offer(mibs, search, (struct address_row){broadcast.value->pointer, true}, 0);
}

static void search_zoned(struct kernel_mibs *mibs, struct mib_search *search)
{
    static const struct rd_addr first_link_local = {AF_INET6, {0xfe, 0x80}};
    const struct rd_link_address *address;
    struct mib_key key = {0};
    unsigned at = mib_key_inet(&key, INET_IPV6Z);
    struct rd_addr from;

    if (!mib_key_after(&key, search->after))
        return;
    from = mib_key_addr(&key, at, AF_INET6);
    address = rd_addr_compare(&from, &first_link_local) < 0
                  ? rd_mirror_seek_address(mibs->mirror, &first_link_local, 0)
                  : rd_mirror_seek_address(mibs->mirror, &from, mib_key_zone(&key, at));
    for (; !search->found && address && is_ipv6_link_local(address);
         address = rd_mirror_next_address(mibs->mirror, address))
        if (address != rd_mirror_seek_address(mibs->mirror, &address->local, 0))
            offer(mibs, search, (struct address_row){address, false}, address->link);
}

static const void *address_after(void *context, struct rd_oid *index)
{
    struct kernel_mibs *mibs = context;
    struct mib_search search = {.after = index};

    search_family(mibs, &search, AF_INET);
    if (!search.found)
        search_family(mibs, &search, AF_INET6);
    if (!search.found)
        search_zoned(mibs, &search);
    return mib_result(&search, index, &mibs->address);
}

/* Points at the prefix's row in ipAddressPrefixTable. */
static void prefix_pointer(const struct rd_link_address *address, struct rd_snmp_value *value)
{
    struct rd_oid pointer = {10, {1, 3, 6, 1, 2, 1, 4, 32, 1, 5}};
    struct rd_prefix prefix = rd_prefix_of(&address->local, address->network.length);

    rd_oid_append(&pointer, address->link);
    mib_append_inet(&pointer, &prefix.addr, 0);
    rd_oid_append(&pointer, prefix.length);
    rd_snmp_oid(value, &pointer);
}

static int origin_of(const struct rd_link_address *address)
{
    bool permanent = address->flags & IFA_F_PERMANENT;

    if (address->local.family == AF_INET)
        return permanent ? ORIGIN_MANUAL : ORIGIN_DHCP;
    if (address->flags & (IFA_F_TEMPORARY | IFA_F_STABLE_PRIVACY))
        return ORIGIN_RANDOM;
    return permanent && !is_ipv6_link_local(address) ? ORIGIN_MANUAL : ORIGIN_LINK_LAYER;
}

static int status_of(const struct rd_link_address *address)
{
    if (address->flags & IFA_F_DADFAILED)
        return STATUS_DUPLICATE;
    if (address->flags & IFA_F_OPTIMISTIC)
        return STATUS_OPTIMISTIC;
    if (address->flags & IFA_F_TENTATIVE)
        return STATUS_TENTATIVE;
    return address->flags & IFA_F_DEPRECATED ? STATUS_DEPRECATED : STATUS_PREFERRED;
}

static void address_cell(void *context, const void *pointer, unsigned column,
                         struct rd_snmp_value *value)
{
    struct kernel_mibs *mibs = context;
    const struct address_row *row = pointer;
    const struct rd_link_address *address = row->address;

    switch (column) {
    case ADDRESS_IF_INDEX:
        return rd_snmp_integer(value, address->link);
    case ADDRESS_TYPE:
        return rd_snmp_integer(value, row->is_broadcast ? TYPE_BROADCAST : TYPE_UNICAST);
    case ADDRESS_PREFIX:
        return prefix_pointer(address, value);
    case ADDRESS_ORIGIN:
        return rd_snmp_integer(value, origin_of(address));
    case ADDRESS_STATUS:
        return rd_snmp_integer(value, status_of(address));
    case ADDRESS_CREATED:
        return rd_snmp_ticks(value, rd_agentx_timestamp(mibs->agent, address->created));
    case ADDRESS_LAST_CHANGED:
        return rd_snmp_ticks(value, rd_agentx_timestamp(mibs->agent, address->changed));
    case ADDRESS_ROW_STATUS:
        return rd_snmp_integer(value, ROW_ACTIVE);
    case ADDRESS_STORAGE_TYPE:
        return rd_snmp_integer(value,
                               is_ipv6_link_local(address) ? STORAGE_PERMANENT : STORAGE_VOLATILE);
    }
}

void ip_mib_serve(struct kernel_mibs *mibs)
{
    static const struct rd_snmp_table ip_addr_table = {
        "1.3.6.1.2.1.4.20", RD_SNMP_COLUMNS(AD_ENT_ADDR, AD_ENT_REASM_MAX_SIZE), NULL,
        ipv4_address_after, ipv4_address_cell};
    static const struct rd_snmp_table ip_address_table = {
        "1.3.6.1.2.1.4.34", RD_SNMP_COLUMNS(ADDRESS_IF_INDEX, ADDRESS_STORAGE_TYPE), NULL,
        address_after, address_cell};

    rd_btree_init(&mibs->broadcasts, BROADCAST_KEY_WORDS);
    rd_agentx_add_table(mibs->agent, &ip_addr_table, mibs);
    rd_agentx_add_table(mibs->agent, &ip_address_table, mibs);
}

void ip_mib_address_changed(void *context, const struct rd_link_address *address, bool present)
{
    struct kernel_mibs *mibs = context;
    /* The mirror tells an address from its twins on a link by its network. */
    uint64_t key[BROADCAST_KEY_WORDS] = {
        (uint64_t)mib_ipv4(&address->broadcast) << 32 | address->link,
        (uint64_t)mib_ipv4(&address->local) << 32 | mib_ipv4(&address->network.addr),
        address->network.length};

    if (!mib_ipv4(&address->broadcast))
        return;
    if (present)
        rd_btree_insert(&mibs->broadcasts, key)->pointer = (void *)address;
    else
        rd_btree_remove(&mibs->broadcasts, key, NULL);
}
