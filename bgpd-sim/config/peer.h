/* What the commands for neighbors and peer groups share. */
#ifndef BGP_CONFIG_PEER_H
#define BGP_CONFIG_PEER_H

#include "bgpd-sim/config/form.h"

/* The words that every neighbor command starts with. */
#define BGP_NEIGHBOR "neighbor <A.B.C.D|X:X::X:X|WORD>$peer "

/* Handlers for the forms that follow those words, for the session and for a family. */
rd_cli_handler bgp_peer_line, bgp_peer_family_line;
/* Prints the former. */
void bgp_print_session(const struct bgp_printer *printer);

/* The `check` of neighbors and listen ranges. */
const char *bgp_check_member(struct rd_nb_txn *txn, const struct rd_nb_entry *entry);

/* Whether an entry of either table is a group's, or an unnumbered peer's. */
bool bgp_entry_is_group(const struct rd_nb_entry *entry);
bool bgp_entry_is_interface(const struct rd_nb_entry *entry);
/* False spares reading every neighbor, which would make a file of many groups quadratic. */
bool bgp_peer_group_may_have_members(struct rd_nb_txn *txn, const char *group);
/* What the entry's group has for this leaf, or NULL; and for one below `edit->below`. */
const char *bgp_inherited_leaf(struct rd_nb_txn *txn, const struct rd_nb_entry *entry,
                               const char *leaf);
const char *bgp_edit_inherited(const struct bgp_edit *edit, const char *leaf);
/* As bgp_misfit_flag(), for the entry's remote-as or its group's. */
unsigned bgp_entry_misfit_flag(struct rd_nb_txn *txn, const struct rd_nb_entry *entry);
/* Turns a switch on or off, with a leaf only if its group or its default says the opposite. */
void bgp_edit_switch(struct bgp_edit *edit, const char *leaf, bool on);

/* `bgp default ipv4-unicast` is about to become `active`: keeps every neighbor and group as it is.
 */
void bgp_keep_activation(struct rd_nb_txn *txn, enum bgp_family family, bool active);

#endif
