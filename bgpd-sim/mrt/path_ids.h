/*
 * Tells whether a recorded UPDATE has add-path identifiers, when its subtype cannot be trusted.
 * Writers from before RFC 8050 had only the plain subtypes, and some mark a whole session for the
 * sake of one family. An OPEN says what is possible; but the recorder's own is seldom there, so an
 * offer may have been declined. Among the possible readings, the prefixes decide.
 */
#ifndef BGP_MRT_PATH_IDS_H
#define BGP_MRT_PATH_IDS_H

#include <rondo/base/btree.h>

#include "bgpd-sim/wire/update.h"

/* Zero to begin with. */
struct bgp_mrt_path_ids {
    struct rd_btree sessions; /* by the peer's address */
};

/* Takes note of the body of an OPEN from `peer`, or with `sent` to it. */
void bgp_mrt_path_ids_open(struct bgp_mrt_path_ids *ids, const struct rd_addr *peer,
                           struct bgp_bytes body, bool sent);
/* As bgp_update_decode(), but `format.add_path` is only what the subtype claims. */
void bgp_mrt_path_ids_decode(struct bgp_mrt_path_ids *ids, const struct rd_addr *peer,
                             struct bgp_update *update, struct bgp_bytes body,
                             struct bgp_wire_format format, struct bgp_scratch *scratch);
void bgp_mrt_path_ids_free(struct bgp_mrt_path_ids *ids);

#endif
