/*
 * SNMP values and tables. A daemon serves a table from its live data by saying which row has an
 * index and which row follows one; the library does the rest of GET, GETNEXT and GETBULK.
 */
#ifndef RONDO_AGENTX_TABLE_H
#define RONDO_AGENTX_TABLE_H

#include <rondo/base/api.h>

RD_BEGIN_DECLS

#define RD_OID_MAX 128

/* An object identifier, or the part of one that is a row's index. */
struct rd_oid {
    unsigned length;
    uint32_t ids[RD_OID_MAX];
};

/* Parses "1.3.6.1", with or without a leading dot. False if it is not that. */
bool rd_oid_parse(const char *text, struct rd_oid *oid);
/* Negative, zero or positive, in the order of a walk. */
int rd_oid_compare(const struct rd_oid *a, const struct rd_oid *b);
/* Append one number, or one for each byte. What would pass RD_OID_MAX is left out. */
void rd_oid_append(struct rd_oid *oid, uint32_t id);
void rd_oid_append_bytes(struct rd_oid *oid, const void *bytes, size_t size);

/* The values that one number of an index can take. */
struct rd_oid_range {
    uint32_t least, most;
};

/*
 * A manager may ask for what follows any index: one that is cut short, too long or out of range.
 * For indexes made of `count` numbers within `ranges`, this sets `key` to the least that is
 * strictly after `index`, so the answer is the first row at or after `key`. False if there is none.
 */
bool rd_oid_successor(const struct rd_oid *index, const struct rd_oid_range *ranges, unsigned count,
                      uint32_t *key);

/* Where a value goes. Each call below sets it, and copies what it is given. */
struct rd_snmp_value;

/* Longer strings are cut to this. */
#define RD_SNMP_MAX_OCTETS 65535

void rd_snmp_integer(struct rd_snmp_value *value, int32_t number);
/* Gauge32 or Unsigned32. A larger number sticks at the maximum. */
void rd_snmp_gauge(struct rd_snmp_value *value, uint64_t number);
/* Counter32. A larger number wraps. */
void rd_snmp_counter(struct rd_snmp_value *value, uint64_t number);
void rd_snmp_counter64(struct rd_snmp_value *value, uint64_t number);
/* TimeTicks: hundredths of a second. */
void rd_snmp_ticks(struct rd_snmp_value *value, uint32_t ticks);
/* TruthValue. */
void rd_snmp_truth(struct rd_snmp_value *value, bool truth);
/* IpAddress, from a number in host order. */
void rd_snmp_ipv4(struct rd_snmp_value *value, uint32_t address);
void rd_snmp_octets(struct rd_snmp_value *value, const void *bytes, size_t size);
/* At most `limit` bytes of UTF-8 text, cut between characters. NULL is empty. */
void rd_snmp_text(struct rd_snmp_value *value, const char *text, size_t limit);
/* An OBJECT IDENTIFIER; NULL is zeroDotZero. */
void rd_snmp_oid(struct rd_snmp_value *value, const struct rd_oid *oid);

/* The set of columns from `first` to `last`, which lie in 1 to 63. Join sets with |. */
#define RD_SNMP_COLUMNS(first, last) ((UINT64_MAX << (first)) & (UINT64_MAX >> (63 - (last))))

/*
 * What `row_after` returns in place of a long search, having moved `index` forward over a stretch
 * that has no row, its end included. It is asked again from there after the loop has turned.
 */
#define RD_SNMP_UNFINISHED ((const void *)-1)

/*
 * A row is any other pointer but NULL. It is used only for `cell`, straight after the call that
 * gave it, so it may point to scratch space. None of the three may call the subagent, except for
 * timestamps.
 */
struct rd_snmp_table {
    const char *oid; /* of the table, not of its entry */
    uint64_t columns;
    /* The row with exactly this index, or NULL. Without this call, `row_after` finds it. */
    const void *(*row)(void *context, const struct rd_oid *index);
    /* The first row strictly after `index`, which it replaces with that row's; or NULL. */
    const void *(*row_after)(void *context, struct rd_oid *index);
    /* Sets `value`, or leaves it alone if the row has no such cell. A walk passes over those in one
     * go. */
    void (*cell)(void *context, const void *row, unsigned column, struct rd_snmp_value *value);
};

/* Sets the value of a scalar, or leaves it alone if there is none now. */
typedef void rd_snmp_scalar(void *context, struct rd_snmp_value *value);

RD_END_DECLS

#endif
