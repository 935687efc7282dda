#include "bgpd-sim/rib/table/multipath.h"

#define PAUSE rd_msec(20)
#define LONGEST_WAIT rd_seconds(1)

RD_MTYPE(review_memory, "bgpd", "Multipath reviews");

struct bgp_multipath_reviews {
    struct bgp_table *table;
    struct bgp_idset dests;
    struct event_timer timer;
    rd_time at_the_latest;
};

void bgp_multipath_free(struct bgp_table *table)
{
    if (!table->reviews)
        return;
    event_timer_stop(table->router->loop, &table->reviews->timer);
    bgp_idset_clear(&table->reviews->dests);
    rd_free(&review_memory, table->reviews);
    table->reviews = NULL;
}

static void bgp_multipath_timer(struct event_timer *timer)
{
    struct bgp_multipath_reviews *reviews =
        rd_container_of(timer, struct bgp_multipath_reviews, timer);
    struct bgp_table *table = reviews->table;

    for (uint32_t id = 0; bgp_idset_next(&reviews->dests, &id) && id < table->id_limit;) {
        struct bgp_crowd *crowd = bgp_crowd_of(table, bgp_table_dest(table, id));

        if (event_job_should_yield(table->router->loop)) {
            event_timer_start(table->router->loop, timer, rd_nsec(0));
            return;
        }
        bgp_idset_remove(&reviews->dests, id);
        if (crowd) {
            crowd->multipath_due = true;
            bgp_select_enqueue(table, id);
        }
    }
    bgp_multipath_free(table);
}

static void review_later(struct bgp_table *table, uint32_t id)
{
    struct event_loop *loop = table->router->loop;
    rd_time soon = rd_time_add(event_loop_now(loop), PAUSE);

    if (!table->reviews) {
        table->reviews = rd_zalloc(&review_memory, sizeof(*table->reviews));
        table->reviews->table = table;
        table->reviews->at_the_latest = rd_time_add(event_loop_now(loop), LONGEST_WAIT);
        event_timer_init(&table->reviews->timer, bgp_multipath_timer);
    }
    bgp_idset_add(&table->reviews->dests, id);
    event_timer_start_at(loop, &table->reviews->timer,
                         rd_nsec(RD_MIN(soon.ns, table->reviews->at_the_latest.ns)));
}

/* Whether the paths in use beside the old best one are as good as the new. */
static bool companions_stand(const struct bgp_table *table, const struct bgp_path *old,
                             const struct bgp_path *best)
{
    if (!best || best->flags & BGP_PATH_MULTIPATH)
        return best != NULL;
    return old && !(old->flags & BGP_PATH_CHANGED) && bgp_path_usable(old) &&
           (old == best || bgp_path_could_accompany(table->router, table->family, old, best));
}

bool bgp_multipath_follow(struct bgp_table *table, uint32_t id, struct bgp_crowd *crowd)
{
    struct bgp_dest *dest = bgp_table_dest(table, id);
    struct bgp_path *best = crowd->contest.leader;
    bool is_new = best && (best != crowd->best || best->flags & BGP_PATH_CHANGED);
    bool now =
        crowd->multipath_due || (dest->multipath && !companions_stand(table, crowd->best, best));
    bool later =
        crowd->multipath_outdated || (is_new && (dest->multipath || dest->reason >= BGP_BY_MED));

    crowd->multipath_due = crowd->multipath_outdated = false;
    if (now) {
        bool had_some = dest->multipath;

        crowd->in_use_changed |= bgp_decide_multipath(table->router, dest, best);
        return had_some || dest->multipath;
    }
    if (best)
        best->flags &= ~BGP_PATH_MULTIPATH;
    if (later)
        review_later(table, id);
    return false;
}
