/* Which paths a listing of the table includes. */
#ifndef BGP_SHOW_ROUTE_FILTER_H
#define BGP_SHOW_ROUTE_FILTER_H

#include "bgpd-sim/policy/policy.h"
#include "bgpd-sim/show/route_view.h"
#include "bgpd-sim/wire/community.h"

/* All zeroes includes everything. It holds names, not objects, since a listing outlasts edits. */
struct bgp_route_filter {
    struct bgp_pattern *pattern;
    enum bgp_community_kind community_kind; /* 0: communities do not matter */
    struct rd_buf communities;
    bool exact;
    const char *list;
    enum bgp_policy_kind list_kind;
    const char *neighbor;
    struct rd_prefix within;
    uint32_t since; /* a version of the table */
    bool cidr_only, flapping, damped;
    uint8_t rpki; /* enum bgp_validity */
    /* Paths in a row often share attributes. This reference keeps the pointer meaningful. */
    struct bgp_attrs *last_attrs;
    bool last_matched;
};

/* Reads the words typed. False, with the answer written, if they name something wrong. */
bool bgp_route_filter_parse(struct bgp_route_filter *filter, struct bgp_view *view,
                            const struct rd_args *args);
bool bgp_route_filter_matches(struct bgp_route_filter *filter, struct bgp_view *view,
                              const struct rd_prefix *prefix, const struct bgp_path *path);
void bgp_route_filter_free(struct bgp_route_filter *filter, const struct bgp_view *view);
/* Whether `json` was typed, even where it could pass for the last word of a pattern or a list. */
bool bgp_route_filter_wants_json(const struct rd_args *args);
/* The neighbor of this name if the view's family is active for it; else NULL, with the answer. */
struct bgp_peer *bgp_view_neighbor(struct bgp_view *view, const char *name);

#endif
