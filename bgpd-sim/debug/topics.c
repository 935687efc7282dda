#include <stdio.h>
#include <string.h>

#include <rondo/base/mem.h>

#include "bgpd-sim/debug/debug.h"

RD_MTYPE(debug_memory, "bgpd", "Debugging topics");

static void free_debug(struct bgp_router *router);

static const struct bgp_attachment_ops debug_ops = {.free = free_debug};

struct bgp_debug *bgp_debug_find(const struct bgp_router *router)
{
    return bgp_attached(router, &debug_ops);
}

static struct bgp_topic *topic_of(const struct rd_tree_node *node)
{
    return node ? rd_container_of(node, struct bgp_topic, node) : NULL;
}

static int compare_name(const void *name, const struct rd_tree_node *node)
{
    return strcmp(name, topic_of(node)->name);
}

static struct bgp_topic *find(const struct bgp_router *router, const char *name)
{
    struct bgp_debug *debug = bgp_debug_find(router);

    return debug ? topic_of(rd_tree_find(&debug->topics, name, compare_name)) : NULL;
}

struct bgp_topic *bgp_topic_get(struct bgp_router *router, const char *name)
{
    struct bgp_topic *topic = find(router, name);
    struct bgp_debug *debug = bgp_debug_find(router);
    const char *last_word = strrchr(name, ' ');

    if (topic)
        return topic;
    if (!debug) {
        debug = rd_zalloc(&debug_memory, sizeof(*debug));
        debug->router = router;
        bgp_attach(router, &debug->attachment, &debug_ops);
        bgp_trace_start(debug);
    }
    topic = rd_zalloc(&debug_memory, sizeof(*topic) + strlen(name) + 1);
    memcpy(topic->name, name, strlen(name));
    if (last_word)
        rd_prefix_parse(last_word + 1, &topic->prefix);
    rd_tree_insert(&debug->topics, &topic->node, name, compare_name);
    return topic;
}

void bgp_topic_drop(struct bgp_router *router, struct bgp_topic *topic)
{
    struct bgp_debug *debug = bgp_debug_find(router);

    rd_tree_remove(&debug->topics, &topic->node);
    rd_free(&debug_memory, topic);
    if (debug->topics.count)
        return;
    bgp_trace_stop(debug);
    bgp_detach(router, &debug->attachment);
    rd_free(&debug_memory, debug);
}

static struct bgp_topic *if_under(struct bgp_topic *topic, const char *stem)
{
    size_t size = strlen(stem);

    if (!topic || strncmp(topic->name, stem, size) != 0)
        return NULL;
    return !size || !topic->name[size] || topic->name[size] == ' ' ? topic : NULL;
}

struct bgp_topic *bgp_topic_first(const struct bgp_router *router, const char *stem)
{
    struct bgp_debug *debug = bgp_debug_find(router);
    struct bgp_topic *topic = find(router, stem);

    if (topic || !debug)
        return topic;
    return if_under(topic_of(rd_tree_after(&debug->topics, stem, compare_name)), stem);
}

struct bgp_topic *bgp_topic_next(const struct bgp_topic *topic, const char *stem)
{
    return if_under(topic_of(rd_tree_next(&topic->node)), stem);
}

bool bgp_topic_has_peer(const struct bgp_router *router, const char *stem, const char *peer)
{
    char name[32 + RD_ADDR_TEXT];

    snprintf(name, sizeof(name), "%s %s", stem, peer);

    const struct bgp_topic *all = find(router, stem), *one = find(router, name);

    return (all && all->on) || (one && one->on);
}

bool bgp_topic_has_prefix(const struct bgp_router *router, const char *stem,
                          const struct rd_prefix *prefix)
{
    const struct bgp_topic *topic = bgp_topic_first(router, stem);

    while (topic && !(topic->on && rd_prefix_covers(&topic->prefix, prefix)))
        topic = bgp_topic_next(topic, stem);
    return topic;
}

static void free_debug(struct bgp_router *router)
{
    while (bgp_debug_find(router))
        bgp_topic_drop(router, bgp_topic_first(router, ""));
}
