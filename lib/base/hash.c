/*
 * Linear hashing: the table grows by splitting one bucket and shrinks by merging one. Buckets lie
 * in pages, so nothing large is ever copied, cleared or freed.
 *
 * The low bits of a bucket hold its chain's length, up to what they can. That keeps a histogram of
 * the lengths exact without walking chains.
 */
#include <rondo/base/hash.h>

#include <math.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/random.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <rondo/base/list.h>

#include "lib/base/mem_private.h"

#define MIN_BUCKETS 4
#define PAGE_BUCKETS (MEM_PAGE_SIZE / sizeof(uintptr_t))
#define LENGTH_BITS ((uintptr_t) _Alignof(struct rd_hash_node) - 1)
/* The table shrinks below this many buckets an entry, by this many buckets a removal. */
#define SPARSENESS 3
#define SPLIT_TOGETHER 16

/* Statistics may be read by another pthread. Only the owner writes, so this is a plain add. */
#define adjust(counter, by) __atomic_store_n(&(counter), (counter) + (by), __ATOMIC_RELAXED)
#define peek(counter) __atomic_load_n(&(counter), __ATOMIC_RELAXED)

struct rd_hash {
    uintptr_t **pages; /* the first is a heap block that doubles until it is a page's size */
    size_t count;
    uint32_t buckets;
    uint32_t mask; /* one less than the power of two at or above `buckets` */
    uint32_t chains[RD_HASH_LONGEST_REPORTED + 1]; /* how many have each length */
    const char *name;
    struct rd_list link;
};

RD_MTYPE(table_memory, "librondo", "Hash");
RD_MTYPE(index_memory, "librondo", "Hash index");

static pthread_mutex_t tables_lock = PTHREAD_MUTEX_INITIALIZER;
static struct rd_list tables = {&tables, &tables};
static pthread_once_t secret_chosen = PTHREAD_ONCE_INIT;
static uint8_t secret[XXH3_SECRET_DEFAULT_SIZE];

static void choose_secret(void)
{
    /* Early in boot getrandom() may have nothing, but every process is born with 16 bytes. */
    if (getrandom(secret, sizeof(secret), GRND_NONBLOCK) != sizeof(secret))
        XXH3_generateSecret(secret, sizeof(secret), (const void *)getauxval(AT_RANDOM), 16);
}

static uintptr_t *bucket_at(const struct rd_hash *table, uint32_t index)
{
    return &table->pages[index / PAGE_BUCKETS][index % PAGE_BUCKETS];
}

static uintptr_t *bucket_for(const struct rd_hash *table, uint32_t hash)
{
    uint32_t index = hash & table->mask;

    return bucket_at(table, index < table->buckets ? index : index & table->mask >> 1);
}

static struct rd_hash_node *chain_of(uintptr_t bucket)
{
    return (struct rd_hash_node *)(bucket & ~LENGTH_BITS);
}

/* Counts the bucket's chain out of the histogram, and returns its length. */
static size_t open_bucket(struct rd_hash *table, uintptr_t bucket)
{
    size_t length = bucket & LENGTH_BITS;

    if (rd_unlikely(length == LENGTH_BITS)) {
        length = 0;
        for (struct rd_hash_node *node = chain_of(bucket); node; node = node->next)
            length++;
    }
    adjust(table->chains[RD_MIN(length, RD_HASH_LONGEST_REPORTED)], -1);
    return length;
}

static void close_bucket(struct rd_hash *table, uintptr_t *bucket, struct rd_hash_node *chain,
                         size_t length)
{
    *bucket = (uintptr_t)chain | RD_MIN(length, LENGTH_BITS);
    adjust(table->chains[RD_MIN(length, RD_HASH_LONGEST_REPORTED)], 1);
}

/* Sizes the first page and the list of pages for mask + 1 buckets. */
static void set_mask(struct rd_hash *table, uint32_t mask)
{
    size_t buckets = (size_t)mask + 1;

    table->mask = mask;
    if (buckets <= PAGE_BUCKETS)
        table->pages[0] = rd_realloc(&index_memory, table->pages[0], buckets * sizeof(uintptr_t));
    if (buckets >= PAGE_BUCKETS)
        table->pages =
            rd_realloc(&index_memory, table->pages, buckets / PAGE_BUCKETS * sizeof(uintptr_t *));
}

