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

void bgp_peer_to_entry(const struct bgp_peer_settings *own, struct rd_nb_entry *entry);
/* What has no leaf stays as it is in `old`, which may be NULL. */
void bgp_peer_from_entry(struct bgp_peer_settings *own, const struct bgp_peer_settings *old,
                         const struct rd_nb_entry *entry);
/* The `check` of neighbors and listen ranges. */
const char *bgp_check_member(struct rd_nb_txn *txn, const struct rd_nb_entry *entry);

/* Whether an entry of either table is a group's, or an unnumbered peer's. */
bool bgp_entry_is_group(const struct rd_nb_entry *entry);
bool bgp_entry_is_interface(const struct rd_nb_entry *entry);
/* False spares reading every neighbor, which would make a file of many groups quadratic. */
bool bgp_group_may_have_members(struct rd_nb_txn *txn, const char *group);
/* What the entry's group has for this leaf, below `edit->below`; or NULL. */
const char *bgp_edit_inherited(const struct bgp_edit *edit, const char *leaf);
/* Turns a switch on or off, with a leaf only if it would otherwise be the opposite. */
void bgp_edit_switch(struct bgp_edit *edit, const char *leaf, bool on, bool by_default);

enum bgp_side {
    BGP_SIDE_UNKNOWN,
    BGP_SIDE_INTERNAL,
    BGP_SIDE_EXTERNAL
};
/* Which side of the AS's border the peer is on, as far as its remote-as tells. */
enum bgp_side bgp_entry_side(struct rd_nb_txn *txn, const struct rd_nb_entry *entry);

/* `bgp default ipv4-unicast` and its IPv6 twin, as the transaction sees them. */
bool bgp_default_active(struct rd_nb_txn *txn, enum bgp_family family);
/* The default is about to become `active`: keeps every neighbor and group as it is. */
void bgp_keep_activation(struct rd_nb_txn *txn, enum bgp_family family, bool active);

#endif
