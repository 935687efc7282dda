/* The set of named objects, and what lists and route-maps have in common. */
#include "bgpd-sim/policy/object.h"

#include <string.h>

#define SEQ_STEP 5

RD_MTYPE(policy_memory, "bgpd", "Policy");
RD_MTYPE(object_memory, "bgpd", "Policy object");
struct rd_mtype bgp_policy_text_memory = {.group = "bgpd", .name = "Policy text"};

struct object_key {
    enum bgp_policy_kind kind;
    const char *name; /* NULL sorts before every name */
};

static struct bgp_policy_object *object_of(const struct rd_tree_node *node)
{
    return node ? rd_container_of(node, struct bgp_policy_object, node) : NULL;
}

static int compare_objects(const void *key, const struct rd_tree_node *node)
{
    const struct object_key *wanted = key;
    const struct bgp_policy_object *object = rd_container_of(node, struct bgp_policy_object, node);

    if (wanted->kind != object->kind)
        return wanted->kind < object->kind ? -1 : 1;
    return wanted->name ? strcmp(wanted->name, object->name) : -1;
}

static void free_entry(struct bgp_policy_object *object, void *entry)
{
    if (object->kind == BGP_ROUTE_MAP)
        bgp_route_map_item_free(entry);
    else
        bgp_list_item_free(object, entry);
}

static void delete_object(struct bgp_policy *policy, struct bgp_policy_object *object)
{
    struct rd_btree_cursor at;

    /* Emptied first, the indexes need not be searched for each entry. */
    bgp_prefix_index_clear(&object->index);
    bgp_rule_index_clear(&object->rules);
    rd_btree_clear(&object->shapes);
    bgp_route_map_forget_index(object);
    rd_btree_clear(&object->by_content);
    for (bool more = rd_btree_seek(&object->entries, NULL, &at); more;
         more = rd_btree_next(&object->entries, &at))
        free_entry(object, at.value->pointer);
    rd_btree_clear(&object->entries);
    rd_buf_free(&object->subject);
    rd_free(&bgp_policy_text_memory, object->description);
    memset(policy->found, 0, sizeof(policy->found));
    rd_tree_remove(&policy->objects, &object->node);
    rd_free(&object_memory, object);
    policy->last_deletion = ++policy->version;
}

static void delete_if_empty(struct bgp_policy *policy, struct bgp_policy_object *object)
{
    if (!object->entries.count && !object->description)
        delete_object(policy, object);
}

struct bgp_policy *bgp_policy_new(void)
{
    return bgp_policy_hold(rd_zalloc(&policy_memory, sizeof(struct bgp_policy)));
}

struct bgp_policy *bgp_policy_hold(struct bgp_policy *policy)
{
    policy->references++;
    return policy;
}

void bgp_policy_release(struct bgp_policy *policy)
{
    if (!policy || --policy->references)
        return;
    while (policy->objects.root)
        delete_object(policy, object_of(policy->objects.root));
    rd_free(&policy_memory, policy);
}

static void copy_object(struct bgp_policy *to, const struct bgp_policy_object *object)
{
    struct bgp_route_map_entry entry;
    uint32_t seq;

    bgp_policy_describe(to, object->kind, object->name, object->description);
    for (uint64_t from = 0; bgp_policy_seek(object, from, &seq); from = (uint64_t)seq + 1) {
        if (object->kind != BGP_ROUTE_MAP)
            bgp_list_set(to, object->kind, object->name, bgp_list_get(object, seq));
        else if (bgp_route_map_get(object, seq, &entry))
            bgp_route_map_set(to, object->name, &entry);
    }
    bgp_policy_find(to, object->kind, object->name)->changed_at = object->changed_at;
}

struct bgp_policy *bgp_policy_unshare(struct bgp_policy *policy)
{
    if (policy->references == 1)
        return policy;

    struct bgp_policy *copy = bgp_policy_new();

    for (struct rd_tree_node *node = rd_tree_first(&policy->objects); node;
         node = rd_tree_next(node))
        copy_object(copy, object_of(node));
    copy->version = policy->version;
    copy->last_deletion = policy->last_deletion;
    bgp_policy_release(policy);
    return copy;
}

uint64_t bgp_policy_version(const struct bgp_policy *policy)
{
    return policy->version;
}

bool bgp_policy_changed_since(const struct bgp_policy *policy, enum bgp_policy_kind kind,
                              const char *name, uint64_t version)
{
    if (!name || policy->version <= version)
        return false;

    struct bgp_policy_object *object = bgp_policy_find(policy, kind, name);

    if (!object)
        return policy->last_deletion > version;
    return object->changed_at > version ||
           (kind == BGP_ROUTE_MAP && bgp_route_map_uses_changed(policy, object, version));
}

