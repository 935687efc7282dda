/* Framing: where a message ends, and whether its header is sound (RFC 4271 6.1). */
#ifndef BGP_WIRE_MESSAGE_H
#define BGP_WIRE_MESSAGE_H

#include "bgpd-sim/wire/protocol.h"

enum bgp_header_subcode {
    BGP_HEADER_NOT_SYNCHRONIZED = 1,
    BGP_HEADER_BAD_LENGTH,
    BGP_HEADER_BAD_TYPE
};

enum bgp_frame {
    BGP_FRAME_WHOLE,
    BGP_FRAME_PARTIAL,
    BGP_FRAME_BAD
};

extern const uint8_t bgp_keepalive[BGP_HEADER_SIZE];

/* Finds the message at the start of `input`. An error's data points into `input`. */
enum bgp_frame bgp_message_frame(struct bgp_bytes input, bool extended, struct bgp_bytes *message,
                                 struct bgp_error *error);

static inline enum bgp_message_type bgp_message_type(struct bgp_bytes message)
{
    return (enum bgp_message_type)message.data[BGP_HEADER_SIZE - 1];
}
static inline struct bgp_bytes bgp_message_body(struct bgp_bytes message)
{
    return (struct bgp_bytes){message.data + BGP_HEADER_SIZE, message.size - BGP_HEADER_SIZE};
}
/* The reverse, for a body that is still behind its header. */
static inline struct bgp_bytes bgp_message_of(struct bgp_bytes body)
{
    return (struct bgp_bytes){body.data - BGP_HEADER_SIZE, body.size + BGP_HEADER_SIZE};
}

#endif
