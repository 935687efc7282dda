/* The AgentX wire format (RFC 2741, sections 5 and 6). We read both byte orders and write network
 * order. */
#ifndef RONDO_AGENTX_PDU_H
#define RONDO_AGENTX_PDU_H

#include "snmp/agentx/agentx.h"

#define AGENTX_VERSION 1
#define AGENTX_HEADER_SIZE 20

enum agentx_type {
    AGENTX_OPEN = 1,
    AGENTX_CLOSE,
    AGENTX_REGISTER,
    AGENTX_GET = 5,
    AGENTX_GET_NEXT,
    AGENTX_GET_BULK,
    AGENTX_TEST_SET,
    AGENTX_COMMIT_SET,
    AGENTX_UNDO_SET,
    AGENTX_CLEANUP_SET,
    AGENTX_NOTIFY,
    AGENTX_PING,
    AGENTX_RESPONSE = 18,
};

enum agentx_flag {
    AGENTX_NON_DEFAULT_CONTEXT = 0x08,
    AGENTX_NETWORK_BYTE_ORDER = 0x10,
};

enum agentx_error {
    AGENTX_NO_ERROR = 0,
    AGENTX_GENERAL_ERROR = 5,
    AGENTX_COMMIT_FAILED = 14,
    AGENTX_UNDO_FAILED = 15,
    AGENTX_NOT_WRITABLE = 17,
    AGENTX_NOT_OPEN = 257,
    AGENTX_UNSUPPORTED_CONTEXT = 262,
    AGENTX_DUPLICATE_REGISTRATION = 263,
    AGENTX_PARSE_ERROR = 266,
};

enum agentx_close_reason {
    AGENTX_REASON_NONE = 0, /* ours: hang up without a Close */
    AGENTX_REASON_PARSE_ERROR = 2,
    AGENTX_REASON_TIMEOUTS = 4,
    AGENTX_REASON_SHUTDOWN = 5,
};

enum agentx_value_type {
    AGENTX_INTEGER = 2,
    AGENTX_OCTETS = 4,
    AGENTX_NULL,
    AGENTX_OID,
    AGENTX_IP_ADDRESS = 64,
    AGENTX_COUNTER32,
    AGENTX_GAUGE32,
    AGENTX_TIME_TICKS,
    AGENTX_OPAQUE,
    AGENTX_COUNTER64 = 70,
    AGENTX_NO_SUCH_OBJECT = 128,
    AGENTX_NO_SUCH_INSTANCE,
    AGENTX_END_OF_MIB_VIEW,
};

struct agentx_header {
    uint8_t version, type, flags;
    uint32_t session, transaction, packet, payload_size;
};

/* A cursor over a PDU's payload, in that PDU's byte order. */
struct agentx_reader {
    struct rd_reader bytes;
    bool swapped;
};

struct rd_snmp_value {
    uint16_t type; /* 0 until it is set */
    struct rd_buf encoded;
};

struct agentx_header agentx_read_header(const uint8_t bytes[AGENTX_HEADER_SIZE]);
struct agentx_reader agentx_payload(const struct agentx_header *header, const uint8_t *pdu);
uint16_t agentx_read16(struct agentx_reader *reader);
uint32_t agentx_read32(struct agentx_reader *reader);
/* Returns the OID's include flag. */
bool agentx_read_oid(struct agentx_reader *reader, struct rd_oid *oid);
/* Whether a request's payload is whole, and of a type that a subagent can be sent. */
bool agentx_is_well_formed(const struct agentx_header *request, struct agentx_reader payload);
/* Reads the context, if this request has one. It is empty for the default. */
struct rd_reader agentx_read_context(const struct agentx_header *request,
                                     struct agentx_reader *payload);

/* Appends a header, and returns where it starts for agentx_end_pdu(). */
size_t agentx_begin_pdu(struct rd_buf *out, const struct agentx_header *header);
void agentx_end_pdu(struct rd_buf *out, size_t start);
/* NULL is the null OID. */
void agentx_put_oid(struct rd_buf *out, const struct rd_oid *oid);
void agentx_put_octets(struct rd_buf *out, const void *bytes, size_t size);
void agentx_put_varbind(struct rd_buf *out, const struct rd_oid *name,
                        const struct rd_snmp_value *value);
/* Starts a value of this type, with no content. */
struct rd_buf *agentx_value_reset(struct rd_snmp_value *value, uint16_t type);

bool agentx_oid_starts_with(const struct rd_oid *oid, const struct rd_oid *prefix);
/* Appends the numbers of `other` from position `from`, at most its length, on. */
void agentx_oid_extend(struct rd_oid *oid, const struct rd_oid *other, unsigned from);

#endif
