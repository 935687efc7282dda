#include "snmp/agentx/pdu.h"

#include <string.h>

/* An OID that starts with this and one small number is sent without them. */
static const struct rd_oid internet = {4, {1, 3, 6, 1}};

uint16_t agentx_read16(struct agentx_reader *reader)
{
    uint16_t value = rd_read16(&reader->bytes);

    return reader->swapped ? __builtin_bswap16(value) : value;
}

uint32_t agentx_read32(struct agentx_reader *reader)
{
    uint32_t value = rd_read32(&reader->bytes);

    return reader->swapped ? __builtin_bswap32(value) : value;
}

struct agentx_header agentx_read_header(const uint8_t bytes[AGENTX_HEADER_SIZE])
{
    struct agentx_header header = {.version = bytes[0], .type = bytes[1], .flags = bytes[2]};
    struct agentx_reader reader = {rd_reader_of(bytes + 4, AGENTX_HEADER_SIZE - 4),
                                   !(header.flags & AGENTX_NETWORK_BYTE_ORDER)};

    header.session = agentx_read32(&reader);
    header.transaction = agentx_read32(&reader);
    header.packet = agentx_read32(&reader);
    header.payload_size = agentx_read32(&reader);
    return header;
}

struct agentx_reader agentx_payload(const struct agentx_header *header, const uint8_t *pdu)
{
    return (struct agentx_reader){rd_reader_of(pdu + AGENTX_HEADER_SIZE, header->payload_size),
                                  !(header->flags & AGENTX_NETWORK_BYTE_ORDER)};
}

struct encoded_oid {
    unsigned count, prefix;
    bool include;
    const uint8_t *ids; /* NULL if it is cut short or too long */
};

static struct encoded_oid read_encoded_oid(struct agentx_reader *reader)
{
    uint32_t head = rd_read32(&reader->bytes);
    struct encoded_oid oid = {head >> 24, head >> 16 & 0xff, head >> 8 & 0xff, NULL};
    bool too_long = oid.count + (oid.prefix ? internet.length + 1 : 0) > RD_OID_MAX;

    oid.ids = rd_read_bytes(&reader->bytes, too_long ? SIZE_MAX : 4 * oid.count);
    return oid;
}

bool agentx_read_oid(struct agentx_reader *reader, struct rd_oid *oid)
{
    struct encoded_oid encoded = read_encoded_oid(reader);
    const uint8_t *bytes = encoded.ids;
    bool swapped = reader->swapped;

    oid->length = 0;
    if (!bytes)
        return false;
    if (encoded.prefix) {
        agentx_oid_extend(oid, &internet, 0);
        rd_oid_append(oid, encoded.prefix);
    }
    for (uint32_t *id = oid->ids + oid->length, *end = id + encoded.count; id < end; bytes += 4)
        *id++ = swapped ? __builtin_bswap32(rd_load32(bytes)) : rd_load32(bytes);
    oid->length += encoded.count;
    return encoded.include;
}

static struct rd_reader read_octets(struct agentx_reader *reader)
{
    uint32_t size = agentx_read32(reader);
    struct rd_reader octets = rd_read_field(&reader->bytes, size);

    rd_read_bytes(&reader->bytes, -size % 4);
    return octets;
}

static bool is_search(const struct agentx_header *request)
{
    return request->type >= AGENTX_GET && request->type <= AGENTX_GET_BULK;
}

struct rd_reader agentx_read_context(const struct agentx_header *request,
                                     struct agentx_reader *payload)
{
    if ((request->flags & AGENTX_NON_DEFAULT_CONTEXT) &&
        (is_search(request) || request->type == AGENTX_TEST_SET || request->type == AGENTX_PING))
        return read_octets(payload);
    return (struct rd_reader){0};
}

static void skip_varbind(struct agentx_reader *reader)
{
    uint16_t type = agentx_read16(reader);

    agentx_read16(reader);
    read_encoded_oid(reader);
    if (type == AGENTX_INTEGER || (type >= AGENTX_COUNTER32 && type <= AGENTX_TIME_TICKS))
        rd_read_bytes(&reader->bytes, 4);
    else if (type == AGENTX_COUNTER64)
        rd_read_bytes(&reader->bytes, 8);
    else if (type == AGENTX_OCTETS || type == AGENTX_IP_ADDRESS || type == AGENTX_OPAQUE)
        read_octets(reader);
    else if (type == AGENTX_OID)
        read_encoded_oid(reader);
    else if (type != AGENTX_NULL && (type < AGENTX_NO_SUCH_OBJECT || type > AGENTX_END_OF_MIB_VIEW))
        reader->bytes.failed = true;
}

