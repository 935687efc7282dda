#include "bgpd-sim/rib/table/crowd.h"

#include "bgpd-sim/rib/table/next_hop.h"

/* Numbers of paths. Below these, walking the list costs less than the bookkeeping. */
#define CROWDED 12
#define DISPERSED (CROWDED / 2)
#define INDEXED 24
/* A ranking costs about as much as this many selections from scratch. */
#define WORTH_RANKING 4
/* In the index, the place after a source's paths counts those whose rx_id is not 0. */
#define COUNT_KEY (1ULL << 32)

RD_MTYPE(crowd_memory, "bgpd", "Prefixes with many paths");

struct bgp_crowd *bgp_crowd_find(const struct bgp_table *table, const struct bgp_dest *dest)
{
    struct rd_prefix prefix = bgp_dest_prefix(dest);

    return bgp_prefix_map_get(&table->crowds, &prefix);
}

static void free_crowd(struct bgp_crowd *crowd)
{
    bgp_ranking_free(crowd->ranking);
    rd_btree_clear(&crowd->index);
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

static struct bgp_crowd *find_or_add(struct bgp_table *table, struct bgp_dest *dest)
{
    struct rd_prefix prefix = bgp_dest_prefix(dest);
    union rd_btree_value *value = bgp_prefix_map_insert(&table->crowds, &prefix);

    if (!value->pointer) {
        value->pointer = rd_zalloc(&crowd_memory, sizeof(struct bgp_crowd));
        rd_btree_init(&((struct bgp_crowd *)value->pointer)->index, 2);
    }
    dest->crowded = true;
    return value->pointer;
}

static void drop_ranking(struct bgp_crowd *crowd)
{
    bgp_ranking_free(crowd->ranking);
    crowd->ranking = NULL;
}

void bgp_crowd_unsettle(struct bgp_crowd *crowd)
{
    drop_ranking(crowd);
    crowd->unsettled = true;
    crowd->upsets = 0;
}

static void upset(struct bgp_crowd *crowd)
{
    crowd->unsettled = true;
    crowd->upsets += crowd->upsets < WORTH_RANKING;
}

struct bgp_ranking *bgp_crowd_ranking(struct bgp_table *table, struct bgp_dest *dest)
{
    struct bgp_crowd *crowd = bgp_crowd_of(table, dest);

    if (!crowd || crowd->count < BGP_MANY_PATHS)
        return NULL;
    if (crowd->ranking)
        return crowd->ranking;
    struct rd_prefix prefix = bgp_dest_prefix(dest);

    crowd->ranking = bgp_ranking_new(table->router);
    for (struct bgp_path *path = dest->paths; path; path = path->next) {
        if (table->router->host && crowd->unsettled)
            bgp_next_hop_check(table->router, &prefix, path);
        if (bgp_path_usable(path))
            bgp_ranking_add(crowd->ranking, path);
    }
    bgp_idset_clear(&crowd->ranking->touched);
    /* Paths may have gone since the last selection, and only one from scratch tells the groups. */
    crowd->unsettled |= crowd->unranked_changes;
    return crowd->ranking;
}

static bool is_delicate(const struct bgp_router *router, const struct bgp_dest *dest,
                        const struct bgp_contest *contest)
{
    const struct bgp_router_family_settings *settings = &router->settings.family[dest->family];

    return settings->max_ebgp_paths > 1 || settings->max_ibgp_paths > 1 ||
           bgp_contest_depends_on_order(router, dest, contest);
}

void bgp_crowd_settle(struct bgp_table *table, struct bgp_dest *dest,
                      const struct bgp_contest *contest, unsigned count)
{
    if (rd_likely(!dest->crowded && count < CROWDED))
        return;
    if (count <= DISPERSED) {
        struct rd_prefix prefix = bgp_dest_prefix(dest);

        dest->crowded = false;
        free_crowd(bgp_prefix_map_remove(&table->crowds, &prefix));
        return;
    }
    struct bgp_crowd *crowd = find_or_add(table, dest);

    drop_ranking(crowd);
    crowd->best = contest->leader;
    crowd->contest = *contest;
    crowd->count = count;
    crowd->unsettled = crowd->unranked_changes = false;
    crowd->multipath_outdated = crowd->multipath_due = crowd->in_use_changed = false;
    crowd->delicate = is_delicate(table->router, dest, contest);
    if (crowd->upsets == WORTH_RANKING)
        bgp_crowd_ranking(table, dest);
}

void bgp_crowd_retire(const struct bgp_table *table, struct bgp_crowd *crowd, struct bgp_path *path)
{
    const struct bgp_contest *contest = &crowd->contest;

    if (crowd->ranking) {
        bgp_ranking_remove(crowd->ranking, path);
        if (path->flags & BGP_PATH_MULTIPATH)
            crowd->multipath_outdated = crowd->in_use_changed = true;
        path->flags &= ~BGP_PATH_MULTIPATH;
        return;
    }
    crowd->unranked_changes = true;
    if (!crowd->unsettled &&
        (path == crowd->best || path == contest->leader || path == contest->runner_up ||
         (crowd->delicate && path->attrs && contest->leader &&
          bgp_paths_tie_until_med(table->router, path, contest->leader))))
        upset(crowd);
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

    crowd->unranked_changes |= !crowd->ranking;
    if (crowd->unsettled && !crowd->ranking)
        return;
    if (router->host)
        bgp_next_hop_check(router, prefix, path);
    if (!(path->flags & (BGP_PATH_BEST | BGP_PATH_MULTIPATH)))
        path->flags &= ~BGP_PATH_CHANGED;
    if (!bgp_path_usable(path))
        return;
    if (crowd->ranking) {
        bgp_ranking_add(crowd->ranking, path);
        crowd->multipath_outdated |=
            bgp_path_could_accompany(router, table->family, path, crowd->best);
    } else if (can_meet_leader_alone(router, crowd, path)) {
        bgp_contest_enter(router, &crowd->contest, path);
    } else {
        upset(crowd);
    }
}

/* A source is dropped at once, and its paths are removed only later. */
static bool is_dropped(const struct bgp_path *leader)
{
    return leader && !bgp_path_usable(leader);
}

bool bgp_crowd_decide(struct bgp_crowd *crowd)
{
    if (crowd->unsettled)
        return false;
    if (!crowd->ranking)
        return !is_dropped(crowd->contest.leader);
    while (is_dropped((crowd->contest = bgp_ranking_outcome(crowd->ranking)).leader))
        bgp_ranking_remove(crowd->ranking, crowd->contest.leader);
    return true;
}

/* The best path wins its ties by age, so it must play again when it gains or loses that flag. */
static void set_best(struct bgp_crowd *crowd, struct bgp_path *path, bool best)
{
    if (!path)
        return;
    bool ranked = crowd->ranking && bgp_ranking_remove(crowd->ranking, path);

    path->flags = best ? path->flags | BGP_PATH_BEST : path->flags & ~BGP_PATH_BEST;
    if (ranked)
        bgp_ranking_add(crowd->ranking, path);
}

void bgp_crowd_crown(struct bgp_crowd *crowd)
{
    struct bgp_path *old = crowd->best;

    crowd->best = crowd->contest.leader;
    crowd->unranked_changes = crowd->in_use_changed = false;
    if (old)
        old->flags &= ~BGP_PATH_CHANGED;
    if (old == crowd->best)
        return;
    set_best(crowd, old, false);
    set_best(crowd, crowd->best, true);
}

/* The index holds each path's predecessor in the list, so that a path can be taken off it. */
#define KEY(source, rx_id) ((uint64_t[]){(uintptr_t)(source), rx_id})

static void set_predecessor(struct bgp_crowd *crowd, const struct bgp_path *path,
                            struct bgp_path *predecessor)
{
    if (path)
        rd_btree_insert(&crowd->index, KEY(path->source, bgp_path_rx_id(path)))->pointer =
            predecessor;
}

static void count_path(struct bgp_crowd *crowd, const struct bgp_path *path, int change)
{
    if (bgp_path_rx_id(path) &&
        !(rd_btree_insert(&crowd->index, KEY(path->source, COUNT_KEY))->number += change))
        rd_btree_remove(&crowd->index, KEY(path->source, COUNT_KEY), NULL);
}

unsigned bgp_crowd_count_from(const struct bgp_crowd *crowd, const struct bgp_source *source)
{
    union rd_btree_value *count = rd_btree_find(&crowd->index, KEY(source, COUNT_KEY));

    return count ? count->number + !!rd_btree_find(&crowd->index, KEY(source, 0)) : 0;
}

void bgp_crowd_linked(struct bgp_crowd *crowd, struct bgp_path *path)
{
    /* The rule for MED changes here, which matters only to a delicate crowd. */
    crowd->unsettled |= ++crowd->count == BGP_MANY_PATHS && crowd->delicate;
    if (!crowd->index.count)
        return;
    set_predecessor(crowd, path, NULL);
    set_predecessor(crowd, path->next, path);
    count_path(crowd, path, 1);
}

void bgp_crowd_unlinked(struct bgp_crowd *crowd, const struct bgp_path *path)
{
    union rd_btree_value predecessor;

    if (crowd->best == path)
        crowd->best = NULL;
    if (--crowd->count <= DISPERSED ||
        (crowd->count == BGP_MANY_PATHS - 1 && (crowd->delicate || crowd->ranking)))
        bgp_crowd_unsettle(crowd);
    if (!rd_btree_remove(&crowd->index, KEY(path->source, bgp_path_rx_id(path)), &predecessor))
        return;
    set_predecessor(crowd, path->next, predecessor.pointer);
    count_path(crowd, path, -1);
}

void bgp_crowd_moved(struct bgp_crowd *crowd, const struct bgp_path *old, struct bgp_path *copy)
{
    if (crowd->best == old)
        crowd->best = copy;
    if (crowd->contest.leader == old)
        crowd->contest.leader = copy;
    if (crowd->contest.runner_up == old)
        crowd->contest.runner_up = copy;
    if (crowd->ranking && bgp_ranking_remove(crowd->ranking, old))
        bgp_ranking_add(crowd->ranking, copy);
    if (crowd->index.count)
        set_predecessor(crowd, copy->next, copy);
}

/* The index is made when it is first needed, so paths that only ever arrive do not pay for it. */
static struct bgp_crowd *make_index(struct bgp_table *table, struct bgp_dest *dest)
{
    bool is_new = !dest->crowded;
    struct bgp_crowd *crowd = find_or_add(table, dest);

    for (struct bgp_path *path = dest->paths, *last = NULL; path; last = path, path = path->next) {
        set_predecessor(crowd, path, last);
        count_path(crowd, path, 1);
        crowd->count += is_new;
        if (path->flags & BGP_PATH_BEST)
            crowd->best = path;
    }
    crowd->unsettled |= is_new;
    return crowd;
}

static struct bgp_path **indexed_link(struct bgp_dest *dest, const struct bgp_crowd *crowd,
                                      const struct bgp_source *source, uint64_t from)
{
    struct rd_btree_cursor cursor;

    if (!rd_btree_seek(&crowd->index, KEY(source, from), &cursor) ||
        cursor.key[0] != (uintptr_t)source || cursor.key[1] == COUNT_KEY)
        return NULL;
    return cursor.value->pointer ? &((struct bgp_path *)cursor.value->pointer)->next : &dest->paths;
}

struct bgp_path **bgp_source_link(struct bgp_table *table, struct bgp_dest *dest,
                                  const struct bgp_source *source, uint64_t from)
{
    const struct bgp_crowd *crowd = bgp_crowd_of(table, dest);
    struct bgp_path **found = NULL;
    unsigned passed = 0;

    if (crowd && crowd->index.count)
        return indexed_link(dest, crowd, source, from);
    for (struct bgp_path **link = &dest->paths; *link; link = &(*link)->next) {
        if (++passed == INDEXED)
            return indexed_link(dest, make_index(table, dest), source, from);
        if ((*link)->source != source || bgp_path_rx_id(*link) < from)
            continue;
        if (bgp_path_rx_id(*link) == from)
            return link;
        if (!found || bgp_path_rx_id(*link) < bgp_path_rx_id(*found))
            found = link;
    }
    return found;
}
