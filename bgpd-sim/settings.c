/*
 * Defaults, inheritance and interning, all driven by one table of the members of a peer's settings.
 * An interned copy has zeroed padding and interned strings, so it is hashed and compared as bytes.
 */
#include "bgpd-sim/settings_pool.h"

#include <string.h>

#include <rondo/base/hash.h>
#include <rondo/base/mem.h>
#include <rondo/base/name.h>

#define BGP_PORT 179
#define DEFAULT_THRESHOLD 75

RD_MTYPE(settings_memory, "bgpd", "BGP peer settings");

enum member_kind {
    VALUE,
    STRING,
    SWITCH,
    SWITCH_ON, /* on by default */
    PART       /* of the VALUE before it, and inherited with it */
};

struct member {
    uint16_t offset;
    uint8_t size, kind;
};

#define FIELD(name) ((struct bgp_peer_settings *)0)->name
#define MEMBER(kind, name)                                                  \
    {                                                                       \
        offsetof(struct bgp_peer_settings, name), sizeof(FIELD(name)), kind \
    }
#define FAMILY_MEMBERS(f)                                                                          \
    MEMBER(STRING, f.route_map_in), MEMBER(STRING, f.route_map_out),                               \
        MEMBER(STRING, f.prefix_list_in), MEMBER(STRING, f.prefix_list_out),                       \
        MEMBER(STRING, f.filter_list_in), MEMBER(STRING, f.filter_list_out),                       \
        MEMBER(STRING, f.distribute_list_in), MEMBER(STRING, f.distribute_list_out),               \
        MEMBER(STRING, f.unsuppress_map), MEMBER(STRING, f.default_originate_map),                 \
        MEMBER(VALUE, f.weight.set), MEMBER(PART, f.weight.value),                                 \
        MEMBER(VALUE, f.max_prefix.limit), MEMBER(PART, f.max_prefix.restart_minutes),             \
        MEMBER(PART, f.max_prefix.threshold), MEMBER(PART, f.max_prefix.warning_only),             \
        MEMBER(PART, f.max_prefix.force), MEMBER(VALUE, f.allowas_in), MEMBER(SWITCH, f.activate), \
        MEMBER(SWITCH_ON, f.send_standard), MEMBER(SWITCH_ON, f.send_extended),                    \
        MEMBER(SWITCH_ON, f.send_large), MEMBER(SWITCH, f.default_originate),                      \
        MEMBER(SWITCH, f.next_hop_self), MEMBER(SWITCH, f.next_hop_self_force),                    \
        MEMBER(SWITCH, f.soft_reconfiguration), MEMBER(SWITCH, f.reflector_client),                \
        MEMBER(SWITCH, f.route_server_client), MEMBER(SWITCH, f.as_override),                      \
        MEMBER(SWITCH, f.remove_private_as), MEMBER(SWITCH, f.remove_private_all),                 \
        MEMBER(SWITCH, f.remove_private_replace), MEMBER(SWITCH, f.unchanged_as_path),             \
        MEMBER(SWITCH, f.unchanged_next_hop), MEMBER(SWITCH, f.unchanged_med),                     \
        MEMBER(SWITCH, f.addpath_tx_all), MEMBER(SWITCH, f.addpath_tx_best_per_as),                \
        MEMBER(SWITCH, f.disable_addpath_rx)

static const struct member members[] = {
    MEMBER(STRING, group),
    MEMBER(STRING, description),
    MEMBER(STRING, password),
    MEMBER(STRING, shutdown_message),
    MEMBER(STRING, interface),
    MEMBER(STRING, update_source_interface),
    MEMBER(VALUE, update_source),
    MEMBER(VALUE, remote_as.kind),
    MEMBER(PART, remote_as.number),
    MEMBER(VALUE, local_as.as),
    MEMBER(PART, local_as.no_prepend),
    MEMBER(PART, local_as.replace_as),
    MEMBER(VALUE, timers.set),
    MEMBER(PART, timers.keepalive),
    MEMBER(PART, timers.hold),
    MEMBER(VALUE, advertisement_interval.set),
    MEMBER(PART, advertisement_interval.value),
    MEMBER(VALUE, connect_retry),
    MEMBER(VALUE, port),
    MEMBER(VALUE, multihop_ttl),
    MEMBER(PART, ttl_security_hops),
    MEMBER(VALUE, role),
    MEMBER(SWITCH, shutdown),
    MEMBER(SWITCH, passive),
    MEMBER(SWITCH, v6only),
    MEMBER(SWITCH, disable_connected_check),
    MEMBER(SWITCH, extended_next_hop),
    MEMBER(SWITCH, enforce_first_as),
    MEMBER(SWITCH, sender_loop_detection),
    MEMBER(SWITCH, extended_optional_parameters),
    MEMBER(SWITCH, dont_negotiate),
    MEMBER(SWITCH, graceful_restart),
    MEMBER(SWITCH, graceful_restart_disable),
    MEMBER(SWITCH, bfd),
    FAMILY_MEMBERS(family[BGP_IPV4]),
    FAMILY_MEMBERS(family[BGP_IPV6]),
};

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
    struct outcome *latest; /* owner_data counts the references */
    union settings_bytes value;
};

struct bgp_settings_pool {
    struct rd_hash *table;
    union settings_bytes mask; /* ones, except in the padding */
    uint16_t strings[RD_COUNT(members)];
    size_t string_count;
};

