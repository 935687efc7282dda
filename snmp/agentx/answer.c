/* The master's requests (RFC 2741, 7.2). The work for one is bounded by the size of its answer. */
#include "snmp/agentx/registry.h"

/* GetBulk may stop early. No SNMP message could carry more than this. */
#define BULK_BYTES 65536

struct search_range {
    struct rd_oid start, end;
    bool include;
};

static bool read_range(struct agentx_reader *payload, struct search_range *range)
{
    if (!payload->bytes.left)
        return false;
    range->include = agentx_read_oid(payload, &range->start);
    agentx_read_oid(payload, &range->end);
    return !payload->bytes.failed;
}

/* Answers up to `count` ranges once each. */
static enum agentx_error answer_ranges(struct agentx_registry *registry, bool exact, size_t count,
                                       struct agentx_reader *payload, struct rd_buf *out)
{
    size_t limit = out->size + RD_AGENTX_MAX_PDU;
    struct search_range range;

    while (count-- && !registry->unfinished && read_range(payload, &range)) {
        if (exact)
            agentx_registry_get(registry, &range.start);
        else
            agentx_registry_next(registry, &range.start, range.include, &range.end);
        agentx_put_varbind(out, &range.start, &registry->value);
        if (out->size > limit)
            return AGENTX_TOO_BIG;
    }
    return payload->bytes.failed ? AGENTX_PARSE_ERROR : AGENTX_NO_ERROR;
}

/* Answers each range once, and writes into `following` the ranges of the next repetition. */
static bool repeat(struct agentx_registry *registry, struct agentx_reader *ranges,
                   struct rd_buf *following, struct rd_buf *out, size_t limit)
{
    struct search_range range;
    bool found = false;

    while (out->size < limit && read_range(ranges, &range)) {
        found |= agentx_registry_next(registry, &range.start, range.include, &range.end);
        agentx_put_varbind(out, &range.start, &registry->value);
        agentx_put_oid(following, &range.start);
        agentx_put_oid(following, &range.end);
    }
    return found;
}

static enum agentx_error answer_bulk(struct agentx_registry *registry,
                                     struct agentx_reader *payload, struct rd_buf *out)
{
    unsigned non_repeaters = agentx_read16(payload), repetitions = agentx_read16(payload);
    enum agentx_error error = answer_ranges(registry, false, non_repeaters, payload, out);
    size_t limit = out->size + BULK_BYTES;
    struct agentx_reader ranges = *payload;
    struct rd_buf buffers[2] = {0};

    for (unsigned i = 0; !error && !registry->unfinished && i < repetitions; i++) {
        struct rd_buf *following = &buffers[i % 2];
        size_t complete = out->size;
        bool found;

        rd_buf_clear(following);
        found = repeat(registry, &ranges, following, out, limit);
        if (ranges.bytes.failed)
            error = AGENTX_PARSE_ERROR;
        /* The earlier repetitions are answer enough. */
        if (i && registry->unfinished) {
            registry->unfinished = found = false;
            out->size = complete;
        }
        if (!found)
            break;
        ranges = (struct agentx_reader){rd_reader_of(following->data, following->size), false};
    }
    rd_buf_free(&buffers[0]);
    rd_buf_free(&buffers[1]);
    return error;
}

static enum agentx_error answer(struct agentx_registry *registry,
                                const struct agentx_header *request, struct agentx_reader *payload,
                                struct rd_buf *out)
{
    /* net-snmp names the default context too, as an empty string. */
    if ((request->flags & AGENTX_NON_DEFAULT_CONTEXT) && agentx_read_octets(payload).left)
        return AGENTX_UNSUPPORTED_CONTEXT;
    switch (request->type) {
    case AGENTX_GET:
    case AGENTX_GET_NEXT:
        return answer_ranges(registry, request->type == AGENTX_GET, SIZE_MAX, payload, out);
    case AGENTX_GET_BULK:
        return answer_bulk(registry, payload, out);
    case AGENTX_TEST_SET:
        return AGENTX_NOT_WRITABLE;
    case AGENTX_COMMIT_SET:
        return AGENTX_COMMIT_FAILED;
    case AGENTX_UNDO_SET:
        return AGENTX_UNDO_FAILED;
    case AGENTX_PING:
        return AGENTX_NO_ERROR;
    default:
        return AGENTX_PARSE_ERROR;
    }
}

enum agentx_error agentx_answer(struct agentx_registry *registry, uint32_t session,
                                const struct agentx_header *request, struct agentx_reader payload,
                                struct rd_buf *out)
{
    struct agentx_header response = *request;
    enum agentx_error error;
    size_t before = out->size, start, varbinds;

    if (request->type == AGENTX_CLEANUP_SET)
        return AGENTX_NO_ERROR;
    registry->unfinished = false;
    response.type = AGENTX_RESPONSE;
    start = agentx_begin_pdu(out, &response);
    rd_buf_put32(out, 0); /* sysUpTime, which only a master sends */
    rd_buf_put32(out, 0); /* the error and its index */
    varbinds = out->size;
    error =
        request->session == session ? answer(registry, request, &payload, out) : AGENTX_NOT_OPEN;
    if (!error && registry->unfinished) {
        out->size = before;
        return AGENTX_NO_ERROR;
    }
    agentx_registry_end_request(registry);
    if (error) {
        out->size = varbinds;
        rd_store32(out->data + varbinds - 4, error << 16 | (error == AGENTX_NOT_WRITABLE));
    }
    agentx_end_pdu(out, start);
    return error;
}
