#include "bgpd-sim/rib/table/idset.h"

#include <rondo/base/mem.h>

RD_MTYPE(idset_memory, "bgpd", "Prefix sets");

/*
 * Ids mostly come in runs, so the word last used is remembered. No stored word is empty. Until
 * there is a second word the tree is empty, and the remembered one is `lone`.
 */
struct bgp_idset_rest {
    struct rd_btree words;
    uint64_t recent_index;
    union rd_btree_value *recent; /* NULL: that word is empty */
    union rd_btree_value lone;
};

static union rd_btree_value *find_word(struct bgp_idset_rest *rest, uint64_t index)
{
    if (rest->recent_index == index)
        return rest->recent;
    if (!rest->words.count)
        return NULL;
    rest->recent_index = index;
    return rest->recent = rd_btree_find(&rest->words, &index);
}

static uint64_t *word_to_fill(struct bgp_idset *set, uint64_t index)
{
    struct bgp_idset_rest *rest = set->rest;

    if (!index)
        return &set->first;
    if (!rest) {
        rest = set->rest = rd_alloc(&idset_memory, sizeof(*rest));
        *rest = (struct bgp_idset_rest){.recent_index = index, .recent = &rest->lone};
    } else if (rest->recent_index != index || !rest->recent) {
        if (!rest->words.count)
            *rd_btree_insert(&rest->words, &rest->recent_index) = rest->lone;
        rest->recent_index = index;
        rest->recent = rd_btree_insert(&rest->words, &index);
    }
    return &rest->recent->number;
}

static void empty_word(struct bgp_idset *set, uint64_t index)
{
    struct bgp_idset_rest *rest = set->rest;

    if (rest->words.count ? !rd_btree_remove(&rest->words, &index, NULL)
                          : rest->recent_index != index)
        return;
    rest->recent_index = index;
    rest->recent = NULL;
    if (!rest->words.count) {
        rd_free(&idset_memory, rest);
        set->rest = NULL;
    }
}

uint64_t bgp_idset_word(const struct bgp_idset *set, uint32_t index)
{
    if (!index)
        return set->first;
    union rd_btree_value *word = set->rest ? find_word(set->rest, index) : NULL;

    return word ? word->number : 0;
}

void bgp_idset_set_word(struct bgp_idset *set, uint32_t index, uint64_t bits)
{
    if (bits || !index)
        *word_to_fill(set, index) = bits;
    else if (set->rest)
        empty_word(set, index);
}

uint64_t bgp_idset_next_word(const struct bgp_idset *set, uint32_t *index)
{
    struct bgp_idset_rest *rest = set->rest;
    struct rd_btree_cursor cursor;
    uint64_t key = *index;

    if (!key && set->first)
        return set->first;
    if (rest && rest->recent &&
        (rest->words.count ? rest->recent_index == key : rest->recent_index >= key)) {
        *index = rest->recent_index;
        return rest->recent->number;
    }
    if (!rest || !rd_btree_seek(&rest->words, &key, &cursor))
        return 0;
    rest->recent_index = *index = *cursor.key;
    rest->recent = cursor.value;
    return cursor.value->number;
}

bool bgp_idset_add(struct bgp_idset *set, uint32_t id)
{
    uint64_t *word = word_to_fill(set, id / 64), old = *word;

    *word |= 1ULL << id % 64;
    return *word != old;
}

bool bgp_idset_remove(struct bgp_idset *set, uint32_t id)
{
    uint64_t word = bgp_idset_word(set, id / 64), bit = 1ULL << id % 64;

    if (word & bit)
        bgp_idset_set_word(set, id / 64, word & ~bit);
    return word & bit;
}

bool bgp_idset_next(const struct bgp_idset *set, uint32_t *id)
{
    uint32_t index = *id / 64;
    uint64_t word = bgp_idset_word(set, index) & UINT64_MAX << *id % 64;

    if (!word) {
        index++;
        word = bgp_idset_next_word(set, &index);
    }
    if (word)
        *id = index * 64 + __builtin_ctzll(word);
    return word;
}

void bgp_idset_add_all(struct bgp_idset *set, const struct bgp_idset *other)
{
    struct rd_btree_cursor cursor;

    set->first |= other->first;
    if (!other->rest)
        return;
    if (!other->rest->words.count)
        *word_to_fill(set, other->rest->recent_index) |= other->rest->lone.number;
    for (bool more = rd_btree_seek(&other->rest->words, NULL, &cursor); more;
         more = rd_btree_next(&other->rest->words, &cursor))
        *word_to_fill(set, *cursor.key) |= cursor.value->number;
}

size_t bgp_idset_count(const struct bgp_idset *set)
{
    struct rd_btree_cursor cursor;
    size_t count = __builtin_popcountll(set->first);

    if (!set->rest)
        return count;
    if (!set->rest->words.count)
        return count + __builtin_popcountll(set->rest->lone.number);
    for (bool more = rd_btree_seek(&set->rest->words, NULL, &cursor); more;
         more = rd_btree_next(&set->rest->words, &cursor))
        count += __builtin_popcountll(cursor.value->number);
    return count;
}

void bgp_idset_clear(struct bgp_idset *set)
{
    if (set->rest) {
        rd_btree_clear(&set->rest->words);
        rd_free(&idset_memory, set->rest);
    }
    *set = (struct bgp_idset){0};
}
