#include "bgpd-sim/rib/table/index.h"

#include <string.h>

/* A slot is 0, or holds an id plus 1 and above it a few bits of the prefix's hash. */
#define ID_BITS 11
#define ID_MASK ((1U << ID_BITS) - 1)
#define GOLDEN_RATIO 0x9e3779b97f4a7c15U

_Static_assert(BGP_DESTS_PER_CHUNK <= ID_MASK, "a slot holds any id of the first chunk");

/* Linear probing. Prefixes chosen to collide cost at most a look at every slot. */
struct small_index {
    uint8_t *chunk;
    uint16_t count;
    bool sorted; /* it has not changed since its ids were last sorted */
    uint16_t slots[];
};

struct probe {
    uint32_t at, tag;
};

static struct small_index *small_index(const struct bgp_table *table)
{
    return rd_container_of(table->chunks, struct small_index, chunk);
}

static uint32_t slots_for(uint32_t capacity)
{
    return capacity + capacity / 3 + 1;
}

static uint32_t slot_count(const struct bgp_table *table)
{
    return slots_for(table->capacity);
}

static uint32_t following(const struct bgp_table *table, uint32_t at)
{
    return at + 1 < slot_count(table) ? at + 1 : 0;
}

static inline struct probe probe_for(const struct bgp_table *table, const struct rd_prefix *prefix)
{
    struct bgp_prefix_key key = bgp_prefix_key(prefix);
    uint64_t hash = (key.words[0] + key.words[2]) * GOLDEN_RATIO ^ key.words[1];

    hash = (hash ^ hash >> 32) * GOLDEN_RATIO;
    return (struct probe){(hash >> 32) * slot_count(table) >> 32,
                          (uint16_t)(hash >> 16) & ~ID_MASK};
}

static inline struct rd_prefix prefix_of(const struct bgp_table *table, uint32_t id)
{
    return bgp_dest_prefix(bgp_table_dest(table, id));
}

static inline struct probe probe_of(const struct bgp_table *table, uint32_t id)
{
    struct rd_prefix prefix = prefix_of(table, id);

    return probe_for(table, &prefix);
}

/* The next id whose tag matches; or BGP_NO_ID. */
static inline uint32_t next_candidate(const struct bgp_table *table, struct probe *probe)
{
    for (uint32_t slot; (slot = small_index(table)->slots[probe->at]);) {
        probe->at = following(table, probe->at);
        if ((slot & ~ID_MASK) == probe->tag)
            return (slot & ID_MASK) - 1;
    }
    return BGP_NO_ID;
}

static bool is_for(const struct bgp_dest *dest, const struct rd_prefix *prefix)
{
    return dest->length == prefix->length &&
           (prefix->addr.family == AF_INET6 ? memcmp(dest->address, prefix->addr.bytes, 16)
                                            : memcmp(dest->address, prefix->addr.bytes, 4)) == 0;
}

uint32_t bgp_table_find(const struct bgp_table *table, const struct rd_prefix *prefix)
{
    if (!bgp_table_is_small(table)) {
        union rd_btree_value *value = rd_btree_find(&table->index, bgp_prefix_key(prefix).words);

        return value ? value->number - 1 : BGP_NO_ID;
    }
    if (!table->capacity)
        return BGP_NO_ID;
    struct probe probe = probe_for(table, prefix);
    uint32_t id;

    do
        id = next_candidate(table, &probe);
    while (id != BGP_NO_ID && !is_for(bgp_table_dest(table, id), prefix));
    return id;
}

const uint16_t *bgp_small_index_home(const struct bgp_table *table, const struct rd_prefix *prefix)
{
    return &small_index(table)->slots[probe_for(table, prefix).at];
}

uint32_t bgp_small_index_guess(const struct bgp_table *table, const struct rd_prefix *prefix)
{
    struct probe probe = probe_for(table, prefix);

    return next_candidate(table, &probe);
}

void bgp_small_index_add(struct bgp_table *table, uint32_t id)
{
    struct small_index *index = small_index(table);
    struct probe probe = probe_of(table, id);

    while (index->slots[probe.at])
        probe.at = following(table, probe.at);
    index->slots[probe.at] = probe.tag | (id + 1);
    index->count++;
    index->sorted = false;
}

size_t bgp_small_index_size(uint32_t capacity)
{
    return offsetof(struct small_index, slots) + slots_for(capacity) * sizeof(uint16_t);
}

void bgp_small_index_build(struct bgp_table *table, void *memory, uint8_t *chunk, uint32_t count)
{
    table->chunks = memset(memory, 0, bgp_small_index_size(table->capacity));
    table->chunks[0] = chunk;
    for (uint32_t id = 0; id < count; id++)
        bgp_small_index_add(table, id);
}

bool bgp_small_index_remove(struct bgp_table *table, uint32_t id)
{
    struct small_index *index = small_index(table);
    uint32_t gap = probe_of(table, id).at, size = slot_count(table);

    while ((index->slots[gap] & ID_MASK) != id + 1)
        gap = following(table, gap);
    /* Those that had to pass the gap move back into it. */
    for (uint32_t at = following(table, gap); index->slots[at]; at = following(table, at)) {
        uint32_t home = probe_of(table, (index->slots[at] & ID_MASK) - 1).at;

        if ((at + size - home) % size >= (at + size - gap) % size) {
            index->slots[gap] = index->slots[at];
            gap = at;
        }
    }
    index->slots[gap] = 0;
    index->sorted = false;
    return --index->count;
}

static const struct rd_btree *sorted_ids(const struct bgp_table *table)
{
    struct bgp_rib_shared *shared = table->router->shared->rib;
    struct rd_btree *ids = &shared->walked_ids;

    if (shared->walked == table && small_index(table)->sorted)
        return ids;
    rd_btree_clear(ids);
    bgp_prefix_map_init(ids, table->family);
    for (uint32_t at = 0; at < slot_count(table); at++) {
        uint32_t number = small_index(table)->slots[at] & ID_MASK;

        if (number) {
            struct rd_prefix prefix = prefix_of(table, number - 1);

            bgp_prefix_map_insert(ids, &prefix)->number = number;
        }
    }
    shared->walked = table;
    small_index(table)->sorted = true;
    return ids;
}

const struct rd_btree *bgp_table_in_order(const struct bgp_table *table)
{
    return bgp_table_is_small(table) && table->capacity ? sorted_ids(table) : &table->index;
}
