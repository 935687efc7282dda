#include "snmp/mibs/index.h"

#include <string.h>

#define ZONE_BYTES 4

unsigned mib_key_number(struct mib_key *key, uint32_t least, uint32_t most)
{
    key->ranges[key->count] = (struct rd_oid_range){least, most};
    return key->count++;
}

unsigned mib_key_bytes(struct mib_key *key, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        mib_key_number(key, 0, UINT8_MAX);
    return key->count - count;
}

static unsigned inet_size(enum inet_type type)
{
    static const uint8_t sizes[] = {
        [INET_IPV4] = 4, [INET_IPV6] = 16, [INET_IPV6Z] = 16 + ZONE_BYTES};

    return sizes[type];
}

unsigned mib_key_inet(struct mib_key *key, enum inet_type type)
{
    mib_key_number(key, type, type);
    mib_key_number(key, inet_size(type), inet_size(type));
    return mib_key_bytes(key, inet_size(type));
}

bool mib_key_after(struct mib_key *key, const struct rd_oid *index)
{
    return rd_oid_successor(index, key->ranges, key->count, key->ids);
}

bool mib_key_from(struct mib_key *key, const struct rd_oid *index)
{
    for (unsigned i = 0; i < key->count; i++) {
        if (i == index->length || index->ids[i] < key->ranges[i].least ||
            index->ids[i] > key->ranges[i].most)
            return mib_key_after(key, index);
        key->ids[i] = index->ids[i];
    }
    return true;
}

struct rd_addr mib_key_addr(const struct mib_key *key, unsigned at, int family)
{
    struct rd_addr address = {.family = family};

    for (unsigned i = 0; i < rd_family_bytes(family); i++)
        address.bytes[i] = key->ids[at + i];
    return address;
}

uint32_t mib_key_zone(const struct mib_key *key, unsigned at)
{
    struct rd_addr zone = mib_key_addr(key, at + 16, AF_INET);

    return rd_addr_number(&zone);
}

enum inet_type mib_inet_type(const struct rd_addr *address, uint32_t zone)
{
    if (address->family == AF_INET6)
        return zone ? INET_IPV6Z : INET_IPV6;
    return address->family == AF_INET ? INET_IPV4 : INET_UNKNOWN;
}

static unsigned inet_bytes(const struct rd_addr *address, uint32_t zone, uint8_t *bytes)
{
    memcpy(bytes, address->bytes, 16);
    rd_store32(bytes + 16, zone);
    return inet_size(mib_inet_type(address, zone));
}

void mib_append_inet(struct rd_oid *index, const struct rd_addr *address, uint32_t zone)
{
    uint8_t bytes[16 + ZONE_BYTES];
    unsigned size = inet_bytes(address, zone, bytes);

    rd_oid_append(index, mib_inet_type(address, zone));
    rd_oid_append(index, size);
    rd_oid_append_bytes(index, bytes, size);
}

void mib_inet_value(struct rd_snmp_value *value, const struct rd_addr *address, uint32_t zone)
{
    uint8_t bytes[16 + ZONE_BYTES];

    rd_snmp_octets(value, bytes, inet_bytes(address, zone, bytes));
}

uint32_t mib_ipv4(const struct rd_addr *address)
{
    return address->family == AF_INET ? rd_addr_number(address) : 0;
}

void mib_append_ipv4(struct rd_oid *index, uint32_t address)
{
    rd_oid_append_bytes(index, rd_addr_ipv4(address).bytes, 4);
}

uint32_t mib_netmask(unsigned length)
{
    return length ? UINT32_MAX << (32 - length) : 0;
}

static void copy_oid(struct rd_oid *to, const struct rd_oid *from)
{
    to->length = from->length;
    memcpy(to->ids, from->ids, from->length * sizeof(*from->ids));
}

bool mib_offer(struct mib_search *search, const struct rd_oid *candidate, bool preferred)
{
    if (rd_oid_compare(candidate, search->after) <= 0 ||
        (search->found && rd_oid_compare(candidate, &search->best) >= (preferred ? 1 : 0)))
        return false;
    copy_oid(&search->best, candidate);
    search->found = true;
    return true;
}

const void *mib_result(const struct mib_search *search, struct rd_oid *index, const void *row)
{
    if (!search->found)
        return NULL;
    copy_oid(index, &search->best);
    return search->unfinished ? RD_SNMP_UNFINISHED : row;
}
