#include "bgpd-sim/rpki/state.h"

#include <rondo/base/mem.h>

#include "bgpd-sim/rib/import.h"
#include "bgpd-sim/rpki/config.h"

/* Beyond this many changed ROAs, finding the rest saves little. */
#define MAX_DIFFERENCES 10000

RD_MTYPE(state_memory, "bgpd", "RPKI state");

struct bgp_rpki *bgp_rpki_of(struct bgp_router *router)
{
    if (!router->rpki) {
        router->rpki = rd_zalloc(&state_memory, sizeof(*router->rpki));
        rd_list_init(&router->rpki->inputs);
        router->validation.of_origin = bgp_rpki_validate_origin;
    }
    return router->rpki;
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
    if (keep && !router->rpki->keeps_received)
        refresh_peers(router);
    router->rpki->keeps_received = keep;
}

bool bgp_rpki_keeps_received(const struct bgp_router *router)
{
    return router->rpki->keeps_received;
}

void bgp_rpki_share(struct bgp_router *router, struct bgp_rpki_records *records)
{
    struct bgp_rpki_input *input = &bgp_rpki_of(router)->shared[records->kind];

    if (input->records == records)
        return;
    if (!input->records) {
        input->kind = records->kind;
        rd_list_append(&router->rpki->inputs, &input->link);
    }
    bgp_rpki_replace(router, input, bgp_rpki_hold(records));
    refresh_peers(router);
}

void bgp_rpki_free(struct bgp_router *router)
{
    if (!router->rpki)
        return;
    bgp_rpki_config_free(router);
    bgp_rpki_stop_review(router);
    for (size_t kind = 0; kind < RD_COUNT(router->rpki->shared); kind++)
        bgp_rpki_release(router->rpki->shared[kind].records);
    rd_free(&state_memory, router->rpki);
    router->rpki = NULL;
    router->validation.of_origin = NULL;
}
