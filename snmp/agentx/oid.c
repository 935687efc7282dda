#include "snmp/agentx/pdu.h"

bool rd_oid_parse(const char *text, struct rd_oid *oid)
{
    text += *text == '.';
    for (oid->length = 0; oid->length < RD_OID_MAX;) {
        const char *start = text;
        uint64_t id = 0;

        for (; *text >= '0' && *text <= '9' && id <= UINT32_MAX; text++)
            id = 10 * id + (*text - '0');
        if (text == start || id > UINT32_MAX)
            return false;
        oid->ids[oid->length++] = (uint32_t)id;
        if (*text != '.')
            return !*text;
        text++;
    }
    return false;
}

int rd_oid_compare(const struct rd_oid *a, const struct rd_oid *b)
{
    for (unsigned i = 0; i < a->length && i < b->length; i++)
        if (a->ids[i] != b->ids[i])
            return a->ids[i] < b->ids[i] ? -1 : 1;
    return (int)a->length - (int)b->length;
}

void rd_oid_append(struct rd_oid *oid, uint32_t id)
{
    if (oid->length < RD_OID_MAX)
        oid->ids[oid->length++] = id;
}

void rd_oid_append_bytes(struct rd_oid *oid, const void *bytes, size_t size)
{
    unsigned length = oid->length;

    for (size_t i = 0; i < size && length < RD_OID_MAX; i++)
        oid->ids[length++] = ((const uint8_t *)bytes)[i];
    oid->length = length;
}

bool rd_oid_successor(const struct rd_oid *index, const struct rd_oid_range *ranges, unsigned count,
                      uint32_t *key)
{
    unsigned kept = 0;

    for (; kept < count && kept < index->length; kept++) {
        if (index->ids[kept] < ranges[kept].least || index->ids[kept] > ranges[kept].most)
            break;
        key[kept] = index->ids[kept];
    }
    /* If every key that starts so is at or before the index, add one, with carry. */
    if (kept == count || (kept < index->length && index->ids[kept] > ranges[kept].most)) {
        while (kept && key[kept - 1] == ranges[kept - 1].most)
            kept--;
        if (!kept)
            return false;
        key[kept - 1]++;
    }
    for (; kept < count; kept++)
        key[kept] = ranges[kept].least;
    return true;
}

bool agentx_oid_starts_with(const struct rd_oid *oid, const struct rd_oid *prefix)
{
    return oid->length >= prefix->length &&
           !__builtin_memcmp(oid->ids, prefix->ids, prefix->length * sizeof(*oid->ids));
}

void agentx_oid_extend(struct rd_oid *oid, const struct rd_oid *other, unsigned from)
{
    unsigned count = RD_MIN(other->length - from, RD_OID_MAX - oid->length);

    __builtin_memcpy(oid->ids + oid->length, other->ids + from, count * sizeof(*oid->ids));
    oid->length += count;
}
