/* Figures that take a walk of the table, a prefix at a step: its statistics, and a neighbor's. */
#include <math.h>
#include <stdio.h>

#include "bgpd-sim/rib/routing.h"
#include "bgpd-sim/show/route_filter.h"

struct tally {
    struct rd_prefix after, top; /* `top` is the last prefix that no other covers */
    uint64_t paths, prefixes, uncovered, atomic, lengths, hops, bytes;
    uint32_t most_hops, most_bytes, highest_as;
    uint32_t by_length[129];
    double space;
};

struct statistics {
    struct bgp_view view;
    enum bgp_family last;
    struct tally tally;
};

static bool is_private(uint32_t as)
{
    return (as >= 64512 && as <= UINT16_MAX) || as >= 4200000000;
}

static void count_path(struct tally *tally, const struct bgp_attrs *attrs)
{
    struct bgp_bytes path = bgp_attrs_as_path(attrs);
    struct bgp_segment segment;

    tally->paths++;
    tally->atomic += !!(attrs->has & BGP_HAS_ATOMIC_AGGREGATE);
    tally->hops += attrs->path_length;
    tally->bytes += path.size;
    tally->most_hops = RD_MAX(tally->most_hops, attrs->path_length);
    tally->most_bytes = RD_MAX(tally->most_bytes, path.size);
    while (bgp_aspath_next(&path, &segment))
        for (unsigned i = 0; i < segment.count; i++)
            if (!is_private(bgp_segment_as(&segment, i)))
                tally->highest_as = RD_MAX(tally->highest_as, bgp_segment_as(&segment, i));
}

static void count_prefix(struct tally *tally, const struct bgp_dest *dest)
{
    const struct rd_prefix *prefix = &tally->after;
    uint64_t paths = tally->paths;

    for (const struct bgp_path *path = dest->paths; path; path = path->next)
        if (bgp_path_shown(path))
            count_path(tally, path->attrs);
    if (tally->paths == paths)
        return;
    tally->prefixes++;
    tally->lengths += prefix->length;
    tally->by_length[prefix->length]++;
    if (tally->uncovered && rd_prefix_covers(&tally->top, prefix))
        return;
    tally->top = *prefix;
    tally->uncovered++;
    tally->space += ldexp(1, 8 * (int)rd_family_bytes(prefix->addr.family) - prefix->length);
}

static void show_count(const struct bgp_view *view, const char *label, const char *key,
                       uint64_t count)
{
    if (view->json)
        rd_json_uint(view->json, key, count);
    else
        rd_buf_printf(view->out, "%-30s: %12ju\n", label, (uintmax_t)count);
}

static void show_mean(const struct bgp_view *view, const char *label, const char *key, uint64_t sum,
                      uint64_t count)
{
    double mean = count ? (double)sum / (double)count : 0;

    if (view->json)
        rd_json_double(view->json, key, mean);
    else
        rd_buf_printf(view->out, "%-30s: %12.2f\n", label, mean);
}

static void show_space(const struct bgp_view *view, double space)
{
    static const struct share {
        const char *label, *key;
        double unit;
        bool rounded;
    } shares[BGP_FAMILIES][3] = {
        [BGP_IPV4] = {{"% announced ", "%announced", 0x1p32 / 100, true},
                      {"/8 equivalent ", "/8equivalent", 0x1p24, true},
                      {"/24 equivalent ", "/24equivalent", 0x1p8, true}},
        [BGP_IPV6] = {{"/32 equivalent ", "/32equivalent", 0x1p96, false},
                      {"/48 equivalent ", "/48equivalent", 0x1p80, false}},
    };

    if (view->json)
        rd_json_double(view->json, "addressSpaceAdvertised", space);
    else
        rd_buf_printf(view->out, "%-30s: %12g\n", "Address space advertised", space);
    for (size_t i = 0; i < RD_COUNT(*shares) && shares[view->family][i].key; i++) {
        const struct share *share = &shares[view->family][i];

        if (view->json)
            rd_json_double(view->json, share->key, space / share->unit);
        else
            rd_buf_printf(view->out, share->rounded ? "%30s: %12.2f\n" : "%30s: %12g\n",
                          share->label, space / share->unit);
    }
    if (!view->json)
        rd_buf_put8(view->out, '\n');
}

