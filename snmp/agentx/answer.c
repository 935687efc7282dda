/* The master's requests (RFC 2741, 7.2). The work for one is bounded by the size of its answer. */
#include "snmp/agentx/registry.h"

/* GetBulk may stop early. No SNMP message could carry more than this. */
#define BULK_BYTES 65536

struct search_range {
    struct rd_oid start, end;
    bool include;
};

/* A Response's res.error and res.index. */
struct outcome {
    uint16_t error, index;
};

static bool read_range(struct agentx_reader *payload, struct search_range *range)
{
    if (!payload->bytes.left)
        return false;
    range->include = agentx_read_oid(payload, &range->start);
    agentx_read_oid(payload, &range->end);
    return true;
}

/* Answers up to `count` ranges once each. */
static struct outcome answer_ranges(struct agentx_registry *registry, bool exact, size_t count,
                                    struct agentx_reader *payload, struct rd_buf *out)
{
    size_t limit = out->size + RD_AGENTX_MAX_PDU;
    struct search_range range;

    for (size_t i = 1; i <= count && !registry->unfinished && read_range(payload, &range); i++) {
        if (exact)
            agentx_registry_get(registry, &range.start);
        else
            agentx_registry_next(registry, &range.start, range.include, &range.end);
        agentx_put_varbind(out, &range.start, &registry->value);
        if (out->size > limit)
            return (struct outcome){AGENTX_GENERAL_ERROR, RD_MIN(i, UINT16_MAX)};
    }
    return (struct outcome){0};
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

static struct outcome answer_bulk(struct agentx_registry *registry, struct agentx_reader *payload,
                                  struct rd_buf *out)
{
    unsigned non_repeaters = agentx_read16(payload), repetitions = agentx_read16(payload);
    struct outcome outcome = answer_ranges(registry, false, non_repeaters, payload, out);
    size_t limit = out->size + BULK_BYTES;
    struct agentx_reader ranges = *payload;
    struct rd_buf buffers[2] = {0};

    for (unsigned i = 0; !outcome.error && !registry->unfinished && i < repetitions; i++) {
        struct rd_buf *following = &buffers[i % 2];
        size_t complete = out->size;
        bool found;

        rd_buf_clear(following);
        found = repeat(registry, &ranges, following, out, limit);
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
    return outcome;
}

/* The order of these checks is that of 7.2.2. Nothing can be set, so a set's first varbind fails.
 */
static struct outcome answer(struct agentx_registry *registry, uint32_t session,
                             const struct agentx_header *request, struct agentx_reader *payload,
                             struct rd_buf *out)
{
    if (!agentx_is_well_formed(request, *payload))
        return (struct outcome){AGENTX_PARSE_ERROR, 0};
    if (request->session != session)
        return (struct outcome){AGENTX_NOT_OPEN, 0};
    /* net-snmp names the default context too, as an empty string. */
    if (agentx_read_context(request, payload).left)
        return (struct outcome){AGENTX_UNSUPPORTED_CONTEXT, 0};
    switch (request->type) {
    case AGENTX_GET:
    case AGENTX_GET_NEXT:
        return answer_ranges(registry, request->type == AGENTX_GET, SIZE_MAX, payload, out);
    case AGENTX_GET_BULK:
        return answer_bulk(registry, payload, out);
    case AGENTX_TEST_SET:
        return payload->bytes.left ? (struct outcome){AGENTX_NOT_WRITABLE, 1} : (struct outcome){0};
    case AGENTX_COMMIT_SET:
        return (struct outcome){AGENTX_COMMIT_FAILED, 1};
    case AGENTX_UNDO_SET:
        return (struct outcome){AGENTX_UNDO_FAILED, 1};
    default:
        return (struct outcome){0};
    }
}

enum agentx_error agentx_answer(struct agentx_registry *registry, uint32_t session,
                                const struct agentx_header *request, struct agentx_reader payload,
                                struct rd_buf *out)
{
    struct agentx_header response = *request;
    struct outcome outcome;
    size_t start, varbinds;

    if (request->type == AGENTX_CLEANUP_SET)
        return AGENTX_NO_ERROR;
    registry->unfinished = false;
    response.type = AGENTX_RESPONSE;
    start = agentx_begin_pdu(out, &response);
    rd_buf_put32(out, 0); /* sysUpTime, which only a master sends */
    rd_buf_put32(out, 0); /* the outcome */
    varbinds = out->size;
    outcome = answer(registry, session, request, &payload, out);
    if (!outcome.error && registry->unfinished) {
        out->size = start;
        return AGENTX_NO_ERROR;
    }
    agentx_registry_end_request(registry);
    if (outcome.error) {
        out->size = varbinds;
        rd_store32(out->data + varbinds - 4, (uint32_t)outcome.error << 16 | outcome.index);
    }
    agentx_end_pdu(out, start);
    return outcome.error;
}
