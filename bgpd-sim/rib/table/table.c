/* Dests: their storage by id, and look-ups by prefix. */
#include <string.h>

#include "bgpd-sim/rib/table/multipath.h"

/* Dests, whose going leaves enough free in the heap to hand back to the system. */
#define WORTH_RETURNING 65536
/* Looking at this many costs less than a search for each prefix length. */
#define FEW_DESTS 16

RD_MTYPE(dest_memory, "bgpd", "Prefixes");

void bgp_table_init(struct bgp_table *table, struct bgp_router *router, enum bgp_family family)
{
    size_t size = offsetof(struct bgp_dest, address) + rd_family_bytes(bgp_families[family].af);

    *table = (struct bgp_table){.router = router,
                                .family = family,
                                .dest_size = (size + 7) & ~7U,
                                .revisit_from = BGP_NO_ID};
    bgp_prefix_map_init(&table->index, family);
    bgp_prefix_map_init(&table->crowds, family);
    rd_list_init(&table->groups);
}

static void free_dests(struct bgp_table *table)
{
    for (uint32_t id = 0; id < table->capacity; id += BGP_DESTS_PER_CHUNK)
        rd_free(&dest_memory, table->chunks[id / BGP_DESTS_PER_CHUNK]);
    rd_free(&dest_memory, table->chunks);
    table->chunks = NULL;
    table->capacity = table->id_limit = 0;
    bgp_idset_clear(&table->free_ids);
}

void bgp_table_free(struct bgp_table *table)
{
    bgp_multipath_free(table);
    bgp_crowds_free(table);
    free_dests(table);
    rd_btree_clear(&table->index);
    bgp_idset_clear(&table->changed);
}

static void grow(struct bgp_table *table)
{
    size_t chunk = table->capacity / BGP_DESTS_PER_CHUNK;
    size_t count = chunk ? BGP_DESTS_PER_CHUNK : RD_MAX(2 * table->capacity, 1);

    if (chunk || !table->chunks) {
        /* The directory doubles each time its length reaches a power of two. */
        if (!(chunk & (chunk - 1)))
            table->chunks = rd_realloc(&dest_memory, table->chunks,
                                       RD_MAX(2 * chunk, 1) * sizeof(*table->chunks));
        table->chunks[chunk] = NULL;
    }
    table->chunks[chunk] = rd_realloc(&dest_memory, table->chunks[chunk], count * table->dest_size);
    table->capacity = chunk * BGP_DESTS_PER_CHUNK + count;
}

static bool last_chunk_is_unused(const struct bgp_table *table)
{
    for (uint32_t id = table->capacity - BGP_DESTS_PER_CHUNK; id < table->id_limit; id += 64) {
        uint64_t taken =
            table->id_limit - id < 64 ? (1ULL << (table->id_limit - id)) - 1 : UINT64_MAX;

        if (bgp_idset_word(&table->free_ids, id / 64) != taken)
            return false;
    }
    return true;
}

/* The lowest free id is always taken, so the end of the table empties as the table shrinks. */
static void shrink(struct bgp_table *table)
{
    uint32_t before = table->capacity;

    while (table->capacity > BGP_DESTS_PER_CHUNK && last_chunk_is_unused(table)) {
        table->id_limit = table->capacity -= BGP_DESTS_PER_CHUNK;
        rd_free(&dest_memory, table->chunks[table->capacity / BGP_DESTS_PER_CHUNK]);
        for (uint32_t id = table->capacity; id < table->capacity + BGP_DESTS_PER_CHUNK; id += 64)
            bgp_idset_set_word(&table->free_ids, id / 64, 0);
    }
    if (before - table->capacity >= WORTH_RETURNING)
        rd_mem_trim();
}

static uint32_t take_id(struct bgp_table *table)
{
    uint32_t id = 0;

    if (!bgp_idset_empty(&table->free_ids) && bgp_idset_next(&table->free_ids, &id)) {
        bgp_idset_remove(&table->free_ids, id);
        return id;
    }
    if (table->id_limit == table->capacity)
        grow(table);
    return table->id_limit++;
}

uint32_t bgp_table_find(const struct bgp_table *table, const struct rd_prefix *prefix)
{
    struct bgp_prefix_key key = bgp_prefix_key(prefix);
    union rd_btree_value *value = rd_btree_find(&table->index, key.words);

    return value ? value->number - 1 : BGP_NO_ID;
}

uint32_t bgp_table_find_or_add(struct bgp_table *table, const struct rd_prefix *prefix)
{
    struct bgp_prefix_key key = bgp_prefix_key(prefix);
    union rd_btree_value *value = rd_btree_insert_near(&table->index, key.words, table->hint);

    if (value->number)
        return value->number - 1;

    uint32_t id = take_id(table);
    struct bgp_dest *dest = bgp_table_dest(table, id);

    value->number = id + 1;
    *dest = (struct bgp_dest){.family = table->family, .length = prefix->length};
    if (prefix->addr.family == AF_INET6)
        memcpy(dest->address, prefix->addr.bytes, 16);
    else
        memcpy(dest->address, prefix->addr.bytes, 4);
    return id;
}

