/* In a big table an UPDATE mostly waits for memory, so those that come together wait together. */
#include "bgpd-sim/rib/in/receive.h"
#include "bgpd-sim/rib/table/index.h"

/* A smaller table stays in the cache. */
#define WORTH_PREFETCHING 16384
/* An UPDATE with more bytes of prefixes than this overlaps its own look-ups. */
#define FEW_PREFIXES 9

static struct bgp_nlri announced_in(const struct bgp_update *update)
{
    return update->announced.bytes.left ? update->announced : update->mp_announced;
}

static void prefetch_lone_prefixes(const struct bgp_update *updates, unsigned update_count,
                                   const struct bgp_table *table)
{
    uint64_t keys[BGP_READ_AHEAD * sizeof(struct bgp_prefix_key) / sizeof(uint64_t)];
    struct rd_btree_node *hints[BGP_READ_AHEAD];
    struct rd_prefix prefixes[BGP_READ_AHEAD];
    size_t count = 0;
    uint32_t path_id;

    for (const struct bgp_update *update = updates; update < updates + update_count; update++) {
        struct bgp_nlri nlri = announced_in(update);

        if (!nlri.bytes.left)
            nlri = update->withdrawn.bytes.left ? update->withdrawn : update->mp_withdrawn;
        if (nlri.family == table->family && nlri.bytes.left <= FEW_PREFIXES)
            count += bgp_nlri_next(&nlri, &prefixes[count], &path_id);
    }
    if (!count)
        return;
    bgp_prefix_keys(keys, prefixes, count);
    rd_btree_prefetch(&table->index, keys, count, hints);
    for (size_t i = 0; i < count; i++)
        rd_btree_prefetch_values(&table->index, hints[i]);
}

/* It guesses that policy will leave the attributes as they are. */
void bgp_receive_prefetch(const struct bgp_peer *peer, const struct bgp_update *updates,
                          unsigned update_count)
{
    const struct bgp_router *router = peer->router;
    const struct rd_hash *interned = router->shared->rib->attrs;
    uint32_t hashes[BGP_READ_AHEAD];
    unsigned count = 0;

    /* For these, see table/prefetch.h. */
    if (bgp_table_is_small(&router->rib->tables[BGP_IPV4]) &&
        bgp_table_is_small(&router->rib->tables[BGP_IPV6]))
        return;
    for (unsigned i = 0; i < update_count && rd_hash_count(interned) >= WORTH_PREFETCHING; i++) {
        if (updates[i].announced.bytes.left && !updates[i].verdict) {
            hashes[count] = bgp_attrs_hash(router->shared, &updates[i].attrs);
            rd_hash_prefetch(interned, hashes[count++]);
        }
    }
    for (int family = 0; family < BGP_FAMILIES; family++)
        if (router->rib->tables[family].index.count >= WORTH_PREFETCHING)
            prefetch_lone_prefixes(updates, update_count, &router->rib->tables[family]);
    for (unsigned depth = 0; depth < 2; depth++)
        for (unsigned i = 0; i < count; i++)
            rd_hash_prefetch_entry(interned, hashes[i], depth);
}
