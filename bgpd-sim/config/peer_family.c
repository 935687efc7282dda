/* The settings of a neighbor, or of a group, in one address family. */
#include <string.h>

#include "bgpd-sim/config/peer.h"

static const char *const community_kinds[] = {"standard", "extended", "large"};

static const char *adjust_activate(struct bgp_edit *edit)
{
    bgp_edit_switch(edit, "activate", !edit->no, bgp_default_active(edit->txn, edit->family));
    return NULL;
}

static const char *adjust_send_community(struct bgp_edit *edit)
{
    const char *which = bgp_line_after(edit->args, 3);
    for (size_t i = 0; i < RD_COUNT(community_kinds); i++) {
        /* The bare command means the standard ones; `both` adds the extended ones. */
        if (!strcmp(which, "all") || !strcmp(which, community_kinds[i]) || (!*which && i == 0) ||
            (!strcmp(which, "both") && i < 2))
            bgp_edit_switch(edit, bgp_leaf("send-community-", community_kinds[i]), !edit->no, true);
    }
    return NULL;
}

static const char *adjust_reflector_client(struct bgp_edit *edit)
{
    if (!edit->no && bgp_entry_side(edit->txn, edit->entry) == BGP_SIDE_EXTERNAL)
        return "Invalid command. Not an internal neighbor";
    return NULL;
}

static const char *adjust_ebgp_only(struct bgp_edit *edit)
{
    if (edit->no || bgp_entry_side(edit->txn, edit->entry) != BGP_SIDE_INTERNAL)
        return NULL;
    return rd_nb_reason(edit->txn, "%s cannot be configured for IBGP peers",
                        rd_arg_has(edit->args, "as-override") ? "as-override"
                                                              : "remove-private-AS");
}

static const char *adjust_addpath(struct bgp_edit *edit)
{
    bool all = rd_arg_has(edit->args, "addpath-tx-all-paths");
    if (!edit->no)
        bgp_edit_set(edit, all ? "addpath-tx-bestpath-per-as" : "addpath-tx-all-paths", NULL);
    return NULL;
}

static const char *adjust_allowas_in(struct bgp_edit *edit)
{
    if (!edit->no && !bgp_edit_get(edit, "allowas-in") && !bgp_edit_get(edit, "allowas-in-origin"))
        bgp_edit_set(edit, "allowas-in", "3");
    return NULL;
}

/* A line replaces the one before, and the bare one means all. Only `no` leaves the others alone. */
static const char *adjust_unchanged(struct bgp_edit *edit)
{
    static const char *const leaves[] = {"unchanged-as-path", "unchanged-next-hop",
                                         "unchanged-med"};
    bool all = !*bgp_line_after(edit->args, 3);
    for (size_t i = 0; !edit->no && i < RD_COUNT(leaves); i++)
        bgp_edit_set(edit, leaves[i], all || rd_arg_has(edit->args, leaves[i]) ? "true" : NULL);
    return NULL;
}

static const char *adjust_prefix_filter(struct bgp_edit *edit)
{
    if ((bgp_edit_get(edit, "prefix-list-in") && bgp_edit_get(edit, "distribute-list-in")) ||
        (bgp_edit_get(edit, "prefix-list-out") && bgp_edit_get(edit, "distribute-list-out")))
        return "Prefix/distribute list can not co-exist";
    return NULL;
}

static const char *refuse_route_server_map(struct bgp_edit *edit)
{
    return "Quagga's 'import' and 'export' are gone, as in FRR: use 'in' and 'out'";
}

RD_CLI_GLOSSARY(glossary, "in: For received routes\n"
                          "out: For advertised routes\n");

#define FORM(syntax, help, adjust, flags) \
    BGP_FORM(BGP_FAMILY_MODES, BGP_NEIGHBOR, bgp_peer_family_line, syntax, help, adjust, flags)
#define PLAIN(syntax, help) FORM(syntax, help "\n", NULL, 0)
#define INERT(syntax) FORM(syntax, NULL, NULL, BGP_FORM_INERT)
#define FILTER(keyword, help, adjust)                              \
    FORM(keyword " WORD$" keyword "-in in", help "\n", adjust, 0), \
        FORM(keyword " WORD$" keyword "-out out", help "\n", adjust, 0)