static void json_lengths(struct rd_json *json, const struct tally *tally)
{
    char key[4];

    rd_json_array(json, "prefixLength");
    for (unsigned length = 0; length < RD_COUNT(tally->by_length); length++) {
        if (!tally->by_length[length])
            continue;
        snprintf(key, sizeof(key), "%u", length);
        rd_json_object(json, NULL);
        rd_json_uint(json, key, tally->by_length[length]);
        rd_json_end(json);
    }
    rd_json_end(json);
}

static void show_tally(const struct bgp_view *view, const struct tally *tally)
{
    if (view->json) {
        rd_json_array(view->json, bgp_families[view->family].json_key);
        rd_json_object(view->json, NULL);
        rd_json_string(view->json, "instance", "VRF default");
    } else {
        rd_buf_printf(view->out, "BGP %s RIB statistics (VRF default)\n",
                      bgp_families[view->family].title);
    }
    show_count(view, "Total Advertisements", "totalAdvertisements", tally->paths);
    show_count(view, "Total Prefixes", "totalPrefixes", tally->prefixes);
    show_mean(view, "Average prefix length", "averagePrefixLength", tally->lengths,
              tally->prefixes);
    show_count(view, "Unaggregateable prefixes", "unaggregateablePrefixes", tally->uncovered);
    show_count(view, "Maximum aggregateable prefixes", "maximumAggregateablePrefixes",
               tally->prefixes - tally->uncovered);
    show_count(view, "BGP Aggregate advertisements", "bgpAggregateAdvertisements", tally->atomic);
    show_space(view, tally->space);
    show_count(view, "Advertisements with paths", "advertisementsWithPaths", tally->paths);
    show_count(view, "Longest AS-Path (hops)", "longestAsPath", tally->most_hops);
    show_mean(view, "Average AS-Path length (hops)", "averageAsPathLengthHops", tally->hops,
              tally->paths);
    show_count(view, "Largest AS-Path (bytes)", "largestAsPath", tally->most_bytes);
    show_mean(view, "Average AS-Path size (bytes)", "averageAsPathSizeBytes", tally->bytes,
              tally->paths);
    show_count(view, "Highest public ASN", "highestPublicAsn", tally->highest_as);
    if (view->json) {
        json_lengths(view->json, tally);
        rd_json_end(view->json);
        rd_json_end(view->json);
    }
}

static bool statistics_step(struct rd_cli *cli, void *state)
{
    struct statistics *self = state;
    struct bgp_view *view = &self->view;
    const struct bgp_dest *dest = bgp_rib_after(view->router, view->family, &self->tally.after);

    if (dest) {
        self->tally.after = bgp_dest_prefix(dest);
        count_prefix(&self->tally, dest);
        return true;
    }
    show_tally(view, &self->tally);
    self->tally = (struct tally){0};
    if (view->family++ < self->last)
        return true;
    if (view->json)
        rd_json_end(view->json);
    return false;
}

RD_COMMAND(show_statistics, "view",
           BGP_SHOW "<" BGP_FAMILY_WORDS "statistics|statistics-all> [json]",
           "Counts of the table's prefixes and AS paths\n"
           "statistics-all: The same for every family\n")
{
    struct bgp_view view;
    bool all = rd_arg_has(args, "statistics-all");

    if (!bgp_view_open(&view, cli, args, NULL, rd_arg_has(args, "json")))
        return RD_CLI_WARNING;
    if (view.json)
        rd_json_object(view.json, NULL);

    struct statistics *self = rd_cli_stream(cli, sizeof(*self), statistics_step, NULL);

    self->view = view;
    self->view.family = all ? 0 : view.family;
    self->last = all ? BGP_FAMILIES - 1 : view.family;
    return RD_CLI_LATER;
}

enum counter {
    ADJ_IN,
    DAMPED,
    REMOVED, /* never: such a path goes at once */
    HISTORY,
    STALE,
    VALID,
    ALL,
    COUNTED,
    BEST,
    USABLE,
    COUNTERS
};

