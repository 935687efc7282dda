#include "bgpd-sim/wire/refresh.h"

#include <rondo/base/reader.h>

#include "bgpd-sim/wire/message.h"

#define INVALID_LENGTH 1

void bgp_refresh_write(struct rd_buf *out, struct bgp_refresh refresh)
{
    size_t start = bgp_message_begin(out, BGP_ROUTE_REFRESH);

    rd_buf_put16(out, bgp_families[refresh.family].afi);
    rd_buf_put8(out, refresh.subtype);
    rd_buf_put8(out, bgp_families[refresh.family].safi);
    bgp_message_end(out, start);
}

bool bgp_refresh_read(struct bgp_bytes body, bool enhanced, struct bgp_refresh *refresh,
                      struct bgp_error *error)
{
    struct rd_reader reader = rd_reader_of(body.data, body.size);
    uint16_t afi = rd_read16(&reader);
    uint8_t subtype = rd_read8(&reader);

    refresh->family = bgp_family_from_wire(afi, rd_read8(&reader));
    /* Without RFC 7313 that byte is reserved, and ignored. */
    refresh->subtype = enhanced ? subtype : BGP_REFRESH_REQUEST;
    if (body.size != 4 &&
        (refresh->subtype == BGP_REFRESH_BEGIN || refresh->subtype == BGP_REFRESH_END))
        *error = (struct bgp_error){BGP_ERROR_ROUTE_REFRESH, INVALID_LENGTH, bgp_message_of(body)};
    else if (reader.failed)
        *error = (struct bgp_error){BGP_ERROR_HEADER,
                                    BGP_HEADER_BAD_LENGTH,
                                    {bgp_message_of(body).data + BGP_MARKER_SIZE, 2}};
    else
        return true;
    return false;
}
