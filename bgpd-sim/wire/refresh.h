/* ROUTE-REFRESH (RFC 2918), and the markers of RFC 7313. */
#ifndef BGP_WIRE_REFRESH_H
#define BGP_WIRE_REFRESH_H

#include "bgpd-sim/wire/protocol.h"

enum bgp_refresh_subtype {
    BGP_REFRESH_REQUEST,
    BGP_REFRESH_BEGIN,
    BGP_REFRESH_END
};

struct bgp_refresh {
    enum bgp_family family; /* BGP_FAMILIES for one that we do not carry */
    uint8_t subtype;        /* may be unknown */
};

/* Appends the whole message. */
void bgp_refresh_write(struct rd_buf *out, struct bgp_refresh refresh);
/* Reads a body that is still behind its header. `enhanced`: RFC 7313 was negotiated. */
bool bgp_refresh_read(struct bgp_bytes body, bool enhanced, struct bgp_refresh *refresh,
                      struct bgp_error *error);

#endif