static void free_page(uintptr_t *page)
{
    mem_uncount(&index_memory, MEM_PAGE_SIZE);
    rd_page_free(page);
}

static void split_bucket(struct rd_hash *table)
{
    uint32_t added = table->buckets;

    if (added > table->mask)
        set_mask(table, 2 * table->mask + 1);
    if (added % PAGE_BUCKETS == 0) {
        table->pages[added / PAGE_BUCKETS] = rd_page_alloc(&index_memory);
        mem_count(&index_memory, MEM_PAGE_SIZE, MEM_PAGE_SIZE);
    }
    adjust(table->buckets, 1);

    uint32_t source = added & table->mask >> 1;
    uintptr_t *bucket = bucket_at(table, source);
    struct rd_hash_node *chains[2], **ends[2] = {&chains[0], &chains[1]};
    size_t lengths[2] = {0};

    open_bucket(table, *bucket);
    for (struct rd_hash_node *node = chain_of(*bucket); node; node = node->next) {
        bool moves = (node->hash & table->mask) == added;

        *ends[moves] = node;
        ends[moves] = &node->next;
        lengths[moves]++;
    }
    *ends[0] = *ends[1] = NULL;
    close_bucket(table, bucket, chains[0], lengths[0]);
    close_bucket(table, bucket_at(table, added), chains[1], lengths[1]);
}

/* The chains that are next to be split are cold, so a large table takes several together. */
static void grow(struct rd_hash *table)
{
    uint32_t count = table->buckets < PAGE_BUCKETS ? 1 : SPLIT_TOGETHER;
    const struct rd_hash_node *nodes[SPLIT_TOGETHER];

    for (uint32_t i = 0; i < count; i++)
        nodes[i] = chain_of(*bucket_at(table, (table->buckets + i) & table->mask >> 1));
    for (unsigned depth = 0; depth < 3 && count > 1; depth++) {
        for (uint32_t i = 0; i < count; i++) {
            if (depth && nodes[i])
                nodes[i] = nodes[i]->next;
            __builtin_prefetch(nodes[i]);
        }
    }
    while (count--)
        split_bucket(table);
}

static void merge_bucket(struct rd_hash *table)
{
    uint32_t last = table->buckets - 1;
    uintptr_t *bucket = bucket_at(table, last & table->mask >> 1);
    size_t length = open_bucket(table, *bucket) + open_bucket(table, *bucket_at(table, last));
    struct rd_hash_node *chain = chain_of(*bucket_at(table, last)), **end = &chain;

    while (*end)
        end = &(*end)->next;
    *end = chain_of(*bucket);
    close_bucket(table, bucket, chain, length);
    adjust(table->buckets, -1);
    if (last % PAGE_BUCKETS == 0)
        free_page(table->pages[last / PAGE_BUCKETS]);
    if (last - 1 == table->mask >> 1)
        set_mask(table, table->mask >> 1);
}

struct rd_hash *rd_hash_new(const char *name)
{
    struct rd_hash *table = rd_zalloc(&table_memory, sizeof(*table));

    pthread_once(&secret_chosen, choose_secret);
    table->name = name;
    table->pages = rd_alloc(&index_memory, sizeof(*table->pages));
    table->pages[0] = rd_zalloc(&index_memory, MIN_BUCKETS * sizeof(uintptr_t));
    table->buckets = table->chains[0] = MIN_BUCKETS;
    table->mask = MIN_BUCKETS - 1;
    pthread_mutex_lock(&tables_lock);
    rd_list_append(&tables, &table->link);
    pthread_mutex_unlock(&tables_lock);
    return table;
}

void rd_hash_free(struct rd_hash *table)
{
    if (!table)
        return;
    pthread_mutex_lock(&tables_lock);
    rd_list_remove(&table->link);
    pthread_mutex_unlock(&tables_lock);
    for (size_t page = 1; page * PAGE_BUCKETS < table->buckets; page++)
        free_page(table->pages[page]);
    rd_free(&index_memory, table->pages[0]);
    rd_free(&index_memory, table->pages);
    rd_free(&table_memory, table);
}

