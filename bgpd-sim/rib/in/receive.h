/* What comes in: UPDATEs and the markers of a refresh. See struct bgp_consumer. */
#ifndef BGP_RIB_IN_RECEIVE_H
#define BGP_RIB_IN_RECEIVE_H

#include "bgpd-sim/session/consumer.h"

enum bgp_receipt bgp_receive_update(struct bgp_reception *reception, struct bgp_update *update,
                                    struct bgp_bytes body);
enum bgp_receipt bgp_receive_marker(struct bgp_peer *peer, struct bgp_refresh marker);
/* Fetches what these UPDATEs will look up. */
void bgp_receive_prefetch(const struct bgp_peer *peer, const struct bgp_update *updates,
                          unsigned count);

#endif
