/*
 * The ROAs are a prefix tree laid flat: sorted, which puts each after those that cover it, and with
 * a link to its parent. A look-up is a binary search for the last ROA at or before the route, and
 * a climb from there. Being one block, a set is small, and is freed without a walk.
 */
#include "bgpd-sim/rpki/records.h"

#include <stdlib.h>
#include <string.h>

#include <rondo/base/mem.h>

#define DIRECTORY_SLOTS (BGP_FAMILIES << 16)
#define MIN_FOR_DIRECTORY 4096

RD_MTYPE(records_memory, "bgpd", "RPKI records");

struct bgp_rpki_records *bgp_rpki_records_new(enum bgp_rpki_kind kind)
{
    struct bgp_rpki_records *records = rd_alloc(&records_memory, sizeof(*records));

    *records = (struct bgp_rpki_records){.kind = kind, .references = 1};
    return records;
}

void bgp_rpki_release(struct bgp_rpki_records *records)
{
    if (!records || --records->references)
        return;
    rd_buf_free(&records->items);
    rd_free(&records_memory, records->directory);
    rd_free(&records_memory, records);
}

void bgp_rpki_add_roa(struct bgp_rpki_records *records, const struct rd_prefix *prefix,
                      unsigned max_length, uint32_t as)
{
    struct bgp_roa roa = {*prefix, max_length, as, BGP_NO_ROA};

    rd_buf_append(&records->items, &roa, sizeof(roa));
}

void bgp_rpki_add_provider(struct bgp_rpki_records *records, uint32_t customer, uint32_t provider)
{
    uint64_t pair = (uint64_t)customer << 32 | provider;

    rd_buf_append(&records->items, &pair, sizeof(pair));
}

int bgp_roa_compare(const struct bgp_roa *a, const struct bgp_roa *b)
{
    int order = memcmp(&a->prefix, &b->prefix, sizeof(a->prefix));

    if (order)
        return order;
    if (a->as != b->as)
        return a->as < b->as ? -1 : 1;
    return a->max_length - b->max_length;
}

static int compare_roas(const void *a, const void *b)
{
    return bgp_roa_compare(a, b);
}

static int compare_pairs(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;

    return (first > second) - (first < second);
}

static void sort_uniquely(struct bgp_rpki_records *records, size_t size,
                          int (*compare)(const void *, const void *))
{
    uint8_t *items = records->items.data;
    size_t kept = 0;

    if (items)
        qsort(items, records->items.size / size, size, compare);
    for (size_t at = 0; at < records->items.size; at += size)
        if (!kept || compare(items + (kept - 1) * size, items + at) != 0)
            memmove(items + kept++ * size, items + at, size);
    records->count = kept;
}

static uint32_t directory_slot(const struct rd_prefix *prefix)
{
    return bgp_family_of(&prefix->addr) << 16 | rd_load16(prefix->addr.bytes);
}

static uint32_t climb(const struct bgp_roa *roas, uint32_t index, const struct rd_prefix *prefix)
{
    while (index != BGP_NO_ROA && !rd_prefix_covers(&roas[index].prefix, prefix))
        index = roas[index].parent;
    return index;
}

static void index_roas(struct bgp_rpki_records *records)
{
    struct bgp_roa *roas = (struct bgp_roa *)records->items.data;

    for (uint32_t i = 1; i < records->count; i++)
        roas[i].parent = climb(roas, i - 1, &roas[i].prefix);
    if (records->count < MIN_FOR_DIRECTORY)
        return;
    records->directory = rd_alloc(&records_memory, (DIRECTORY_SLOTS + 1) * sizeof(uint32_t));
    for (uint32_t slot = 0, i = 0; slot <= DIRECTORY_SLOTS; slot++) {
        while (i < records->count && directory_slot(&roas[i].prefix) < slot)
            i++;
        records->directory[slot] = i;
    }
}

void bgp_rpki_seal(struct bgp_rpki_records *records)
{
    if (records->kind == BGP_RPKI_ASPAS) {
        sort_uniquely(records, sizeof(uint64_t), compare_pairs);
        return;
    }
    sort_uniquely(records, sizeof(struct bgp_roa), compare_roas);
    index_roas(records);
}

const struct bgp_roa *bgp_roa_at(const struct bgp_rpki_records *roas, uint32_t index)
{
    return roas && index < roas->count ? (const struct bgp_roa *)roas->items.data + index : NULL;
}

const struct bgp_roa *bgp_roa_covering(const struct bgp_rpki_records *roas,
                                       const struct rd_prefix *prefix)
{
    const struct bgp_roa *all = (const struct bgp_roa *)roas->items.data;
    uint32_t low = roas->directory ? roas->directory[directory_slot(prefix)] : 0;
    uint32_t high = roas->directory ? roas->directory[directory_slot(prefix) + 1] : roas->count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (memcmp(&all[middle].prefix, prefix, sizeof(*prefix)) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? bgp_roa_at(roas, climb(all, low - 1, prefix)) : NULL;
}

enum bgp_validity bgp_roas_validate(const struct bgp_rpki_records *roas,
                                    const struct rd_prefix *prefix, uint32_t origin)
{
    const struct bgp_roa *roa = bgp_roa_covering(roas, prefix);

    if (!roa)
        return BGP_NOT_FOUND;
    for (; roa && origin; roa = bgp_roa_at(roas, roa->parent))
        if (roa->as == origin && prefix->length <= roa->max_length)
            return BGP_VALID;
    return BGP_INVALID;
}

enum bgp_hop bgp_aspas_check(const struct bgp_rpki_records *aspas, uint32_t customer,
                             uint32_t provider)
{
    const uint64_t *pairs = (const uint64_t *)aspas->items.data;
    uint64_t wanted = (uint64_t)customer << 32 | provider;
    uint32_t low = 0, high = aspas->count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (pairs[middle] < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < aspas->count && pairs[low] >> 32 == customer)
        return pairs[low] == wanted && provider ? BGP_HOP_PROVIDER : BGP_HOP_NOT_PROVIDER;
    return low && pairs[low - 1] >> 32 == customer ? BGP_HOP_NOT_PROVIDER : BGP_HOP_UNATTESTED;
}
