/* The settings of a neighbor's session, or of a group's. */
#include "bgpd-sim/config/peer.h"
#include "bgpd-sim/config/router.h"

static const char *adjust_local_as(struct bgp_edit *edit)
{
    const char *as = bgp_edit_get(edit, "local-as");
    const struct rd_nb_entry *router = rd_nb_find(edit->txn, &bgp_router_table, "");
    if (!as)
        return NULL;
    if (bgp_entry_side(edit->txn, edit->entry) == BGP_SIDE_INTERNAL)
        return "Local-AS allowed only for EBGP peers";
    if (router && bgp_leaf_is(router, "as", as))
        return "Cannot have local-as same as BGP AS number";
    if (bgp_leaf_is(edit->entry, "remote-as", as))
        return "AS specified for local as is the same as the remote as and this is not allowed";
    return NULL;
}

static const char *adjust_ttl(struct bgp_edit *edit)
{
    if (edit->no)
        return NULL;
    if (!rd_arg_has(edit->args, "ttl-security")) {
        int64_t ttl = rd_arg_number(edit->args, "ebgp-multihop", 255);
        rd_nb_set_number(edit->entry, "ebgp-multihop", ttl);
        if (ttl == 1 && !bgp_edit_inherited(edit, "ebgp-multihop"))
            bgp_edit_set(edit, "ebgp-multihop", NULL);
    }
    bool multihop = bgp_leaf_number(edit->entry, "ebgp-multihop") > 1;
    uint32_t hops = bgp_leaf_number(edit->entry, "ttl-security-hops");
    if (bgp_entry_is_interface(edit->entry) && (multihop || hops > 1))
        return "Operation not allowed on a directly connected neighbor";
    return multihop && hops ? "ebgp-multihop and ttl-security cannot be configured together" : NULL;
}

static const char *adjust_update_source(struct bgp_edit *edit)
{
    struct rd_prefix prefix;
    const char *word = bgp_edit_get(edit, "update-source-interface");
    if (word && rd_prefix_parse(word, &prefix))
        return "Invalid update-source, remove prefix length";
    if (!edit->no && bgp_entry_is_interface(edit->entry))
        return "Operation not allowed on a directly connected neighbor";
    return NULL;
}

static const char *adjust_interface(struct bgp_edit *edit)
{
    if (bgp_entry_is_group(edit->entry) || bgp_entry_is_interface(edit->entry))
        return "Only a neighbor that has an address takes an interface";
    return NULL;
}

static const char *adjust_port(struct bgp_edit *edit)
{
    if (!bgp_leaf_number(edit->entry, "port"))
        bgp_edit_set(edit, "port", NULL);
    return NULL;
}

static const char *adjust_role(struct bgp_edit *edit)
{
    if (!edit->no && bgp_entry_side(edit->txn, edit->entry) == BGP_SIDE_INTERNAL)
        return "External roles can be set only on eBGP session";
    return NULL;
}

static const char *adjust_extended_next_hop(struct bgp_edit *edit)
{
    if (!bgp_entry_is_interface(edit->entry))
        return NULL;
    bgp_edit_set(edit, "extended-nexthop", NULL);
    return edit->no ? "An interface peer cannot have capability extended-nexthop turned off" : NULL;
}

static const char *adjust_first_as(struct bgp_edit *edit)
{
    const struct rd_nb_entry *router = rd_nb_find(edit->txn, &bgp_router_table, "");
    bool by_default =
        router && bgp_router_entry_settings(rd_nb_instance(edit->txn), router).enforce_first_as;
    if (edit->no)
        bgp_edit_switch(edit, "enforce-first-as", false, by_default);
    return NULL;
}

/* A peer is in one of three modes, and the helper's has no leaf of its own. */
static const char *adjust_graceful_restart(struct bgp_edit *edit)
{
    bool helper = rd_arg_has(edit->args, "graceful-restart-helper");
    if (edit->no && (!helper || !bgp_leaf_is(edit->entry, "graceful-restart", "false")))
        return NULL;
    if (!rd_arg_has(edit->args, "graceful-restart"))
        bgp_edit_set(edit, "graceful-restart", helper && !edit->no ? "false" : NULL);
    if (!rd_arg_has(edit->args, "graceful-restart-disable"))
        bgp_edit_set(edit, "graceful-restart-disable", helper && !edit->no ? "false" : NULL);
    return NULL;
}

#define FORM(syntax, help, adjust, flags) \
    BGP_FORM(BGP_MODE, BGP_NEIGHBOR, bgp_peer_line, syntax, help, adjust, flags)
#define PLAIN(syntax, help) FORM(syntax, help "\n", NULL, 0)
#define INERT(syntax) FORM(syntax, NULL, NULL, BGP_FORM_INERT)
#define INERT_ON(syntax) FORM(syntax, NULL, NULL, BGP_FORM_INERT_ON)

