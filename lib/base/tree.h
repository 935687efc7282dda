/* An intrusive balanced tree, for keys that need a comparison function, such as names. */
#ifndef RONDO_BASE_TREE_H
#define RONDO_BASE_TREE_H

#include <rondo/base/api.h>

RD_BEGIN_DECLS

struct rd_tree_node {
    struct rd_tree_node *child[2];
    uintptr_t parent_and_balance;
};

/* All zeroes is an empty tree. */
struct rd_tree {
    struct rd_tree_node *root;
    size_t count;
};

/* Negative, zero or positive as `key` sorts before, with or after the node. */
typedef int rd_tree_compare(const void *key, const struct rd_tree_node *node);

/* The node with this key, or NULL. */
struct rd_tree_node *rd_tree_find(const struct rd_tree *tree, const void *key,
                                  rd_tree_compare *compare);
/* The first node strictly after `key`, or NULL. */
struct rd_tree_node *rd_tree_after(const struct rd_tree *tree, const void *key,
                                   rd_tree_compare *compare);
/* Adds `node`, whose key is `key`, and returns NULL; or returns the node that has that key. */
struct rd_tree_node *rd_tree_insert(struct rd_tree *tree, struct rd_tree_node *node,
                                    const void *key, rd_tree_compare *compare);
/* Removes a node of the tree. Other nodes stay where they are in memory. */
void rd_tree_remove(struct rd_tree *tree, struct rd_tree_node *node);
/* The first, the last and the following node, or NULL. */
struct rd_tree_node *rd_tree_first(const struct rd_tree *tree);
struct rd_tree_node *rd_tree_last(const struct rd_tree *tree);
struct rd_tree_node *rd_tree_next(const struct rd_tree_node *node);

RD_END_DECLS

#endif
