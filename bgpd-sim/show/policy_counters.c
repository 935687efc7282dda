/* What policy has done and would do: the hits of chosen entries, clearing them, and a dry run. */
#include "bgpd-sim/router.h"
#include "bgpd-sim/show/policy_walk.h"

#define NO_LIST "Can't find specified prefix-list"

static enum bgp_policy_kind typed_kind(const struct rd_args *args)
{
    return rd_arg_has(args, "ipv6") ? BGP_PREFIX_LIST_IPV6 : BGP_PREFIX_LIST_IPV4;
}

static bool is_for_prefix(const struct bgp_policy_walk *walk, uint32_t seq)
{
    const struct bgp_list_entry *entry = bgp_list_get(walk->object, seq);

    return entry->any ? !walk->prefix.length : !rd_prefix_compare(&entry->prefix, &walk->prefix);
}

static void show_exact(struct bgp_policy_walk *walk, uint32_t seq)
{
    if (is_for_prefix(walk, seq))
        bgp_show_prefix_line(walk, seq, true);
}

static void show_first(struct bgp_policy_walk *walk, uint32_t seq)
{
    show_exact(walk, seq);
    if (is_for_prefix(walk, seq))
        walk->last_seq = seq;
}

static void show_longer(struct bgp_policy_walk *walk, uint32_t seq)
{
    if (is_for_prefix(walk, seq) ||
        rd_prefix_covers(&walk->prefix, &bgp_list_get(walk->object, seq)->prefix))
        bgp_show_prefix_line(walk, seq, false);
}

RD_COMMAND(show_entries, "view",
           "show <ip prefix-list WORD$name A.B.C.D/M$prefix|ipv6 prefix-list WORD$name "
           "X:X::X:X/M$prefix> [longer|first-match]",
           "Prefix lists\n"
           "prefix: Only the entries for this prefix\n"
           "longer: And for those under it\n"
           "first-match: Only the first\n")
{
    static const struct bgp_policy_view exact = {.entry = show_exact, .not_found = NO_LIST},
                                        first = {.entry = show_first, .not_found = NO_LIST},
                                        longer = {.entry = show_longer, .not_found = NO_LIST};

    return bgp_show_policy(cli, args, typed_kind(args),
                           rd_arg_has(args, "longer")        ? &longer
                           : rd_arg_has(args, "first-match") ? &first
                                                             : &exact);
}

static void clear_hits(struct bgp_policy_walk *walk, uint32_t seq)
{
    if (!walk->prefix.addr.family || is_for_prefix(walk, seq))
        bgp_list_clear_hits(walk->object, seq);
}

RD_COMMAND(clear_prefix_list, "enable",
           "clear <ip prefix-list [WORD$name [A.B.C.D/M$prefix]]|"
           "ipv6 prefix-list [WORD$name [X:X::X:X/M$prefix]]>",
           "Set hit counts to zero\n"
           "name: The list's name\n"
           "prefix: Only of the entries for this prefix\n")
{
    static const struct bgp_policy_view view = {.entry = clear_hits, .not_found = NO_LIST};

    return bgp_show_policy(cli, args, typed_kind(args), &view);
}

static void clear_map_entry(struct bgp_policy_walk *walk, uint32_t seq)
{
    bgp_route_map_clear_invoked(walk->object, seq);
}

static void clear_map(struct bgp_policy_walk *walk)
{
    clear_map_entry(walk, 0);
}

RD_COMMAND(clear_route_map, "enable", "clear route-map counters [WORD$name]",
           "Set a route-map's counts to zero\nname: The route-map's name\n")
{
    static const struct bgp_policy_view view = {.begin = clear_map,
                                                .entry = clear_map_entry,
                                                .not_found = "Can't find specified route-map"};

    return bgp_show_policy(cli, args, BGP_ROUTE_MAP, &view);
}

RD_COMMAND(try_prefix_list, "view",
           "debug prefix-list WORD$name match <A.B.C.D/M|X:X::X:X/M>$prefix",
           "What a prefix list makes of a prefix\nname: The list's name\n")
{
    const struct bgp_router *router = rd_cli_instance(cli);
    struct rd_prefix prefix;

    rd_arg_prefix(args, "prefix", &prefix);

    bool ipv6 = prefix.addr.family == AF_INET6;
    const struct bgp_policy_object *list = bgp_policy_find(
        router->policy, ipv6 ? BGP_PREFIX_LIST_IPV6 : BGP_PREFIX_LIST_IPV4, rd_arg(args, "name"));

    if (!list)
        return rd_cli_warn(cli, NO_LIST);

    const struct bgp_list_entry *entry = bgp_list_deciding(list, &prefix);
    bool permits = entry ? entry->permit : !bgp_policy_entry_count(list);

    rd_cli_printf(cli, "IPv%c prefix list %s yields %s for %s, ", ipv6 ? '6' : '4',
                  bgp_policy_name(list), permits ? "PERMIT" : "DENY", rd_prefix_text(&prefix));
    if (entry) {
        rd_cli_printf(cli, "matching entry #%u: ", entry->seq);
        bgp_list_entry_format_rule(rd_cli_out(cli), entry);
    }
    rd_cli_printf(cli, entry ? "\n" : "no match found\n");
    return permits ? RD_CLI_OK : RD_CLI_WARNING;
}