/* In the order in which they are printed. */
static struct bgp_form family_forms[] = {
    FORM("activate$activate", "Exchange routes of this family\n", adjust_activate, 0),
    FORM("addpath-tx-all-paths$addpath-tx-all-paths", "Send every path (RFC 7911)\n",
         adjust_addpath, 0),
    FORM("addpath-tx-bestpath-per-AS$addpath-tx-bestpath-per-as", "Send each AS's best path\n",
         adjust_addpath, 0),
    PLAIN("disable-addpath-rx$disable-addpath-rx", "Take one path for a prefix"),
    FORM("route-reflector-client$route-reflector-client", "Reflect routes to and from it\n",
         adjust_reflector_client, 0),
    PLAIN("next-hop-self$next-hop-self", "Be the next hop of the routes sent"),
    PLAIN("next-hop-self force$next-hop-self-force", "Of reflected routes too"),
    FORM("next-hop-self all$next-hop-self-force", NULL, NULL, BGP_FORM_ALIAS),
    FORM("remove-private-AS$remove-private-as [all$remove-private-as-all] "
         "[replace-AS$remove-private-as-replace]",
         "Strip private ASes from the paths sent\n"
         "all: Even from paths that hold public ones\n"
         "replace-AS: Put our AS in their place\n",
         adjust_ebgp_only, 0),
    FORM("as-override$as-override", "Replace its AS with ours in the paths sent\n",
         adjust_ebgp_only, 0),
    FORM("send-community [all|both|standard|extended|large]",
         "Send communities (all are, by default)\nboth: Standard and extended ones\n",
         adjust_send_community, 0),
    PLAIN("default-originate$default-originate [route-map WORD$default-originate-map]",
          "Send a default route\nroute-map: Only while some route passes this route-map"),
    PLAIN("soft-reconfiguration inbound$soft-reconfiguration", "Keep routes as they were received"),
    PLAIN("maximum-prefix ![(1-4294967295)$maximum-prefix [(1-100)$maximum-prefix-threshold] "
          "[restart (1-65535)$maximum-prefix-restart|warning-only$maximum-prefix-warning-only] "
          "[force$maximum-prefix-force]]",
          "The most prefixes to take\n"
          "(1-100): The percentage at which to warn\n"
          "restart: Try again after some minutes\n"
          "warning-only: Keep the session\n"
          "force: Count filtered routes too"),
    PLAIN("route-server-client$route-server-client", "Pass routes to it unchanged (RFC 7947)"),
    FORM("allowas-in [(1-10)$allowas-in|origin$allowas-in-origin]",
         "Take paths that hold our AS\n"
         "(1-10): How often (3 by default)\n"
         "origin: Only as their origin\n",
         adjust_allowas_in, 0),
    PLAIN("weight ![(0-65535)$weight]", "The weight of its routes"),
    FILTER("distribute-list", "Filter by an access list", adjust_prefix_filter),
    FILTER("prefix-list", "Filter by a prefix list", adjust_prefix_filter),
    FILTER("route-map", "Apply a route-map", NULL),
    FORM("route-map WORD <import|export>", NULL, refuse_route_server_map, BGP_FORM_ALIAS),
    PLAIN("unsuppress-map ![WORD$unsuppress-map]",
          "Send these routes though an aggregate hides them"),
    FILTER("filter-list", "Filter by an AS-path list", NULL),
    FORM("attribute-unchanged [{as-path$unchanged-as-path|next-hop$unchanged-next-hop|"
         "med$unchanged-med}]",
         "Pass attributes on as they are\n", adjust_unchanged, BGP_FORM_ADDITIVE),

    INERT("addpath-rx-paths-limit ![(1-65535)]"),
    INERT("addpath-tx-best-selected ![(1-6)]"),
    INERT("capability orf prefix-list ![<both|send|receive>]"),
    {.syntax = NULL},
};
BGP_FORMS(family_forms);

static void print_family(const struct rd_nb_entry *entry, enum bgp_family family,
                         struct rd_buf *out)
{
    struct rd_buf lead = {0};
    rd_buf_printf(&lead, "neighbor %s ", rd_nb_key(entry));
    struct bgp_printer printer = {out, entry, bgp_below(family), "  ", rd_buf_text(&lead)};
    bgp_print_forms(&printer, family_forms);
    bgp_print_form(&printer, "send-community$send-community-standard");
    bgp_print_form(&printer, "send-community extended$send-community-extended");
    bgp_print_form(&printer, "send-community large$send-community-large");
    rd_buf_free(&lead);
}

void bgp_print_peer_ipv4(void *instance, const struct rd_nb_entry *entry, struct rd_buf *out)
{
    print_family(entry, BGP_IPV4, out);
}

void bgp_print_peer_ipv6(void *instance, const struct rd_nb_entry *entry, struct rd_buf *out)
{
    print_family(entry, BGP_IPV6, out);
}
