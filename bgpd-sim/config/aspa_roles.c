/*
 * `match aspa` without a direction takes it from the role of the neighbor that sent the route, so
 * it is ambiguous wherever it can meet a route from a neighbor that has none. The lines may come in
 * any order, which makes this a matter for the tables' `judge`.
 */
#include <stdio.h>
#include <string.h>

#include "bgpd-sim/config/lists.h"
#include "bgpd-sim/config/peer.h"

#define DEEPEST_CALL 64 /* far beyond what a route survives */

/* Keys: "typed ENTRY", "map NAME", "judged NEIGHBOR", and the facts below. */
const struct rd_nb_table bgp_aspa_notes_table = {0};

#define IN_USE "in-use"     /* the transaction has such a line */
#define WALKED "walked"     /* everything is being judged */
#define ROLELESS "roleless" /* a neighbor without a role */
#define EXPORTED "exported" /* such a line that meets every neighbor's routes */

static const char *noted(struct rd_nb_txn *txn, const char *key)
{
    const struct rd_nb_entry *entry = rd_nb_find(txn, &bgp_aspa_notes_table, key);
    return entry ? rd_nb_get(entry, "text") : NULL;
}

static const char *note(struct rd_nb_txn *txn, const char *key, const char *text)
{
    struct rd_nb_entry *entry = rd_nb_edit(txn, &bgp_aspa_notes_table, key);
    rd_nb_set(entry, "text", text);
    return rd_nb_get(entry, "text");
}

static char *join(char key[BGP_PLACE_TEXT], const char *kind, const char *name)
{
    snprintf(key, BGP_PLACE_TEXT, "%s %s", kind, name);
    return key;
}
#define KEY(kind, name) join((char[BGP_PLACE_TEXT]){0}, kind, name)

bool bgp_aspa_needs_role(const char *value)
{
    return value && !strchr(value, ' ');
}

void bgp_aspa_note_line(struct rd_nb_txn *txn, const char *key)
{
    note(txn, KEY("typed", key), "");
}

static bool in_use(struct rd_nb_txn *txn)
{
    return bgp_config_of(rd_nb_instance(txn))->aspa_by_role || noted(txn, IN_USE);
}

struct search {
    unsigned depth;
    char found[BGP_PLACE_TEXT];
};

static const char *find_line(struct rd_nb_txn *txn, const char *map, unsigned depth);

static bool lacks_line(struct rd_nb_txn *txn, const struct rd_nb_entry *entry, void *arg)
{
    struct search *search = arg;
    const char *found = bgp_aspa_needs_role(rd_nb_get(entry, "match/aspa"))
                            ? rd_nb_key(entry)
                            : find_line(txn, rd_nb_get(entry, "call"), search->depth + 1);
    if (found)
        snprintf(search->found, sizeof(search->found), "%s", found);
    return !found;
}

/* The key of an entry with such a line in this route-map (which may be NULL) or those it calls. */
static const char *find_line(struct rd_nb_txn *txn, const char *map, unsigned depth)
{
    if (!map || depth > DEEPEST_CALL)
        return NULL;
    const char *key = KEY("map", map), *found = noted(txn, key);
    if (!found) {
        struct search search = {.depth = depth};
        note(txn, key, ""); /* calls may go round in a circle */
        rd_nb_each(txn, &bgp_route_map_table, map, lacks_line, &search);
        found = note(txn, key, search.found);
    }
    return *found ? found : NULL;
}

static void object(struct rd_nb_txn *txn, const char *entry, const char *neighbor)
{
    rd_nb_object(txn, rd_nb_find(txn, &bgp_aspa_notes_table, KEY("typed", entry)),
                 "'match aspa' in route-map %s is ambiguous for routes from %s, which has no role: "
                 "add 'upstream' or 'downstream' to the match, or give 'neighbor %s local-role'",
                 entry, neighbor, neighbor);
}

static void judge_everything(struct rd_nb_txn *txn);

/* The two facts together are ambiguous, and whichever is found second says so. */
static void establish(struct rd_nb_txn *txn, const char *fact, const char *text)
{
    if (!text || noted(txn, fact))
        return;
    note(txn, fact, text);
    if (noted(txn, ROLELESS) && noted(txn, EXPORTED))
        object(txn, noted(txn, EXPORTED), noted(txn, ROLELESS));
    judge_everything(txn);
}