/* In the order in which they are printed. */
static struct bgp_form session_forms[] = {
    FORM("local-as ![ASNUM$local-as [no-prepend$local-as-no-prepend "
         "[replace-as$local-as-replace-as]]]",
         "Be another AS to this neighbor\n"
         "no-prepend: Do not add it to received paths\n"
         "replace-as: Leave our real AS out of paths sent\n",
         adjust_local_as, 0),
    PLAIN("description ![LINE...$description]", "Free text"),
    PLAIN("shutdown$shutdown [message LINE...$shutdown-message]",
          "Keep the session down\nmessage: Tell the neighbor why (RFC 9003)"),
    FORM("port ![(0-65535)$port]", "The TCP port to dial\n", adjust_port, 0),
    FORM("interface WORD$interface", "The link of a link-local address\n", adjust_interface, 0),
    PLAIN("password ![WORD$password]", "Sign the session with TCP MD5"),
    PLAIN("passive$passive", "Never dial"),
    FORM("ebgp-multihop [(1-255)$ebgp-multihop]",
         "The neighbor may be several hops away\n(1-255): The TTL (255 by default)\n", adjust_ttl,
         0),
    FORM("ttl-security hops ![(1-254)$ttl-security-hops]",
         "Refuse packets from further away (RFC 5082)\n", adjust_ttl, 0),
    FORM("local-role ![<provider|rs-server|rs-client|customer|peer>$local-role "
         "[strict-mode$strict-role]]",
         "What we are to this neighbor (RFC 9234)\n"
         "strict-mode: It must announce its role too\n",
         adjust_role, 0),
    PLAIN("disable-connected-check$disable-connected-check",
          "The neighbor need not be on a connected network"),
    FORM("enforce-multihop$disable-connected-check", NULL, NULL, BGP_FORM_ALIAS),
    FORM("enforce-first-as$enforce-first-as", "Its paths must start with its AS\n", adjust_first_as,
         0),
    FORM("update-source ![<A.B.C.D|X:X::X:X>$update-source|WORD$update-source-interface]",
         "The address, or the interface, to dial from\n", adjust_update_source, 0),
    PLAIN("advertisement-interval ![(0-600)$advertisement-interval]",
          "Seconds between batches of updates"),
    FORM("timers ![(0-65535)$keepalive (0-65535)$hold-time]", "The session's timers\n",
         bgp_adjust_timers, 0),
    PLAIN("timers connect ![(1-65535)$connect-retry]", "Seconds between attempts to dial"),
    FORM("capability extended-nexthop$extended-nexthop",
         "IPv6 next hops for IPv4 routes (RFC 8950)\ncapability: A capability to announce\n",
         adjust_extended_next_hop, 0),
    PLAIN("dont-capability-negotiate$dont-capability-negotiate",
          "Send an OPEN without capabilities"),
    PLAIN("extended-optional-parameters$extended-optional-parameters",
          "Always use the OPEN format of RFC 9072"),
    PLAIN("sender-as-path-loop-detection$sender-loop-detection",
          "Do not send paths that hold its AS"),
    FORM("graceful-restart$graceful-restart", "Announce graceful restart (RFC 4724)\n",
         adjust_graceful_restart, BGP_FORM_ALIAS),
    FORM("graceful-restart-disable$graceful-restart-disable", "Do not help it restart\n",
         adjust_graceful_restart, BGP_FORM_ALIAS),
    FORM("graceful-restart-helper", "Only help it restart\n", adjust_graceful_restart,
         BGP_FORM_ALIAS),

    FORM("bfd$bfd [(2-255) (50-60000) (50-60000)]", "Accepted, but there is no BFD\n", NULL,
         BGP_FORM_IGNORED),
    INERT("aigp"),
    INERT("bfd check-control-plane-failure"),
    INERT("bfd profile ![WORD]"),
    INERT("capability dynamic"),
    INERT("capability link-local"),
    INERT("capability software-version"),
    INERT("disable-link-bw-encoding-ieee"),
    INERT("extended-link-bandwidth"),
    INERT("solo"),
    INERT("tcp-mss ![(1-65535)]"),
    INERT("timers delayopen ![(1-240)]"),
    INERT_ON("capability fqdn"),
    {.syntax = NULL},
};
BGP_FORMS(session_forms);

void bgp_print_session(const struct bgp_printer *printer)
{
    const struct rd_nb_entry *entry = printer->entry;
    const char *mode = bgp_leaf_is(entry, "graceful-restart", "true")           ? ""
                       : bgp_leaf_is(entry, "graceful-restart-disable", "true") ? "-disable"
                       : rd_nb_get(entry, "graceful-restart")                   ? "-helper"
                                                                                : NULL;
    bgp_print_form(printer, "bfd$bfd");
    bgp_print_forms(printer, session_forms);
    if (mode)
        rd_buf_printf(printer->out, " %sgraceful-restart%s\n", printer->lead, mode);
}
