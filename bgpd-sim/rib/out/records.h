/*
 * The attributes that each update group advertises for each slot, recorded once for all groups.
 *
 * The table keeps a few columns, each with at most one attribute set for a slot and the number of
 * groups that send it. A group keeps only the column's number, a bit of it in each of a few sets.
 * Those are empty for column 0, so where groups differ only in what they leave out, as a route
 * server's do, a group keeps only the set of its slots. A group that finds every column taken by
 * other attributes keeps its own.
 */
#ifndef BGP_RIB_OUT_RECORDS_H
#define BGP_RIB_OUT_RECORDS_H

#include "bgpd-sim/rib/out/dense.h"
#include "bgpd-sim/rib/table/state.h"

#define BGP_COLUMN_BITS 4
#define BGP_COLUMNS ((1 << BGP_COLUMN_BITS) - 1)

/* One group's share. All zeroes is empty, and an empty one holds no memory. */
struct bgp_records {
    struct bgp_dense_set present;
    struct bgp_variants *variants; /* NULL while everything is in column 0 */
    uint32_t count;
    bool by_path; /* its slots are add-path's, and so have columns of their own */
};

/* Works on one word of slots at a time. A table may have only one open. */
struct bgp_recorder {
    struct bgp_table *table;
    struct bgp_records *records;
    uint32_t index; /* of that word, or BGP_NO_ID */
    unsigned column_limit;
    bool altered;
    uint64_t present, column_bits[BGP_COLUMN_BITS];
    struct bgp_column *columns[BGP_COLUMNS];
};

void bgp_recorder_open(struct bgp_recorder *recorder, struct bgp_table *table,
                       struct bgp_records *records);
/* Only then is `records->present` up to date. */
void bgp_recorder_close(struct bgp_recorder *recorder);
/* Borrowed; NULL if the slot has no record. */
struct bgp_attrs *bgp_recorder_get(struct bgp_recorder *recorder, uint32_t slot);

enum bgp_record_change {
    BGP_RECORD_SAME,
    BGP_RECORD_ADDED,
    BGP_RECORD_REPLACED,
    BGP_RECORD_REMOVED
};

/* NULL removes the slot's record. */
enum bgp_record_change bgp_recorder_set(struct bgp_recorder *recorder, uint32_t slot,
                                        struct bgp_attrs *attrs);

#endif
