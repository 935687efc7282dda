/* Peer groups, and the listen ranges from which they take dynamic neighbors. */
#include "bgpd-sim/session/peer_private.h"

#include <string.h>

#include <rondo/base/name.h>

#include "bgpd-sim/core/settings_pool.h"
#include "bgpd-sim/session/listener.h"

RD_MTYPE(group_memory, "bgpd", "BGP peer group");
RD_MTYPE(range_memory, "bgpd", "BGP listen range");

struct listen_range {
    struct rd_tree_node node, in_group;
    struct rd_prefix prefix;
    struct bgp_peer_group *group;
};

static struct bgp_peer_group *group_of(const struct rd_tree_node *node)
{
    return node ? rd_container_of(node, struct bgp_peer_group, node) : NULL;
}

static struct listen_range *range_of(const struct rd_tree_node *node)
{
    return node ? rd_container_of(node, struct listen_range, node) : NULL;
}

static struct listen_range *group_range_of(const struct rd_tree_node *node)
{
    return node ? rd_container_of(node, struct listen_range, in_group) : NULL;
}

static struct bgp_peer *member_of(const struct rd_list *node)
{
    return rd_container_of(node, struct bgp_peer, membership);
}

static int compare_group(const void *name, const struct rd_tree_node *node)
{
    return strcmp(name, group_of(node)->name);
}

static int compare_range(const void *prefix, const struct rd_tree_node *node)
{
    return rd_prefix_compare(prefix, &range_of(node)->prefix);
}

static int compare_group_range(const void *prefix, const struct rd_tree_node *node)
{
    return rd_prefix_compare(prefix, &group_range_of(node)->prefix);
}

struct bgp_peer_group *bgp_peer_group_find(const struct bgp_router *router, const char *name)
{
    return name ? group_of(rd_tree_find(&router->peer_groups, name, compare_group)) : NULL;
}

const struct bgp_peer_settings *bgp_peer_group_settings(const struct bgp_router *router,
                                                        const char *name)
{
    const struct bgp_peer_group *group = bgp_peer_group_find(router, name);

    return group ? group->own : NULL;
}

const char *bgp_peer_group_after(const struct bgp_router *router, const char *name)
{
    const struct rd_tree *groups = &router->peer_groups;
    const struct rd_tree_node *node =
        name ? rd_tree_after(groups, name, compare_group) : rd_tree_first(groups);

    return node ? group_of(node)->name : NULL;
}

struct bgp_peer *bgp_peer_group_member_after(const struct bgp_router *router, const char *name,
                                             const struct bgp_peer *after)
{
    const struct bgp_peer_group *group = bgp_peer_group_find(router, name);

    if (!group)
        return NULL;

    const struct rd_list *next = after ? after->membership.next : group->members.next;

    return next == &group->members ? NULL : member_of(next);
}

bool bgp_peer_group_range_after(const struct bgp_router *router, const char *name,
                                const struct rd_prefix *after, struct rd_prefix *range)
{
    const struct bgp_peer_group *group = bgp_peer_group_find(router, name);

    if (!group)
        return false;

    const struct listen_range *next =
        group_range_of(after ? rd_tree_after(&group->ranges, after, compare_group_range)
                             : rd_tree_first(&group->ranges));

    if (next)
        *range = next->prefix;
    return next;
}

static void set_range_passwords(struct bgp_router *router, const struct bgp_peer_group *group)
{
    for (struct rd_tree_node *node = rd_tree_first(&group->ranges); node; node = rd_tree_next(node))
        bgp_listeners_set_password(router, &group_range_of(node)->prefix, group->own->password);
}

const char *bgp_peer_group_configure(struct bgp_router *router, const char *name,
                                     const struct bgp_peer_settings *own)
{
    struct bgp_peer_group *group = bgp_peer_group_find(router, name);
    const char *refusal = bgp_peer_settings_check(own, NULL, &router->settings, BGP_PEER_GROUP);

    if (refusal)
        return refusal;
    if (!group) {
        group = rd_zalloc(&group_memory, sizeof(*group));
        group->name = rd_name_intern(name);
        rd_list_init(&group->members);
        rd_tree_insert(&router->peer_groups, &group->node, name, compare_group);
    }

    const struct bgp_peer_settings *old = group->own;

    group->own = bgp_settings_intern(router->shared->settings_pool, own);
    if (old && old->password != group->own->password)
        set_range_passwords(router, group);
    if (old != group->own) {
        rd_list_for_each (node, &group->members)
            bgp_peer_refresh(member_of(node));
    }
    bgp_settings_release(router->shared->settings_pool, old);
    return NULL;
}

