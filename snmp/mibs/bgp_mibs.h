/* BGP4-MIB and BGP4V2-MIB, answered from a live router. */
#ifndef RONDO_SNMP_MIBS_BGP_MIBS_H
#define RONDO_SNMP_MIBS_BGP_MIBS_H

#include "bgpd-sim/observe.h"
#include "snmp/mibs/index.h"

/* The context of every table. */
struct bgp_mibs {
    struct event_loop *loop;
    struct rd_agentx *agent;
    const struct bgp_router *router;

    /* Scratch space for the row that is being read. */
    struct bgp_peer_view peer;
    enum bgp_family family;
    struct bgp_path_key path;
};

/* Add the tables to the subagent. */
void bgp4_mib_serve(struct bgp_mibs *mibs);
void bgp4v2_mib_serve(struct bgp_mibs *mibs);
/* The peer has entered Established, or left it. */
void bgp4_mib_notify(struct bgp_mibs *mibs, const struct bgp_peer_view *peer);
void bgp4v2_mib_notify(struct bgp_mibs *mibs, const struct bgp_peer_view *peer);

typedef void bgp_mibs_path_index(const struct bgp_path_key *path, struct rd_oid *index);
/* Searches the paths from `from` on, and leaves the one it finds in `mibs->path`. */
void bgp_mibs_search_paths(struct bgp_mibs *mibs, struct mib_search *search, struct rd_prefix from,
                           bgp_mibs_path_index *index_of);
/* Whole seconds since an instant; 0 if it is zero, for never. */
uint32_t bgp_mibs_seconds_since(const struct bgp_mibs *mibs, rd_time instant);
/* Sets an AS path of at most `limit` bytes, with numbers `width` bytes wide, cut between numbers.
 */
void bgp_mibs_as_path(struct rd_snmp_value *value, struct bgp_bytes path, unsigned width,
                      size_t limit);
/* AS_TRANS stands in for a number that does not fit. */
uint16_t bgp_mibs_narrow_as(uint32_t as);

#endif
