#include "bgpd-sim/rib/table/summary.h"

#include <string.h>

#include "bgpd-sim/wire/community.h"

void bgp_summary_init(struct bgp_summary *summary)
{
    *summary = (struct bgp_summary){0};
    rd_btree_init(&summary->communities, 2);
}

void bgp_summary_clear(struct bgp_summary *summary)
{
    rd_buf_free(&summary->first_path);
    rd_buf_free(&summary->inside.common);
    rd_buf_free(&summary->outside.common);
    rd_btree_clear(&summary->inside.others);
    rd_btree_clear(&summary->outside.others);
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

static void add_path(struct bgp_summary *summary, struct bgp_bytes path, bool inside)
{
    struct bgp_path_summary *part = inside ? &summary->inside : &summary->outside;
    struct bgp_segment segment;
    size_t shared = 0;
    bool leading = true;

    while (bgp_aspath_next(&path, &segment)) {
        for (unsigned i = 0; i < segment.count && bgp_segment_is_confed(&segment) == inside; i++) {
            uint32_t as = bgp_segment_as(&segment, i);

            leading &= segment.type == BGP_AS_SEQUENCE || segment.type == BGP_CONFED_SEQUENCE;
            if (leading && !summary->started)
                rd_buf_append(&part->common, &as, sizeof(as));
            leading = leading && 4 * shared < part->common.size &&
                      ((uint32_t *)part->common.data)[shared] == as;
            if (leading)
                shared++;
            else
                add_key(summary, &part->others, &(uint64_t){as}, 4);
        }
    }
    for (size_t i = shared; 4 * i < part->common.size; i++)
        add_key(summary, &part->others, &(uint64_t){((uint32_t *)part->common.data)[i]}, 4);
    part->common.size = 4 * shared;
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

static bool is_first_path(const struct bgp_summary *summary, struct bgp_bytes path)
{
    return path.size == summary->first_path.size &&
           (!path.size || memcmp(path.data, summary->first_path.data, path.size) == 0);
}

void bgp_summary_add(struct bgp_summary *summary, const struct bgp_attr_set *attrs)
{
    if (summary->size > BGP_MAX_EXTENDED_MESSAGE)
        return;
    if (!summary->started)
        rd_buf_append(&summary->first_path, attrs->as_path.data, attrs->as_path.size);
    summary->paths_differ = summary->paths_differ || !is_first_path(summary, attrs->as_path);
    add_path(summary, attrs->as_path, true);
    add_path(summary, attrs->as_path, false);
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

static struct bgp_bytes prepend_part(struct bgp_scratch *scratch, struct bgp_bytes path,
                                     const struct bgp_path_summary *part,
                                     enum bgp_segment_type sequence, enum bgp_segment_type set)
{
    const uint32_t *common = (const uint32_t *)part->common.data;
    struct bgp_bytes leading =
        bgp_aspath_prepend(scratch, (struct bgp_bytes){0}, sequence, common, part->common.size / 4);
    uint32_t *others = bgp_scratch_alloc(scratch, part->others.count * sizeof(*others));
    struct rd_btree_cursor cursor;
    size_t count = 0;

    for (bool more = rd_btree_seek(&part->others, NULL, &cursor); more;
         more = rd_btree_next(&part->others, &cursor))
        if (!bgp_aspath_count(leading, *cursor.key))
            others[count++] = *cursor.key;
    path = bgp_aspath_prepend(scratch, path, set, others, count);
    return bgp_aspath_prepend(scratch, path, sequence, common, part->common.size / 4);
}

static struct bgp_bytes path_of(const struct bgp_summary *summary, struct bgp_scratch *scratch)
{
    if (!summary->paths_differ)
        return (struct bgp_bytes){summary->first_path.data, summary->first_path.size};

    struct bgp_bytes outside = prepend_part(scratch, (struct bgp_bytes){0}, &summary->outside,
                                            BGP_AS_SEQUENCE, BGP_AS_SET);

    return prepend_part(scratch, outside, &summary->inside, BGP_CONFED_SEQUENCE, BGP_CONFED_SET);
}

bool bgp_summary_apply(const struct bgp_summary *summary, struct bgp_attr_set *attrs,
                       struct bgp_scratch *scratch)
{
    if (summary->size > BGP_MAX_EXTENDED_MESSAGE)
        return false;
    attrs->as_path = path_of(summary, scratch);
    attrs->communities = communities_of(summary, BGP_STANDARD_COMMUNITY, scratch);
    attrs->extended_communities = communities_of(summary, BGP_EXTENDED_COMMUNITY, scratch);
    attrs->large_communities = communities_of(summary, BGP_LARGE_COMMUNITY, scratch);
    if (summary->atomic)
        attrs->has |= BGP_HAS_ATOMIC_AGGREGATE;
    return true;
}
