/*
 * The least that one hijack costs when it is solved by itself: no defences, no traffic, no lab.
 *
 *   rank_floor TRIALS < graph       prints milliseconds of CPU a trial
 *
 * The graph is all uint32_t, as solver.py writes it: how many routers there are, and how many have
 * customers; the place of each in the order of ASes; their providers; and their peers. Providers
 * come before their customers, and stubs last.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The lower route wins: its class, length, sender, and whether it is the hijacker's. */
#define OVER_PEERING (1U << 30)
#define FROM_ABOVE (2U << 30)
#define HOP (1U << 22)
#define KEPT (0xffU * HOP | 1)
#define UNREACHED (UINT32_MAX - 1)

struct lists {
    uint32_t *starts, *items;
};

static uint32_t routers, transit, *numbers, *routes, *offers, *cone;
static uint8_t *in_cone;
static struct lists providers, peers;

static uint32_t *read_array(size_t count)
{
    uint32_t *array = calloc(count + 1, sizeof(*array));

    if (!array || fread(array, sizeof(*array), count, stdin) != count)
        abort();
    return array;
}

static struct lists read_lists(void)
{
    uint32_t *starts = read_array(routers + 1);

    return (struct lists){starts, read_array(starts[routers])};
}

static inline uint32_t offer_of(uint32_t router, uint32_t route)
{
    return route >= UNREACHED ? UNREACHED : ((route & KEPT) + HOP) | numbers[router] << 1;
}

static void hand_out(struct lists lists, uint32_t router, uint32_t offer)
{
    for (uint32_t i = lists.starts[router], end = lists.starts[router + 1]; i < end; i++)
        routes[lists.items[i]] = routes[lists.items[i]] < offer ? routes[lists.items[i]] : offer;
}

/* Lists a router after all that are above it. */
static uint32_t climb(uint32_t router, uint32_t count) /* NOLINT(misc-no-recursion) */
{
    if (in_cone[router])
        return count;
    in_cone[router] = 1;
    for (uint32_t i = providers.starts[router]; i < providers.starts[router + 1]; i++)
        count = climb(providers.items[i], count);
    cone[count] = router;
    return count + 1;
}

static uint32_t hijack(uint32_t victim, uint32_t attacker)
{
    uint32_t count = climb(attacker, climb(victim, 0)), captured = 0;

    for (uint32_t i = 0; i < routers; i++)
        routes[i] = UNREACHED;
    routes[victim] = 0;
    routes[attacker] = 1;
    for (uint32_t i = count; i--;)
        hand_out(providers, cone[i], offers[i] = offer_of(cone[i], routes[cone[i]]));
    for (uint32_t i = 0; i < count; i++) {
        hand_out(peers, cone[i], offers[i] | OVER_PEERING);
        in_cone[cone[i]] = 0;
    }
    const uint32_t *restrict starts = providers.starts, *restrict above = providers.items;
    uint32_t *restrict offered = offers, *restrict chosen = routes;

    for (uint32_t router = 0, all = routers, senders = transit; router < all; router++) {
        uint32_t best = chosen[router];

        for (uint32_t i = starts[router]; i < starts[router + 1]; i++)
            best = offered[above[i]] < best ? offered[above[i]] : best;
        chosen[router] = best;
        captured += best & 1;
        if (router < senders)
            offered[router] = offer_of(router, best) | FROM_ABOVE;
    }
    return captured;
}

int main(int argc, char **argv)
{
    uint32_t *counts = read_array(2);
    long trials = argc == 2 ? strtol(argv[1], NULL, 10) : 1;
    uint64_t captured = 0, state = 1;

    routers = counts[0];
    transit = counts[1];
    free(counts);
    numbers = read_array(routers);
    providers = read_lists();
    peers = read_lists();
    routes = calloc(routers, sizeof(*routes));
    offers = calloc(routers, sizeof(*offers));
    cone = calloc(routers, sizeof(*cone));
    in_cone = calloc(routers, 1);

    clock_t start = clock();

    for (long i = 0; i < trials; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        captured += hijack((state >> 16 & 0xffffff) % routers, (state >> 40) % routers);
    }
    printf("%.4f ms a trial; %.0f captured on average\n",
           (double)(clock() - start) * 1e3 / CLOCKS_PER_SEC / (double)trials,
           (double)captured / (double)trials);
    return 0;
}
