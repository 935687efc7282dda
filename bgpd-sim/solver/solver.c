#include "bgpd-sim/solver/solver.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "bgpd-sim/solver/requests.h"

#define MOST_LINKS (1 << 26)

/* A process has one. */
static struct solver the_solver = {.roles = {NONE, NONE}};

static struct graph *read_graph(struct request *request, const char *path, size_t routers,
                                size_t links)
{
    size_t size = (routers + 2 * links) * sizeof(uint32_t) + links;
    FILE *file = fopen(path, "re");
    const char *problem = "the file is cut off";
    struct graph *graph = NULL;

    if (!file) {
        request_fail(request, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    uint32_t *ases = solver_alloc(size, 1), *first = ases + routers, *second = first + links;
    struct graph_input input = {routers, links, ases, first, second, (char *)(second + links)};

    if (fread(ases, 1, size, file) == size)
        graph = graph_new(&input, &problem);
    if (!graph)
        request_fail(request, "%s: %s", path, problem);
    solver_free(ases);
    fclose(file);
    return graph;
}

static bool load(struct solver *solver)
{
    struct request *request = solver->request;
    struct world *world = &solver->world;
    const char *path;
    int routers, links;

    if (!request_unpack(request, "{s:s,s:i,s:i}", "path", &path, "routers", &routers, "links",
                        &links))
        return false;
    if (routers < 1 || routers >= (int)MOST_ROUTERS || links < 0 || links > MOST_LINKS)
        return request_fail(request, "too few or too many routers or links");
    world->graph = read_graph(request, path, routers, links);
    if (!world->graph)
        return false;
    world->habits = solver_alloc(world->graph->slots, 1);
    history_reset(&world->history);
    slope_init(&solver->slope, world);
    sets_init(solver);
    rd_json_string(&request->reply, "vectors", solver->slope.vectors->name);
    return true;
}

static void unload(struct solver *solver)
{
    struct world *world = &solver->world;

    sets_free(solver);
    slope_free(&solver->slope);
    history_free(&world->history);
    json_decref(solver->files[BGP_RPKI_ROAS]);
    json_decref(solver->files[BGP_RPKI_ASPAS]);
    bgp_rpki_release(world->roas);
    bgp_rpki_release(world->file_roas);
    bgp_rpki_release(world->file_aspas);
    rd_buf_free(&world->misfiled);
    solver_free(world->habits);
    graph_free(world->graph);
}

static bool begin(struct solver *solver)
{
    solver->seed = json_integer_value(json_object_get(solver->request->json, "seed"));
    return script_begin(solver);
}

static bool step(struct solver *solver)
{
    const json_t *json = solver->request->json;

    if (!script_step(solver, json_object_get(json, "actions")))
        return false;
    report_stability(solver, json_is_true(json_object_get(json, "other_orders")));
    return true;
}

static bool dispatch(struct request *request)
{
    static const struct {
        const char *op;
        solver_handler *handler;
    } handlers[] = {
        {"load", load},
        {"begin", begin},
        {"step", step},
        {"score", solver_score},
        {"lookup", solver_lookup},
        {"routes", solver_routes},
        {"trials", solver_trials},
    };
    const char *op;

    the_solver.request = request;
    if (!request_unpack(request, "{s:s}", "op", &op))
        return false;
    for (size_t i = 0; i < RD_COUNT(handlers); i++) {
        if (strcmp(op, handlers[i].op) != 0)
            continue;
        if ((handlers[i].handler == load) != !the_solver.world.graph)
            return request_fail(request, "load comes first, and once");
        return handlers[i].handler(&the_solver);
    }
    return request_fail(request, "there is no request \"%s\"", op);
}

int bgp_solver_main(void)
{
    struct rd_buf out = {0};
    char *line = NULL;
    size_t room = 0;

    signal(SIGXFSZ, SIG_IGN);
    for (ssize_t size; (size = getline(&line, &room, stdin)) > 0;) {
        request_answer(line, size, dispatch, &out);
        fwrite(out.data, 1, out.size, stdout);
        fflush(stdout);
    }
    free(line);
    rd_buf_free(&out);
    if (the_solver.world.graph)
        unload(&the_solver);
    return 0;
}
