/*
 * Route-maps. An entry keeps its clauses in the order of enum bgp_clause: matches, sets, `call`,
 * `on-match`. Those that read the prefix are the last of the matches, so that a verdict reached
 * without them holds for every prefix with the same attributes.
 */
#include <string.h>

#include "bgpd-sim/policy/map_index.h"

/* A route that goes deeper, or through more calls in all, is denied. */
#define MAX_CALL_DEPTH 10
#define MAX_CALLS 1000
/* A map with this many entries gets an index. Each run files about so many rules in it. */
#define LONG_MAP 16
#define FILED_IN_A_RUN 256

struct item {
    uint64_t invoked;
    /* The runs that began to pass over entries here, less those that ended doing so. */
    int64_t passing;
    bool permit;
    bool guarded; /* the index can rule it out */
    uint8_t count;
    struct bgp_compiled_clause clauses[];
};

struct trip {
    const struct bgp_policy *policy;
    struct bgp_route *subject, *route; /* of the matches, and of the sets */
    unsigned calls;
    bool undecided; /* a pattern gave up, so the route is denied whichever entry asked */
    uint32_t seq;
};

RD_MTYPE(item_memory, "bgpd", "Route map entry");

void bgp_route_map_item_free(void *entry)
{
    struct item *item = entry;

    for (unsigned i = 0; i < item->count; i++)
        bgp_clause_free(&item->clauses[i]);
    rd_free(&item_memory, item);
}

static struct item *new_item(const struct bgp_route_map_entry *entry)
{
    struct rd_buf text = {0};
    size_t count = 0;

    for (int clause = 0; clause < BGP_CLAUSES; clause++)
        count += entry->values[clause] != NULL;

    struct item *item = rd_zalloc(&item_memory, sizeof(*item) + count * sizeof(*item->clauses));

    item->permit = entry->permit;
    for (int clause = 0; clause < BGP_CLAUSES; clause++)
        if (entry->values[clause] &&
            bgp_clause_compile(&item->clauses[item->count], clause, entry->values[clause], &text))
            item->count++;
    rd_buf_free(&text);
    if (item->count == count)
        return item;
    bgp_route_map_item_free(item);
    return NULL;
}

bool bgp_route_map_set(struct bgp_policy *policy, const char *name,
                       const struct bgp_route_map_entry *entry)
{
    struct item *item = new_item(entry);

    if (item)
        bgp_policy_put_entry(bgp_policy_change(policy, BGP_ROUTE_MAP, name), entry->seq, item);
    return item != NULL;
}

bool bgp_route_map_get(const struct bgp_policy_object *map, uint32_t seq,
                       struct bgp_route_map_entry *entry)
{
    const struct item *item = bgp_policy_entry(map, seq);

    if (!item)
        return false;
    *entry = (struct bgp_route_map_entry){.seq = seq, .permit = item->permit};
    for (unsigned i = 0; i < item->count; i++)
        entry->values[item->clauses[i].clause] = item->clauses[i].text;
    return true;
}

uint64_t bgp_route_map_invoked(const struct bgp_policy_object *map)
{
    return map->invoked;
}

/* A route that has passed over an entry counts as having met it. */
static void update_counts(struct bgp_policy_object *map)
{
    struct rd_btree_cursor at;
    int64_t passing = 0;

    for (bool more = map && map->uncounted && rd_btree_seek(&map->entries, NULL, &at); more;
         more = rd_btree_next(&map->entries, &at)) {
        struct item *item = at.value->pointer;

        passing += item->passing;
        item->invoked += passing;
        item->passing = 0;
        map->uncounted = false;
    }
}

void bgp_route_map_forget_index(struct bgp_policy_object *map)
{
    update_counts(map);
    bgp_map_index_free(map->map_index);
    map->map_index = NULL;
}

uint64_t bgp_route_map_entry_invoked(const struct bgp_policy_object *map, uint32_t seq)
{
    const struct item *item = bgp_policy_entry(map, seq);

    update_counts((struct bgp_policy_object *)map);
    return item ? item->invoked : 0;
}

