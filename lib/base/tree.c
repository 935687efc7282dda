/* An AVL tree. The low two bits of the parent pointer say which side is taller, if either. */
#include <rondo/base/tree.h>

enum {
    EVEN = 2,
    BALANCE_BITS = 3,
};

static struct rd_tree_node *parent_of(const struct rd_tree_node *node)
{
    return (struct rd_tree_node *)(node->parent_and_balance & ~(uintptr_t)BALANCE_BITS);
}

/* 0 or 1, as in `child`, or EVEN. */
static int taller_side(const struct rd_tree_node *node)
{
    return node->parent_and_balance & BALANCE_BITS;
}

static void set_taller_side(struct rd_tree_node *node, int side)
{
    node->parent_and_balance = (uintptr_t)parent_of(node) | side;
}

static int side_of(const struct rd_tree_node *node)
{
    return parent_of(node) && parent_of(node)->child[1] == node;
}

/* Makes `node`, which may be NULL, a child of `parent`, or the root if that is NULL. */
static void attach(struct rd_tree *tree, struct rd_tree_node *parent, int side,
                   struct rd_tree_node *node)
{
    *(parent ? &parent->child[side] : &tree->root) = node;
    if (node)
        node->parent_and_balance = (uintptr_t)parent | taller_side(node);
}

/* Lifts the child on `side` above `node`. */
static void rotate(struct rd_tree *tree, struct rd_tree_node *node, int side)
{
    struct rd_tree_node *child = node->child[side];

    attach(tree, parent_of(node), side_of(node), child);
    attach(tree, node, side, child->child[!side]);
    attach(tree, child, !side, node);
}

/* Mends a node whose `side` is two levels taller. Returns what stands in its place. */
static struct rd_tree_node *rebalance(struct rd_tree *tree, struct rd_tree_node *node, int side)
{
    struct rd_tree_node *child = node->child[side];

    if (taller_side(child) != !side) {
        bool even = taller_side(child) == EVEN;

        rotate(tree, node, side);
        set_taller_side(node, even ? side : EVEN);
        set_taller_side(child, even ? !side : EVEN);
        return child;
    }

    struct rd_tree_node *inner = child->child[!side];

    rotate(tree, child, !side);
    rotate(tree, node, side);
    set_taller_side(node, taller_side(inner) == side ? !side : EVEN);
    set_taller_side(child, taller_side(inner) == !side ? side : EVEN);
    set_taller_side(inner, EVEN);
    return inner;
}

static void side_grew(struct rd_tree *tree, struct rd_tree_node *node, int side)
{
    for (; node && taller_side(node) == EVEN; side = side_of(node), node = parent_of(node))
        set_taller_side(node, side);
    if (node && taller_side(node) == side)
        rebalance(tree, node, side);
    else if (node)
        set_taller_side(node, EVEN);
}

static void side_shrank(struct rd_tree *tree, struct rd_tree_node *node, int side)
{
    for (; node; side = side_of(node), node = parent_of(node)) {
        if (taller_side(node) == EVEN)
            set_taller_side(node, !side);
        else if (taller_side(node) == side)
            set_taller_side(node, EVEN);
        else
            node = rebalance(tree, node, !side);
        if (taller_side(node) != EVEN)
            return;
    }
}

static struct rd_tree_node *outermost(struct rd_tree_node *node, int side)
{
    while (node && node->child[side])
        node = node->child[side];
    return node;
}

struct rd_tree_node *rd_tree_find(const struct rd_tree *tree, const void *key,
                                  rd_tree_compare *compare)
{
    struct rd_tree_node *node = tree->root;

    while (node) {
        int order = compare(key, node);

        if (!order)
            break;
        node = node->child[order > 0];
    }
    return node;
}

struct rd_tree_node *rd_tree_after(const struct rd_tree *tree, const void *key,
                                   rd_tree_compare *compare)
{
    struct rd_tree_node *after = NULL;

    for (struct rd_tree_node *node = tree->root; node;) {
        bool is_after = compare(key, node) < 0;

        if (is_after)
            after = node;
        node = node->child[!is_after];
    }
    return after;
}

struct rd_tree_node *rd_tree_insert(struct rd_tree *tree, struct rd_tree_node *node,
                                    const void *key, rd_tree_compare *compare)
{
    struct rd_tree_node *parent = NULL;
    int side = 0;

    for (struct rd_tree_node *at = tree->root; at; at = at->child[side]) {
        int order = compare(key, at);

        if (!order)
            return at;
        parent = at;
        side = order > 0;
    }
    *node = (struct rd_tree_node){.parent_and_balance = EVEN};
    attach(tree, parent, side, node);
    side_grew(tree, parent, side);
    tree->count++;
    return NULL;
}

void rd_tree_remove(struct rd_tree *tree, struct rd_tree_node *node)
{
    /* A node with two children is replaced by its successor, which has at most one. */
    struct rd_tree_node *leaving =
        node->child[0] && node->child[1] ? outermost(node->child[1], 0) : node;
    struct rd_tree_node *parent = parent_of(leaving);
    int side = side_of(leaving);

    attach(tree, parent, side, leaving->child[!leaving->child[0]]);
    if (leaving != node) {
        set_taller_side(leaving, taller_side(node));
        attach(tree, parent_of(node), side_of(node), leaving);
        attach(tree, leaving, 0, node->child[0]);
        attach(tree, leaving, 1, node->child[1]);
    }
    side_shrank(tree, parent == node ? leaving : parent, side);
    tree->count--;
}

struct rd_tree_node *rd_tree_first(const struct rd_tree *tree)
{
    return outermost(tree->root, 0);
}

struct rd_tree_node *rd_tree_last(const struct rd_tree *tree)
{
    return outermost(tree->root, 1);
}

struct rd_tree_node *rd_tree_next(const struct rd_tree_node *node)
{
    if (node->child[1])
        return outermost(node->child[1], 0);
    while (side_of(node))
        node = parent_of(node);
    return parent_of(node);
}
