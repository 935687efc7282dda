/* Dense numbers for (dest, path identifier) pairs, so that add-path can use sets of ids too. */
#ifndef BGP_RIB_OUT_SLOTS_H
#define BGP_RIB_OUT_SLOTS_H

#include "bgpd-sim/rib/table/state.h"

struct bgp_slot_key {
    uint32_t dest;
    uint16_t tx_id;
};

/* BGP_NO_ID if the pair has no slot. */
uint32_t bgp_slot_find(const struct bgp_table *table, struct bgp_slot_key key);
/* A new slot must be held at once. It holds its dest. */
uint32_t bgp_slot_find_or_add(struct bgp_table *table, struct bgp_slot_key key);
/* Moves `key` to its dest's first slot with that identifier or a higher one; else BGP_NO_ID. */
uint32_t bgp_slot_seek(const struct bgp_table *table, struct bgp_slot_key *key);
struct bgp_slot_key bgp_slot_key(const struct bgp_table *table, uint32_t slot);
void bgp_slot_hold(struct bgp_table *table, uint32_t slot);
void bgp_slot_release(struct bgp_table *table, uint32_t slot);

/* Lets go of a dest that a group or a slot held. */
void bgp_dest_release(struct bgp_table *table, uint32_t id);

#endif
