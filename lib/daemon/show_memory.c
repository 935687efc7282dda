/* show memory and show hashtable statistics. Both read counters, and visit no object. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rondo/base/hash.h>
#include <rondo/base/mem.h>

#include "lib/daemon/show_loops.h"

static void print_size(struct rd_cli *cli, const char *label, size_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB"};
    unsigned unit = 0;

    for (; bytes >= 10 << 10 && unit + 1 < RD_COUNT(units); unit++)
        bytes = (bytes + 512) >> 10;
    rd_cli_printf(cli, "  %-22s %zu %s\n", label, bytes, units[unit]);
}

static void print_allocator(struct rd_cli *cli)
{
    struct mallinfo2 info = mallinfo2();

    rd_cli_printf(cli, "System allocator statistics:\n");
    print_size(cli, "Total heap allocated:", info.arena);
    print_size(cli, "Holding block headers:", info.hblkhd);
    print_size(cli, "Used small blocks:", info.usmblks);
    print_size(cli, "Used ordinary blocks:", info.uordblks);
    print_size(cli, "Free small blocks:", info.fsmblks);
    print_size(cli, "Free ordinary blocks:", info.fordblks);
    rd_cli_printf(cli,
                  "  Ordinary blocks:       %zu\n"
                  "  Small blocks:          %zu\n"
                  "  Holding blocks:        %zu\n"
                  "(see system documentation for 'mallinfo' for meaning)\n",
                  info.ordblks, info.smblks, info.hblks);
}

static int compare_types(const void *left, const void *right)
{
    const struct rd_mtype_stats *a = left, *b = right;
    int order = strcmp(a->group, b->group);

    return order ? order : strcmp(a->name, b->name);
}

static void json_type(struct rd_json *json, const struct rd_mtype_stats *type, bool starts_group,
                      bool ends_group)
{
    if (starts_group)
        rd_json_array(json, type->group);
    rd_json_object(json, NULL);
    rd_json_string(json, "name", type->name);
    rd_json_uint(json, "currentAllocations", type->count);
    rd_json_bool(json, "sizeVariable", type->size_varies);
    rd_json_uint(json, "size", type->size_varies ? 0 : type->size);
    rd_json_uint(json, "totalBytes", type->bytes);
    rd_json_uint(json, "maxAllocations", type->max_count);
    rd_json_uint(json, "maxBytes", type->max_bytes);
    rd_json_end(json);
    if (ends_group)
        rd_json_end(json);
}

static void print_type(struct rd_cli *cli, const struct rd_mtype_stats *type, bool starts_group)
{
    char size[24] = "variable";

    if (starts_group)
        rd_cli_printf(cli,
                      "--- qmem %s ---\n%-30s: Current#   Size       Total     Max#  MaxBytes\n",
                      type->group, "Type");
    if (!type->size_varies)
        snprintf(size, sizeof(size), "%6zu", type->size);
    rd_cli_printf(cli, "%-30s: %8zu %-8s %9zu %8zu %9zu\n", type->name, type->count, size,
                  type->bytes, type->max_count, type->max_bytes);
}

RD_COMMAND(show_memory, "view", "show memory [json]", "Memory in use, by type\n")
{
    struct rd_json *json = show_open_json(cli, args);
    struct rd_buf copies = {0};

    for (const struct rd_mtype *type = NULL; (type = rd_mtype_next(type));) {
        struct rd_mtype_stats stats = rd_mtype_stats(type);

        rd_buf_append(&copies, &stats, sizeof(stats));
    }

    struct rd_mtype_stats *types = (struct rd_mtype_stats *)(void *)copies.data;
    size_t count = copies.size / sizeof(*types);

    qsort(types, count, sizeof(*types), compare_types);
    if (!json)
        print_allocator(cli);
    for (size_t i = 0; i < count; i++) {
        bool starts_group = i == 0 || strcmp(types[i].group, types[i - 1].group) != 0;
        bool ends_group = i + 1 == count || strcmp(types[i].group, types[i + 1].group) != 0;

        if (json)
            json_type(json, &types[i], starts_group, ends_group);
        else
            print_type(cli, &types[i], starts_group);
    }
    if (json)
        rd_json_end(json);
    rd_buf_free(&copies);
    return RD_CLI_OK;
}

static void json_table(struct rd_json *json, const struct rd_hash_stats *table)
{
    rd_json_object(json, NULL);
    rd_json_string(json, "name", table->name);
    rd_json_uint(json, "tables", table->tables);
    rd_json_uint(json, "buckets", table->buckets);
    rd_json_uint(json, "entries", table->entries);
    rd_json_uint(json, "emptyBuckets", table->empty_buckets);
    rd_json_double(json, "loadFactor", show_ratio(table->entries, table->buckets));
    rd_json_double(json, "standardDeviation", table->deviation);
    rd_json_uint(json, "longestChain", table->longest_chain);
    rd_json_end(json);
}

static void print_table(struct rd_cli *cli, const struct rd_hash_stats *table)
{
    rd_cli_printf(
        cli, "%-30s %7zu %9zu %9zu %5.0f%% %5.2f %5.2f %13u%s\n", table->name, table->tables,
        table->buckets, table->entries, 100 * show_ratio(table->empty_buckets, table->buckets),
        show_ratio(table->entries, table->buckets), table->deviation, table->longest_chain,
        table->longest_chain == RD_HASH_LONGEST_REPORTED ? "+" : "");
}

RD_COMMAND(show_hashtables, "view", "show [debugging] hashtable [statistics] [json]",
           "Hash tables\n"
           "statistics: Their load and longest chain\n")
{
    struct rd_json *json = show_open_json(cli, args);
    struct rd_hash_stats table = {0};

    if (json)
        rd_json_array(json, "hashTables");
    else
        rd_cli_printf(cli, "%-30s %7s %9s %9s %6s %5s %5s %13s\n", "Hash table", "Tables",
                      "Buckets", "Entries", "Empty", "Load", "SD", "Longest chain");
    while (rd_hash_stats_next(table.name, &table)) {
        if (json)
            json_table(json, &table);
        else
            print_table(cli, &table);
    }
    if (json) {
        rd_json_end(json);
        rd_json_end(json);
    }
    return RD_CLI_OK;
}
