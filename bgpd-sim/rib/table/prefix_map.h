/* B+trees keyed by the prefixes of one family, in order of address and then length. */
#ifndef BGP_RIB_TABLE_PREFIX_MAP_H
#define BGP_RIB_TABLE_PREFIX_MAP_H

#include <rondo/base/btree.h>

#include "bgpd-sim/wire/protocol.h"

struct bgp_prefix_key {
    uint64_t words[3];
};

static inline struct bgp_prefix_key bgp_prefix_key(const struct rd_prefix *prefix)
{
    const uint8_t *bytes = prefix->addr.bytes;

    if (prefix->addr.family == AF_INET6)
        return (struct bgp_prefix_key){{rd_load64(bytes), rd_load64(bytes + 8), prefix->length}};
    return (struct bgp_prefix_key){{(uint64_t)rd_load32(bytes) << 8 | prefix->length}};
}

/* The keys of prefixes of one family, end to end, as rd_btree_prefetch() takes them. */
static inline void bgp_prefix_keys(uint64_t *keys, const struct rd_prefix *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct bgp_prefix_key key = bgp_prefix_key(&prefixes[i]);

        *keys++ = key.words[0];
        if (prefixes[i].addr.family == AF_INET6) {
            *keys++ = key.words[1];
            *keys++ = key.words[2];
        }
    }
}

static inline struct rd_prefix bgp_prefix_at(const struct rd_btree_cursor *cursor,
                                             enum bgp_family family)
{
    struct rd_prefix prefix = {.addr.family = AF_INET6};

    if (bgp_families[family].af == AF_INET)
        return (struct rd_prefix){rd_addr_ipv4(cursor->key[0] >> 8), (uint8_t)cursor->key[0]};
    rd_store64(prefix.addr.bytes, cursor->key[0]);
    rd_store64(prefix.addr.bytes + 8, cursor->key[1]);
    prefix.length = cursor->key[2];
    return prefix;
}

static inline void bgp_prefix_map_init(struct rd_btree *map, enum bgp_family family)
{
    rd_btree_init(map, bgp_families[family].af == AF_INET6 ? 3 : 1);
}

static inline void *bgp_prefix_map_get(const struct rd_btree *map, const struct rd_prefix *prefix)
{
    struct bgp_prefix_key key = bgp_prefix_key(prefix);
    union rd_btree_value *value = rd_btree_find(map, key.words);

    return value ? value->pointer : NULL;
}

static inline union rd_btree_value *bgp_prefix_map_insert(struct rd_btree *map,
                                                          const struct rd_prefix *prefix)
{
    struct bgp_prefix_key key = bgp_prefix_key(prefix);

    return rd_btree_insert(map, key.words);
}

/* Returns the pointer that was stored, or NULL. */
static inline void *bgp_prefix_map_remove(struct rd_btree *map, const struct rd_prefix *prefix)
{
    struct bgp_prefix_key key = bgp_prefix_key(prefix);
    union rd_btree_value old = {0};

    rd_btree_remove(map, key.words, &old);
    return old.pointer;
}

/* Moves to the first entry after `after`, or with NULL or no family to the first of all. */
static inline bool bgp_prefix_map_after(const struct rd_btree *map, const struct rd_prefix *after,
                                        struct rd_btree_cursor *cursor)
{
    if (!after || !after->addr.family)
        return rd_btree_seek(map, NULL, cursor);
    struct bgp_prefix_key key = bgp_prefix_key(after);

    return rd_btree_seek_after(map, key.words, cursor);
}

#endif
