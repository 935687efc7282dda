/*
 * Each aggregate keeps the set of its component dests, by origin, so a change to one component
 * costs a bit. Only `as-set` and `matching-MED-only` read them all again, and do so in slices.
 */
#include "bgpd-sim/rib/origin/aggregate.h"

#include <rondo/base/name.h>

#include "bgpd-sim/rib/origin/local.h"
#include "bgpd-sim/rib/table/filters.h"
#include "bgpd-sim/rib/table/index.h"
#include "bgpd-sim/rib/table/summary.h"

RD_MTYPE(aggregate_memory, "bgpd", "Aggregates");

struct aggregate {
    struct bgp_aggregate_settings settings;
    struct rd_prefix prefix;
    bool deleted;
    struct rd_list link; /* in the queue */
    /* By enum bgp_origin: the dests with a usable path of that origin or a worse one. */
    struct bgp_idset components[BGP_ORIGIN_INCOMPLETE + 1];
    /* A walk over the dests under it, after it is configured. */
    bool scanning;
    struct rd_prefix scanned;
    /* A walk over its components, for `as-set` and `matching-MED-only`. */
    bool outdated;
    uint32_t next_component;
    struct bgp_summary summary;
    struct bgp_optional first_med;
    bool met_other_med;
    bool meds_differ; /* the last walk's result: then it is neither announced nor suppresses */
};

struct bgp_aggregates {
    struct bgp_table *table;
    struct bgp_source *source;
    struct rd_btree by_prefix;
    uint32_t count_by_length[129];
    struct rd_list queue;
    struct event_job job;
};

static void enqueue(struct bgp_aggregates *aggregates, struct aggregate *aggregate)
{
    aggregate->outdated = true;
    if (rd_list_empty(&aggregate->link))
        rd_list_append(&aggregates->queue, &aggregate->link);
    event_job_start(aggregates->table->router->loop, &aggregates->job);
}

static void rescan(struct bgp_aggregates *aggregates, struct aggregate *aggregate)
{
    aggregate->scanning = true;
    aggregate->scanned = aggregate->prefix;
    enqueue(aggregates, aggregate);
}

static bool reads_components(const struct aggregate *aggregate)
{
    return aggregate->settings.as_set || aggregate->settings.matching_med_only;
}

/* The next aggregate over `prefix` that is at least `*length` long. Moves `*length` past it. */
static struct aggregate *next_covering(const struct bgp_aggregates *aggregates,
                                       const struct rd_prefix *prefix, unsigned *length)
{
    while (*length < prefix->length) {
        if (!aggregates->count_by_length[(*length)++])
            continue;
        struct rd_prefix outer = rd_prefix_of(&prefix->addr, *length - 1);
        struct aggregate *aggregate = bgp_prefix_map_get(&aggregates->by_prefix, &outer);

        if (aggregate)
            return aggregate;
    }
    return NULL;
}

static bool is_component(const struct bgp_path *path)
{
    return bgp_path_usable(path) && path->source->kind != BGP_SOURCE_AGGREGATE;
}

void bgp_aggregates_notice(struct bgp_table *table, uint32_t id)
{
    const struct bgp_dest *dest = bgp_table_dest(table, id);
    struct rd_prefix prefix = bgp_dest_prefix(dest);
    struct aggregate *aggregate;
    int worst = -1;

    if (dest->crowded && !next_covering(table->aggregates, &prefix, &(unsigned){0}))
        return;
    for (const struct bgp_path *path = dest->paths; path; path = path->next)
        if (is_component(path))
            worst = RD_MAX(worst, path->attrs->origin);
    for (unsigned length = 0; (aggregate = next_covering(table->aggregates, &prefix, &length));) {
        bool changed = reads_components(aggregate);

        for (int origin = 0; origin <= BGP_ORIGIN_INCOMPLETE; origin++)
            changed |= origin <= worst ? bgp_idset_add(&aggregate->components[origin], id)
                                       : bgp_idset_remove(&aggregate->components[origin], id);
        if (changed)
            enqueue(table->aggregates, aggregate);
    }
}

static bool suppresses(const struct bgp_router *router, const struct aggregate *aggregate,
                       const struct rd_prefix *prefix, const struct bgp_path *path)
{
    const char *map = aggregate->settings.suppress_map;
    struct bgp_route route;

    if (aggregate->meds_differ || !map)
        return !aggregate->meds_differ && aggregate->settings.summary_only;
    bgp_route_prepare(&route, router, prefix, path->source);
    bgp_attrs_open(path->attrs, &route.attrs);
    size_t mark = route.scratch->used;
    bool permitted = bgp_route_map_apply(
        router->policy, bgp_policy_find(router->policy, BGP_ROUTE_MAP, map), &route);

    bgp_scratch_rewind(route.scratch, mark);
    return permitted;
}