uint32_t rd_hash_bytes(const struct rd_hash *table, const void *key, size_t size)
{
    return (uint32_t)XXH3_64bits_withSecret(key, size, secret, sizeof(secret));
}

static struct rd_hash_node *first_with(struct rd_hash_node *node, uint32_t hash)
{
    while (node && node->hash != hash)
        node = node->next;
    return node;
}

struct rd_hash_node *rd_hash_first(const struct rd_hash *table, uint32_t hash)
{
    return first_with(chain_of(*bucket_for(table, hash)), hash);
}

struct rd_hash_node *rd_hash_next(const struct rd_hash_node *node)
{
    return first_with(node->next, node->hash);
}

void rd_hash_prefetch(const struct rd_hash *table, uint32_t hash)
{
    __builtin_prefetch(bucket_for(table, hash));
}

void rd_hash_prefetch_entry(const struct rd_hash *table, uint32_t hash, unsigned position)
{
    const struct rd_hash_node *node = chain_of(*bucket_for(table, hash));

    for (; node && position; position--)
        node = node->hash == hash ? NULL : node->next;
    if (node) {
        __builtin_prefetch(node);
        __builtin_prefetch((const char *)node + 64);
    }
}

void rd_hash_insert(struct rd_hash *table, struct rd_hash_node *node, uint32_t hash)
{
    uintptr_t *bucket = bucket_for(table, hash);

    node->hash = hash;
    node->next = chain_of(*bucket);
    close_bucket(table, bucket, node, open_bucket(table, *bucket) + 1);
    adjust(table->count, 1);
    if (table->count > table->buckets && table->buckets < UINT32_MAX - SPLIT_TOGETHER)
        grow(table);
}

void rd_hash_remove(struct rd_hash *table, struct rd_hash_node *node)
{
    uintptr_t *bucket = bucket_for(table, node->hash);
    size_t length = open_bucket(table, *bucket);
    struct rd_hash_node *chain = chain_of(*bucket), **link = &chain;

    while (*link != node)
        link = &(*link)->next;
    *link = node->next;
    close_bucket(table, bucket, chain, length - 1);
    adjust(table->count, -1);
    while (table->buckets > RD_MAX(SPARSENESS * table->count, MIN_BUCKETS))
        merge_bucket(table);
}

size_t rd_hash_count(const struct rd_hash *table)
{
    return table->count;
}

/* Until finish_stats(), `deviation` holds the sum of the squared lengths. */
static void add_stats(struct rd_hash_stats *stats, const struct rd_hash *table)
{
    stats->name = table->name;
    stats->tables++;
    stats->entries += peek(table->count);
    stats->buckets += peek(table->buckets);
    stats->empty_buckets += peek(table->chains[0]);
    for (unsigned length = 1; length <= RD_HASH_LONGEST_REPORTED; length++) {
        uint32_t chains = peek(table->chains[length]);

        if (chains) {
            stats->longest_chain = RD_MAX(stats->longest_chain, length);
            stats->deviation += (double)chains * length * length;
        }
    }
}

static void finish_stats(struct rd_hash_stats *stats)
{
    double mean = (double)stats->entries / (double)stats->buckets;

    stats->deviation = sqrt(fmax(stats->deviation / (double)stats->buckets - mean * mean, 0));
}

struct rd_hash_stats rd_hash_stats(const struct rd_hash *table)
{
    struct rd_hash_stats stats = {0};

    add_stats(&stats, table);
    finish_stats(&stats);
    return stats;
}

bool rd_hash_stats_next(const char *after, struct rd_hash_stats *stats)
{
    struct rd_hash_stats sum = {0};

    pthread_mutex_lock(&tables_lock);
    rd_list_for_each (link, &tables) {
        const struct rd_hash *table = rd_container_of(link, struct rd_hash, link);
        int order = sum.name ? strcmp(table->name, sum.name) : -1;

        if (order > 0 || (after && strcmp(table->name, after) <= 0))
            continue;
        if (order < 0)
            sum = (struct rd_hash_stats){0};
        add_stats(&sum, table);
    }
    pthread_mutex_unlock(&tables_lock);
    if (!sum.tables)
        return false;
    finish_stats(&sum);
    *stats = sum;
    return true;
}
