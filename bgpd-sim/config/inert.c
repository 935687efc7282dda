/*
 * Lines that are accepted and do nothing. The router has no place for them, so they are kept here,
 * under the table and key of the entry that they belong to, and go when it goes.
 */
#include <string.h>

#include <rondo/base/mem.h>

#include "bgpd-sim/config/model.h"

RD_MTYPE(inert_memory, "bgpd", "BGP lines without effect");

struct owner {
    const char *table, *key;
};

struct inert {
    struct rd_tree_node node;
    const char *table;
    size_t size;
    char text[]; /* the key, then each leaf's name and value, all ending in NUL */
};

static struct inert *inert_of(const struct rd_tree_node *node)
{
    return node ? rd_container_of(node, struct inert, node) : NULL;
}

static int compare_owner(const void *key, const struct rd_tree_node *node)
{
    const struct owner *owner = key;
    int order = strcmp(owner->table, inert_of(node)->table);
    return order ? order : strcmp(owner->key, inert_of(node)->text);
}

static void drop(struct bgp_config *config, struct rd_tree_node *node)
{
    rd_tree_remove(&config->inert, node);
    rd_free(&inert_memory, inert_of(node));
}

void bgp_inert_save(struct bgp_router *router, const char *table, const struct rd_nb_entry *entry)
{
    struct bgp_config *config = bgp_config_of(router);
    struct owner owner = {table, rd_nb_key(entry)};
    struct rd_tree_node *old = rd_tree_find(&config->inert, &owner, compare_owner);
    if (old)
        drop(config, old);

    struct rd_buf text = {0};
    for (struct rd_nb_leaf leaf = {0}; rd_nb_next_leaf(entry, &leaf);) {
        if (!strstr(leaf.name, "no-effect"))
            continue;
        if (!text.size)
            rd_buf_append(&text, owner.key, strlen(owner.key) + 1);
        rd_buf_append(&text, leaf.name, strlen(leaf.name) + 1);
        rd_buf_append(&text, leaf.value, strlen(leaf.value) + 1);
    }
    if (!text.size)
        return;
    struct inert *inert = rd_alloc(&inert_memory, sizeof(*inert) + text.size);
    inert->table = table;
    inert->size = text.size;
    memcpy(inert->text, text.data, text.size);
    rd_tree_insert(&config->inert, &inert->node, &owner, compare_owner);
    rd_buf_free(&text);
}

void bgp_inert_load(const struct bgp_router *router, const char *table, struct rd_nb_entry *entry)
{
    struct owner owner = {table, rd_nb_key(entry)};
    const struct bgp_config *config = bgp_config_find(router);
    const struct inert *inert =
        config ? inert_of(rd_tree_find(&config->inert, &owner, compare_owner)) : NULL;
    if (!inert)
        return;
    for (const char *name = strchr(inert->text, 0) + 1; name < inert->text + inert->size;) {
        const char *value = strchr(name, 0) + 1;
        rd_nb_add(entry, name, value);
        name = strchr(value, 0) + 1;
    }
}

void bgp_inert_free(struct bgp_config *config)
{
    while (config->inert.root)
        drop(config, config->inert.root);
}
