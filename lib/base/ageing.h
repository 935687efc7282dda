/*
 * A hash table that forgets. Entries are also kept in the order they were last touched, so finding
 * the stale ones costs nothing for the rest. The times passed in must never go backwards.
 * Look entries up in `table`, with rd_hash_first(); change it only through these calls.
 */
#ifndef RONDO_BASE_AGEING_H
#define RONDO_BASE_AGEING_H

#include <rondo/base/clock.h>
#include <rondo/base/hash.h>
#include <rondo/base/list.h>

RD_BEGIN_DECLS

struct rd_ageing_node {
    struct rd_hash_node hashed;
    struct rd_list by_age;
    rd_time touched;
};

struct rd_ageing {
    struct rd_hash *table;
    struct rd_list by_age; /* the oldest first */
};

/* Prepares a table, named as for rd_hash_new(), and frees one, but not its nodes. */
void rd_ageing_init(struct rd_ageing *ageing, const char *name);
void rd_ageing_finish(struct rd_ageing *ageing);
/* Adds a node, without looking for an equal one. */
void rd_ageing_insert(struct rd_ageing *ageing, struct rd_ageing_node *node, uint32_t hash,
                      rd_time now);
/* Makes a node the youngest. */
void rd_ageing_touch(struct rd_ageing *ageing, struct rd_ageing_node *node, rd_time now);
/* Removes a node of the table. */
void rd_ageing_remove(struct rd_ageing *ageing, struct rd_ageing_node *node);
/* The oldest node, or NULL. Its `touched` tells when to expire next. */
struct rd_ageing_node *rd_ageing_oldest(const struct rd_ageing *ageing);

/* Takes over a node that has just left the table. */
typedef void rd_ageing_expired(void *context, struct rd_ageing_node *node);
/* Removes at most `limit` nodes last touched at or before `cutoff`. True if more such remain. */
bool rd_ageing_expire(struct rd_ageing *ageing, rd_time cutoff, size_t limit,
                      rd_ageing_expired *expired, void *context);

RD_END_DECLS

#endif
