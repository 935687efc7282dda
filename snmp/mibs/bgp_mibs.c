#include "snmp/mibs/bgp_mibs.h"

#include <rondo/event/loop.h>

#define SEGMENT_HEADER 2
/* How many prefixes without a listed path one step passes over. */
#define MOST_PASSED 4096

struct path_search {
    struct bgp_mibs *mibs;
    struct mib_search *search;
    bgp_mibs_path_index *index_of;
};

static void offer_path(void *context, const struct bgp_path_key *path)
{
    struct path_search *paths = context;
    struct rd_oid index;

    index.length = 0;
    paths->index_of(path, &index);
    if (mib_offer(paths->search, &index, path->best))
        paths->mibs->path = *path;
}

void bgp_mibs_search_paths(struct bgp_mibs *mibs, struct mib_search *search, struct rd_prefix from,
                           bgp_mibs_path_index *index_of)
{
    struct path_search paths = {mibs, search, index_of};

    for (unsigned passed = 0;
         !search->found && bgp_observe_paths(mibs->router, &from, offer_path, &paths); passed++) {
        if (passed == MOST_PASSED && !search->found) {
            offer_path(&paths, &(struct bgp_path_key){.prefix = from});
            search->unfinished = true;
        }
        from.length++;
    }
}

uint32_t bgp_mibs_seconds_since(const struct bgp_mibs *mibs, rd_time instant)
{
    return instant.ns ? rd_to_seconds(rd_time_sub(event_loop_now(mibs->loop), instant)) : 0;
}

uint16_t bgp_mibs_narrow_as(uint32_t as)
{
    return as > UINT16_MAX ? BGP_AS_TRANS : as;
}

void bgp_mibs_as_path(struct rd_snmp_value *value, struct bgp_bytes path, unsigned width,
                      size_t limit)
{
    /* The MIBs allow no empty string, so an empty path is an empty sequence. */
    uint8_t bytes[BGP_MAX_MESSAGE];
    struct bgp_segment segment;
    size_t size = 0;

    bytes[0] = BGP_AS_SEQUENCE;
    bytes[1] = 0;
    while (size + SEGMENT_HEADER + width <= limit && bgp_aspath_next(&path, &segment)) {
        unsigned count = RD_MIN(segment.count, (limit - size - SEGMENT_HEADER) / width);

        bytes[size++] = segment.type;
        bytes[size++] = count;
        for (unsigned i = 0; i < count; i++, size += width) {
            if (width == 2)
                rd_store16(bytes + size, bgp_mibs_narrow_as(bgp_segment_as(&segment, i)));
            else
                rd_store32(bytes + size, bgp_segment_as(&segment, i));
        }
    }
    rd_snmp_octets(value, bytes, RD_MAX(size, SEGMENT_HEADER));
}
