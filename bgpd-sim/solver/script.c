/* A scenario's defences and actions. A role stands for its router, or for that router's AS. */
#include <string.h>

#include "bgpd-sim/rpki/rpki.h"
#include "bgpd-sim/solver/requests.h"

static uint32_t role_of(const struct solver *solver, const json_t *value)
{
    const char *name = json_string_value(value) ?: "";

    return strcmp(name, "victim") == 0     ? solver->roles[VICTIM_ROLE]
           : strcmp(name, "attacker") == 0 ? solver->roles[ATTACKER_ROLE]
                                           : NONE;
}

bool read_router(struct solver *solver, const json_t *value, uint32_t *slot)
{
    const struct graph *graph = solver->world.graph;
    json_int_t index = json_is_integer(value) ? json_integer_value(value) : role_of(solver, value);

    if (index < 0 || index >= graph->routers)
        return request_fail(solver->request, "a router is an index below %u", graph->routers);
    *slot = graph->slot_of[index];
    return true;
}

bool read_routers(struct solver *solver, const json_t *list, struct rd_buf *slots)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!read_router(solver, json_array_get(list, i), PUSH(uint32_t, *slots)))
            return false;
    return true;
}

static bool read_as(struct solver *solver, const json_t *value, uint32_t *as)
{
    uint32_t role = role_of(solver, value);
    json_int_t number = json_is_integer(value) ? json_integer_value(value) : -1;

    *as = role == NONE ? (uint32_t)number : solver->world.graph->ases[role];
    return role != NONE || (number >= 0 && number <= UINT32_MAX) ||
           request_fail(solver->request, "expected an AS number");
}

/* Files are read again only when others are named. */
static bool read_files(struct solver *solver, enum bgp_rpki_kind kind, json_t *files)
{
    struct bgp_rpki_records *records = NULL;
    const char *paths[MOST_FILES];

    files = json_array_size(files) ? files : NULL;
    if (files == solver->files[kind] || json_equal(files, solver->files[kind]))
        return true;
    if (files) {
        size_t count = request_files(solver->request, files, paths);

        records = count ? bgp_rpki_load(kind, paths, count, &solver->request->error) : NULL;
        if (!records)
            return false;
    }
    json_decref(solver->files[kind]);
    solver->files[kind] = json_incref(files);
    if (kind == BGP_RPKI_ASPAS) {
        world_set_file_aspas(&solver->world, records);
    } else {
        bgp_rpki_release(solver->world.file_roas);
        solver->world.file_roas = records;
    }
    return true;
}

static bool add_roa(struct solver *solver, const json_t *roa)
{
    json_int_t longest = json_integer_value(json_array_get(roa, 2));
    struct rd_prefix prefix;
    uint32_t as;

    if (!read_as(solver, json_array_get(roa, 0), &as) ||
        !request_prefix(solver->request, json_array_get(roa, 1), &prefix))
        return false;
    bgp_rpki_add_roa(solver->world.roas, &prefix, (uint8_t)longest, as, BGP_NEVER);
    return true;
}

static bool read_roas(struct solver *solver, const json_t *roas)
{
    bool good = true;

    bgp_rpki_release(solver->world.roas);
    solver->world.roas = bgp_rpki_records_new(BGP_RPKI_ROAS);
    for (size_t i = 0; good && i < json_array_size(roas); i++)
        good = add_roa(solver, json_array_get(roas, i));
    bgp_rpki_seal(solver->world.roas);
    return good;
}

static bool adopt(struct solver *solver, const json_t *defence, uint8_t habit)
{
    const json_t *publishers = json_object_get(defence, "publishers");

    if (!defence)
        return true;
    solver->world.in_use |= habit;
    for (size_t i = 0; i < json_array_size(publishers); i++)
        if (!sets_mark(solver, json_array_get(publishers, i), PUBLISHES_ASPA))
            return false;
    if (json_is_true(json_object_get(defence, "adopters_publish")))
        habit |= PUBLISHES_ASPA;
    return sets_mark(solver, json_object_get(defence, "adopters"), habit);
}

bool script_begin(struct solver *solver)
{
    struct world *world = &solver->world;
    json_t *defences;

    history_reset(&world->history);
    memset(world->habits, 0, world->graph->slots);
    world->in_use = 0;
    if (!request_unpack(solver->request, "{s:o,s:[ii]}", "defences", &defences, "max_length",
                        &world->max_length[0], &world->max_length[1]))
        return false;
    const json_t *rov = json_object_get(defences, "rov"), *aspa = json_object_get(defences, "aspa");

    return read_files(solver, BGP_RPKI_ROAS, json_object_get(rov, "files")) &&
           read_files(solver, BGP_RPKI_ASPAS, json_object_get(aspa, "files")) &&
           read_roas(solver, json_object_get(rov, "roas")) && adopt(solver, rov, ADOPTS_ROV) &&
           adopt(solver, aspa, ADOPTS_ASPA) &&
           adopt(solver, json_object_get(defences, "otc"), ADOPTS_OTC);
}

static bool add_for_prefix(struct solver *solver, const json_t *text, struct change change)
{
    struct rd_prefix prefix;

    if (!request_prefix(solver->request, text, &prefix))
        return false;
    history_add(&solver->world.history, &prefix, change);
    return true;
}

static bool add_origination(struct solver *solver, const json_t *action, struct change change)
{
    struct rd_buf *claims = &solver->world.history.claims;
    const json_t *path = json_object_get(action, "path");
    const json_t *prefixes = json_object_get(action, "prefixes");

    change.claim = COUNT(uint32_t, *claims);
    change.claim_length = json_array_size(path);
    for (size_t i = 0; i < change.claim_length; i++)
        if (!read_as(solver, json_array_get(path, i), PUSH(uint32_t, *claims)))
            return false;
    for (size_t i = 0; i < json_array_size(prefixes); i++)
        if (!add_for_prefix(solver, json_array_get(prefixes, i), change))
            return false;
    return true;
}

static bool add_action(struct solver *solver, const json_t *action)
{
    static const char *const names[] = {
        [ANNOUNCE] = "announce",    [WITHDRAW] = "withdraw",   [LEAK] = "leak",
        [STOP_LEAKS] = "stop_leak", [LINK_DOWN] = "link_down", [LINK_UP] = "link_up",
        [CRASH] = "crash",          [RESTART] = "restart"};
    const char *name = json_string_value(json_object_get(action, "op")) ?: "";
    const json_t *only = json_object_get(action, "prefix");
    struct change change = {0};

    while (strcmp(name, names[change.kind]) != 0)
        if (++change.kind == RD_COUNT(names))
            return request_fail(solver->request, "there is no action \"%s\"", name);
    if (!read_router(solver, json_object_get(action, "router"), &change.slot) ||
        ((change.kind == LINK_DOWN || change.kind == LINK_UP) &&
         !read_router(solver, json_object_get(action, "far"), &change.far)))
        return false;
    if (change.kind == ANNOUNCE || change.kind == WITHDRAW)
        return add_origination(solver, action, change);
    if (change.kind == LEAK && json_is_string(only))
        return add_for_prefix(solver, only, change);
    history_add(&solver->world.history, NULL, change);
    return true;
}

bool script_step(struct solver *solver, const json_t *actions)
{
    solver->world.history.step++;
    for (size_t i = 0; i < json_array_size(actions); i++)
        if (!add_action(solver, json_array_get(actions, i)))
            return false;
    return true;
}
