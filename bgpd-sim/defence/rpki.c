#include "bgpd-sim/defence/rpki.h"

/* How far from one end of a path its hops can be, and are known to be, towards providers. */
struct ramp {
    unsigned longest, shortest;
};

static const struct bgp_rpki_validator *rpki_of(const struct bgp_validator *validator)
{
    return rd_container_of(validator, struct bgp_rpki_validator, validator);
}

static const struct bgp_rpki_records *records_of(struct rd_list *link, enum bgp_rpki_kind kind)
{
    return bgp_rpki_input_of(link)->kind == kind ? bgp_rpki_input_of(link)->records : NULL;
}

/* A path that has not left our AS or confederation is ours; one that ends in a set is nobody's. */
static uint32_t origin_of(const struct bgp_offer *offer, struct bgp_bytes path)
{
    uint32_t origin = bgp_aspath_origin(path);

    if (origin || bgp_aspath_length(path))
        return origin;
    return offer->receiver;
}

static enum bgp_judgement validate_origin(const struct bgp_validator *validator,
                                          const struct bgp_offer *offer,
                                          const struct rd_prefix *prefix,
                                          struct bgp_attr_set *attrs)
{
    attrs->rpki = BGP_UNCHECKED;
    rd_list_for_each (link, &rpki_of(validator)->inputs) {
        const struct bgp_rpki_records *roas = records_of(link, BGP_RPKI_ROAS);
        enum bgp_validity validity =
            roas ? bgp_roas_validate(roas, prefix, origin_of(offer, attrs->as_path))
                 : BGP_UNCHECKED;

        attrs->rpki = validity == BGP_VALID ? validity : RD_MAX(attrs->rpki, validity);
        if (validity == BGP_VALID)
            break;
    }
    return BGP_OFFER_ACCEPTED;
}

static bool has_aspas(const struct bgp_rpki_validator *rpki)
{
    rd_list_for_each (link, &rpki->inputs)
        if (records_of(link, BGP_RPKI_ASPAS))
            return true;
    return false;
}

static enum bgp_hop check_hop(const struct bgp_rpki_validator *rpki, uint32_t customer,
                              uint32_t provider)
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
static unsigned measure(const struct bgp_rpki_validator *rpki, struct bgp_bytes path,
                        struct ramp *up, struct ramp *down)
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

static enum bgp_judgement verify_path(const struct bgp_validator *validator,
                                      const struct bgp_offer *offer, struct bgp_attr_set *attrs)
{
    enum bgp_role role = offer->role;
    struct ramp up, down;

    attrs->aspa = attrs->aspa_upstream = attrs->aspa_downstream = BGP_UNCHECKED;
    if (!offer->neighbor || !has_aspas(rpki_of(validator)))
        return BGP_OFFER_ACCEPTED;

    unsigned length = measure(rpki_of(validator), attrs->as_path, &up, &down);

    /* Only a route server may leave itself out of the path. */
    if (role != BGP_ROLE_RS_CLIENT && bgp_aspath_neighbor(attrs->as_path) != offer->neighbor)
        length = 0;
    attrs->aspa_upstream = judge(length, up.longest, up.shortest);
    attrs->aspa_downstream = judge(length, up.longest + down.longest, up.shortest + down.shortest);
    attrs->aspa = role == BGP_ROLE_CUSTOMER || role == BGP_ROLE_NONE ? attrs->aspa_downstream
                                                                     : attrs->aspa_upstream;
    return BGP_OFFER_ACCEPTED;
}

void bgp_rpki_validator_init(struct bgp_rpki_validator *rpki, const struct bgp_validator *next)
{
    rpki->validator = (struct bgp_validator){next, verify_path, validate_origin};
    rd_list_init(&rpki->inputs);
}