static void free_range(struct bgp_router *router, struct listen_range *range)
{
    if (range->group->own->password)
        bgp_listeners_set_password(router, &range->prefix, NULL);
    rd_tree_remove(&router->listen_ranges, &range->node);
    rd_tree_remove(&range->group->ranges, &range->in_group);
    rd_free(&range_memory, range);
}

void bgp_peer_group_delete(struct bgp_router *router, const char *name)
{
    struct bgp_peer_group *group = bgp_peer_group_find(router, name);

    if (!group)
        return;
    while (group->ranges.count)
        free_range(router, group_range_of(rd_tree_first(&group->ranges)));
    rd_list_for_each_safe (node, &group->members)
        bgp_peer_delete(member_of(node));
    rd_tree_remove(&router->peer_groups, &group->node);
    bgp_settings_release(router->shared->settings_pool, group->own);
    rd_name_unref(group->name);
    rd_free(&group_memory, group);
}

static struct listen_range *find_range(const struct bgp_router *router,
                                       const struct rd_prefix *prefix)
{
    return range_of(rd_tree_find(&router->listen_ranges, prefix, compare_range));
}

static struct listen_range *longest_range(const struct bgp_router *router,
                                          const struct rd_addr *address)
{
    for (int length = 8 * (int)rd_family_bytes(address->family);
         router->listen_ranges.count && length >= 0; length--) {
        struct rd_prefix prefix = rd_prefix_of(address, length);
        struct listen_range *range = find_range(router, &prefix);

        if (range)
            return range;
    }
    return NULL;
}

/* Deletes the dynamic neighbors within `prefix` that would no longer get into their group. */
static void evict(struct bgp_router *router, const struct rd_prefix *prefix)
{
    struct bgp_peer *peer = bgp_peer_find_address(router, &prefix->addr), *next;

    if (!peer)
        peer = bgp_peer_after_address(router, &prefix->addr);
    for (; router->dynamic_peers && peer && !peer->interface &&
           rd_prefix_contains(prefix, &peer->address);
         peer = next) {
        const struct listen_range *range = longest_range(router, &peer->address);

        next = bgp_peer_next(peer);
        if (peer->dynamic && (!range || range->group->name != peer->own->group))
            bgp_peer_delete(peer);
    }
}

void bgp_listen_range_configure(struct bgp_router *router, const struct rd_prefix *range,
                                const char *group)
{
    struct listen_range *entry = find_range(router, range);
    struct bgp_peer_group *owner = bgp_peer_group_find(router, group);
    struct rd_prefix prefix = *range;

    if ((entry ? entry->group : NULL) == owner)
        return;
    if (entry)
        free_range(router, entry);
    if (owner) {
        entry = rd_alloc(&range_memory, sizeof(*entry));
        *entry = (struct listen_range){.prefix = prefix, .group = owner};
        rd_tree_insert(&router->listen_ranges, &entry->node, &prefix, compare_range);
        rd_tree_insert(&owner->ranges, &entry->in_group, &prefix, compare_group_range);
        if (owner->own->password)
            bgp_listeners_set_password(router, &prefix, owner->own->password);
    }
    evict(router, &prefix);
}

const char *bgp_listen_range_group(const struct bgp_router *router, const struct rd_prefix *range)
{
    const struct listen_range *entry = find_range(router, range);

    return entry ? entry->group->name : NULL;
}

bool bgp_listen_range_match(const struct bgp_router *router, const struct rd_addr *address,
                            struct rd_prefix *range)
{
    const struct listen_range *entry = longest_range(router, address);

    if (entry)
        *range = entry->prefix;
    return entry;
}

bool bgp_listen_range_after(const struct bgp_router *router, const struct rd_prefix *after,
                            struct rd_prefix *range)
{
    const struct rd_tree *ranges = &router->listen_ranges;
    const struct rd_tree_node *node =
        after ? rd_tree_after(ranges, after, compare_range) : rd_tree_first(ranges);

    if (node)
        *range = range_of(node)->prefix;
    return node;
}

struct bgp_peer *bgp_listen_range_admit(struct bgp_router *router, const struct bgp_gateway *remote)
{
    const struct listen_range *range = longest_range(router, &remote->address);

    if (!range)
        return NULL;
    if (router->dynamic_peers < router->settings.listen_limit)
        return bgp_peer_new_dynamic(router, remote, range->group->name);
    rd_log_limited(&router->shared->crowded_ranges, event_loop_now(router->loop), LOG_WARNING,
                   "no room for dynamic neighbor %s: bgp listen limit is %u",
                   rd_addr_text(&remote->address), router->settings.listen_limit);
    return NULL;
}
