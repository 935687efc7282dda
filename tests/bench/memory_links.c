/*
 * What sessions cost over memory links, with no routes: many routers with few neighbors each under
 * the virtual clock, or a full mesh whose keepalives are really sent.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "bgpd-sim/link/memory.h"
#include "bgpd-sim/router.h"
#include "bgpd-sim/session/peer.h"

#define FIRST_ADDRESS 0x0a000001
#define WINDOW 5

struct lab {
    struct event_loop *loop;
    struct bgp_shared *shared;
    struct bgp_router **routers;
    size_t count, ends;
};

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static struct bgp_router *new_router(struct lab *lab, uint32_t index)
{
    struct bgp_router *router = bgp_router_new(lab->shared, NULL, index);
    struct bgp_router_settings settings = bgp_router_defaults();

    settings.as = 100000 + index;
    settings.router_id = FIRST_ADDRESS + index;
    settings.keepalive = 1;
    settings.hold = 3;
    settings.ebgp_requires_policy = false;
    bgp_router_configure(router, &settings);
    return router;
}

static void join(struct lab *lab, size_t a, size_t b)
{
    static const struct bgp_peer_settings own = {.remote_as.kind = BGP_AS_EXTERNAL};
    struct rd_addr at_a = rd_addr_ipv4(lab->routers[a]->id),
                   at_b = rd_addr_ipv4(lab->routers[b]->id);

    if (a == b || bgp_peer_find_address(lab->routers[a], &at_b))
        return;
    bgp_session_join(bgp_peer_configure_address(lab->routers[a], &at_b, &own),
                     bgp_peer_configure_address(lab->routers[b], &at_a, &own), rd_msec(10));
    lab->ends += 2;
}

static void join_mesh(struct lab *lab)
{
    for (size_t a = 0; a < lab->count; a++) {
        for (size_t b = 0; b < a; b++)
            join(lab, a, b);
    }
}

/* A few routers get thousands of neighbors, as on the Internet. */
static void join_skewed(struct lab *lab, size_t links)
{
    struct rd_random random = {1};

    for (size_t i = 0; lab->ends < 2 * links; i++)
        join(lab, i * lab->count / links % lab->count,
             rd_random_below(
                 &random, 1 + rd_random_below(&random, 1 + rd_random_below(&random, lab->count))));
}

static void measure_keepalives(struct lab *lab)
{
    struct bgp_session_totals *totals = &lab->shared->totals;
    uint64_t before = totals->keepalives_sent;
    double start = cpu_seconds();

    event_loop_run_until(lab->loop, rd_time_add(event_loop_now(lab->loop), rd_seconds(WINDOW)));
    printf("  %ju keepalives/s take %.2f cores; %ju drops\n",
           (totals->keepalives_sent - before) / WINDOW, (cpu_seconds() - start) / WINDOW,
           totals->drops);
}

int main(int argc, char **argv)
{
    bool mesh = argc == 2 && strcmp(argv[1], "mesh") == 0;
    struct lab lab = {.count = mesh ? 1000 : 78643};
    struct rusage usage;

    if (!mesh && (argc != 2 || strcmp(argv[1], "internet") != 0))
        errx(2, "usage: memory_links mesh|internet");
    lab.loop = event_loop_new(&(struct event_loop_options){.virtual_clock = !mesh});
    lab.shared = bgp_shared_new(lab.loop);
    lab.routers = calloc(lab.count, sizeof(*lab.routers));
    for (uint32_t i = 0; i < lab.count; i++)
        lab.routers[i] = new_router(&lab, i);
    if (mesh)
        join_mesh(&lab);
    else
        join_skewed(&lab, 570696);

    double built = cpu_seconds();

    while (lab.shared->totals.established < lab.ends)
        event_loop_run_once(lab.loop, true);
    event_loop_run_until(lab.loop, rd_time_add(event_loop_now(lab.loop), rd_seconds(1)));
    getrusage(RUSAGE_SELF, &usage);
    printf("%zu routers, %zu session ends: built in %.2f s, established in %.2f s of CPU; "
           "%ld MiB at most\n",
           lab.count, lab.ends, built, cpu_seconds() - built, usage.ru_maxrss / 1024);
    if (mesh)
        measure_keepalives(&lab);
    return 0;
}