struct peer_counts {
    struct bgp_view view;
    char neighbor[RD_ADDR_TEXT];
    struct rd_prefix after;
    uint64_t of[COUNTERS];
};

static void count_peer_path(struct peer_counts *counts, const struct bgp_path *path)
{
    counts->of[ADJ_IN] += !!bgp_path_received(path);
    if (!bgp_path_shown(path))
        return;
    counts->of[DAMPED] += !!(path->flags & BGP_PATH_DAMPED);
    counts->of[HISTORY] += !!(path->flags & BGP_PATH_HISTORY);
    counts->of[STALE] += bgp_path_is_stale(path, counts->view.family);
    counts->of[VALID] += bgp_path_is_valid(path);
    counts->of[ALL]++;
    counts->of[COUNTED] += bgp_path_listed(path);
    counts->of[BEST] += !!(path->flags & BGP_PATH_BEST);
    counts->of[USABLE] += bgp_path_usable(path);
}

static void show_peer_counts(const struct peer_counts *counts, uint32_t accepted)
{
    static const char *const names[COUNTERS] = {"Adj-in",  "Damped",        "Removed",
                                                "History", "Stale",         "Valid",
                                                "All RIB", "PfxCt counted", "PfxCt Best Selected",
                                                "Useable"};
    const struct bgp_view *view = &counts->view;

    if (!view->json) {
        rd_buf_printf(view->out,
                      "Prefix counts for %s, %s\nPfxCt: %u\n\nCounts from RIB table walk:\n\n",
                      counts->neighbor, bgp_families[view->family].title, accepted);
        for (enum counter i = 0; i < COUNTERS; i++)
            rd_buf_printf(view->out, "%20s: %-10ju\n", names[i], (uintmax_t)counts->of[i]);
        return;
    }
    rd_json_object(view->json, NULL);
    rd_json_string(view->json, "prefixCountsFor", counts->neighbor);
    rd_json_string(view->json, "multiProtocol", bgp_families[view->family].json_key);
    rd_json_uint(view->json, "pfxCounter", accepted);
    rd_json_object(view->json, "ribTableWalkCounters");
    for (enum counter i = 0; i < COUNTERS; i++)
        rd_json_uint(view->json, names[i], counts->of[i]);
    rd_json_end(view->json);
    rd_json_end(view->json);
}

static bool peer_counts_step(struct rd_cli *cli, void *state)
{
    struct peer_counts *counts = state;
    const struct bgp_view *view = &counts->view;
    const struct bgp_peer *peer = bgp_peer_find(view->router, counts->neighbor);
    const struct bgp_source *source = peer ? peer->routing.source : NULL;
    const struct bgp_dest *dest =
        source ? bgp_rib_after(view->router, view->family, &counts->after) : NULL;

    if (!dest) {
        show_peer_counts(counts, peer ? bgp_routing_peer_counts(peer, view->family).accepted : 0);
        return false;
    }
    counts->after = bgp_dest_prefix(dest);
    for (const struct bgp_path *path = dest->paths; path; path = path->next)
        if (path->source == source)
            count_peer_path(counts, path);
    return true;
}

RD_COMMAND(show_prefix_counts, "view",
           BGP_SHOW_ROUTES " neighbors " BGP_NEIGHBOR_WORD " prefix-counts [json]",
           "How many of its routes are in each state\n")
{
    const struct bgp_peer *peer;
    struct bgp_view view;
    char name[RD_ADDR_TEXT];

    if (!bgp_view_open(&view, cli, args, NULL, rd_arg_has(args, "json")) ||
        !(peer = bgp_view_neighbor(&view, rd_arg(args, "peer"))))
        return RD_CLI_WARNING;

    struct peer_counts *counts = rd_cli_stream(cli, sizeof(*counts), peer_counts_step, NULL);

    counts->view = view;
    snprintf(counts->neighbor, sizeof(counts->neighbor), "%s", bgp_peer_name(peer, name));
    return RD_CLI_LATER;
}
