/* An intrusive, circular, doubly linked list. The head is a node too. */
#ifndef RONDO_BASE_LIST_H
#define RONDO_BASE_LIST_H

#include <rondo/base/api.h>

struct rd_list {
    struct rd_list *next, *prev;
};

/* Makes an empty head, or a node that is on no list. */
static inline void rd_list_init(struct rd_list *node)
{
    node->next = node->prev = node;
}
/* True of an empty head, and of a node that is on no list. */
static inline bool rd_list_empty(const struct rd_list *head)
{
    return head->next == head;
}
/* Puts `node` before `head`, that is, last on its list. */
static inline void rd_list_append(struct rd_list *head, struct rd_list *node)
{
    node->next = head;
    node->prev = head->prev;
    head->prev->next = node;
    head->prev = node;
}
/* Takes `node` off its list. Doing so twice is harmless. */
static inline void rd_list_remove(struct rd_list *node)
{
    node->prev->next = node->next;
    node->next->prev = node->prev;
    rd_list_init(node);
}

/* Declares `node` and runs it over the list. The safe form lets the body remove that node. */
#define rd_list_for_each(node, head) \
    for (struct rd_list *node = (head)->next; node != (head); node = node->next)
#define rd_list_for_each_safe(node, head)                                                \
    for (struct rd_list *node = (head)->next, *node##_next = node->next; node != (head); \
         node = node##_next, node##_next = node->next)

#endif
