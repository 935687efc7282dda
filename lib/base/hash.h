/*
 * An intrusive hash table that grows and shrinks a few buckets at a time, so that no operation
 * stalls. It has no order that a result may depend on. A table belongs to one pthread.
 */
#ifndef RONDO_BASE_HASH_H
#define RONDO_BASE_HASH_H

#include <rondo/base/api.h>

RD_BEGIN_DECLS

/* The four bytes after `hash` would be padding, so they are the owner's: a count, say. */
struct rd_hash_node {
    struct rd_hash_node *next;
    uint32_t hash;
    uint32_t owner_data;
};

struct rd_hash;

/* A new table. Tables of one `name` (a literal) share a row of `show hashtable statistics`. */
struct rd_hash *rd_hash_new(const char *name);
/* Frees the table, which may be NULL, but not its nodes. */
void rd_hash_free(struct rd_hash *table);
/* Hashes a key with the table's secret seed, so that a peer cannot aim at one bucket. */
uint32_t rd_hash_bytes(const struct rd_hash *table, const void *key, size_t size);
/* The first, and then each further, node with this hash, or NULL. The caller compares keys. */
struct rd_hash_node *rd_hash_first(const struct rd_hash *table, uint32_t hash);
struct rd_hash_node *rd_hash_next(const struct rd_hash_node *node);
/* Adds a node, without looking for an equal one. */
void rd_hash_insert(struct rd_hash *table, struct rd_hash_node *node, uint32_t hash);
/* Removes a node of the table. */
void rd_hash_remove(struct rd_hash *table, struct rd_hash_node *node);
/* The number of nodes. */
size_t rd_hash_count(const struct rd_hash *table);
/* Hints that `hash` will be looked up soon. */
void rd_hash_prefetch(const struct rd_hash *table, uint32_t hash);
/* The hints that may follow it, once memory has had time: for the chain's entry 0, then 1... */
void rd_hash_prefetch_entry(const struct rd_hash *table, uint32_t hash, unsigned position);

#define RD_HASH_LONGEST_REPORTED 23

struct rd_hash_stats {
    const char *name;
    size_t tables, entries, buckets, empty_buckets;
    unsigned longest_chain; /* RD_HASH_LONGEST_REPORTED means that many or more */
    double deviation;       /* the standard deviation of the chains' lengths */
};

/* A table's figures. They are kept up to date, so reading them visits no bucket. */
struct rd_hash_stats rd_hash_stats(const struct rd_hash *table);
/*
 * Sums the tables, of every pthread, that have the first name after `after` (NULL: the first of
 * all). False if there is no such name.
 */
bool rd_hash_stats_next(const char *after, struct rd_hash_stats *stats);

RD_END_DECLS

#endif
