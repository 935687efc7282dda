#include "snmp/agentx/registry.h"

#include <string.h>

#include <rondo/base/log.h>
#include <rondo/base/mem.h>

/* A cell's name is TABLE.ENTRY.COLUMN.INDEX. */
#define ENTRY 1
#define LAST_COLUMN 63

/* The table has no row after `from`, up to and including `to`. */
struct gap {
    const struct rd_snmp_table *table;
    struct rd_oid from, to;
};

RD_MTYPE(region_type, "agentx", "AgentX regions");

bool agentx_registry_add(struct agentx_registry *registry, const char *oid,
                         const struct rd_snmp_table *table, rd_snmp_scalar *scalar, void *context)
{
    struct agentx_region region = {.table = table, .scalar = scalar, .context = context};
    unsigned at = 0;

    if (!rd_oid_parse(oid, &region.oid) || region.oid.length > RD_OID_MAX - 3)
        return false;
    for (unsigned i = 0; i < registry->count; i++) {
        const struct rd_oid *other = &registry->regions[i].oid;

        if (agentx_oid_starts_with(other, &region.oid) ||
            agentx_oid_starts_with(&region.oid, other))
            return false;
        at += rd_oid_compare(other, &region.oid) < 0;
    }
    region.name = rd_strdup(&region_type, oid + (*oid == '.'));
    registry->regions =
        rd_realloc(&region_type, registry->regions, (registry->count + 1) * sizeof(region));
    memmove(&registry->regions[at + 1], &registry->regions[at],
            (registry->count++ - at) * sizeof(region));
    registry->regions[at] = region;
    return true;
}

void agentx_registry_free(struct agentx_registry *registry)
{
    for (unsigned i = 0; i < registry->count; i++)
        rd_free(&region_type, registry->regions[i].name);
    rd_free(&region_type, registry->regions);
    rd_buf_free(&registry->value.encoded);
    agentx_registry_end_request(registry);
}

void agentx_registry_end_request(struct agentx_registry *registry)
{
    registry->unfinished = false;
    if (registry->gaps.size)
        rd_buf_free(&registry->gaps);
}

static bool has_column(const struct rd_snmp_table *table, uint32_t column)
{
    return column <= LAST_COLUMN && table->columns >> column & 1;
}

/*
 * Also copies the old `index` to `before`. A table that goes backwards would make a walk endless,
 * so it ends there instead.
 */
static const void *row_after(struct agentx_region *region, struct rd_oid *index,
                             struct rd_oid *before)
{
    const void *row;

    before->length = 0;
    agentx_oid_extend(before, index, 0);
    row = region->table->row_after(region->context, index);
    if (!row ||
        (rd_oid_compare(index, before) > 0 && region->oid.length + 2 + index->length <= RD_OID_MAX))
        return row;
    if (!region->complained)
        rd_log_error("agentx: table %s gave an index that is out of order or too long",
                     region->name);
    region->complained = true;
    return NULL;
}

/* Moves `index` past the gaps that it lies in, and returns the last of them, or NULL. */
static struct gap *leap(struct agentx_registry *registry, const struct rd_snmp_table *table,
                        struct rd_oid *index)
{
    struct gap *gaps = (struct gap *)registry->gaps.data, *last = NULL;

    for (size_t i = 0; i < registry->gaps.size / sizeof(*gaps);) {
        struct gap *gap = &gaps[i++];

        if (gap->table == table && rd_oid_compare(&gap->from, index) <= 0 &&
            rd_oid_compare(index, &gap->to) < 0) {
            *index = gap->to;
            last = gap;
            i = 0;
        }
    }
    return last;
}

/* row_after(), as a step that may leave the request unfinished. */
static const void *search(struct agentx_registry *registry, struct agentx_region *region,
                          struct rd_oid *index)
{
    struct gap *known = leap(registry, region->table, index), fresh;
    const void *row = row_after(region, index, &fresh.from);

    if (row != RD_SNMP_UNFINISHED)
        return row;
    registry->unfinished = true;
    if (known) {
        known->to = *index;
    } else {
        fresh.table = region->table;
        fresh.to = *index;
        rd_buf_append(&registry->gaps, &fresh, sizeof(fresh));
    }
    return NULL;
}

static const void *exact_row(struct agentx_region *region, const struct rd_oid *index)
{
    struct rd_oid probe, before;
    const void *row;

    if (!index->length)
        return NULL;
    if (region->table->row)
        return region->table->row(region->context, index);
    /* Ask for the row after the last OID that there could be before this one. */
    probe = *index;
    if (probe.ids[probe.length - 1]-- == 0)
        probe.length--;
    else
        while (probe.length < RD_OID_MAX)
            rd_oid_append(&probe, UINT32_MAX);
    row = row_after(region, &probe, &before);
    return row && row != RD_SNMP_UNFINISHED && !rd_oid_compare(&probe, index) ? row : NULL;
}

