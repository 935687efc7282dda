#include "bgpd-sim/rpki/state.h"

#include <rondo/base/mem.h>

#include "bgpd-sim/rib/in/import.h"
#include "bgpd-sim/rib/routing.h"
#include "bgpd-sim/rpki/config.h"

/* Beyond this many changed ROAs, finding the rest saves little. */
#define MAX_DIFFERENCES 10000

RD_MTYPE(state_memory, "bgpd", "RPKI state");

static void free_rpki(struct bgp_router *router);

static const struct bgp_attachment_ops rpki_ops = {.outlives_sessions = true, .free = free_rpki};

struct bgp_rpki *bgp_rpki_find(const struct bgp_router *router)
{
    return bgp_attached(router, &rpki_ops);
}

struct bgp_rpki *bgp_rpki_of(struct bgp_router *router)
{
    struct bgp_rpki *rpki = bgp_rpki_find(router);

    if (!rpki) {
        rpki = rd_zalloc(&state_memory, sizeof(*rpki));
        bgp_attach(router, &rpki->attachment, &rpki_ops);
        bgp_rpki_validator_init(&rpki->checks, router->validation.chain);
        router->validation.chain = &rpki->checks.validator;
    }
    return rpki;
}

/* False if there are too many. */
static bool review_differences(struct bgp_router *router, const struct bgp_rpki_records *old,
                               const struct bgp_rpki_records *new)
{
    for (uint32_t i = 0, j = 0, differences = 0; i < old->count || j < new->count;) {
        const struct bgp_roa *before = bgp_roa_at(old, i), *after = bgp_roa_at(new, j);
        int order = !before ? 1 : !after ? -1 : bgp_roa_compare(before, after);

        if (order && differences++ == MAX_DIFFERENCES)
            return false;
        if (order)
            bgp_rpki_review(router, order < 0 ? &before->prefix : &after->prefix);
        i += order <= 0;
        j += order >= 0;
    }
    return true;
}

void bgp_rpki_replace(struct bgp_router *router, struct bgp_rpki_input *input,
                      struct bgp_rpki_records *records)
{
    struct bgp_rpki_records *old = input->records;

    input->records = records;
    if (old != records && (!old || !records || input->kind != BGP_RPKI_ROAS ||
                           !review_differences(router, old, records)))
        bgp_rpki_review(router, NULL);
    bgp_rpki_release(old);
}

/* Asks again for the routes that were not kept as received. */
static void refresh_peers(struct bgp_router *router)
{
    for (struct bgp_peer *peer = bgp_peer_first(router); peer; peer = bgp_peer_next(peer))
        for (int family = 0; family < BGP_FAMILIES && peer->routing.source; family++)
            if (peer->routing.member[family] && !bgp_import_keeps_received(peer, family))
                bgp_routing_soft_in(peer, family);
}

void bgp_rpki_keep_received(struct bgp_router *router, bool keep)
{
    if (keep && !router->validation.keeps_received)
        refresh_peers(router);
    router->validation.keeps_received = keep;
}

void bgp_rpki_share(struct bgp_router *router, struct bgp_rpki_records *records)
{
    struct bgp_rpki_input *input = &bgp_rpki_of(router)->shared[records->kind];

    if (input->records == records)
        return;
    if (!input->records) {
        input->kind = records->kind;
        rd_list_append(&bgp_rpki_find(router)->checks.inputs, &input->link);
    }
    bgp_rpki_replace(router, input, bgp_rpki_hold(records));
    refresh_peers(router);
}

static void free_rpki(struct bgp_router *router)
{
    struct bgp_rpki *rpki = bgp_rpki_find(router);

    bgp_rpki_config_free(router);
    bgp_rpki_stop_review(router);
    router->validation.chain = rpki->checks.validator.next;
    for (size_t kind = 0; kind < RD_COUNT(rpki->shared); kind++)
        bgp_rpki_release(rpki->shared[kind].records);
    bgp_detach(router, &rpki->attachment);
    rd_free(&state_memory, rpki);
}
