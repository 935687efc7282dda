#include "bgpd-sim/rib/out/records.h"

#include <string.h>

/* The number that stands for no column: the record is in the group's own tree. */
#define OWN BGP_COLUMNS

RD_MTYPE(record_memory, "bgpd", "Advertisements");

struct __attribute__((packed)) record {
    struct bgp_attrs *attrs; /* one reference for all its groups */
    uint16_t groups;
};

/* One word of a column. It has a record for each bit of `filled`, in order. */
struct bgp_column {
    uint64_t filled;
    uint8_t count, capacity;
    struct record records[];
};

struct bgp_variants {
    struct bgp_idset column_bits[BGP_COLUMN_BITS];
    struct rd_btree own; /* slot to attributes */
};

static uint64_t key_of(const struct bgp_recorder *recorder, unsigned number)
{
    return (uint64_t)recorder->records->by_path << 63 |
           (uint64_t)recorder->index << BGP_COLUMN_BITS | number;
}

static struct bgp_variants *variants_of(struct bgp_records *records)
{
    return records->variants
               ?: (records->variants = rd_zalloc(&record_memory, sizeof(*records->variants)));
}

static void store_word(struct bgp_recorder *recorder)
{
    struct bgp_records *records = recorder->records;
    bool varied = false;

    if (!recorder->altered)
        return;
    recorder->altered = false;
    bgp_dense_set_word(&records->present, recorder->index, recorder->present);
    for (int i = 0; i < BGP_COLUMN_BITS; i++) {
        if (!records->variants && !recorder->column_bits[i])
            continue;
        struct bgp_idset *set = &variants_of(records)->column_bits[i];

        bgp_idset_set_word(set, recorder->index, recorder->column_bits[i]);
        varied |= !bgp_idset_empty(set);
    }
    if (records->variants && !varied) {
        rd_free(&record_memory, records->variants);
        records->variants = NULL;
    }
}

static void load_word(struct bgp_recorder *recorder, uint32_t index)
{
    const struct rd_btree *tree = &recorder->table->advertised;
    const struct bgp_variants *variants;
    struct rd_btree_cursor cursor;

    store_word(recorder);
    variants = recorder->records->variants;
    recorder->index = index;
    recorder->present = bgp_dense_word(&recorder->records->present, index);
    for (int i = 0; i < BGP_COLUMN_BITS; i++)
        recorder->column_bits[i] = variants ? bgp_idset_word(&variants->column_bits[i], index) : 0;
    memset(recorder->columns, 0, sizeof(recorder->columns));
    recorder->column_limit = 0;

    uint64_t first = key_of(recorder, 0);

    for (bool more = rd_btree_seek(tree, &first, &cursor); more && *cursor.key < first + OWN;
         more = rd_btree_next(tree, &cursor)) {
        recorder->column_limit = *cursor.key - first + 1;
        recorder->columns[recorder->column_limit - 1] = cursor.value->pointer;
    }
}

void bgp_recorder_open(struct bgp_recorder *recorder, struct bgp_table *table,
                       struct bgp_records *records)
{
    recorder->table = table;
    recorder->records = records;
    recorder->index = BGP_NO_ID;
    recorder->altered = false;
}

void bgp_recorder_close(struct bgp_recorder *recorder)
{
    store_word(recorder);
}

static inline unsigned position(const struct bgp_column *column, unsigned bit)
{
    uint64_t below = (1ULL << bit) - 1;

    /* Most words have no gaps. */
    return ~column->filled & below ? __builtin_popcountll(column->filled & below) : (int)bit;
}

static inline struct record *record_at(struct bgp_column *column, unsigned bit)
{
    return column && column->filled >> bit & 1 ? &column->records[position(column, bit)] : NULL;
}

static inline unsigned column_number(const struct bgp_recorder *recorder, unsigned bit)
{
    unsigned number = 0;

    for (int i = 0; i < BGP_COLUMN_BITS; i++)
        number |= (recorder->column_bits[i] >> bit & 1) << i;
    return number;
}

/* Changes the slot's number from or to 0. */
static inline void toggle_number(struct bgp_recorder *recorder, unsigned bit, unsigned number)
{
    for (int i = 0; number; i++, number >>= 1)
        recorder->column_bits[i] ^= (uint64_t)(number & 1) << bit;
}

static void add_record(struct bgp_recorder *recorder, unsigned number, unsigned bit,
                       struct bgp_attrs *attrs)
{
    struct bgp_column *column = recorder->columns[number];