bool bgp_aggregates_suppress(const struct bgp_router *router, const struct rd_prefix *prefix,
                             const struct bgp_path *path)
{
    const struct bgp_aggregates *aggregates = bgp_table_of(router, prefix)->aggregates;
    const struct aggregate *aggregate;

    if (!aggregates || path->source->kind == BGP_SOURCE_AGGREGATE)
        return false;
    for (unsigned length = 0; (aggregate = next_covering(aggregates, prefix, &length));)
        if (suppresses(router, aggregate, prefix, path))
            return true;
    return false;
}

/* Selecting a dest again both counts it as a component and applies summary-only to it. */
static bool scan_one(struct bgp_table *table, struct aggregate *aggregate)
{
    struct rd_btree_cursor cursor;

    if (!bgp_prefix_map_after(bgp_table_in_order(table), &aggregate->scanned, &cursor))
        return false;
    aggregate->scanned = bgp_prefix_at(&cursor, table->family);
    if (!rd_prefix_covers(&aggregate->prefix, &aggregate->scanned))
        return false;
    bgp_select_again(table, cursor.value->number - 1);
    return true;
}

/* A router that rejects AS sets makes none (RFC 6472). */
static bool makes_as_set(const struct bgp_table *table, const struct aggregate *aggregate)
{
    return aggregate->settings.as_set && !table->router->settings.reject_as_sets;
}

static bool summarise_one(struct bgp_table *table, struct aggregate *aggregate)
{
    struct bgp_attr_set attrs;

    if (!reads_components(aggregate) ||
        !bgp_idset_next(&aggregate->components[0], &aggregate->next_component))
        return false;
    for (const struct bgp_path *path = bgp_table_dest(table, aggregate->next_component++)->paths;
         path; path = path->next) {
        if (is_component(path)) {
            bgp_attrs_open(path->attrs, &attrs);
            bgp_summary_add(&aggregate->summary, &attrs);
            if (!aggregate->first_med.set)
                aggregate->first_med = (struct bgp_optional){true, attrs.med};
            aggregate->met_other_med |= attrs.med != aggregate->first_med.value;
        }
    }
    return true;
}

static void publish(struct bgp_aggregates *aggregates, struct aggregate *aggregate)
{
    struct bgp_router *router = aggregates->table->router;
    const struct bgp_aggregate_settings *settings = &aggregate->settings;
    enum bgp_origin origin = !bgp_idset_empty(&aggregate->components[BGP_ORIGIN_EGP]) +
                             !bgp_idset_empty(&aggregate->components[BGP_ORIGIN_INCOMPLETE]);
    struct bgp_route route;

    if (bgp_idset_empty(&aggregate->components[0]) || aggregate->meds_differ) {
        bgp_rib_withdraw(router, aggregates->source, &aggregate->prefix, 0);
        return;
    }
    bgp_route_local(&route, router, &aggregate->prefix,
                    settings->origin.set ? settings->origin.value : origin);
    size_t mark = route.scratch->used;

    route.attrs.local_pref = 0; /* what FRR's route-maps see */
    route.attrs.has |= BGP_HAS_AGGREGATOR;
    route.attrs.aggregator_as = bgp_public_as(router);
    route.attrs.aggregator_id = router->id;
    if (!makes_as_set(aggregates->table, aggregate) ||
        !bgp_summary_apply(&aggregate->summary, &route.attrs, route.scratch))
        route.attrs.has |= BGP_HAS_ATOMIC_AGGREGATE;
    bgp_route_originate(router, aggregates->source, &route, settings->route_map);
    bgp_scratch_rewind(route.scratch, mark);
}

static void free_aggregate(struct aggregate *aggregate)
{
    rd_list_remove(&aggregate->link);
    rd_name_unref(aggregate->settings.route_map);
    rd_name_unref(aggregate->settings.suppress_map);
    for (size_t origin = 0; origin < RD_COUNT(aggregate->components); origin++)
        bgp_idset_clear(&aggregate->components[origin]);
    bgp_summary_clear(&aggregate->summary);
    rd_free(&aggregate_memory, aggregate);
}

static void advance(struct bgp_aggregates *aggregates, struct aggregate *aggregate)
{
    aggregate->scanning = aggregate->scanning && scan_one(aggregates->table, aggregate);
    if (aggregate->scanning)
        return;
    if (aggregate->deleted) {
        free_aggregate(aggregate);
        return;
    }
    if (!aggregate->next_component)
        aggregate->outdated = false;
    if (summarise_one(aggregates->table, aggregate))
        return;
    bool meds_differ = aggregate->settings.matching_med_only && aggregate->met_other_med;

    if (meds_differ != aggregate->meds_differ)
        rescan(aggregates, aggregate);
    aggregate->meds_differ = meds_differ;
    aggregate->first_med.set = aggregate->met_other_med = false;
    publish(aggregates, aggregate);
    bgp_summary_clear(&aggregate->summary);
    aggregate->next_component = 0;
    rd_list_remove(&aggregate->link);
    if (aggregate->outdated)
        enqueue(aggregates, aggregate);
}

