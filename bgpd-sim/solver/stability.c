/* Whether each prefix settles, and whether it settles in the same way in other orders. */
#include <string.h>

#include "bgpd-sim/solver/requests.h"

/* Other orders are tried this often in all: up to a point for few prefixes, and once for many. */
#define ORDERS_IN_ALL 512
#define MOST_ORDERS 16

struct finding {
    const struct story *story;
    uint32_t router;
    bool unstable;
};

static bool same_path(const struct summit *summit, uint32_t a, uint32_t b)
{
    while (a && b && summit_route(summit, a)->member == summit_route(summit, b)->member) {
        a = summit_route(summit, a)->via;
        b = summit_route(summit, b)->via;
    }
    return !a && !b;
}

/* A router whose path, as just solved, is another in some other order; or NONE. */
static uint32_t find_waverer(struct summit *summit, unsigned orders)
{
    uint32_t *first = solver_alloc(summit_size(summit), sizeof(uint32_t)), found = NONE;

    for (uint32_t i = 0; i < summit_size(summit); i++)
        first[i] = summit_member(summit, i)->route;
    for (unsigned order = 1; order <= orders && found == NONE; order++) {
        if (!summit_solve(summit, summit->story, (struct summit_options){.order = order}))
            continue;
        for (uint32_t i = 0; i < summit_size(summit); i++)
            if (!same_path(summit, first[i], summit_member(summit, i)->route))
                found = RD_MIN(found, summit_member(summit, i)->index);
    }
    solver_free(first);
    return found;
}

static void examine(struct shift *shift)
{
    struct summit *summit = &shift->slope.summit;
    struct finding *finding = shift->result = solver_alloc(1, sizeof(*finding));

    for (uint32_t i = 0; i < shift->count && !finding->unstable; i++) {
        const struct story *story = shift->stories[i];

        if (!summit_solve_alone(summit, story, (struct summit_options){0})) {
            *finding = (struct finding){story, summit_member(summit, summit->stuck)->index, true};
        } else if (!finding->story) {
            finding->router = find_waverer(summit, *(const unsigned *)shift->orders);
            finding->story = finding->router == NONE ? NULL : story;
        }
    }
}

void report_stability(struct solver *solver, bool other_orders)
{
    if (world_is_regular(&solver->world))
        return;
    struct rd_buf stories = crew_stories(&solver->world.history, true);
    unsigned each = ORDERS_IN_ALL / (COUNT(const struct story *, stories) + 1) + 1;
    unsigned orders = other_orders ? RD_MIN(each, MOST_ORDERS) : 0, count;
    struct shift *shifts = crew_run(&solver->world, &stories, &orders, examine, &count);
    struct rd_json *reply = &solver->request->reply;
    struct finding worst = {0};

    for (unsigned i = 0; i < count; i++) {
        const struct finding *finding = shifts[i].result;

        if (!worst.story || finding->unstable > worst.unstable)
            worst = *finding;
        solver_free(shifts[i].result);
    }
    if (worst.story) {
        rd_json_object(reply, worst.unstable ? "unstable" : "ambiguous");
        rd_json_string(reply, "prefix", rd_prefix_text(&worst.story->prefix));
        rd_json_uint(reply, "router", worst.router);
        rd_json_end(reply);
    }
    solver_free(shifts);
    rd_buf_free(&stories);
}
