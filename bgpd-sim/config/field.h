/* Bindings between an entry's leaves and the members of a settings structure. */
#ifndef BGP_CONFIG_FIELD_H
#define BGP_CONFIG_FIELD_H

#include "bgpd-sim/config/model.h"

/* `below` is "" or a family's container. `defaults` is a structure like `settings`; NULL is all
 * zeroes. */

/* Sets a leaf for each member that differs from its default. */
void bgp_fields_to_entry(const struct bgp_field *fields, const void *settings, const void *defaults,
                         struct rd_nb_entry *entry, const char *below);
/* Sets each member from its leaf or its default. Text points into the entry. */
void bgp_fields_from_entry(const struct bgp_field *fields, void *settings, const void *defaults,
                           const struct rd_nb_entry *entry, const char *below);

/* The field of this leaf, or NULL. */
const struct bgp_field *bgp_field_find(const struct bgp_field *fields, const char *leaf);
/* The value of a `remote-as` leaf, which may be NULL. */
struct bgp_remote_as bgp_remote_as_parse(const char *value);

#define BGP_LEAF_TEXT 64
char *bgp_leaf_path(char path[BGP_LEAF_TEXT], const char *below, const char *leaf);
/* The two joined, as text that lives until the end of the enclosing block. */
#define bgp_leaf(below, leaf) bgp_leaf_path((char[BGP_LEAF_TEXT]){0}, below, leaf)

/* Sets a counter such as "state/ipv4-paths". */
void bgp_set_family_state(struct rd_nb_entry *entry, enum bgp_family family, const char *leaf,
                          uint64_t value);

/* Whether the leaf is set to exactly this. */
bool bgp_leaf_is(const struct rd_nb_entry *entry, const char *leaf, const char *value);
/* A leaf as a number; 0 if it is not set, or is no number. */
uint32_t bgp_leaf_number(const struct rd_nb_entry *entry, const char *leaf);
/* The index of `name` among `count` names, of which some may be NULL; `count` if it is absent. */
unsigned bgp_name_index(const char *const *names, unsigned count, const char *name);

#endif
