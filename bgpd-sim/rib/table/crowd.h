/*
 * A dest with many paths, as at a route server or under add-path, where walking the list for each
 * UPDATE would make the cost quadratic.
 *
 * A crowd keeps the outcome of the last selection. A path that arrives meets the leader alone, and
 * most can leave with no effect. Anything else makes the crowd unsettled, and it is then selected
 * from scratch like any other dest. A large crowd to which that keeps happening, or whose paths are
 * sent under add-path, gets a ranking, which follows any change of a path in O(log n).
 */
#ifndef BGP_RIB_TABLE_CROWD_H
#define BGP_RIB_TABLE_CROWD_H

#include "bgpd-sim/rib/table/ranking.h"
#include "bgpd-sim/rib/table/state.h"

struct bgp_crowd {
    struct bgp_path *best;       /* the one with BGP_PATH_BEST, or NULL */
    struct bgp_contest contest;  /* valid unless it is `unsettled` or has a ranking */
    struct bgp_ranking *ranking; /* may be NULL */
    struct rd_btree index;       /* of the paths by source and rx_id; may be empty */
    uint16_t count;
    uint8_t upsets; /* how often one path has made it unsettled */
    bool unsettled;
    bool delicate; /* paths that tie up to MED matter: for multipath, or since MED has no order */
    /* With a ranking: other paths may be worth using; it is time to look; some have come or gone.
     */
    bool multipath_outdated, multipath_due, in_use_changed;
    bool unranked_changes; /* since the last selection, a path has changed that no ranking saw */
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
/* After a change that may bear on any path. The dest must be queued for selection. */
void bgp_crowd_unsettle(struct bgp_crowd *crowd);
/* Before a path goes, takes other attributes or stops being usable. */
void bgp_crowd_retire(const struct bgp_table *table, struct bgp_crowd *crowd,
                      struct bgp_path *path);
/* After a path has come, or has taken other attributes. */
void bgp_crowd_enter(struct bgp_table *table, struct bgp_crowd *crowd,
                     const struct rd_prefix *prefix, struct bgp_path *path);
/* Brings `contest` up to date. False if that takes a selection from scratch. */
bool bgp_crowd_decide(struct bgp_crowd *crowd);
/* Moves BGP_PATH_BEST to the contest's leader. */
void bgp_crowd_crown(struct bgp_crowd *crowd);
/* The dest's ranking, made if need be; or NULL if it has too few paths for one. */
struct bgp_ranking *bgp_crowd_ranking(struct bgp_table *table, struct bgp_dest *dest);

/* After a path has been put at the head of the list. */
void bgp_crowd_linked(struct bgp_crowd *crowd, struct bgp_path *path);
/* After a path has been taken off the list. */
void bgp_crowd_unlinked(struct bgp_crowd *crowd, const struct bgp_path *path);
/* After a path has been replaced in the list by a copy of itself. */
void bgp_crowd_moved(struct bgp_crowd *crowd, const struct bgp_path *old, struct bgp_path *copy);

/*
 * The link to the source's path with the lowest rx_id from `from` on, or NULL. A long search makes
 * the dest a crowd.
 */
struct bgp_path **bgp_source_link(struct bgp_table *table, struct bgp_dest *dest,
                                  const struct bgp_source *source, uint64_t from);
/* How many paths the source has in a crowd that bgp_source_link() has searched; 0 if few. */
unsigned bgp_crowd_count_from(const struct bgp_crowd *crowd, const struct bgp_source *source);

/* For the table's end. */
void bgp_crowds_free(struct bgp_table *table);

#endif
