#include "bgpd-sim/rib/source.h"

#include "bgpd-sim/rib/crowd.h"
#include "bgpd-sim/rib/import.h"

#define ALL_FAMILIES ((1U << BGP_FAMILIES) - 1)

RD_MTYPE(source_memory, "bgpd", "Route sources");

struct bgp_source_work {
    struct rd_list link; /* in the RIB's sweeps while there is something to do */
    struct bgp_router *router;
    struct bgp_source *source;
    struct event_timer stale_timer;
    uint8_t sweep, reimport; /* sets of families */
    uint8_t oldest_kept[BGP_FAMILIES];
    uint32_t next_word[BGP_FAMILIES];
};

struct bgp_source *bgp_source_new(struct bgp_router *router, enum bgp_source_kind kind,
                                  const struct rd_addr *address, uint32_t as, uint32_t router_id)
{
    struct bgp_source *source = rd_zalloc(&source_memory, sizeof(*source));

    if (address)
        source->address = *address;
    source->kind = kind;
    source->sort = kind == BGP_SOURCE_RECORDED && as == router->settings.as ? BGP_IBGP : BGP_EBGP;
    source->as = as;
    source->router_id = router_id;
    return source;
}

static void free_source(struct bgp_router *router, struct bgp_source *source)
{
    if (source->work) {
        event_timer_stop(router->loop, &source->work->stale_timer);
        rd_list_remove(&source->work->link);
        rd_free(&source_memory, source->work);
    }
    for (int family = 0; family < BGP_FAMILIES; family++)
        bgp_idset_clear(&source->dests[family]);
    rd_free(&source_memory, source);
}

static void stale_routes_expired(struct event_timer *timer)
{
    struct bgp_source_work *work = rd_container_of(timer, struct bgp_source_work, stale_timer);

    bgp_source_sweep(work->router, work->source, ALL_FAMILIES);
}

static struct bgp_source_work *work_of(struct bgp_router *router, struct bgp_source *source)
{
    if (!source->work) {
        source->work = rd_zalloc(&source_memory, sizeof(*source->work));
        source->work->router = router;
        source->work->source = source;
        rd_list_init(&source->work->link);
        event_timer_init(&source->work->stale_timer, stale_routes_expired);
    }
    return source->work;
}

static struct bgp_source_work *start_pass(struct bgp_router *router, struct bgp_source *source,
                                          enum bgp_family family)
{
    struct bgp_source_work *work = work_of(router, source);

    work->next_word[family] = 0;
    if (rd_list_empty(&work->link))
        rd_list_append(&router->rib->sweeps, &work->link);
    event_job_start(router->loop, &router->rib->select_job);
    return work;
}

void bgp_source_sweep(struct bgp_router *router, struct bgp_source *source, unsigned families)
{
    for (int family = 0; family < BGP_FAMILIES; family++) {
        if (!bgp_families_have(families & source->stale, family))
            continue;
        struct bgp_source_work *work = start_pass(router, source, family);

        work->sweep |= 1 << family;
        work->oldest_kept[family] = source->epoch[family];
    }
    source->stale &= ~families;
    if (!source->stale && source->work)
        event_timer_stop(router->loop, &source->work->stale_timer);
}

void bgp_source_sweep_after(struct bgp_router *router, struct bgp_source *source, rd_time delay)
{
    event_timer_start(router->loop, &work_of(router, source)->stale_timer, delay);
}

void bgp_source_reimport(struct bgp_router *router, struct bgp_source *source,
                         enum bgp_family family)
{
    start_pass(router, source, family)->reimport |= 1 << family;
}

void bgp_source_drop(struct bgp_router *router, struct bgp_source *source)
{
    if (bgp_idset_empty(&source->dests[BGP_IPV4]) && bgp_idset_empty(&source->dests[BGP_IPV6])) {
        free_source(router, source);
        return;
    }
    source->dropped = true;
    source->peer = NULL;
    source->stale = ALL_FAMILIES;
    bgp_source_sweep(router, source, ALL_FAMILIES);
    source->work->reimport = 0;
}

static bool is_swept(const struct bgp_source_work *work, enum bgp_family family,
                     const struct bgp_path *path)
{
    return bgp_families_have(work->sweep, family) &&
           (work->source->dropped || (int8_t)(path->epoch - work->oldest_kept[family]) < 0);
}