struct bgp_router_settings bgp_router_defaults(bool datacenter)
{
    struct bgp_router_settings settings = {
        .default_local_pref = 100,
        .keepalive = datacenter ? 3 : 60,
        .hold = datacenter ? 9 : 180,
        .connect_retry = datacenter ? 10 : 120,
        .restart_time = 120,
        .stalepath_time = 360,
        .listen_limit = 100,
        .keepalive_batching = true,
        .log_neighbor_changes = datacenter,
        .show_hostname = datacenter,
        .show_nexthop_hostname = datacenter,
        .ebgp_requires_policy = !datacenter,
        .import_check = true,
        .suppress_duplicates = true,
        .deterministic_med = datacenter,
    };

    for (enum bgp_family family = 0; family < BGP_FAMILIES; family++)
        settings.family[family] = (struct bgp_router_family_settings){
            .default_active = family == BGP_IPV4,
            .max_ebgp_paths = BGP_MAX_MULTIPATH,
            .max_ibgp_paths = BGP_MAX_MULTIPATH,
        };
    return settings;
}

struct bgp_settings_pool *bgp_settings_pool_new(void)
{
    struct bgp_settings_pool *pool = rd_zalloc(&settings_memory, sizeof(*pool));

    pool->table = rd_hash_new("BGP peer settings");
    for (size_t i = 0; i < RD_COUNT(members); i++) {
        memset(pool->mask.bytes + members[i].offset, 0xff, members[i].size);
        if (members[i].kind == STRING)
            pool->strings[pool->string_count++] = members[i].offset;
    }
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
    entry = rd_alloc(&settings_memory, sizeof(*entry));
    entry->latest = NULL;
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

static const struct bgp_peer_settings *hold(const struct bgp_peer_settings *settings)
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

static void inherit(union settings_bytes *value, const struct bgp_peer_settings *group)
{
    const uint8_t *from = (const uint8_t *)group;
    struct bgp_peer_settings *settings = &value->settings;
    const char *description = settings->description, *source = settings->update_source_interface;
    struct rd_addr source_address = settings->update_source;

    for (size_t i = 0; i < RD_COUNT(members); i++) {
        size_t start = members[i].offset;

        while (i + 1 < RD_COUNT(members) && members[i + 1].kind == PART)
            i++;

        size_t size = members[i].offset + members[i].size - start;

        if (!is_zero(from + start, size) && is_zero(value->bytes + start, size))
            memcpy(value->bytes + start, from + start, size);
    }
    /* A description is of the group itself. An update source is one setting in two forms. */
    settings->description = description;
    if (source || source_address.family) {
        settings->update_source_interface = source;
        settings->update_source = source_address;
    }
}

static void default_to(uint8_t *setting, bool on)
{
    if (*setting == BGP_UNSET && on)
        *setting = BGP_ON;
}

static void apply_defaults(struct bgp_peer_settings *settings,
                           const struct bgp_router_settings *router, bool unnumbered)
{
    if (!settings->timers.set) {
        settings->timers.set = true;
        settings->timers.keepalive = router->keepalive;
        settings->timers.hold = router->hold;
    }
    settings->advertisement_interval.set = true;
    if (!settings->connect_retry)
        settings->connect_retry = router->connect_retry;
    if (!settings->port)
        settings->port = BGP_PORT;
    default_to(&settings->extended_next_hop, unnumbered);
    default_to(&settings->enforce_first_as, router->enforce_first_as);
    default_to(&settings->disable_connected_check, router->disable_connected_check);
    default_to(&settings->graceful_restart_disable,
               router->graceful_restart_disable && settings->graceful_restart != BGP_ON);
    default_to(&settings->graceful_restart,
               router->graceful_restart && settings->graceful_restart_disable != BGP_ON);
    for (enum bgp_family family = 0; family < BGP_FAMILIES; family++) {
        struct bgp_peer_family_settings *part = &settings->family[family];

        default_to(&part->activate, router->family[family].default_active);
        if (part->max_prefix.limit && !part->max_prefix.threshold)
            part->max_prefix.threshold = DEFAULT_THRESHOLD;
    }
}

bool bgp_settings_same_defaults(const struct bgp_router_settings *a,
                                const struct bgp_router_settings *b)
{
    return a->keepalive == b->keepalive && a->hold == b->hold &&
           a->connect_retry == b->connect_retry && a->enforce_first_as == b->enforce_first_as &&
           a->disable_connected_check == b->disable_connected_check &&
           a->graceful_restart == b->graceful_restart &&
           a->graceful_restart_disable == b->graceful_restart_disable &&
           a->family[BGP_IPV4].default_active == b->family[BGP_IPV4].default_active &&
           a->family[BGP_IPV6].default_active == b->family[BGP_IPV6].default_active;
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
        inherit(&value, group);
    apply_defaults(&value.settings, router, unnumbered);
    for (size_t i = 0; i < RD_COUNT(members); i++) {
        uint8_t *setting = value.bytes + members[i].offset;

        if (members[i].kind == SWITCH)
            *setting = *setting == BGP_ON;
        else if (members[i].kind == SWITCH_ON)
            *setting = *setting != BGP_OFF;
    }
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
        bgp_settings_same_defaults(&old->router, router))
        return hold(old->effective);
    latest = entry_of(group)->latest = rd_alloc(&settings_memory, sizeof(*latest));
    *latest = (struct outcome){hold(own), combine(pool, own, group, router, unnumbered), *router,
                               unnumbered};
    free_outcome(pool, old);
    return hold(latest->effective);
}