static bool build_aggregates(struct event_job *job)
{
    struct bgp_aggregates *aggregates = rd_container_of(job, struct bgp_aggregates, job);

    while (!rd_list_empty(&aggregates->queue) &&
           !event_job_should_yield(aggregates->table->router->loop))
        advance(aggregates, rd_container_of(aggregates->queue.next, struct aggregate, link));
    return !rd_list_empty(&aggregates->queue);
}

static struct bgp_aggregates *aggregates_of(struct bgp_table *table)
{
    struct bgp_aggregates *aggregates = table->aggregates;

    if (!aggregates) {
        aggregates = table->aggregates = rd_zalloc(&aggregate_memory, sizeof(*aggregates));
        aggregates->table = table;
        aggregates->source = bgp_source_new(table->router, BGP_SOURCE_AGGREGATE, NULL, 0, 0);
        bgp_prefix_map_init(&aggregates->by_prefix, table->family);
        rd_list_init(&aggregates->queue);
        event_job_init(&aggregates->job, build_aggregates);
    }
    return aggregates;
}

void bgp_aggregate_configure(struct bgp_router *router, const struct rd_prefix *prefix,
                             const struct bgp_aggregate_settings *settings)
{
    struct bgp_aggregates *aggregates = aggregates_of(bgp_table_of(router, prefix));
    struct aggregate *aggregate = bgp_prefix_map_get(&aggregates->by_prefix, prefix);

    if (!aggregate && !settings)
        return;
    if (!aggregate) {
        aggregate = rd_zalloc(&aggregate_memory, sizeof(*aggregate));
        aggregate->prefix = *prefix;
        rd_list_init(&aggregate->link);
        bgp_summary_init(&aggregate->summary);
        bgp_prefix_map_insert(&aggregates->by_prefix, prefix)->pointer = aggregate;
        aggregates->count_by_length[prefix->length]++;
    }
    if (settings) {
        struct bgp_aggregate_settings old = aggregate->settings;

        aggregate->settings = *settings;
        aggregate->settings.route_map = rd_name_intern(settings->route_map);
        aggregate->settings.suppress_map = rd_name_intern(settings->suppress_map);
        rd_name_unref(old.route_map);
        rd_name_unref(old.suppress_map);
    } else {
        aggregate->deleted = true;
        bgp_prefix_map_remove(&aggregates->by_prefix, prefix);
        aggregates->count_by_length[prefix->length]--;
        bgp_rib_withdraw(router, aggregates->source, prefix, 0);
    }
    rescan(aggregates, aggregate);
}

const struct bgp_aggregate_settings *bgp_aggregate_settings(const struct bgp_router *router,
                                                            const struct rd_prefix *prefix)
{
    const struct bgp_aggregates *aggregates = bgp_table_of(router, prefix)->aggregates;
    const struct aggregate *aggregate =
        aggregates ? bgp_prefix_map_get(&aggregates->by_prefix, prefix) : NULL;

    return aggregate ? &aggregate->settings : NULL;
}

bool bgp_aggregate_after(const struct bgp_router *router, enum bgp_family family,
                         const struct rd_prefix *after, struct rd_prefix *prefix)
{
    const struct bgp_aggregates *aggregates = router->rib->tables[family].aggregates;
    struct rd_btree_cursor cursor;

    if (!aggregates || !bgp_prefix_map_after(&aggregates->by_prefix, after, &cursor))
        return false;
    *prefix = bgp_prefix_at(&cursor, family);
    return true;
}

void bgp_aggregates_rebuild(struct bgp_table *table)
{
    struct bgp_aggregates *aggregates = table->aggregates;
    struct rd_btree_cursor cursor;

    for (bool more = aggregates && rd_btree_seek(&aggregates->by_prefix, NULL, &cursor); more;
         more = rd_btree_next(&aggregates->by_prefix, &cursor)) {
        struct aggregate *aggregate = cursor.value->pointer;

        (aggregate->settings.suppress_map ? rescan : enqueue)(aggregates, aggregate);
    }
}

bool bgp_aggregates_busy(const struct bgp_table *table)
{
    return table->aggregates && !rd_list_empty(&table->aggregates->queue);
}

void bgp_aggregates_free(struct bgp_table *table)
{
    struct bgp_aggregates *aggregates = table->aggregates;

    if (!aggregates)
        return;
    /* Deleted ones are only in the queue, so that is where they all meet. */
    bgp_aggregates_rebuild(table);
    while (!rd_list_empty(&aggregates->queue))
        free_aggregate(rd_container_of(aggregates->queue.next, struct aggregate, link));
    rd_btree_clear(&aggregates->by_prefix);
    event_job_stop(table->router->loop, &aggregates->job);
    bgp_source_drop(table->router, aggregates->source);
    rd_free(&aggregate_memory, aggregates);
    table->aggregates = NULL;
}
