/* Acting on UPDATE and ROUTE-REFRESH messages, as far as the slice allows. */
#ifndef BGP_RIB_RECEIVE_H
#define BGP_RIB_RECEIVE_H

#include "bgpd-sim/rib/read_ahead.h"

enum bgp_receipt {
    BGP_RECEIVED,
    BGP_UNFINISHED, /* offer the message again in another callback */
    BGP_REFUSED     /* end the session with `error` */
};

/* One message's way through routing. */
struct bgp_reception {
    struct bgp_peer *peer;
    size_t done; /* the bytes of its prefixes that have been acted on; 0 to begin with */
    struct bgp_error error;
};

/* `message` is the first of those in `input`. Its prefixes go through policy one at a time. */
enum bgp_receipt bgp_receive_message(struct bgp_reception *reception, struct bgp_bytes message,
                                     struct bgp_bytes input, struct bgp_read_ahead *ahead);

/* backlog.c: forgets the messages that wait, when the session has ended. */
void bgp_backlog_drop(struct bgp_peer *peer);

#endif
