/* Origin validation (RFC 6811) and path verification (draft-ietf-sidrops-aspa-verification). */
#include "bgpd-sim/peer.h"
#include "bgpd-sim/rpki/state.h"

/* How far from one end of a path its hops can be, and are known to be, towards providers. */
struct ramp {
    unsigned longest, shortest;
};

static const struct bgp_rpki_records *records_of(struct rd_list *link, enum bgp_rpki_kind kind)
{
    return bgp_rpki_input_of(link)->kind == kind ? bgp_rpki_input_of(link)->records : NULL;
}

/* A path that has not left our AS or confederation is ours; one that ends in a set is nobody's. */
static uint32_t origin_of(const struct bgp_router *router, struct bgp_bytes path)
{
    uint32_t origin = bgp_aspath_origin(path);

    if (origin || bgp_aspath_length(path))
        return origin;
    return router->settings.confederation_id ?: router->settings.as;
}

enum bgp_validity bgp_rpki_validate_origin(const struct bgp_router *router,
                                           const struct rd_prefix *prefix, struct bgp_bytes as_path)
{
    enum bgp_validity result = BGP_UNCHECKED;

    rd_list_for_each (link, &router->rpki->inputs) {
        const struct bgp_rpki_records *roas = records_of(link, BGP_RPKI_ROAS);
        enum bgp_validity validity =
            roas ? bgp_roas_validate(roas, prefix, origin_of(router, as_path)) : BGP_UNCHECKED;

        if (validity == BGP_VALID)
            return validity;
        result = RD_MAX(result, validity);
    }
    return result;
}

static bool has_aspas(const struct bgp_rpki *rpki)
{
    rd_list_for_each (link, &rpki->inputs)
        if (records_of(link, BGP_RPKI_ASPAS))
            return true;
    return false;
}

static enum bgp_hop check_hop(const struct bgp_rpki *rpki, uint32_t customer, uint32_t provider)
{
    enum bgp_hop result = BGP_HOP_UNATTESTED;

    rd_list_for_each (link, &rpki->inputs) {
        const struct bgp_rpki_records *aspas = records_of(link, BGP_RPKI_ASPAS);
        enum bgp_hop hop = aspas ? bgp_aspas_check(aspas, customer, provider) : result;

        result = RD_MAX(result, hop);
    }
    return result;
}

/* A ramp grows by a hop if it has reached this far, and the hop allows. */
static void extend(struct ramp *ramp, unsigned length, enum bgp_hop hop)
{
    ramp->longest += ramp->longest == length && hop != BGP_HOP_NOT_PROVIDER;
    ramp->shortest += ramp->shortest == length && hop == BGP_HOP_PROVIDER;
}

/* The ramp from the origin is met top first, so a hop that ends it starts the count afresh. */
static void extend_or_restart(struct ramp *ramp, enum bgp_hop hop)
{
    ramp->longest = hop != BGP_HOP_NOT_PROVIDER ? ramp->longest + 1 : 1;
    ramp->shortest = hop == BGP_HOP_PROVIDER ? ramp->shortest + 1 : 1;
}

/* Returns the number of ASes without prepending; 0 if the path has anything but sequences. */
static unsigned measure(const struct bgp_rpki *rpki, struct bgp_bytes path, struct ramp *up,
                        struct ramp *down)
{
    struct bgp_segment segment;
    uint32_t previous = 0;
    unsigned length = 0;

    *up = *down = (struct ramp){1, 1};
    while (bgp_aspath_next(&path, &segment)) {
        if (segment.type != BGP_AS_SEQUENCE)
            return 0;
        for (unsigned i = 0; i < segment.count; i++) {
            uint32_t as = bgp_segment_as(&segment, i);

            if (length && as != previous) {
                extend(down, length, check_hop(rpki, previous, as));
                extend_or_restart(up, check_hop(rpki, as, previous));
            }
            length += !length || as != previous;
            previous = as;
        }
    }
    return length;
}

static enum bgp_validity judge(unsigned length, unsigned longest, unsigned shortest)
{
    if (!length || longest < length)
        return BGP_INVALID;
    return shortest < length ? BGP_NOT_FOUND : BGP_VALID;
}

void bgp_rpki_verify_path(const struct bgp_router *router, const struct bgp_source *source,
                          struct bgp_attr_set *attrs)
{
    enum bgp_role role = source->peer ? source->peer->settings->role.local : BGP_ROLE_NONE;
    struct ramp up, down;

    attrs->aspa = attrs->aspa_upstream = attrs->aspa_downstream = BGP_UNCHECKED;
    if (bgp_source_is_local(source) || source->sort != BGP_EBGP || !has_aspas(router->rpki))
        return;

    unsigned length = measure(router->rpki, attrs->as_path, &up, &down);

    /* Only a route server may leave itself out of the path. */
    if (role != BGP_ROLE_RS_CLIENT && bgp_aspath_neighbor(attrs->as_path) != source->as)
        length = 0;
    attrs->aspa_upstream = judge(length, up.longest, up.shortest);
    attrs->aspa_downstream = judge(length, up.longest + down.longest, up.shortest + down.shortest);
    attrs->aspa = role == BGP_ROLE_CUSTOMER || role == BGP_ROLE_NONE ? attrs->aspa_downstream
                                                                     : attrs->aspa_upstream;
}

void bgp_rpki_add_route(struct bgp_router *router, struct bgp_source *source,
                        const struct rd_prefix *prefix, uint32_t path_id, struct bgp_attrs *attrs)
{
    struct bgp_attr_set set;

    if (!router->rpki) {
        bgp_rib_add(router, source, prefix, path_id, attrs);
        return;
    }
    bgp_attrs_open(attrs, &set);
    set.rpki = bgp_rpki_validate_origin(router, prefix, set.as_path);
    bgp_rpki_verify_path(router, source, &set);
    attrs = bgp_attrs_intern(router->shared, &set);
    bgp_rib_add(router, source, prefix, path_id, attrs);
    bgp_attrs_release(router->shared, attrs);
}
