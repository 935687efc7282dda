/* Applies MRT records to a router's table. A record that cannot be read costs only itself. */
#ifndef BGP_MRT_REPLAY_H
#define BGP_MRT_REPLAY_H

#include "bgpd-sim/core/instance.h"
#include "bgpd-sim/mrt/path_ids.h"

#define MRT_KINDS_NAMED 6

/* Skipped records, and the first few kinds of them: an AFI and SAFI, or a type and subtype. */
struct bgp_mrt_skipped {
    uint64_t total;
    struct bgp_mrt_kind {
        uint16_t major, minor;
        uint64_t count;
    } kinds[MRT_KINDS_NAMED];
};

struct bgp_mrt_counts {
    uint64_t records, routes, withdrawals, session_losses;
    /* Records that were left out, wholly or in part. */
    struct bgp_mrt_skipped other_families, other_types;
    uint64_t other_peers, malformed;
    uint64_t first_malformed; /* the record's number, from 1 */
    const char *first_problem;
};

/* Set `router`, and `only_peer` if one is wanted; the rest starts as zero. */
struct bgp_mrt_replay {
    struct bgp_router *router;
    struct rd_addr only_peer;
    bool met_peer;
    struct bgp_mrt_counts counts;
    struct rd_buf peers; /* the last PEER_INDEX_TABLE */
    struct bgp_mrt_path_ids path_ids;
    /* A RIB record may be large, so its entries are taken one at a time. */
    struct {
        struct rd_reader entries;
        unsigned left;
        struct rd_prefix prefix;
        uint32_t path_id;
        bool entries_have_ids;
    } rib;
};

/* Applies a record. Then call bgp_mrt_replay_entry() while `rib.left`, and keep `body` so long. */
void bgp_mrt_replay_record(struct bgp_mrt_replay *replay, uint16_t type, uint16_t subtype,
                           struct rd_reader body);
void bgp_mrt_replay_entry(struct bgp_mrt_replay *replay);
void bgp_mrt_replay_free(struct bgp_mrt_replay *replay);

#endif
