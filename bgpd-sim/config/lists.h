/* Where an entry is in the policy, and how a list's entries are edited. */
#ifndef BGP_CONFIG_LISTS_H
#define BGP_CONFIG_LISTS_H

#include "bgpd-sim/config/form.h"
#include "bgpd-sim/policy/edit.h"

#define BGP_MAX_NAME 255
#define BGP_PLACE_TEXT (BGP_MAX_NAME + 40)

/* A list or a route-map, and perhaps one entry of it. */
struct bgp_place {
    enum bgp_policy_kind kind;
    bool has_seq;
    uint32_t seq;
    char name[BGP_MAX_NAME + 1];
};

/* From a key, or its leading parts: "KIND NAME SEQUENCE", or for a route-map "NAME SEQUENCE". */
void bgp_place_parse(struct bgp_place *place, const char *key, bool has_kind);
char *bgp_place_format(const struct bgp_place *place, bool with_seq, char key[BGP_PLACE_TEXT]);
/* As text that lives until the end of the enclosing block. */
#define bgp_place_key(place, with_seq) bgp_place_format(place, with_seq, (char[BGP_PLACE_TEXT]){0})
/* From a line's $name and $seq. Returns why the line is refused, or NULL. */
const char *bgp_place_typed(struct bgp_place *place, enum bgp_policy_kind kind,
                            const struct rd_args *args);
/* Moves to the next entry that runs and appends its key, as a table's `next`. */
bool bgp_place_next(const struct bgp_policy *policy, struct bgp_place *place, struct rd_buf *key);

/* Adds or removes a list's entry. Returns why the line is refused, or NULL. */
const char *bgp_list_edit(struct rd_nb_txn *txn, struct bgp_place *place,
                          struct bgp_list_entry rule, bool remove);
/* The same for a whole list. */
const char *bgp_list_delete(struct rd_nb_txn *txn, const struct bgp_place *list);

#endif
