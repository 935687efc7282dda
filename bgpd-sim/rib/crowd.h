/*
 * A dest with many paths, as at a route server or a large transit AS, where walking the list for
 * each UPDATE would make the cost quadratic.
 *
 * A crowd keeps the outcome of the last selection. A path that arrives meets the leader alone, and
 * most can leave with no effect. Anything else makes the crowd unsettled, and it is then selected
 * from scratch like any other dest. A large crowd also indexes its paths by source.
 */
#ifndef BGP_RIB_CROWD_H
#define BGP_RIB_CROWD_H

#include "bgpd-sim/rib/decide.h"
#include "bgpd-sim/rib/state.h"

struct bgp_crowd {
    struct bgp_path *best;        /* the one with BGP_PATH_BEST, or NULL */
    struct bgp_contest contest;   /* valid unless it is `unsettled` */
    struct rd_btree predecessors; /* in the list, by a path's source and tx_id; may be empty */
    uint16_t count;
    bool unsettled;
    bool delicate; /* paths that tie up to MED matter: for multipath, or since MED has no order */
};

struct bgp_crowd *bgp_crowd_find(const struct bgp_table *table, const struct bgp_dest *dest);

/* NULL unless the dest has many paths. */
static inline struct bgp_crowd *bgp_crowd_of(const struct bgp_table *table,
                                             const struct bgp_dest *dest)
{
    return rd_unlikely(dest->crowded) ? bgp_crowd_find(table, dest) : NULL;
}

/* After a selection from scratch among `count` paths: makes, renews or ends the dest's crowd. */
void bgp_crowd_settle(struct bgp_table *table, struct bgp_dest *dest,
                      const struct bgp_contest *contest, unsigned count);
/* Before a path goes, or takes other attributes. */
void bgp_crowd_retire(const struct bgp_table *table, struct bgp_crowd *crowd,
                      const struct bgp_path *path);
/* After a path has come, or has taken other attributes. */
void bgp_crowd_enter(struct bgp_table *table, struct bgp_crowd *crowd,
                     const struct rd_prefix *prefix, struct bgp_path *path);

/* After a path has been put at the head of the list. */
void bgp_crowd_linked(struct bgp_crowd *crowd, struct bgp_path *path);
/* After a path has been taken off the list. */
void bgp_crowd_unlinked(struct bgp_crowd *crowd, const struct bgp_path *path);
/* After a path has been replaced in the list by a copy of itself. */
void bgp_crowd_moved(struct bgp_crowd *crowd, const struct bgp_path *old, struct bgp_path *copy);

/*
 * The link to the source's next path in the list after `after` (NULL: its first), or NULL.
 * `crowd` is the dest's, and may be NULL.
 */
struct bgp_path **bgp_source_link(struct bgp_dest *dest, struct bgp_crowd *crowd,
                                  const struct bgp_source *source, struct bgp_path *after);

/* For the table's end. */
void bgp_crowds_free(struct bgp_table *table);

#endif
