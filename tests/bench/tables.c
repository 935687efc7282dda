/*
 * The B+tree beside glibc's tsearch(), and the life of an ageing hash table of 13 million entries.
 * Fails if one operation on that table takes 5 ms, or if its memory does not come back.
 */
#include <malloc.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <rondo/base/ageing.h>
#include <rondo/base/btree.h>
#include <rondo/base/random.h>
#include <rondo/base/slab.h>

#define TREE_KEYS 1000000
#define ENTRIES 13000000
#define BATCH 100
#define LONGEST_MS 5.0
#define MOST_KEPT_MIB 2.0

struct record {
    struct rd_ageing_node node;
    uint64_t key;
};

struct phase {
    double started, last, longest;
};

RD_MTYPE(entry_memory, "bench", "Entry");

/* The pthread's own time, so that being descheduled does not count as a stall. */
static double cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static double resident_mib(void)
{
    FILE *file = fopen("/proc/self/statm", "r");
    char line[128], *resident;

    if (!file || !fgets(line, sizeof(line), file))
        abort();
    fclose(file);
    strtol(line, &resident, 10);
    return strtod(resident, NULL) * getpagesize() / (1 << 20);
}

static int compare_keys(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void keep_key(void *key)
{
}

/* A B-tree's nodes come from slabs, which malloc knows nothing of. */
static size_t bytes_in_use(void)
{
    size_t bytes = mallinfo2().uordblks;

    for (const struct rd_mtype *type = rd_mtype_next(NULL); type; type = rd_mtype_next(type))
        bytes += rd_mtype_stats(type).bytes;
    return bytes;
}

static void report_tree(const char *name, double started, size_t bytes_before)
{
    printf("%-8s %d random inserts: %4.0f ns and %.1f bytes each\n", name, TREE_KEYS,
           (cpu_ms() - started) * 1e6 / TREE_KEYS,
           (double)(bytes_in_use() - bytes_before) / TREE_KEYS);
}

static void compare_trees(void)
{
    struct rd_random random = {1};
    struct rd_btree tree = {0};
    size_t bytes = bytes_in_use();
    double started = cpu_ms();
    void *root = NULL;

    for (int i = 0; i < TREE_KEYS; i++)
        rd_btree_insert(&tree, (uint64_t[]){rd_random_next(&random)});
    report_tree("rd_btree", started, bytes);
    rd_btree_clear(&tree);
    bytes = bytes_in_use();
    started = cpu_ms();
    for (int i = 0; i < TREE_KEYS; i++)
        tsearch((void *)(uintptr_t)rd_random_next(&random), &root, compare_keys);
    report_tree("tsearch", started, bytes);
    tdestroy(root, keep_key);
}

static struct phase begin_phase(void)
{
    double now = cpu_ms();

    return (struct phase){now, now, 0};
}

static void end_batch(struct phase *phase)
{
    double now = cpu_ms();

    phase->longest = RD_MAX(phase->longest, now - phase->last);
    phase->last = now;
}

static bool end_phase(const struct phase *phase, const char *name, double mib_before)
{
    printf("%-8s %d entries: %4.0f ns each, slowest batch of %d %.2f ms, then %.1f MiB held\n",
           name, ENTRIES, (phase->last - phase->started) * 1e6 / ENTRIES, BATCH, phase->longest,
           resident_mib() - mib_before);
    return phase->longest < LONGEST_MS;
}

static void free_entry(void *slab, struct rd_ageing_node *node)
{
    rd_slab_free(slab, rd_container_of(node, struct record, node));
}

static bool report_statistics(const struct rd_hash *table)
{
    double started = cpu_ms();
    struct rd_hash_stats stats = rd_hash_stats(table);
    double took = cpu_ms() - started;

    printf("statistics in %.3f ms: load %.2f, longest chain %u\n", took,
           (double)stats.entries / (double)stats.buckets, stats.longest_chain);
    return took < LONGEST_MS;
}

static bool fill_and_expire(void)
{
    double before = resident_mib();
    struct phase phase = begin_phase();
    struct rd_ageing ageing;
    struct rd_slab slab;

    rd_ageing_init(&ageing, "Benchmark");
    rd_slab_init(&slab, &entry_memory, sizeof(struct record));
    for (int64_t key = 1; key <= ENTRIES; key++) {
        struct record *entry = rd_slab_alloc(&slab);

        entry->key = key;
        rd_ageing_insert(&ageing, &entry->node, rd_hash_bytes(ageing.table, &key, sizeof(key)),
                         rd_msec(key));
        if (key % BATCH == 0)
            end_batch(&phase);
    }

    bool good = end_phase(&phase, "insert", before);

    good &= report_statistics(ageing.table);
    phase = begin_phase();
    for (bool more = true; more; end_batch(&phase))
        more = rd_ageing_expire(&ageing, rd_msec(ENTRIES), BATCH, free_entry, &slab);
    good &= end_phase(&phase, "expire", before) && resident_mib() - before < MOST_KEPT_MIB;
    rd_ageing_finish(&ageing);
    return good;
}

int main(void)
{
    bool good = fill_and_expire();

    compare_trees();
    return !good;
}
