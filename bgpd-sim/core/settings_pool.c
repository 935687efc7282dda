/* An interned copy has zeroed padding and interned strings, so it is hashed and compared as bytes.
 */
#include "bgpd-sim/core/settings_pool.h"

#include <string.h>

#include <rondo/base/hash.h>
#include <rondo/base/mem.h>
#include <rondo/base/name.h>

RD_MTYPE(settings_memory, "bgpd", "BGP peer settings");

union settings_bytes {
    struct bgp_peer_settings settings;
    uint8_t bytes[sizeof(struct bgp_peer_settings)];
    uint64_t words[sizeof(struct bgp_peer_settings) / sizeof(uint64_t)];
};

/* A group's members mostly add the same few settings to it, so its latest outcome is kept. */
struct outcome {
    const struct bgp_peer_settings *own, *effective; /* both held */
    struct bgp_router_settings router;               /* only its defaults are read */
    bool unnumbered;
};

struct entry {
    struct rd_hash_node node;
    struct outcome *latest;                                 /* owner_data counts the references */
    const struct bgp_peer_settings *outbound[BGP_FAMILIES]; /* held, once asked for */
    union settings_bytes value;
};

struct bgp_settings_pool {
    struct rd_hash *table;
    union settings_bytes mask;                   /* ones, except in the padding */
    union settings_bytes outbound[BGP_FAMILIES]; /* ones in the members that export reads */
    uint16_t strings[sizeof(struct bgp_peer_settings) / sizeof(char *)];
    size_t string_count;
};

/* The rows of a family, or with BGP_FAMILIES those outside the families. */
static void learn_rows(struct bgp_settings_pool *pool, enum bgp_family family)
{
    bool outside = family == BGP_FAMILIES;
    size_t start = outside ? 0
                           : offsetof(struct bgp_peer_settings, family) +
                                 family * sizeof(struct bgp_peer_family_settings);

    for (const struct bgp_field *row = outside ? bgp_peer_fields : bgp_peer_family_fields;
         row->size; row++) {
        memset(pool->mask.bytes + start + row->offset, 0xff, row->size);
        if (row->type == BGP_FIELD_TEXT)
            pool->strings[pool->string_count++] = start + row->offset;
        for (enum bgp_family one = 0; row->flags & BGP_EXPORTS && one < BGP_FAMILIES; one++)
            if (outside || one == family)
                memset(pool->outbound[one].bytes + start + row->offset, 0xff, row->size);
    }
}

struct bgp_settings_pool *bgp_settings_pool_new(void)
{
    struct bgp_settings_pool *pool = rd_zalloc(&settings_memory, sizeof(*pool));

    pool->table = rd_hash_new("BGP peer settings");
    for (enum bgp_family family = 0; family <= BGP_FAMILIES; family++)
        learn_rows(pool, family);
    return pool;
}

void bgp_settings_pool_free(struct bgp_settings_pool *pool)
{
    rd_hash_free(pool->table);
    rd_free(&settings_memory, pool);
}

/* Replaces each string that is set with what `change` makes of it. */
static void change_strings(const struct bgp_settings_pool *pool, union settings_bytes *value,
                           const char *(*change)(const char *))
{
    for (size_t i = 0; i < pool->string_count; i++) {
        const char **slot = (const char **)(void *)(value->bytes + pool->strings[i]);

        if (*slot)
            *slot = change(*slot);
    }
}

static const char *unref(const char *name)
{
    rd_name_unref(name);
    return NULL;
}

/* Takes a value whose strings are interned. A new entry holds references of its own to them. */
static const struct bgp_peer_settings *find_or_add(struct bgp_settings_pool *pool,
                                                   union settings_bytes *value)
{
    for (size_t i = 0; i < RD_COUNT(value->words); i++)
        value->words[i] &= pool->mask.words[i];

    uint32_t hash = rd_hash_bytes(pool->table, value, sizeof(*value));
    struct entry *entry;

    for (struct rd_hash_node *node = rd_hash_first(pool->table, hash); node;
         node = rd_hash_next(node)) {
        entry = rd_container_of(node, struct entry, node);
        if (memcmp(entry->value.bytes, value->bytes, sizeof(value->bytes)) == 0) {
            node->owner_data++;
            return &entry->value.settings;
        }
    }
    entry = rd_zalloc(&settings_memory, sizeof(*entry));
    memcpy(&entry->value, value, sizeof(*value));
    change_strings(pool, &entry->value, rd_name_ref);
    rd_hash_insert(pool->table, &entry->node, hash);
    entry->node.owner_data = 1;
    return &entry->value.settings;
}

