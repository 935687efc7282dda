/* Everything about one prefix: who has been sent it, and each of its paths. */
#include "bgpd-sim/rib/origin/aggregate.h"
#include "bgpd-sim/rib/out/group.h"
#include "bgpd-sim/show/route_view.h"

static void list_receiver(const struct bgp_view *view, const struct bgp_peer *peer, bool first)
{
    char text[RD_ADDR_TEXT];
    const char *name = bgp_peer_name(peer, text);

    if (view->json) {
        if (first)
            rd_json_object(view->json, "advertisedTo");
        rd_json_object(view->json, name);
        if (peer->hostname)
            rd_json_string(view->json, "hostname", peer->hostname);
        rd_json_end(view->json);
        return;
    }
    if (first)
        rd_buf_puts(view->out, "  Advertised to non peer-group peers:\n ");
    if (peer->hostname && view->router->settings.show_hostname)
        rd_buf_printf(view->out, " %s(%s)", peer->hostname, name);
    else
        rd_buf_printf(view->out, " %s", name);
}

static void list_receivers(const struct bgp_view *view, const struct bgp_dest *dest,
                           const struct bgp_path *best)
{
    size_t count = 0;

    for (struct bgp_peer *peer = best ? bgp_peer_first(view->router) : NULL; peer;
         peer = bgp_peer_next(peer)) {
        const struct bgp_member *member = peer->routing.member[dest->family];

        if (member && bgp_member_has(member, dest, best) &&
            (dest->length || !bgp_group_originates_default(member->group)))
            list_receiver(view, peer, !count++);
    }
    if (!view->json)
        rd_buf_puts(view->out, count ? "\n" : "  Not advertised to any peer\n");
    else if (count)
        rd_json_end(view->json);
}

static const char *restriction(const struct bgp_path *path)
{
    struct bgp_attr_set attrs;
    const char *text = "";

    bgp_attrs_open(path->attrs, &attrs);
    for (size_t at = 0; at < attrs.communities.size; at += 4) {
        uint32_t community = rd_load32(attrs.communities.data + at);

        if (community == BGP_NO_ADVERTISE)
            return ", not advertised to any peer";
        if (community == BGP_NO_EXPORT)
            text = ", not advertised to EBGP peer";
        if (community == BGP_NO_EXPORT_SUBCONFED && !*text)
            text = ", not advertised outside local AS";
    }
    return text;
}

void bgp_detail_heading(struct bgp_view *view, const struct bgp_dest *dest)
{
    const struct bgp_path *best = bgp_dest_best(view->router, dest);
    struct rd_prefix prefix = bgp_dest_prefix(dest);
    unsigned count = 0, best_at = 0;

    if (view->json) {
        rd_json_string(view->json, "prefix", rd_prefix_text(&prefix));
        rd_json_uint(view->json, "version", dest->version);
        list_receivers(view, dest, best);
        return;
    }
    for (const struct bgp_path *path = dest->paths; path; path = path->next) {
        count += bgp_path_shown(path);
        best_at = path == best ? count : best_at;
    }
    rd_buf_printf(view->out, "BGP routing table entry for %s, version %u\nPaths: (%u available",
                  rd_prefix_text(&prefix), dest->version, count);
    if (best)
        rd_buf_printf(view->out, ", best #%u, table default%s%s)\n", best_at, restriction(best),
                      bgp_aggregates_suppress(view->router, &prefix, best)
                          ? ", Advertisements suppressed by an aggregate."
                          : "");
    else
        rd_buf_puts(view->out, ", no best path)\n");
    list_receivers(view, dest, best);
}

static bool has_shown_path(const struct bgp_dest *dest)
{
    for (const struct bgp_path *path = dest ? dest->paths : NULL; path; path = path->next)
        if (bgp_path_shown(path))
            return true;
    return false;
}

struct detail {
    struct bgp_view view;
    struct rd_prefix prefix;
    unsigned wanted; /* flags, of which a path needs one; 0: all paths */
    uint16_t paused_at;
};

static bool list_paths(struct rd_cli *cli, void *state)
{
    struct detail *detail = state;
    struct bgp_view *view = &detail->view;
    const struct bgp_dest *dest = bgp_rib_find(view->router, &detail->prefix);

    for (const struct bgp_path *path = bgp_view_first_path(dest, &detail->paused_at); path;
         path = bgp_view_next_path(view, path, &detail->paused_at))
        if (bgp_path_shown(path) && (!detail->wanted || path->flags & detail->wanted))
            bgp_detail_path(view, dest, path);
    if (view->json && !detail->paused_at) {
        rd_json_end(view->json);
        rd_json_end(view->json);
    }
    return detail->paused_at;
}

static void release_detail(struct rd_cli *cli, void *state)
{
    bgp_view_close(&((struct detail *)state)->view);
}

RD_COMMAND(show_prefix, "view",
           BGP_SHOW_ROUTES
           " <A.B.C.D|A.B.C.D/M|X:X::X:X|X:X::X:X/M>$within [bestpath|multipath] [json]",
           "One prefix, or the longest that covers an address\n"
           "bestpath: Only its best path\n"
           "multipath: Only the paths in use\n")
{
    unsigned wanted = rd_arg_has(args, "multipath")  ? BGP_PATH_BEST | BGP_PATH_MULTIPATH
                      : rd_arg_has(args, "bestpath") ? BGP_PATH_BEST
                                                     : 0;
    struct rd_prefix prefix;
    bool exact =
        !rd_arg_addr(args, "within", &prefix.addr) && rd_arg_prefix(args, "within", &prefix);
    struct bgp_view view;

    if (!bgp_view_open(&view, cli, args, &prefix.addr, rd_arg_has(args, "json")))
        return RD_CLI_WARNING;
    const struct bgp_dest *dest = exact ? bgp_rib_find(view.router, &prefix)
                                        : bgp_rib_match(view.router, &prefix.addr, false);
    bool found = has_shown_path(dest);

    if (view.json)
        rd_json_object(view.json, NULL);
    else if (!found)
        return bgp_view_warn(&view, "Network not in table");
    if (!found) {
        rd_json_end(view.json);
        return RD_CLI_OK;
    }
    bgp_detail_heading(&view, dest);
    if (view.json)
        rd_json_array(view.json, "paths");

    struct detail detail = {view, bgp_dest_prefix(dest), wanted, 0};

    /* The first slice follows the heading at once, so that they agree. */
    if (!list_paths(cli, &detail)) {
        release_detail(cli, &detail);
        return RD_CLI_OK;
    }
    *(struct detail *)rd_cli_stream(cli, sizeof(detail), list_paths, release_detail) = detail;
    return RD_CLI_LATER;
}