static struct bgp_path *next_path(const struct bgp_table *table, uint32_t id,
                                  const struct bgp_source *source, struct bgp_path *after)
{
    struct bgp_dest *dest = bgp_table_dest(table, id);
    struct bgp_path **link = bgp_source_link(dest, bgp_crowd_of(table, dest), source, after);

    return link ? *link : NULL;
}

/* Finishes any sweep at once, and gives all the paths that stay one epoch. */
static void merge_epochs(struct bgp_source_work *work, enum bgp_family family)
{
    struct bgp_table *table = &work->router->rib->tables[family];
    struct bgp_source *source = work->source;

    for (uint32_t id = 0; bgp_idset_next(&source->dests[family], &id); id++) {
        for (struct bgp_path *path = next_path(table, id, source, NULL), *next; path; path = next) {
            next = next_path(table, id, source, path);
            if (is_swept(work, family, path))
                bgp_path_remove(table, id, path);
            else
                path->epoch = source->epoch[family];
        }
    }
    source->oldest_epoch[family] = work->oldest_kept[family] = source->epoch[family];
}

void bgp_source_mark_stale(struct bgp_router *router, struct bgp_source *source,
                           enum bgp_family family)
{
    source->stale |= 1 << family;
    if (!source->epoch_used[family])
        return;
    /* Epochs wrap, and can be compared only within half their range. */
    if ((uint8_t)(source->epoch[family] - source->oldest_epoch[family]) == INT8_MAX)
        merge_epochs(work_of(router, source), family);
    source->epoch[family]++;
    source->epoch_used[family] = false;
}

static void visit_word(struct bgp_source_work *work, enum bgp_family family, uint32_t index,
                       uint64_t word)
{
    struct bgp_table *table = &work->router->rib->tables[family];
    struct bgp_source *source = work->source;
    bool reimport = bgp_families_have(work->reimport, family);
    struct bgp_import import;

    if (reimport)
        bgp_import_begin(&import, source->peer, family);
    for (; word; word &= word - 1) {
        uint32_t id = index * 64 + __builtin_ctzll(word);

        for (struct bgp_path *path = next_path(table, id, source, NULL), *next; path; path = next) {
            next = next_path(table, id, source, path);
            if (is_swept(work, family, path))
                bgp_path_remove(table, id, path);
            else if (reimport && bgp_path_received(path) && path->epoch == source->epoch[family])
                bgp_import_again(&import, bgp_table_dest(table, id), path);
        }
    }
    if (reimport)
        bgp_import_end(&import);
}

static void finish_pass(struct bgp_source_work *work, enum bgp_family family)
{
    struct bgp_source *source = work->source;
    bool reimported = bgp_families_have(work->reimport, family);

    if (bgp_families_have(work->sweep, family))
        source->oldest_epoch[family] = work->oldest_kept[family];
    work->sweep &= ~(1 << family);
    work->reimport &= ~(1 << family);
    if (!work->sweep && !work->reimport) {
        rd_list_remove(&work->link);
        if (source->dropped)
            free_source(work->router, source);
    }
    if (reimported)
        bgp_import_enforce_limit(source->peer, family);
}

bool bgp_sources_work(struct bgp_rib *rib)
{
    if (rd_list_empty(&rib->sweeps))
        return false;
    struct bgp_source_work *work = rd_container_of(rib->sweeps.next, struct bgp_source_work, link);
    enum bgp_family family =
        bgp_families_have(work->sweep | work->reimport, BGP_IPV4) ? BGP_IPV4 : BGP_IPV6;
    uint32_t index = work->next_word[family];
    uint64_t word = bgp_idset_next_word(&work->source->dests[family], &index);

    /* Sources take turns, so that a small one is not kept waiting by a full table. */
    rd_list_remove(&work->link);
    rd_list_append(&rib->sweeps, &work->link);
    work->next_word[family] = index + 1;
    if (word)
        visit_word(work, family, index, word);
    else
        finish_pass(work, family);
    return true;
}

void bgp_sources_free(struct bgp_rib *rib)
{
    while (!rd_list_empty(&rib->sweeps))
        free_source(rib->router,
                    rd_container_of(rib->sweeps.next, struct bgp_source_work, link)->source);
}
