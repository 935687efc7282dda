/* What the commands that show routes have in common. */
#ifndef BGP_SHOW_ROUTE_VIEW_H
#define BGP_SHOW_ROUTE_VIEW_H

#include <rondo/cli/session.h>

#include "bgpd-sim/rib/table/state.h"
#include "bgpd-sim/show/peers.h"

/* How each of them begins. */
#define BGP_SHOW_ROUTES BGP_SHOW BGP_FAMILY_WORDS

struct bgp_view {
    struct bgp_router *router;
    struct rd_buf *out;
    struct rd_json *json; /* NULL for text */
    enum bgp_family family;
    bool wide;
    struct rd_buf text; /* see bgp_view_path_text() */
};

/*
 * Fills the view from the words typed. The family is the one named, else that of `hint` if it is
 * given, else as in FRR. False, with the answer written, if there is nothing to show.
 */
bool bgp_view_open(struct bgp_view *view, struct rd_cli *cli, const struct rd_args *args,
                   const struct rd_addr *hint, bool json);
void bgp_view_close(struct bgp_view *view);
/* Answers with a warning in the view's format, and returns RD_CLI_WARNING. */
enum rd_cli_status bgp_view_warn(struct bgp_view *view, const char *message);

/*
 * A walk over a dest's paths that ends early when the slice is spent. `*paused_at` is then the
 * tx_id to go on from in the next step, and otherwise 0. The dest may be NULL.
 */
const struct bgp_path *bgp_view_first_path(const struct bgp_dest *dest, uint16_t *paused_at);
const struct bgp_path *bgp_view_next_path(const struct bgp_view *view, const struct bgp_path *path,
                                          uint16_t *paused_at);

/* The lines above a table, up to its column headings. */
void bgp_view_legend(const struct bgp_view *view);
void bgp_view_headings(const struct bgp_view *view);
/* A row's first two columns; a NULL prefix leaves the second empty. */
void bgp_view_row_start(const struct bgp_view *view, const char status[4],
                        const struct rd_prefix *prefix);
/* The rest of it. `hostname`, which may be NULL, follows the next hop. */
void bgp_view_row_end(const struct bgp_view *view, const struct bgp_attr_set *attrs,
                      const char *next_hop, const char *hostname);
void bgp_view_path_and_origin(const struct bgp_view *view, const struct bgp_attr_set *attrs);
/* The AS path as text, good until the next call. */
const char *bgp_view_path_text(struct bgp_view *view, struct bgp_bytes as_path);
/* The keys "prefix" (or `address_key`), "prefixLen" and "network". */
void bgp_view_json_prefix(const struct bgp_view *view, const char *address_key,
                          const struct rd_prefix *prefix);
/* The keys "metric", "locPrf" and "weight". */
void bgp_view_json_metrics(const struct bgp_view *view, const struct bgp_attr_set *attrs);
/* The key "nexthops". `tracked` adds how each is reached. */
void bgp_view_json_next_hops(const struct bgp_view *view, const struct bgp_path *path,
                             const struct bgp_attr_set *attrs, bool tracked);

/* FRR leaves a flag out rather than writing false. */
static inline void json_flag(struct rd_json *json, const char *key, bool set)
{
    if (set)
        rd_json_bool(json, key, true);
}

/* Listed, or kept as damping history. */
static inline bool bgp_path_shown(const struct bgp_path *path)
{
    return path->attrs && !path->source->dropped;
}
bool bgp_path_is_stale(const struct bgp_path *path, enum bgp_family family);
bool bgp_path_is_valid(const struct bgp_path *path);
/* Its attributes, with the next hop as FRR shows it. */
void bgp_path_open_shown(const struct bgp_path *path, struct bgp_attr_set *attrs);
/* The host that it came from, or NULL. */
const char *bgp_path_hostname(const struct bgp_router *router, const struct bgp_path *path);
const char *bgp_origin_name(enum bgp_origin origin);
const char *bgp_origin_code(enum bgp_origin origin);
/* HH:MM:SS, with more hours if need be. */
char *bgp_clock_text(rd_time time, char text[32]);
/* As ctime(), newline included. */
char *bgp_date_text(uint32_t epoch, char text[32]);

/* In JSON, the members that describe the prefix, and then an object for each path. */
void bgp_detail_heading(struct bgp_view *view, const struct bgp_dest *dest);
void bgp_detail_path(struct bgp_view *view, const struct bgp_dest *dest,
                     const struct bgp_path *path);

#endif
