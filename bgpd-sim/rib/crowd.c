#include "bgpd-sim/rib/crowd.h"

#include "bgpd-sim/rib/next_hop.h"

/* Numbers of paths. Below these, walking the list costs less than the bookkeeping. */
#define CROWDED 12
#define DISPERSED (CROWDED / 2)
#define INDEXED 24

RD_MTYPE(crowd_memory, "bgpd", "Prefixes with many paths");

struct bgp_crowd *bgp_crowd_find(const struct bgp_table *table, const struct bgp_dest *dest)
{
    struct rd_prefix prefix = bgp_dest_prefix(dest);

    return bgp_prefix_map_get(&table->crowds, &prefix);
}

static void free_crowd(struct bgp_crowd *crowd)
{
    rd_btree_clear(&crowd->predecessors);
    rd_free(&crowd_memory, crowd);
}

void bgp_crowds_free(struct bgp_table *table)
{
    struct rd_btree_cursor cursor;

    for (bool more = rd_btree_seek(&table->crowds, NULL, &cursor); more;
         more = rd_btree_next(&table->crowds, &cursor))
        free_crowd(cursor.value->pointer);
    rd_btree_clear(&table->crowds);
}

static bool is_delicate(const struct bgp_router *router, const struct bgp_dest *dest,
                        const struct bgp_contest *contest)
{
    const struct bgp_router_family_settings *settings = &router->settings.family[dest->family];

    if (settings->max_ebgp_paths > 1 || settings->max_ibgp_paths > 1)
        return true;
    if (contest->reason < BGP_BY_MED)
        return false;
    for (const struct bgp_path *path = dest->paths; path; path = path->next)
        if (bgp_path_usable(path) && bgp_med_breaks_order(router, path, contest->leader) &&
            bgp_paths_tie_until_med(router, path, contest->leader))
            return true;
    return false;
}

void bgp_crowd_settle(struct bgp_table *table, struct bgp_dest *dest,
                      const struct bgp_contest *contest, unsigned count)
{
    if (rd_likely(!dest->crowded && count < CROWDED))
        return;
    struct rd_prefix prefix = bgp_dest_prefix(dest);

    dest->crowded = count > DISPERSED;
    if (!dest->crowded) {
        free_crowd(bgp_prefix_map_remove(&table->crowds, &prefix));
        return;
    }
    union rd_btree_value *value = bgp_prefix_map_insert(&table->crowds, &prefix);
    struct bgp_crowd *crowd =
        value->pointer ?: (value->pointer = rd_zalloc(&crowd_memory, sizeof(*crowd)));

    crowd->best = contest->leader;
    crowd->contest = *contest;
    crowd->count = count;
    crowd->unsettled = false;
    crowd->delicate = is_delicate(table->router, dest, contest);
}

void bgp_crowd_retire(const struct bgp_table *table, struct bgp_crowd *crowd,
                      const struct bgp_path *path)
{
    const struct bgp_contest *contest = &crowd->contest;

    if (crowd->unsettled)
        return;
    crowd->unsettled = path == crowd->best || path == contest->leader || path == contest->rival ||
                       (crowd->delicate && path->attrs && contest->leader &&
                        bgp_paths_tie_until_med(table->router, path, contest->leader));
}

static bool can_meet_leader_alone(const struct bgp_router *router, const struct bgp_crowd *crowd,
                                  const struct bgp_path *path)
{
    const struct bgp_path *leader = crowd->contest.leader;
    enum bgp_reason step;

    if (crowd->delicate)
        return leader && !bgp_path_beats(router, path, leader, &step) && step < BGP_BY_MED;
    return !leader || !bgp_med_breaks_order(router, path, leader) ||
           !bgp_paths_tie_until_med(router, path, leader);
}

void bgp_crowd_enter(struct bgp_table *table, struct bgp_crowd *crowd,
                     const struct rd_prefix *prefix, struct bgp_path *path)
{
    struct bgp_router *router = table->router;

    if (crowd->unsettled)
        return;
    if (router->host)
        bgp_next_hop_check(router, prefix, path);
    path->flags &= ~BGP_PATH_CHANGED;
    if (!bgp_path_usable(path))
        return;
    if (can_meet_leader_alone(router, crowd, path))
        bgp_contest_enter(router, &crowd->contest, path);
    else
        crowd->unsettled = true;
}

/* A source's paths are neighbours in the index, and in the order of the list. */
static uint64_t source_key(const struct bgp_source *source)
{
    return (uint64_t)(uintptr_t)source / sizeof(*source) << 16;
}

static uint64_t path_key(const struct bgp_path *path)
{
    return source_key(path->source) | (UINT16_MAX - path->tx_id);
}

static void set_predecessor(struct bgp_crowd *crowd, const struct bgp_path *path,
                            struct bgp_path *predecessor)
{
    if (path)
        rd_btree_insert(&crowd->predecessors, &(uint64_t){path_key(path)})->pointer = predecessor;
}

void bgp_crowd_linked(struct bgp_crowd *crowd, struct bgp_path *path)
{
    crowd->count++;
    if (!crowd->predecessors.count)
        return;
    set_predecessor(crowd, path, NULL);
    set_predecessor(crowd, path->next, path);
}

void bgp_crowd_unlinked(struct bgp_crowd *crowd, const struct bgp_path *path)
{
    union rd_btree_value predecessor;

    if (crowd->best == path)
        crowd->best = NULL;
    crowd->unsettled |= --crowd->count <= DISPERSED;
    if (rd_btree_remove(&crowd->predecessors, &(uint64_t){path_key(path)}, &predecessor))
        set_predecessor(crowd, path->next, predecessor.pointer);
}

void bgp_crowd_moved(struct bgp_crowd *crowd, const struct bgp_path *old, struct bgp_path *copy)
{
    if (crowd->best == old)
        crowd->best = copy;
    if (crowd->contest.leader == old)
        crowd->contest.leader = copy;
    if (crowd->contest.rival == old)
        crowd->contest.rival = copy;
    if (crowd->predecessors.count)
        set_predecessor(crowd, copy->next, copy);
}

/* The index is made when it is first needed, so paths that only ever arrive do not pay for it. */
static struct bgp_path **indexed_link(struct bgp_dest *dest, struct bgp_crowd *crowd,
                                      const struct bgp_source *source, const struct bgp_path *after)
{
    uint64_t key = after ? path_key(after) + 1 : source_key(source);
    struct rd_btree_cursor cursor;

    if (!crowd->predecessors.count)
        for (struct bgp_path *path = dest->paths, *last = NULL; path;
             last = path, path = path->next)
            set_predecessor(crowd, path, last);
    if (!rd_btree_seek(&crowd->predecessors, &key, &cursor) ||
        (*cursor.key & ~(uint64_t)UINT16_MAX) != source_key(source))
        return NULL;
    return cursor.value->pointer ? &((struct bgp_path *)cursor.value->pointer)->next : &dest->paths;
}

struct bgp_path **bgp_source_link(struct bgp_dest *dest, struct bgp_crowd *crowd,
                                  const struct bgp_source *source, struct bgp_path *after)
{
    if (crowd && crowd->count >= INDEXED)
        return indexed_link(dest, crowd, source, after);
    for (struct bgp_path **link = after ? &after->next : &dest->paths; *link; link = &(*link)->next)
        if ((*link)->source == source)
            return link;
    return NULL;
}
