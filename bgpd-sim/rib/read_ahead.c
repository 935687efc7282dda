#include "bgpd-sim/rib/read_ahead.h"

#include "bgpd-sim/rib/state.h"
#include "bgpd-sim/wire/message.h"

/* A smaller table stays in the cache. */
#define WORTH_PREFETCHING 16384
/* An UPDATE with more bytes of prefixes than this overlaps its own look-ups. */
#define FEW_PREFIXES 9

static struct bgp_nlri announced_in(const struct bgp_update *update)
{
    return update->announced.bytes.left ? update->announced : update->mp_announced;
}

static void prefetch_lone_prefixes(const struct bgp_read_ahead *ahead,
                                   const struct bgp_table *table)
{
    uint64_t keys[BGP_READ_AHEAD * sizeof(struct bgp_prefix_key) / sizeof(uint64_t)];
    struct rd_btree_node *hints[BGP_READ_AHEAD];
    struct rd_prefix prefixes[BGP_READ_AHEAD];
    size_t count = 0;
    uint32_t path_id;

    for (const struct bgp_update *update = ahead->updates; update < ahead->updates + ahead->count;
         update++) {
        struct bgp_nlri nlri = announced_in(update);

        if (!nlri.bytes.left)
            nlri = update->withdrawn.bytes.left ? update->withdrawn : update->mp_withdrawn;
        if (nlri.family == table->family && nlri.bytes.left <= FEW_PREFIXES)
            count += bgp_nlri_next(&nlri, &prefixes[count], &path_id);
    }
    bgp_prefix_keys(keys, prefixes, count);
    rd_btree_prefetch(&table->index, keys, count, hints);
    for (size_t i = 0; i < count; i++)
        rd_btree_prefetch_values(&table->index, hints[i]);
}

/* It guesses that policy will leave the attributes as they are. */
static void prefetch(const struct bgp_read_ahead *ahead, const struct bgp_router *router)
{
    const struct rd_hash *interned = router->shared->rib->attrs;
    uint32_t hashes[BGP_READ_AHEAD];
    unsigned count = 0;

    for (unsigned i = 0; i < ahead->count && rd_hash_count(interned) >= WORTH_PREFETCHING; i++) {
        if (ahead->updates[i].announced.bytes.left && !ahead->updates[i].verdict) {
            hashes[count] = bgp_attrs_hash(router->shared, &ahead->updates[i].attrs);
            rd_hash_prefetch(interned, hashes[count++]);
        }
    }
    for (int family = 0; family < BGP_FAMILIES; family++)
        if (router->rib->tables[family].index.count >= WORTH_PREFETCHING)
            prefetch_lone_prefixes(ahead, &router->rib->tables[family]);
    for (unsigned depth = 0; depth < 2; depth++)
        for (unsigned i = 0; i < count; i++)
            rd_hash_prefetch_entry(interned, hashes[i], depth);
}

static void decode_some(struct bgp_read_ahead *ahead, const struct bgp_peer *peer,
                        struct bgp_bytes input)
{
    struct bgp_wire_format format = {
        .as4 = peer->negotiated.as4, .add_path = peer->negotiated.add_path_rx, .sort = peer->sort};
    struct bgp_bytes message;
    struct bgp_error error;

    bgp_read_ahead_end(ahead);
    ahead->scratch = bgp_scratch_of(peer->router);
    ahead->mark = ahead->scratch->used;
    ahead->count = ahead->taken = 0;
    while (ahead->count < BGP_READ_AHEAD && input.size &&
           bgp_message_frame(input, peer->session.extended, &message, &error) == BGP_FRAME_WHOLE &&
           bgp_message_type(message) == BGP_UPDATE) {
        bgp_update_decode(&ahead->updates[ahead->count++], bgp_message_body(message), &format,
                          ahead->scratch);
        input = (struct bgp_bytes){input.data + message.size, input.size - message.size};
    }
    if (ahead->count > 1)
        prefetch(ahead, peer->router);
}

struct bgp_update *bgp_read_ahead_next(struct bgp_read_ahead *ahead, const struct bgp_peer *peer,
                                       struct bgp_bytes input)
{
    if (!ahead->scratch || ahead->taken == ahead->count)
        decode_some(ahead, peer, input);
    rd_assert(ahead->taken < ahead->count);
    return &ahead->updates[ahead->taken++];
}
