/* What the MIBs share: addresses inside indexes, and picking the next row from a few candidates. */
#ifndef RONDO_SNMP_MIBS_INDEX_H
#define RONDO_SNMP_MIBS_INDEX_H

#include <rondo/base/addr.h>

#include "snmp/agentx/agentx.h"

/* InetAddressType (RFC 4001). */
enum inet_type {
    INET_UNKNOWN,
    INET_IPV4,
    INET_IPV6,
    INET_IPV6Z = 4,
};

#define ROW_ACTIVE 1 /* RowStatus */
#define MIB_KEY_MAX 32

/* The shape of the leading, fixed part of an index, and one value of it. */
struct mib_key {
    unsigned count;
    struct rd_oid_range ranges[MIB_KEY_MAX];
    uint32_t ids[MIB_KEY_MAX];
};

/* Add to the shape: a number; some bytes; an InetAddress with its type. Each returns where its
 * value starts. */
unsigned mib_key_number(struct mib_key *key, uint32_t least, uint32_t most);
unsigned mib_key_bytes(struct mib_key *key, unsigned count);
unsigned mib_key_inet(struct mib_key *key, enum inet_type type);
/* Sets the key to the least strictly after `index`. For keys that are a whole index. */
bool mib_key_after(struct mib_key *key, const struct rd_oid *index);
/* Sets the key to the least whose rows may come after `index`. For keys that more follows. */
bool mib_key_from(struct mib_key *key, const struct rd_oid *index);
/* Read the value: an address, and the zone that follows the address of an INET_IPV6Z. */
struct rd_addr mib_key_addr(const struct mib_key *key, unsigned at, int family);
uint32_t mib_key_zone(const struct mib_key *key, unsigned at);

enum inet_type mib_inet_type(const struct rd_addr *address, uint32_t zone);
/* Appends an InetAddressType and an InetAddress, with its length. `zone` may be 0. */
void mib_append_inet(struct rd_oid *index, const struct rd_addr *address, uint32_t zone);
/* Sets an InetAddress. */
void mib_inet_value(struct rd_snmp_value *value, const struct rd_addr *address, uint32_t zone);
/* An IPv4 address in host order; 0 for any other. */
uint32_t mib_ipv4(const struct rd_addr *address);
void mib_append_ipv4(struct rd_oid *index, uint32_t address);
uint32_t mib_netmask(unsigned length);

/* Finds the least index after `after` among those offered. */
struct mib_search {
    const struct rd_oid *after;
    bool found;
    bool unfinished; /* `best` is no row, but how far the search has come */
    struct rd_oid best;
};

/* True if the candidate is now the best. Of two with one index, the second wins if `preferred`. */
bool mib_offer(struct mib_search *search, const struct rd_oid *candidate, bool preferred);
/* Ends a `row_after`: sets `index` and returns `row` or RD_SNMP_UNFINISHED; or returns NULL. */
const void *mib_result(const struct mib_search *search, struct rd_oid *index, const void *row);

#endif