bool agentx_is_well_formed(const struct agentx_header *request, struct agentx_reader payload)
{
    int type = request->type;

    if (type != AGENTX_CLOSE && type != AGENTX_PING &&
        (type < AGENTX_GET || type > AGENTX_CLEANUP_SET))
        return false;
    agentx_read_context(request, &payload);
    if (type == AGENTX_GET_BULK || type == AGENTX_CLOSE)
        agentx_read32(&payload);
    while (payload.bytes.left && !payload.bytes.failed) {
        if (is_search(request)) {
            read_encoded_oid(&payload);
            read_encoded_oid(&payload);
        } else if (type == AGENTX_TEST_SET) {
            skip_varbind(&payload);
        } else {
            return false;
        }
    }
    return !payload.bytes.failed;
}

size_t agentx_begin_pdu(struct rd_buf *out, const struct agentx_header *header)
{
    uint8_t *bytes = rd_buf_extend(out, AGENTX_HEADER_SIZE);

    rd_store32(bytes, AGENTX_VERSION << 24 | header->type << 16 | AGENTX_NETWORK_BYTE_ORDER << 8);
    rd_store32(bytes + 4, header->session);
    rd_store32(bytes + 8, header->transaction);
    rd_store32(bytes + 12, header->packet);
    return out->size - AGENTX_HEADER_SIZE;
}

void agentx_end_pdu(struct rd_buf *out, size_t start)
{
    rd_store32(out->data + start + 16, (uint32_t)(out->size - start - AGENTX_HEADER_SIZE));
}

void agentx_put_oid(struct rd_buf *out, const struct rd_oid *oid)
{
    unsigned length = oid ? oid->length : 0, from = 0, prefix = 0;
    uint8_t *bytes;

    if (length > 5 && agentx_oid_starts_with(oid, &internet) && oid->ids[4] && oid->ids[4] < 256) {
        prefix = oid->ids[4];
        from = 5;
    }
    bytes = rd_buf_extend(out, 4 * (1 + length - from));
    rd_store32(bytes, (length - from) << 24 | prefix << 16);
    for (unsigned i = from; i < length; i++)
        rd_store32(bytes += 4, oid->ids[i]);
}

void agentx_put_octets(struct rd_buf *out, const void *bytes, size_t size)
{
    rd_buf_put32(out, (uint32_t)size);
    rd_buf_append(out, bytes, size);
    rd_buf_append(out, "\0\0", -size % 4);
}

void agentx_put_varbind(struct rd_buf *out, const struct rd_oid *name,
                        const struct rd_snmp_value *value)
{
    rd_buf_put32(out, (uint32_t)value->type << 16);
    agentx_put_oid(out, name);
    rd_buf_append(out, value->encoded.data, value->encoded.size);
}

struct rd_buf *agentx_value_reset(struct rd_snmp_value *value, uint16_t type)
{
    value->type = type;
    value->encoded.size = 0;
    return &value->encoded;
}

void rd_snmp_integer(struct rd_snmp_value *value, int32_t number)
{
    rd_buf_put32(agentx_value_reset(value, AGENTX_INTEGER), (uint32_t)number);
}

void rd_snmp_gauge(struct rd_snmp_value *value, uint64_t number)
{
    rd_buf_put32(agentx_value_reset(value, AGENTX_GAUGE32), (uint32_t)RD_MIN(number, UINT32_MAX));
}

void rd_snmp_counter(struct rd_snmp_value *value, uint64_t number)
{
    rd_buf_put32(agentx_value_reset(value, AGENTX_COUNTER32), (uint32_t)number);
}

void rd_snmp_counter64(struct rd_snmp_value *value, uint64_t number)
{
    rd_store64(rd_buf_extend(agentx_value_reset(value, AGENTX_COUNTER64), 8), number);
}

void rd_snmp_ticks(struct rd_snmp_value *value, uint32_t ticks)
{
    rd_buf_put32(agentx_value_reset(value, AGENTX_TIME_TICKS), ticks);
}

void rd_snmp_truth(struct rd_snmp_value *value, bool truth)
{
    rd_snmp_integer(value, truth ? 1 : 2);
}

void rd_snmp_ipv4(struct rd_snmp_value *value, uint32_t address)
{
    struct rd_buf *out = agentx_value_reset(value, AGENTX_IP_ADDRESS);

    rd_buf_put32(out, 4);
    rd_buf_put32(out, address);
}

void rd_snmp_octets(struct rd_snmp_value *value, const void *bytes, size_t size)
{
    agentx_put_octets(agentx_value_reset(value, AGENTX_OCTETS), bytes,
                      RD_MIN(size, RD_SNMP_MAX_OCTETS));
}

void rd_snmp_text(struct rd_snmp_value *value, const char *text, size_t limit)
{
    size_t size = text ? strnlen(text, RD_MIN(limit, RD_SNMP_MAX_OCTETS)) : 0;

    while (size && (text[size] & 0xc0) == 0x80)
        size--;
    rd_snmp_octets(value, text, size);
}

void rd_snmp_oid(struct rd_snmp_value *value, const struct rd_oid *oid)
{
    static const struct rd_oid zero_dot_zero = {2, {0, 0}};

    agentx_put_oid(agentx_value_reset(value, AGENTX_OID), oid ? oid : &zero_dot_zero);
}