void bgp_table_trim(struct bgp_table *table, uint32_t id)
{
    struct bgp_dest *dest = bgp_table_dest(table, id);

    if (dest->paths || dest->holds || dest->installed || bgp_idset_has(&table->changed, id))
        return;
    struct rd_prefix prefix = bgp_dest_prefix(dest);

    bgp_prefix_map_remove(&table->index, &prefix);
    bgp_idset_add(&table->free_ids, id);
    if (!table->index.count && table->capacity <= BGP_DESTS_PER_CHUNK)
        free_dests(table);
    else if (id / BGP_DESTS_PER_CHUNK == table->capacity / BGP_DESTS_PER_CHUNK - 1)
        shrink(table);
}

const struct bgp_path *bgp_dest_best(const struct bgp_router *router, const struct bgp_dest *dest)
{
    const struct bgp_path *path = dest->paths;

    if (dest->crowded)
        path = bgp_crowd_find(&router->rib->tables[dest->family], dest)->best;
    while (path && !(path->flags & BGP_PATH_BEST))
        path = path->next;
    return path && bgp_path_usable(path) ? path : NULL;
}

const struct bgp_dest *bgp_rib_find(const struct bgp_router *router, const struct rd_prefix *prefix)
{
    const struct bgp_table *table = bgp_table_of(router, prefix);
    uint32_t id = bgp_table_find(table, prefix);

    return id != BGP_NO_ID && bgp_table_dest(table, id)->paths ? bgp_table_dest(table, id) : NULL;
}

const struct bgp_dest *bgp_rib_after(const struct bgp_router *router, enum bgp_family family,
                                     const struct rd_prefix *after)
{
    const struct bgp_table *table = &router->rib->tables[family];
    struct rd_btree_cursor cursor;

    for (bool more = table->prefixes && bgp_prefix_map_after(&table->index, after, &cursor); more;
         more = rd_btree_next(&table->index, &cursor)) {
        const struct bgp_dest *dest = bgp_table_dest(table, cursor.value->number - 1);

        if (dest->paths)
            return dest;
    }
    return NULL;
}

static bool has_listed_path(const struct bgp_dest *dest)
{
    for (const struct bgp_path *path = dest->paths; path; path = path->next)
        if (bgp_path_listed(path))
            return true;
    return false;
}

static bool qualifies(const struct bgp_router *router, const struct bgp_dest *dest, bool usable)
{
    return dest && (usable ? bgp_dest_best(router, dest) != NULL : has_listed_path(dest));
}

const struct bgp_dest *bgp_rib_match(const struct bgp_router *router, const struct rd_addr *address,
                                     bool usable)
{
    const struct bgp_table *table = &router->rib->tables[bgp_family_of(address)];
    const struct bgp_dest *longest = NULL;

    if (table->id_limit > FEW_DESTS) {
        for (int length = 8 * (int)rd_family_bytes(address->family); length >= 0; length--) {
            struct rd_prefix prefix = rd_prefix_of(address, length);
            const struct bgp_dest *dest = bgp_rib_find(router, &prefix);

            if (qualifies(router, dest, usable))
                return dest;
        }
        return NULL;
    }
    for (uint32_t id = 0; id < table->id_limit; id++) {
        const struct bgp_dest *dest = bgp_table_dest(table, id);
        struct rd_prefix prefix = bgp_dest_prefix(dest);

        if ((!longest || dest->length > longest->length) && rd_prefix_contains(&prefix, address) &&
            qualifies(router, dest, usable))
            longest = dest;
    }
    return longest;
}

bool bgp_rib_prefetch(const struct bgp_router *router, unsigned depth)
{
    if (depth < 2) {
        rd_prefetch(depth ? (void *)router->rib : router,
                    depth ? sizeof(*router->rib) : sizeof(*router));
        return true;
    }
    for (int family = 0; family < BGP_FAMILIES; family++) {
        const struct bgp_table *table = &router->rib->tables[family];

        if (!table->id_limit)
            continue;
        if (depth == 2) {
            __builtin_prefetch(table->index.root);
            __builtin_prefetch(table->chunks);
        } else if (depth == 3) {
            __builtin_prefetch(table->chunks[0]);
        } else if (depth == 4) {
            __builtin_prefetch(bgp_table_dest(table, 0)->paths);
        } else if (bgp_table_dest(table, 0)->paths) {
            const struct bgp_path *path = bgp_table_dest(table, 0)->paths;

            __builtin_prefetch(path->next);
            __builtin_prefetch(path->attrs);
            __builtin_prefetch(path->source);
        }
    }
    return depth < 5;
}
