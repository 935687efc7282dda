/* The job that validates routes anew. It visits only the parts of the table that it was given. */
#include <rondo/base/mem.h>

#include "bgpd-sim/rib/import.h"
#include "bgpd-sim/rpki/state.h"

/* With more than this waiting, the whole table is reviewed instead. */
#define MAX_WAITING 20000

struct bgp_rpki_review {
    struct bgp_router *router;
    struct event_job job;
    struct rd_buf waiting;  /* prefixes */
    struct rd_prefix range; /* the one being walked; of no family if there is none */
    struct rd_prefix last;
};

RD_MTYPE(review_memory, "bgpd", "RPKI review");

static void review_path(struct bgp_router *router, const struct bgp_dest *dest,
                        const struct bgp_path *path)
{
    struct bgp_source *source = path->source;
    struct rd_prefix prefix = bgp_dest_prefix(dest);
    struct bgp_import import;

    if (source->kind == BGP_SOURCE_RECORDED && bgp_path_listed(path)) {
        bgp_rpki_add_route(router, source, &prefix, bgp_path_rx_id(path), path->attrs);
    } else if (source->peer && source->peer->routing.member[dest->family] &&
               bgp_path_received(path) && path->epoch == source->epoch[dest->family]) {
        bgp_import_begin(&import, source->peer, dest->family);
        bgp_import_again(&import, dest, path);
        bgp_import_end(&import);
    }
}

static void review_dest(struct bgp_router *router, const struct bgp_dest *dest)
{
    for (const struct bgp_path *path = dest ? dest->paths : NULL, *next; path; path = next) {
        next = path->next;
        review_path(router, dest, path);
        event_job_should_yield(router->loop);
    }
}

/* Each of these two reviews one prefix at most. */
static void begin_range(struct bgp_rpki_review *review)
{
    review->range = review->last = *(struct rd_prefix *)review->waiting.data;
    rd_buf_consume(&review->waiting, sizeof(review->range));
    review_dest(review->router, bgp_rib_find(review->router, &review->range));
}

static void continue_range(struct bgp_rpki_review *review)
{
    const struct bgp_dest *dest =
        bgp_rib_after(review->router, bgp_family_of(&review->range.addr), &review->last);

    if (dest)
        review->last = bgp_dest_prefix(dest);
    if (dest && rd_prefix_covers(&review->range, &review->last))
        review_dest(review->router, dest);
    else
        review->range.addr.family = AF_UNSPEC;
}

static bool rpki_review_step(struct event_job *job)
{
    struct bgp_rpki_review *review = rd_container_of(job, struct bgp_rpki_review, job);
    struct bgp_router *router = review->router;

    while (review->range.addr.family || review->waiting.size) {
        if (event_job_should_yield(router->loop))
            return true;
        if (review->range.addr.family)
            continue_range(review);
        else
            begin_range(review);
    }
    bgp_rpki_stop_review(router);
    for (struct bgp_peer *peer = bgp_peer_first(router), *next; peer; peer = next) {
        next = bgp_peer_next(peer);
        for (int family = 0; family < BGP_FAMILIES; family++)
            bgp_import_enforce_limit(peer, family);
    }
    return false;
}

void bgp_rpki_review(struct bgp_router *router, const struct rd_prefix *prefix)
{
    static const struct rd_prefix everything[] = {{.addr.family = AF_INET},
                                                  {.addr.family = AF_INET6}};
    struct bgp_rpki_review *review = router->rpki->review;

    if (!bgp_rib_after(router, BGP_IPV4, NULL) && !bgp_rib_after(router, BGP_IPV6, NULL))
        return;
    if (!review) {
        review = router->rpki->review = rd_zalloc(&review_memory, sizeof(*review));
        review->router = router;
        event_job_init(&review->job, rpki_review_step);
        event_job_start(router->loop, &review->job);
    }
    if (prefix && review->waiting.size < MAX_WAITING * sizeof(*prefix)) {
        rd_buf_append(&review->waiting, prefix, sizeof(*prefix));
        return;
    }
    rd_buf_clear(&review->waiting);
    rd_buf_append(&review->waiting, everything, sizeof(everything));
}

void bgp_rpki_stop_review(struct bgp_router *router)
{
    struct bgp_rpki_review *review = router->rpki->review;

    if (!review)
        return;
    event_job_stop(router->loop, &review->job);
    rd_buf_free(&review->waiting);
    rd_free(&review_memory, review);
    router->rpki->review = NULL;
}
