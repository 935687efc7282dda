#include <rondo/base/ageing.h>

void rd_ageing_init(struct rd_ageing *ageing, const char *name)
{
    ageing->table = rd_hash_new(name);
    rd_list_init(&ageing->by_age);
}

void rd_ageing_finish(struct rd_ageing *ageing)
{
    rd_hash_free(ageing->table);
    ageing->table = NULL;
    rd_list_init(&ageing->by_age);
}

void rd_ageing_insert(struct rd_ageing *ageing, struct rd_ageing_node *node, uint32_t hash,
                      rd_time now)
{
    rd_hash_insert(ageing->table, &node->hashed, hash);
    rd_list_append(&ageing->by_age, &node->by_age);
    node->touched = now;
}

void rd_ageing_touch(struct rd_ageing *ageing, struct rd_ageing_node *node, rd_time now)
{
    rd_list_remove(&node->by_age);
    rd_list_append(&ageing->by_age, &node->by_age);
    node->touched = now;
}

void rd_ageing_remove(struct rd_ageing *ageing, struct rd_ageing_node *node)
{
    rd_hash_remove(ageing->table, &node->hashed);
    rd_list_remove(&node->by_age);
}

struct rd_ageing_node *rd_ageing_oldest(const struct rd_ageing *ageing)
{
    if (rd_list_empty(&ageing->by_age))
        return NULL;
    return rd_container_of(ageing->by_age.next, struct rd_ageing_node, by_age);
}

bool rd_ageing_expire(struct rd_ageing *ageing, rd_time cutoff, size_t limit,
                      rd_ageing_expired *expired, void *context)
{
    struct rd_ageing_node *node;

    while ((node = rd_ageing_oldest(ageing)) && !rd_time_before(cutoff, node->touched)) {
        if (!limit--)
            return true;
        rd_ageing_remove(ageing, node);
        expired(context, node);
    }
    return false;
}
