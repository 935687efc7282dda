/*
 * The brackets form a crit-bit tree over a path's neighboring AS and then its tx_id, so that an AS
 * is one subtree, and no path is more than 48 matches from the final.
 */
#include "bgpd-sim/rib/table/ranking.h"

#include <rondo/base/mem.h>

#define TX_ID_BITS 16

RD_MTYPE(ranking_memory, "bgpd", "Path rankings");

struct bgp_bracket {
    struct bgp_contest contest;
    struct bgp_bracket *halves[2]; /* NULL for a single path */
    uint64_t key;                  /* of any path that is or was in it */
    int bit;                       /* the highest in which its keys differ; -1 for a single path */
};

struct bgp_ranking *bgp_ranking_new(const struct bgp_router *router)
{
    struct bgp_ranking *ranking = rd_zalloc(&ranking_memory, sizeof(*ranking));

    ranking->router = router;
    return ranking;
}

static void free_brackets(struct bgp_bracket *bracket)
{
    if (!bracket)
        return;
    free_brackets(bracket->halves[0]);
    free_brackets(bracket->halves[1]);
    rd_free(&ranking_memory, bracket);
}

void bgp_ranking_free(struct bgp_ranking *ranking)
{
    if (!ranking)
        return;
    free_brackets(ranking->final);
    rd_btree_clear(&ranking->by_tx_id);
    bgp_idset_clear(&ranking->touched);
    rd_free(&ranking_memory, ranking);
}

static struct bgp_bracket *play(const struct bgp_ranking *ranking, struct bgp_bracket *bracket)
{
    bracket->contest = bracket->halves[0]->contest;
    bgp_contest_merge(ranking->router, &bracket->contest, bracket->halves[1]->contest);
    return bracket;
}

/* These two return what takes the bracket's place. */
static struct bgp_bracket *with(const struct bgp_ranking *ranking, struct bgp_bracket *bracket,
                                struct bgp_bracket *single)
{
    if (!bracket)
        return single;
    uint64_t key = single->key;

    if (!((key ^ bracket->key) >> (bracket->bit + 1))) {
        struct bgp_bracket **half = &bracket->halves[key >> bracket->bit & 1];

        *half = with(ranking, *half, single);
        return play(ranking, bracket);
    }
    struct bgp_bracket *both = rd_alloc(&ranking_memory, sizeof(*both));

    both->key = key;
    both->bit = 63 - __builtin_clzll(key ^ bracket->key);
    both->halves[key >> both->bit & 1] = single;
    both->halves[~key >> both->bit & 1] = bracket;
    return play(ranking, both);
}

static struct bgp_bracket *without(const struct bgp_ranking *ranking, struct bgp_bracket *bracket,
                                   uint64_t key)
{
    struct bgp_bracket *rest = NULL;

    if (bracket->bit >= 0) {
        unsigned side = key >> bracket->bit & 1;

        bracket->halves[side] = without(ranking, bracket->halves[side], key);
        if (bracket->halves[side])
            return play(ranking, bracket);
        rest = bracket->halves[!side];
    }
    rd_free(&ranking_memory, bracket);
    return rest;
}

/* NULL if the key's AS has no path. */
static const struct bgp_path *leader_of_as(const struct bgp_ranking *ranking, uint64_t key)
{
    const struct bgp_bracket *bracket = ranking->final;

    while (bracket && bracket->bit >= TX_ID_BITS)
        bracket = bracket->halves[key >> bracket->bit & 1];
    return bracket && !((key ^ bracket->key) >> TX_ID_BITS) ? bracket->contest.leader : NULL;
}

static void touch(struct bgp_ranking *ranking, const struct bgp_path *path, uint64_t key,
                  const struct bgp_path *old_leader)
{
    const struct bgp_path *leader = leader_of_as(ranking, key);

    bgp_idset_add(&ranking->touched, path->tx_id);
    if (leader && leader != old_leader)
        bgp_idset_add(&ranking->touched, leader->tx_id);
    if (old_leader && leader != old_leader)
        bgp_idset_add(&ranking->touched, old_leader->tx_id);
}

void bgp_ranking_add(struct bgp_ranking *ranking, struct bgp_path *path)
{
    struct bgp_bracket *single = rd_alloc(&ranking_memory, sizeof(*single));
    uint64_t key = (uint64_t)bgp_path_neighbor_as(path) << TX_ID_BITS | path->tx_id;
    const struct bgp_path *old_leader = leader_of_as(ranking, key);

    *single = (struct bgp_bracket){.contest.leader = path, .key = key, .bit = -1};
    rd_btree_insert(&ranking->by_tx_id, &(uint64_t){path->tx_id})->pointer = single;
    ranking->final = with(ranking, ranking->final, single);
    touch(ranking, path, key, old_leader);
}

bool bgp_ranking_remove(struct bgp_ranking *ranking, const struct bgp_path *path)
{
    union rd_btree_value single;

    if (!rd_btree_remove(&ranking->by_tx_id, &(uint64_t){path->tx_id}, &single))
        return false;
    uint64_t key = ((struct bgp_bracket *)single.pointer)->key;
    const struct bgp_path *old_leader = leader_of_as(ranking, key);

    ranking->final = without(ranking, ranking->final, key);
    touch(ranking, path, key, old_leader);
    return true;
}

struct bgp_contest bgp_ranking_outcome(const struct bgp_ranking *ranking)
{
    return ranking->final ? ranking->final->contest : (struct bgp_contest){0};
}

const struct bgp_path *bgp_ranking_find(const struct bgp_ranking *ranking, uint16_t tx_id,
                                        bool per_as)
{
    union rd_btree_value *value = rd_btree_find(&ranking->by_tx_id, &(uint64_t){tx_id});
    const struct bgp_bracket *single = value ? value->pointer : NULL;

    if (!single || (per_as && leader_of_as(ranking, single->key) != single->contest.leader))
        return NULL;
    return single->contest.leader;
}