    if (!column || column->count == column->capacity) {
        unsigned count = column ? column->count : 0;
        unsigned capacity = count ? count + RD_MIN(3 * count, 16U) : 1;
        uint64_t filled = column ? column->filled : 0;

        capacity = RD_MIN(capacity, 64U);
        column = recorder->columns[number] =
            rd_realloc(&record_memory, column, sizeof(*column) + capacity * sizeof(struct record));
        column->filled = filled;
        column->count = count;
        column->capacity = capacity;
        rd_btree_insert(&recorder->table->advertised, &(uint64_t){key_of(recorder, number)})
            ->pointer = column;
        recorder->column_limit = RD_MAX(recorder->column_limit, number + 1);
    }
    unsigned at = position(column, bit);

    if (at < column->count)
        memmove(&column->records[at + 1], &column->records[at],
                (column->count - at) * sizeof(struct record));
    column->records[at] = (struct record){bgp_attrs_hold(attrs), 1};
    column->filled |= 1ULL << bit;
    column->count++;
}

static void leave_record(struct bgp_recorder *recorder, unsigned number, unsigned bit)
{
    struct bgp_column *column = recorder->columns[number];
    unsigned at = position(column, bit);

    if (--column->records[at].groups)
        return;
    bgp_attrs_release(recorder->table->router->shared, column->records[at].attrs);
    column->filled &= ~(1ULL << bit);
    memmove(&column->records[at], &column->records[at + 1],
            (--column->count - at) * sizeof(struct record));
    if (column->count)
        return;
    rd_btree_remove(&recorder->table->advertised, &(uint64_t){key_of(recorder, number)}, NULL);
    rd_free(&record_memory, column);
    recorder->columns[number] = NULL;
}

static void forget(struct bgp_recorder *recorder, uint32_t slot)
{
    unsigned bit = slot % 64, number = column_number(recorder, bit);
    union rd_btree_value own;

    toggle_number(recorder, bit, number);
    if (number != OWN) {
        leave_record(recorder, number, bit);
        return;
    }
    rd_btree_remove(&recorder->records->variants->own, &(uint64_t){slot}, &own);
    bgp_attrs_release(recorder->table->router->shared, own.pointer);
}

/* Returns the column's number. */
static inline unsigned record(struct bgp_recorder *recorder, uint32_t slot, struct bgp_attrs *attrs)
{
    unsigned bit = slot % 64, vacant = recorder->column_limit;

    for (unsigned number = 0; number < recorder->column_limit; number++) {
        struct record *found = record_at(recorder->columns[number], bit);

        if (!found) {
            vacant = RD_MIN(vacant, number);
        } else if (found->attrs == attrs && found->groups < UINT16_MAX) {
            found->groups++;
            return number;
        }
    }
    if (vacant == OWN)
        rd_btree_insert(&variants_of(recorder->records)->own, &(uint64_t){slot})->pointer =
            bgp_attrs_hold(attrs);
    else
        add_record(recorder, vacant, bit, attrs);
    return vacant;
}

struct bgp_attrs *bgp_recorder_get(struct bgp_recorder *recorder, uint32_t slot)
{
    unsigned bit = slot % 64;

    if (recorder->index != slot / 64)
        load_word(recorder, slot / 64);
    if (!(recorder->present >> bit & 1))
        return NULL;

    unsigned number = column_number(recorder, bit);

    return number == OWN
               ? rd_btree_find(&recorder->records->variants->own, &(uint64_t){slot})->pointer
               : recorder->columns[number]->records[position(recorder->columns[number], bit)].attrs;
}

enum bgp_record_change bgp_recorder_set(struct bgp_recorder *recorder, uint32_t slot,
                                        struct bgp_attrs *attrs)
{
    if (!attrs && !recorder->records->count)
        return BGP_RECORD_SAME;

    const struct bgp_attrs *old = bgp_recorder_get(recorder, slot);

    if (old == attrs)
        return BGP_RECORD_SAME;
    recorder->altered = true;
    if (old)
        forget(recorder, slot);
    if (attrs)
        toggle_number(recorder, slot % 64, record(recorder, slot, attrs));
    if (old && attrs)
        return BGP_RECORD_REPLACED;
    recorder->present ^= 1ULL << slot % 64;
    recorder->records->count += attrs ? 1 : -1;
    return attrs ? BGP_RECORD_ADDED : BGP_RECORD_REMOVED;
}