const struct bgp_peer_settings *bgp_settings_intern(struct bgp_settings_pool *pool,
                                                    const struct bgp_peer_settings *settings)
{
    union settings_bytes value = {.settings = *settings};

    change_strings(pool, &value, rd_name_intern);
    settings = find_or_add(pool, &value);
    change_strings(pool, &value, unref);
    return settings;
}

static struct entry *entry_of(const struct bgp_peer_settings *settings)
{
    return rd_container_of(settings, struct entry, value);
}

const struct bgp_peer_settings *bgp_settings_hold(const struct bgp_peer_settings *settings)
{
    entry_of(settings)->node.owner_data++;
    return settings;
}

static void free_outcome(struct bgp_settings_pool *pool, struct outcome *outcome)
{
    if (!outcome)
        return;
    bgp_settings_release(pool, outcome->own);
    bgp_settings_release(pool, outcome->effective);
    rd_free(&settings_memory, outcome);
}

void bgp_settings_release(struct bgp_settings_pool *pool, const struct bgp_peer_settings *settings)
{
    if (!settings)
        return;

    struct entry *entry = entry_of(settings);

    if (--entry->node.owner_data)
        return;
    rd_hash_remove(pool->table, &entry->node);
    change_strings(pool, &entry->value, unref);
    free_outcome(pool, entry->latest);
    for (enum bgp_family family = 0; family < BGP_FAMILIES; family++)
        bgp_settings_release(pool, entry->outbound[family]);
    rd_free(&settings_memory, entry);
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
    uint64_t word, any = 0;

    for (; size >= sizeof(word); bytes += sizeof(word), size -= sizeof(word)) {
        memcpy(&word, bytes, sizeof(word));
        any |= word;
    }
    while (size--)
        any |= *bytes++;
    return !any;
}

/* A row and its parts come from the group together, if `own` has none of them. */
static void inherit(const struct bgp_field *rows, void *own, const void *group)
{
    for (const struct bgp_field *first = rows, *end; first->size; first = end) {
        for (end = first + 1; end->flags & BGP_PART;)
            end++;

        size_t size = end[-1].offset + end[-1].size - first->offset;
        uint8_t *to = (uint8_t *)own + first->offset;

        if (!(first->flags & BGP_NOT_INHERITED) && is_zero(to, size))
            memcpy(to, (const uint8_t *)group + first->offset, size);
    }
}

static const struct bgp_peer_settings *combine(struct bgp_settings_pool *pool,
                                               const struct bgp_peer_settings *own,
                                               const struct bgp_peer_settings *group,
                                               const struct bgp_router_settings *router,
                                               bool unnumbered)
{
    union settings_bytes value;

    memcpy(&value, own, sizeof(value));
    if (group)
        inherit(bgp_peer_fields, &value, group);
    for (enum bgp_family family = 0; group && family < BGP_FAMILIES; family++)
        inherit(bgp_peer_family_fields, &value.settings.family[family], &group->family[family]);
    bgp_peer_apply_defaults(&value.settings, router, unnumbered);
    return find_or_add(pool, &value);
}

const struct bgp_peer_settings *bgp_settings_effective(struct bgp_settings_pool *pool,
                                                       const struct bgp_peer_settings *own,
                                                       const struct bgp_peer_settings *group,
                                                       const struct bgp_router_settings *router,
                                                       bool unnumbered)
{
    /* A member names its group and a group names none, so what is held forms no cycle. */
    if (!group || group->group)
        return combine(pool, own, group, router, unnumbered);

    struct outcome *old = entry_of(group)->latest, *latest;

    if (old && old->own == own && old->unnumbered == unnumbered &&
        !(bgp_router_changes(&old->router, router, BGP_FAMILIES) & BGP_INHERITS))
        return bgp_settings_hold(old->effective);
    latest = entry_of(group)->latest = rd_alloc(&settings_memory, sizeof(*latest));
    *latest = (struct outcome){bgp_settings_hold(own),
                               combine(pool, own, group, router, unnumbered), *router, unnumbered};
    free_outcome(pool, old);
    return bgp_settings_hold(latest->effective);
}

const struct bgp_peer_settings *bgp_settings_outbound(struct bgp_settings_pool *pool,
                                                      const struct bgp_peer_settings *effective,
                                                      enum bgp_family family)
{
    struct entry *entry = entry_of(effective);

    if (!entry->outbound[family]) {
        union settings_bytes value = entry->value;

        for (size_t i = 0; i < RD_COUNT(value.words); i++)
            value.words[i] &= pool->outbound[family].words[i];
        entry->outbound[family] = find_or_add(pool, &value);
    }
    return entry->outbound[family];
}