struct bgp_policy_object *bgp_policy_find(const struct bgp_policy *policy,
                                          enum bgp_policy_kind kind, const char *name)
{
    struct object_key key = {kind, name};
    size_t slot = ((uint32_t)(uintptr_t)name * 0x9e3779b1U >> 16) % RD_COUNT(policy->found);
    struct bgp_policy_object **found = (struct bgp_policy_object **)&policy->found[slot];

    /* Every UPDATE asks for the same few names, in and out. */
    if (!*found || compare_objects(&key, &(*found)->node) != 0)
        *found = object_of(rd_tree_find(&policy->objects, &key, compare_objects));
    return *found;
}

struct bgp_policy_object *bgp_policy_after(const struct bgp_policy *policy,
                                           enum bgp_policy_kind kind, const char *name)
{
    struct object_key key = {kind, name};
    struct bgp_policy_object *next =
        object_of(rd_tree_after(&policy->objects, &key, compare_objects));

    return next && next->kind == kind ? next : NULL;
}

struct bgp_policy_object *bgp_policy_change(struct bgp_policy *policy, enum bgp_policy_kind kind,
                                            const char *name)
{
    struct bgp_policy_object *object = bgp_policy_find(policy, kind, name);

    if (!object) {
        struct object_key key = {kind, name};
        size_t size = strlen(name) + 1;

        object = rd_zalloc(&object_memory, sizeof(*object) + size);
        object->kind = kind;
        memcpy(object->name, name, size);
        rd_tree_insert(&policy->objects, &object->node, &key, compare_objects);
    }
    bgp_route_map_forget_index(object);
    object->changed_at = ++policy->version;
    return object;
}

const char *bgp_policy_name(const struct bgp_policy_object *object)
{
    return object->name;
}

size_t bgp_policy_entry_count(const struct bgp_policy_object *object)
{
    return object ? object->entries.count : 0;
}

bool bgp_policy_seek(const struct bgp_policy_object *object, uint64_t from, uint32_t *seq)
{
    struct rd_btree_cursor at;

    if (!object || !rd_btree_seek(&object->entries, &from, &at))
        return false;
    *seq = (uint32_t)*at.key;
    return true;
}

uint32_t bgp_policy_last_seq(const struct bgp_policy_object *object)
{
    return object ? object->last_seq : 0;
}

uint32_t bgp_policy_next_seq(const struct bgp_policy_object *object)
{
    uint64_t next = ((uint64_t)bgp_policy_last_seq(object) / SEQ_STEP + 1) * SEQ_STEP;

    return next > UINT32_MAX ? 0 : (uint32_t)next;
}

const char *bgp_policy_description(const struct bgp_policy_object *object)
{
    return object ? object->description : NULL;
}

void bgp_policy_describe(struct bgp_policy *policy, enum bgp_policy_kind kind, const char *name,
                         const char *description)
{
    if (!description && !bgp_policy_description(bgp_policy_find(policy, kind, name)))
        return;

    struct bgp_policy_object *object = bgp_policy_change(policy, kind, name);
    char *old = object->description;

    object->description = description ? rd_strdup(&bgp_policy_text_memory, description) : NULL;
    rd_free(&bgp_policy_text_memory, old);
    delete_if_empty(policy, object);
}

void *bgp_policy_entry(const struct bgp_policy_object *object, uint32_t seq)
{
    uint64_t key = seq;
    union rd_btree_value *value = object ? rd_btree_find(&object->entries, &key) : NULL;

    return value ? value->pointer : NULL;
}

void bgp_policy_put_entry(struct bgp_policy_object *object, uint32_t seq, void *entry)
{
    uint64_t key = seq;
    union rd_btree_value *value = rd_btree_insert(&object->entries, &key);

    if (value->pointer)
        free_entry(object, value->pointer);
    value->pointer = entry;
    object->last_seq = RD_MAX(object->last_seq, seq);
}

bool bgp_policy_delete_entry(struct bgp_policy *policy, enum bgp_policy_kind kind, const char *name,
                             uint32_t seq)
{
    void *entry = bgp_policy_entry(bgp_policy_find(policy, kind, name), seq);
    struct rd_btree_cursor last;
    uint64_t key = seq;

    if (!entry)
        return false;

    struct bgp_policy_object *object = bgp_policy_change(policy, kind, name);

    rd_btree_remove(&object->entries, &key, NULL);
    free_entry(object, entry);
    object->last_seq = rd_btree_last(&object->entries, &last) ? (uint32_t)*last.key : 0;
    delete_if_empty(policy, object);
    return true;
}

bool bgp_policy_delete(struct bgp_policy *policy, enum bgp_policy_kind kind, const char *name)
{
    struct bgp_policy_object *object = bgp_policy_find(policy, kind, name);

    if (object)
        delete_object(policy, object);
    return object != NULL;
}
