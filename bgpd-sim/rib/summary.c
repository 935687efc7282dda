#include "bgpd-sim/rib/summary.h"

#include <string.h>

#include "bgpd-sim/wire/community.h"

void bgp_summary_init(struct bgp_summary *summary)
{
    *summary = (struct bgp_summary){0};
    rd_btree_init(&summary->communities, 2);
}

void bgp_summary_clear(struct bgp_summary *summary)
{
    rd_buf_free(&summary->common);
    rd_btree_clear(&summary->others);
    rd_btree_clear(&summary->communities);
    bgp_summary_init(summary);
}

static void add_key(struct bgp_summary *summary, struct rd_btree *set, const uint64_t *key,
                    size_t size)
{
    uint32_t before = set->count;

    rd_btree_insert(set, key);
    summary->size += size * (set->count - before);
}

static void add_as(struct bgp_summary *summary, uint64_t as)
{
    add_key(summary, &summary->others, &as, 4);
}

static void add_path(struct bgp_summary *summary, struct bgp_bytes path)
{
    struct bgp_segment segment;
    size_t shared = 0;
    bool leading = true;

    while (bgp_aspath_next(&path, &segment)) {
        for (unsigned i = 0; i < segment.count && !bgp_segment_is_confed(&segment); i++) {
            uint32_t as = bgp_segment_as(&segment, i);

            leading &= segment.type == BGP_AS_SEQUENCE;
            if (leading && !summary->started)
                rd_buf_append(&summary->common, &as, sizeof(as));
            leading = leading && 4 * shared < summary->common.size &&
                      ((uint32_t *)summary->common.data)[shared] == as;
            if (leading)
                shared++;
            else
                add_as(summary, as);
        }
    }
    for (size_t i = shared; 4 * i < summary->common.size; i++)
        add_as(summary, ((uint32_t *)summary->common.data)[i]);
    summary->common.size = 4 * shared;
}

/* A key is the kind, then the item, so each kind comes out together and in order. */
static void add_communities(struct bgp_summary *summary, enum bgp_community_kind kind,
                            struct bgp_bytes list)
{
    for (size_t at = 0; at < list.size; at += kind) {
        uint8_t bytes[16] = {[3] = kind};

        memcpy(bytes + 4, list.data + at, kind);
        add_key(summary, &summary->communities,
                (uint64_t[]){rd_load64(bytes), rd_load64(bytes + 8)}, kind);
    }
}

void bgp_summary_add(struct bgp_summary *summary, const struct bgp_attr_set *attrs)
{
    if (summary->size > BGP_MAX_EXTENDED_MESSAGE)
        return;
    add_path(summary, attrs->as_path);
    add_communities(summary, BGP_STANDARD_COMMUNITY, attrs->communities);
    add_communities(summary, BGP_EXTENDED_COMMUNITY, attrs->extended_communities);
    add_communities(summary, BGP_LARGE_COMMUNITY, attrs->large_communities);
    summary->atomic |= !!(attrs->has & BGP_HAS_ATOMIC_AGGREGATE);
    summary->started = true;
}

static struct bgp_bytes communities_of(const struct bgp_summary *summary,
                                       enum bgp_community_kind kind, struct bgp_scratch *scratch)
{
    uint8_t *start = bgp_scratch_alloc(scratch, summary->communities.count * kind), *end = start;
    struct rd_btree_cursor cursor;

    for (bool more =
             rd_btree_seek(&summary->communities, (uint64_t[]){(uint64_t)kind << 32, 0}, &cursor);
         more && cursor.key[0] >> 32 == kind;
         more = rd_btree_next(&summary->communities, &cursor)) {
        uint8_t bytes[16];

        rd_store64(bytes, cursor.key[0]);
        rd_store64(bytes + 8, cursor.key[1]);
        end = mempcpy(end, bytes + 4, kind);
    }
    return (struct bgp_bytes){start, end - start};
}

bool bgp_summary_apply(const struct bgp_summary *summary, struct bgp_attr_set *attrs,
                       struct bgp_scratch *scratch)
{
    struct bgp_bytes sequence =
        bgp_aspath_prepend(scratch, (struct bgp_bytes){0}, BGP_AS_SEQUENCE,
                           (const uint32_t *)summary->common.data, summary->common.size / 4);
    uint32_t *others = bgp_scratch_alloc(scratch, summary->others.count * sizeof(*others));
    struct rd_btree_cursor cursor;
    size_t count = 0;

    if (summary->size > BGP_MAX_EXTENDED_MESSAGE)
        return false;
    for (bool more = rd_btree_seek(&summary->others, NULL, &cursor); more;
         more = rd_btree_next(&summary->others, &cursor))
        if (!bgp_aspath_count(sequence, *cursor.key))
            others[count++] = *cursor.key;
    attrs->as_path = bgp_aspath_prepend(scratch, (struct bgp_bytes){0}, BGP_AS_SET, others, count);
    attrs->as_path =
        bgp_aspath_prepend(scratch, attrs->as_path, BGP_AS_SEQUENCE,
                           (const uint32_t *)summary->common.data, summary->common.size / 4);
    attrs->communities = communities_of(summary, BGP_STANDARD_COMMUNITY, scratch);
    attrs->extended_communities = communities_of(summary, BGP_EXTENDED_COMMUNITY, scratch);
    attrs->large_communities = communities_of(summary, BGP_LARGE_COMMUNITY, scratch);
    if (summary->atomic)
        attrs->has |= BGP_HAS_ATOMIC_AGGREGATE;
    return true;
}