void bgp_route_map_clear_invoked(const struct bgp_policy_object *map, uint32_t seq)
{
    struct item *item = bgp_policy_entry(map, seq);

    update_counts((struct bgp_policy_object *)map);
    if (item)
        item->invoked = 0;
    else if (!seq)
        ((struct bgp_policy_object *)map)->invoked = 0;
}

/* Adds the maps that `map` calls, if they are new, to the end of `maps`. */
static bool references_changed(const struct bgp_policy *policy, const struct bgp_policy_object *map,
                               uint64_t version, struct rd_btree *seen, struct rd_buf *maps)
{
    struct rd_btree_cursor at;

    for (bool more = rd_btree_seek(&map->entries, NULL, &at); more;
         more = rd_btree_next(&map->entries, &at)) {
        struct item *item = at.value->pointer;

        for (unsigned i = 0; i < item->count; i++) {
            if (!item->clauses[i].name)
                continue;

            const struct bgp_policy_object *used = bgp_clause_object(policy, &item->clauses[i]);
            uint64_t key = (uintptr_t)used;

            if ((used ? used->changed_at : policy->last_deletion) > version)
                return true;
            if (used && used->kind == BGP_ROUTE_MAP && !rd_btree_insert(seen, &key)->number++)
                rd_buf_append(maps, &used, sizeof(used));
        }
    }
    return false;
}

static bool any_use_changed(const struct bgp_policy *policy, const struct bgp_policy_object *map,
                            uint64_t version)
{
    struct rd_btree seen = {0};
    struct rd_buf maps = {0};
    bool changed;

    while (!(changed = references_changed(policy, map, version, &seen, &maps)) && maps.size) {
        memcpy(&map, maps.data, sizeof(map));
        rd_buf_consume(&maps, sizeof(map));
    }
    rd_btree_clear(&seen);
    rd_buf_free(&maps);
    return changed;
}

/* Thousands of neighbors may ask the same of one long map. */
bool bgp_route_map_uses_changed(const struct bgp_policy *policy, struct bgp_policy_object *map,
                                uint64_t version)
{
    if (map->asked_since != version || map->asked_at != policy->version)
        map->uses_changed = any_use_changed(policy, map, version);
    map->asked_since = version;
    map->asked_at = policy->version;
    return map->uses_changed;
}

/* After the clause has been run. */
static bool gave_up(const struct bgp_compiled_clause *clause)
{
    return clause->found && clause->found->gave_up;
}

static bool item_matches(struct trip *trip, struct item *item)
{
    item->invoked++;
    for (unsigned i = 0; i < item->count && item->clauses[i].clause < BGP_ACTION_AGGREGATOR; i++) {
        if (item->clauses[i].clause != BGP_CLAUSE_DESCRIPTION &&
            !bgp_clause_matches(trip->policy, &item->clauses[i], trip->subject)) {
            trip->undecided = gave_up(&item->clauses[i]);
            return false;
        }
    }
    return true;
}

static bool run_map(struct trip *trip, struct bgp_policy_object *map, unsigned depth);

/* Runs the sets and the call. False if the called map denies; a missing one is passed over. */
static bool run_actions(struct trip *trip, struct item *item, unsigned depth)
{
    for (unsigned i = 0; i < item->count; i++) {
        struct bgp_compiled_clause *clause = &item->clauses[i];

        if (clause->clause == BGP_CLAUSE_CALL) {
            struct bgp_policy_object *called = bgp_clause_object(trip->policy, clause);

            return !called || (depth < MAX_CALL_DEPTH && ++trip->calls <= MAX_CALLS &&
                               run_map(trip, called, depth + 1));
        }
        if (clause->clause >= BGP_ACTION_AGGREGATOR && clause->clause < BGP_CLAUSE_CALL) {
            bgp_clause_act(trip->policy, clause, trip->route);
            if (gave_up(clause))
                return false;
        }
    }
    return true;
}