/* A leaf of the neighbor's, or else of its group's. */
static const char *leaf_of(struct rd_nb_txn *txn, const struct rd_nb_entry *peer, const char *leaf)
{
    const char *value = rd_nb_get(peer, leaf), *name = rd_nb_get(peer, "peer-group");
    const struct rd_nb_entry *group =
        !value && name ? rd_nb_find(txn, &bgp_peer_group_table, name) : NULL;
    return group ? rd_nb_get(group, leaf) : value;
}

/* Only routes from outside the AS and its confederation are verified. */
static bool lacks_role(struct rd_nb_txn *txn, const struct rd_nb_entry *peer)
{
    const struct rd_nb_entry *router = rd_nb_find(txn, &bgp_router_table, "");
    const char *as = leaf_of(txn, peer, "remote-as");
    if (!router || !as || leaf_of(txn, peer, "local-role") ||
        bgp_entry_misfit_flag(txn, peer) == BGP_EBGP_ONLY)
        return false;
    for (struct rd_nb_leaf leaf = {0}; rd_nb_next_leaf(router, &leaf);)
        if (!strcmp(leaf.name, "confederation-peers") && !strcmp(leaf.value, as))
            return false;
    return true;
}

/* A neighbor, or the group of a listen range. */
static bool judge_peer(struct rd_nb_txn *txn, const struct rd_nb_entry *peer, void *none)
{
    static const char *const outbound[] = {"route-map-out", "unsuppress-map",
                                           "default-originate-map"};
    const char *name = rd_nb_key(peer), *inbound = NULL;
    if (noted(txn, KEY("judged", name)))
        return true;
    bool roleless = lacks_role(txn, peer);
    for (enum bgp_family family = 0; family < BGP_FAMILIES; family++) {
        const char *below = bgp_families[family].container;
        if (roleless && !inbound)
            inbound = find_line(txn, leaf_of(txn, peer, bgp_leaf(below, "route-map-in")), 0);
        for (size_t i = 0; i < RD_COUNT(outbound); i++)
            establish(txn, EXPORTED,
                      find_line(txn, leaf_of(txn, peer, bgp_leaf(below, outbound[i])), 0));
    }
    if (inbound) {
        note(txn, KEY("judged", name), "");
        object(txn, inbound, name);
    } else if (roleless) {
        establish(txn, ROLELESS, name);
    }
    return true;
}

static bool judge_range(struct rd_nb_txn *txn, const struct rd_nb_entry *range, void *none)
{
    const struct rd_nb_entry *group =
        rd_nb_find(txn, &bgp_peer_group_table, rd_nb_get(range, "peer-group"));
    return !group || judge_peer(txn, group, NULL);
}

static bool judge_aggregate(struct rd_nb_txn *txn, const struct rd_nb_entry *entry, void *none)
{
    establish(txn, EXPORTED, find_line(txn, rd_nb_get(entry, "suppress-map"), 0));
    return true;
}

static void judge_everything(struct rd_nb_txn *txn)
{
    if (noted(txn, WALKED))
        return;
    note(txn, WALKED, "");
    rd_nb_each_later(txn, &bgp_neighbor_table, "", judge_peer, NULL);
    rd_nb_each_later(txn, &bgp_listen_range_table, "", judge_range, NULL);
    rd_nb_each_later(txn, &bgp_aggregate_table, "", judge_aggregate, NULL);
}

void bgp_judge_aspa_roles(struct rd_nb_txn *txn, const struct rd_nb_entry *entry)
{
    const struct rd_nb_table *table = rd_nb_table_of(entry);
    bool needs_role = bgp_aspa_needs_role(rd_nb_get(entry, "match/aspa"));
    if (needs_role)
        note(txn, IN_USE, "");
    if (!rd_nb_exists(entry) || !in_use(txn) || noted(txn, WALKED))
        return;
    if (table == &bgp_neighbor_table)
        judge_peer(txn, entry, NULL);
    else if (table == &bgp_listen_range_table)
        judge_range(txn, entry, NULL);
    else if (table == &bgp_aggregate_table)
        judge_aggregate(txn, entry, NULL);
    else if (table != &bgp_route_map_table || needs_role || rd_nb_get(entry, "call"))
        judge_everything(txn);
}
