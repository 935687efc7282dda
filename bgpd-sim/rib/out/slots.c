#include "bgpd-sim/rib/out/slots.h"

/* A slot's record is its packed key, with the number of holds above it. */
#define KEY_BITS 48
#define ONE_HOLD (1ULL << KEY_BITS)

RD_MTYPE(slots_memory, "bgpd", "Add-path slots");

struct bgp_slots {
    struct rd_btree by_key; /* to slot + 1 */
    struct rd_btree records;
    struct bgp_idset free;
    uint32_t limit;
};

static uint64_t pack(struct bgp_slot_key key)
{
    return (uint64_t)key.dest << 16 | key.tx_id;
}

static struct bgp_slot_key unpack(uint64_t packed)
{
    return (struct bgp_slot_key){(uint32_t)(packed >> 16), (uint16_t)packed};
}

static uint64_t *record_of(const struct bgp_table *table, uint64_t slot)
{
    return &rd_btree_find(&table->slots->records, &slot)->number;
}

uint32_t bgp_slot_seek(const struct bgp_table *table, struct bgp_slot_key *key)
{
    uint64_t packed = pack(*key);
    struct rd_btree_cursor cursor;

    if (!table->slots || !rd_btree_seek(&table->slots->by_key, &packed, &cursor) ||
        unpack(*cursor.key).dest != key->dest)
        return BGP_NO_ID;
    *key = unpack(*cursor.key);
    return cursor.value->number - 1;
}

uint32_t bgp_slot_find(const struct bgp_table *table, struct bgp_slot_key key)
{
    struct bgp_slot_key found = key;
    uint32_t slot = bgp_slot_seek(table, &found);

    return found.tx_id == key.tx_id ? slot : BGP_NO_ID;
}

uint32_t bgp_slot_find_or_add(struct bgp_table *table, struct bgp_slot_key key)
{
    struct bgp_slots *slots =
        table->slots ?: (table->slots = rd_zalloc(&slots_memory, sizeof(*slots)));
    uint64_t packed = pack(key);
    union rd_btree_value *value = rd_btree_insert(&slots->by_key, &packed);
    uint32_t slot = 0;

    if (value->number)
        return value->number - 1;
    if (bgp_idset_next(&slots->free, &slot))
        bgp_idset_remove(&slots->free, slot);
    else
        slot = slots->limit++;
    value->number = slot + 1;
    rd_btree_insert(&slots->records, &(uint64_t){slot})->number = packed;
    bgp_table_dest(table, key.dest)->holds++;
    return slot;
}

struct bgp_slot_key bgp_slot_key(const struct bgp_table *table, uint32_t slot)
{
    return unpack(*record_of(table, slot));
}

void bgp_slot_hold(struct bgp_table *table, uint32_t slot)
{
    *record_of(table, slot) += ONE_HOLD;
}

void bgp_slot_release(struct bgp_table *table, uint32_t slot)
{
    struct bgp_slots *slots = table->slots;
    uint64_t packed = *record_of(table, slot) -= ONE_HOLD;

    if (packed >= ONE_HOLD)
        return;
    rd_btree_remove(&slots->by_key, &packed, NULL);
    rd_btree_remove(&slots->records, &(uint64_t){slot}, NULL);
    bgp_idset_add(&slots->free, slot);
    if (!slots->records.count) {
        bgp_idset_clear(&slots->free);
        rd_free(&slots_memory, slots);
        table->slots = NULL;
    }
    bgp_dest_release(table, unpack(packed).dest);
}

void bgp_dest_release(struct bgp_table *table, uint32_t id)
{
    bgp_table_dest(table, id)->holds--;
    bgp_table_trim(table, id);
}