static bool read_value(struct agentx_registry *registry, const struct agentx_region *region,
                       const void *row, unsigned column)
{
    agentx_value_reset(&registry->value, 0);
    if (region->table)
        region->table->cell(region->context, row, column, &registry->value);
    else
        region->scalar(region->context, &registry->value);
    registry->values_read += registry->value.type != 0;
    return registry->value.type;
}

/* Returns 0 if there is a value, or else the exception. */
static uint16_t get_in_region(struct agentx_registry *registry, struct agentx_region *region,
                              const struct rd_oid *name)
{
    const uint32_t *rest = name->ids + region->oid.length;
    unsigned rest_length = name->length - region->oid.length;
    struct rd_oid index;
    const void *row;

    if (!region->table)
        return rest_length == 1 && rest[0] == 0 && read_value(registry, region, NULL, 0)
                   ? 0
                   : AGENTX_NO_SUCH_INSTANCE;
    if (rest_length < 2 || rest[0] != ENTRY || !has_column(region->table, rest[1]))
        return AGENTX_NO_SUCH_OBJECT;
    index.length = 0;
    agentx_oid_extend(&index, name, region->oid.length + 2);
    row = exact_row(region, &index);
    return row && read_value(registry, region, row, rest[1]) ? 0 : AGENTX_NO_SUCH_INSTANCE;
}

/* The first region that holds `name`, or comes after it. */
static unsigned first_region(const struct agentx_registry *registry, const struct rd_oid *name)
{
    const struct agentx_region *regions = registry->regions;
    unsigned i = 0;

    if (registry->count && agentx_oid_starts_with(name, &regions[registry->recent].oid))
        return registry->recent;
    while (i < registry->count && rd_oid_compare(&regions[i].oid, name) < 0 &&
           !agentx_oid_starts_with(name, &regions[i].oid))
        i++;
    return i;
}

void agentx_registry_get(struct agentx_registry *registry, const struct rd_oid *name)
{
    uint16_t exception = AGENTX_NO_SUCH_OBJECT;
    unsigned i = first_region(registry, name);

    if (i < registry->count && agentx_oid_starts_with(name, &registry->regions[i].oid))
        exception = get_in_region(registry, &registry->regions[i], name);
    if (exception)
        agentx_value_reset(&registry->value, exception);
}

/* These two get a name that is inside the region or before it, and extend `found`, its OID. */

static bool next_in_scalar(struct agentx_registry *registry, struct agentx_region *region,
                           const struct rd_oid *name, struct rd_oid *found)
{
    rd_oid_append(found, 0);
    return rd_oid_compare(name, found) < 0 && read_value(registry, region, NULL, 0);
}

static bool next_in_table(struct agentx_registry *registry, struct agentx_region *region,
                          const struct rd_oid *name, struct rd_oid *found)
{
    struct rd_oid index;
    uint32_t column = 0;

    index.length = 0;
    rd_oid_append(found, ENTRY);
    if (rd_oid_compare(name, found) > 0) {
        if (!agentx_oid_starts_with(name, found))
            return false;
        column = name->ids[found->length];
        agentx_oid_extend(&index, name, found->length + 1);
    }
    for (; column <= LAST_COLUMN; column++, index.length = 0) {
        bool from_start = !index.length;
        const void *row;

        if (!has_column(region->table, column))
            continue;
        for (; (row = search(registry, region, &index)); from_start = false) {
            if (read_value(registry, region, row, column)) {
                rd_oid_append(found, column);
                agentx_oid_extend(found, &index, 0);
                return true;
            }
        }
        /* If this column has no rows, no other has any either. */
        if (from_start || registry->unfinished)
            break;
    }
    return false;
}

static bool is_before_end(const struct rd_oid *name, const struct rd_oid *end)
{
    return !end->length || rd_oid_compare(name, end) < 0;
}

bool agentx_registry_next(struct agentx_registry *registry, struct rd_oid *name, bool include,
                          const struct rd_oid *end)
{
    struct rd_oid found;

    if (include && is_before_end(name, end)) {
        agentx_registry_get(registry, name);
        if (registry->value.type < AGENTX_NO_SUCH_OBJECT)
            return true;
    }
    for (unsigned i = first_region(registry, name); i < registry->count && !registry->unfinished;
         i++) {
        struct agentx_region *region = &registry->regions[i];

        if (!is_before_end(&region->oid, end))
            break;
        found.length = 0;
        agentx_oid_extend(&found, &region->oid, 0);
        if (!(region->table ? next_in_table : next_in_scalar)(registry, region, name, &found))
            continue;
        if (!is_before_end(&found, end))
            break;
        registry->recent = i;
        name->length = 0;
        agentx_oid_extend(name, &found, 0);
        return true;
    }
    agentx_value_reset(&registry->value, AGENTX_END_OF_MIB_VIEW);
    return false;
}
