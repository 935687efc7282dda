/* Prefixes need nothing from each other, so each core takes a run of them. */
#include <pthread.h>
#include <sched.h>

#include "bgpd-sim/solver/requests.h"

#define FEWEST_EACH 32

struct hand {
    pthread_t thread;
    bool started;
    struct shift *shift;
    void (*work)(struct shift *shift);
};

struct rd_buf crew_stories(const struct history *history, bool fresh)
{
    struct rd_buf stories = {0};
    struct rd_btree_cursor at;

    for (bool more = rd_btree_seek(&history->by_prefix, NULL, &at); more;
         more = rd_btree_next(&history->by_prefix, &at)) {
        const struct story *story = ITEMS(struct story, history->stories) + at.value->number - 1;

        if (!fresh || history_is_fresh(history, story))
            *PUSH(const struct story *, stories) = story;
    }
    return stories;
}

static void *do_shift(void *argument)
{
    struct hand *hand = argument;

    slope_init(&hand->shift->slope, hand->shift->world);
    hand->work(hand->shift);
    slope_free(&hand->shift->slope);
    return NULL;
}

struct shift *crew_run(const struct world *world, const struct rd_buf *stories, const void *orders,
                       void (*work)(struct shift *shift), unsigned *count)
{
    uint64_t total = COUNT(const struct story *, *stories);
    cpu_set_t cores;

    *count = sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
    *count = RD_MIN(*count, (total + FEWEST_EACH - 1) / FEWEST_EACH);

    struct shift *shifts = solver_alloc(*count, sizeof(*shifts));
    struct hand *hands = solver_alloc(*count, sizeof(*hands));

    for (unsigned i = 0; i < *count; i++) {
        uint32_t first = total * i / *count, end = total * (i + 1) / *count;

        shifts[i] = (struct shift){.world = world,
                                   .stories = ITEMS(const struct story *, *stories) + first,
                                   .count = end - first,
                                   .orders = orders};
        hands[i] = (struct hand){.shift = &shifts[i], .work = work};
        hands[i].started = i && pthread_create(&hands[i].thread, NULL, do_shift, &hands[i]) == 0;
    }
    for (unsigned i = 0; i < *count; i++) {
        if (hands[i].started)
            pthread_join(hands[i].thread, NULL);
        else
            do_shift(&hands[i]);
    }
    solver_free(hands);
    return shifts;
}