/* The index grows a little with each run, so that no route waits for all of it. */
static void extend_index(const struct bgp_policy *policy, struct bgp_policy_object *map)
{
    struct rd_btree_cursor at;
    size_t effort = 0;

    if (map->map_index && map->map_index->version != policy->version)
        bgp_route_map_forget_index(map);
    if (!map->map_index)
        map->map_index = bgp_map_index_new(policy->version);
    for (bool more = map->map_index->until <= map->last_seq &&
                     rd_btree_seek(&map->entries, &map->map_index->until, &at);
         more && effort < FILED_IN_A_RUN; more = rd_btree_next(&map->entries, &at)) {
        struct item *item = at.value->pointer;

        item->guarded =
            bgp_map_index_add(map->map_index, policy, *at.key, item->clauses, item->count, &effort);
    }
}

/* Moves `at` to the first entry from there on that the search has not ruled out. False: none. */
static bool pass_over(struct trip *trip, struct bgp_policy_object *map, struct rd_btree_cursor *at)
{
    struct bgp_map_index *index = map->map_index;
    uint64_t seq = *at->key;

    if (!bgp_rule_search_next(&index->rules, &seq))
        seq = index->until;
    if (index->first_by_prefix < seq)
        trip->subject->did |= BGP_READ_PREFIX;
    map->uncounted = true;
    ((struct item *)at->value->pointer)->passing++;
    if (!rd_btree_seek(&map->entries, &seq, at))
        return false;
    ((struct item *)at->value->pointer)->passing--;
    return true;
}

/* As in FRR, the last entry that was tried decides: after `on-match`, one that fails denies. */
static bool run_map(struct trip *trip, struct bgp_policy_object *map, unsigned depth)
{
    struct rd_btree_cursor at;
    bool permitted = false, searching = false;

    map->invoked++;
    if (map->entries.count >= LONG_MAP)
        extend_index(trip->policy, map);
    for (bool more = rd_btree_seek(&map->entries, NULL, &at); more;) {
        if (map->map_index && *at.key < map->map_index->until &&
            ((struct item *)at.value->pointer)->guarded) {
            if (!searching)
                bgp_map_index_search(map->map_index, trip->subject);
            searching = true;
            if (!pass_over(trip, map, &at))
                return false;
        }
        struct item *item = at.value->pointer;

        if (!depth)
            trip->seq = *at.key;
        permitted = item_matches(trip, item);
        if (!permitted) {
            if (trip->undecided)
                return false;
            more = rd_btree_next(&map->entries, &at);
            continue;
        }
        if (!item->permit || !run_actions(trip, item, depth))
            return false;
        if (!item->count || item->clauses[item->count - 1].clause != BGP_CLAUSE_ON_MATCH)
            return true;

        uint64_t from = RD_MAX(*at.key + 1, item->clauses[item->count - 1].number);

        more = rd_btree_seek(&map->entries, &from, &at);
        searching = false; /* the route may have changed */
    }
    return permitted;
}

bool bgp_route_map_apply(const struct bgp_policy *policy, struct bgp_policy_object *map,
                         struct bgp_route *route)
{
    struct trip trip = {.policy = policy, .subject = route, .route = route};

    return map && run_map(&trip, map, 0);
}

struct bgp_policy_object *bgp_route_map_first_list(const struct bgp_policy *policy,
                                                   struct bgp_policy_object *map,
                                                   enum bgp_family family)
{
    unsigned wanted = bgp_prefix_list_match[family];
    struct rd_btree_cursor first;

    if (!map || !rd_btree_seek(&map->entries, NULL, &first))
        return NULL;

    struct item *item = first.value->pointer;

    for (unsigned i = 0; i < item->count; i++)
        if (item->clauses[i].clause == wanted)
            return bgp_clause_object(policy, &item->clauses[i]);
    return NULL;
}

bool bgp_route_map_denies_all(struct bgp_policy_object *map, unsigned routes)
{
    struct rd_btree_cursor first;

    if (!map || !rd_btree_seek(&map->entries, NULL, &first))
        return !map;

    struct item *item = first.value->pointer;

    if (item->permit || item->count)
        return false;
    map->invoked += routes;
    item->invoked += routes;
    return true;
}

bool bgp_route_map_apply_for(const struct bgp_policy *policy, struct bgp_policy_object *map,
                             struct bgp_route *subject, struct bgp_route *route, uint32_t *seq)
{
    struct trip trip = {.policy = policy, .subject = subject, .route = route};
    bool permitted = map && run_map(&trip, map, 0);

    *seq = trip.seq;
    return permitted;
}
