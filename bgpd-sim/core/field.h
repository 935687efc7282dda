/* What a row of peer_settings.def or router_settings.def can say about a member of a struct. */
#ifndef BGP_CORE_FIELD_H
#define BGP_CORE_FIELD_H

#include <rondo/base/addr.h>

enum bgp_switch {
    BGP_UNSET,
    BGP_ON,
    BGP_OFF
};

/* Neither of these two has padding, so they compare as bytes. */
struct bgp_optional {
    uint32_t set, value;
};

struct bgp_remote_as {
    enum {
        BGP_AS_UNSET,
        BGP_AS_NUMBER,
        BGP_AS_INTERNAL,
        BGP_AS_EXTERNAL,
        BGP_AS_AUTO
    } kind;
    uint32_t number;
};

/* The types, and what each is in C. */
enum bgp_field_type {
    BGP_FIELD_BOOL,
    BGP_FIELD_SWITCH,
    BGP_FIELD_U8,
    BGP_FIELD_U16,
    BGP_FIELD_U32,
    BGP_FIELD_DOTTED,
    BGP_FIELD_OPTIONAL,
    BGP_FIELD_TEXT,
    BGP_FIELD_ADDRESS,
    BGP_FIELD_PREFIX,
    BGP_FIELD_ROLE,
    BGP_FIELD_REMOTE_AS
};

#define BGP_TYPE_BOOL bool
#define BGP_TYPE_SWITCH uint8_t /* enum bgp_switch; in effective settings plain 0 or 1 */
#define BGP_TYPE_U8 uint8_t
#define BGP_TYPE_U16 uint16_t
#define BGP_TYPE_U32 uint32_t
#define BGP_TYPE_DOTTED uint32_t /* written as an IPv4 address */
#define BGP_TYPE_OPTIONAL struct bgp_optional
#define BGP_TYPE_TEXT const char *
#define BGP_TYPE_ADDRESS struct rd_addr
#define BGP_TYPE_ROLE uint8_t /* enum bgp_role */
#define BGP_TYPE_REMOTE_AS struct bgp_remote_as

enum bgp_field_flag {
    /* A change ends the session. Of several reasons, the first here is the one that is shown. */
    BGP_RESETS_LOCAL_AS = 1 << 0,
    BGP_RESETS_SOURCE = 1 << 1,
    BGP_RESETS_HOPS = 1 << 2,
    BGP_RESETS_EBGP_HOPS = 1 << 3, /* unless it is iBGP */
    BGP_RESETS_TRANSPORT = 1 << 4,
    BGP_RESETS_V6ONLY = 1 << 5,
    BGP_RESETS_CAPABILITY = 1 << 6,
    BGP_RESETS_FAMILIES = 1 << 7,

    /* A change keeps the session, and... */
    BGP_IMPORTS = 1 << 8,     /* takes the routes through the inbound checks again */
    BGP_REFRESHES = 1 << 9,   /* asks the neighbor for them again */
    BGP_RECOUNTS = 1 << 10,   /* enforces maximum-prefix */
    BGP_LIFTS_HOLD = 1 << 11, /* lets a session that maximum-prefix holds down start again */
    BGP_SELECTS = 1 << 12,    /* selects every best path again */
    BGP_EXPORTS = 1 << 13,    /* exports again; only neighbors that agree on it share UPDATEs */
    BGP_INHERITS =
        1 << 14, /* of a router's: is brought to each neighbor, whose default it may be */

    BGP_PART = 1 << 15, /* inherited together with the row above */
    BGP_NOT_INHERITED = 1 << 16,
    BGP_NEGATABLE = 1 << 17, /* `no` turns a switch off even if its group or its default is on */
    BGP_EBGP_ONLY =
        1 << 18, /* refused on the other kind of neighbor, and dropped if it becomes one */
    BGP_IBGP_ONLY = 1 << 19,
};

/* A table of these ends with a size of 0. */
struct bgp_field {
    const char *leaf; /* NULL if the configuration has no word for it */
    uint8_t type, size;
    uint16_t offset;
    uint32_t flags;
};

#define BGP_FIELD(holder, leaf, type, member, flags)                                           \
    {                                                                                          \
        leaf, BGP_FIELD_##type, sizeof(((holder *)0)->member), offsetof(holder, member), flags \
    }

#endif
