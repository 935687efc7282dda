/* The settings of a neighbor's session, or of a group's. */
#include "bgpd-sim/config/peer.h"
#include "bgpd-sim/config/router.h"

static const char *adjust_multihop(struct bgp_edit *edit)
{
    int64_t ttl = rd_arg_number(edit->args, "ebgp-multihop", 255);
    if (edit->no || (ttl == 1 && !bgp_edit_inherited(edit, "ebgp-multihop")))
        bgp_edit_set(edit, "ebgp-multihop", NULL);
    else
        rd_nb_set_number(edit->entry, "ebgp-multihop", ttl);
    return NULL;
}

static const char *adjust_update_source(struct bgp_edit *edit)
{
    struct rd_prefix prefix;
    const char *word = bgp_edit_get(edit, "update-source-interface");
    if (word && rd_prefix_parse(word, &prefix))
        return "Invalid update-source, remove prefix length";
    return NULL;
}

static const char *adjust_port(struct bgp_edit *edit)
{
    if (!bgp_leaf_number(edit->entry, "port"))
        bgp_edit_set(edit, "port", NULL);
    return NULL;
}

static const char *adjust_extended_next_hop(struct bgp_edit *edit)
{
    if (!bgp_entry_is_interface(edit->entry))
        return NULL;
    bgp_edit_set(edit, "extended-nexthop", NULL);
    return edit->no ? "An interface peer cannot have capability extended-nexthop turned off" : NULL;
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

static struct bgp_form session_forms[] = {
#define SETTING BGP_COMMAND_OF_ROW
#define FAMILY_SETTING(...)
#include "bgpd-sim/core/peer_settings.def"
    FORM("enforce-multihop$disable-connected-check", NULL, NULL, BGP_FORM_ALIAS),
    FORM("graceful-restart-helper", "Only help it restart\n", adjust_graceful_restart,
         BGP_FORM_ALIAS),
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
