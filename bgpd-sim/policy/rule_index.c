#include "bgpd-sim/policy/rule_index.h"

#include <string.h>
#include <xxhash.h>

/* Of a longer literal only the end is used. */
#define LONGEST_LITERAL 64
/* Each character up to this many is taken to halve the share of routes that have a literal. */
#define RARE_LITERAL 8
#define MOST_COUNTED 256

uint32_t bgp_rule_key(unsigned domain, const void *bytes, size_t size)
{
    return (uint32_t)XXH3_64bits_withSeed(bytes, size, domain) ?: BGP_ANY_KEY + 1;
}

static bool seek(const struct bgp_rule_index *index, uint32_t key, uint32_t seq,
                 struct rd_btree_cursor *at)
{
    return rd_btree_seek(&index->filed, &(uint64_t){(uint64_t)key << 32 | seq}, at) &&
           *at->key >> 32 == key;
}

static bool advance(const struct bgp_rule_index *index, struct rd_btree_cursor *at)
{
    uint64_t key = *at->key >> 32;

    return rd_btree_next(&index->filed, at) && *at->key >> 32 == key;
}

unsigned bgp_rule_index_load(const struct bgp_rule_index *index, uint32_t key)
{
    struct rd_btree_cursor at;
    unsigned count = 0;

    for (bool more = seek(index, key, 0, &at); more && count < MOST_COUNTED;
         more = advance(index, &at))
        count++;
    return count;
}

struct filing {
    const struct bgp_rule_index *index;
    unsigned domain;
};

static const char *used_part(const char *literal, size_t *size)
{
    size_t whole = strlen(literal);

    *size = RD_MIN(whole, LONGEST_LITERAL);
    return literal + whole - *size;
}

/* A literal that other rules share tells them apart less well than a shorter one of its own. */
static unsigned cost_of(const char *literal, const void *context)
{
    const struct filing *filing = context;
    size_t size;

    literal = used_part(literal, &size);
    return (1 + bgp_rule_index_load(filing->index, bgp_rule_key(filing->domain, literal, size)))
           << (RARE_LITERAL - RD_MIN(size, RARE_LITERAL));
}

bool bgp_rule_index_pattern_keys(struct bgp_rule_index *index, unsigned domain, const char *pattern,
                                 struct rd_buf *keys)
{
    struct rd_buf literals =
        bgp_required_literals(pattern, cost_of, &(struct filing){index, domain});
    bool any = literals.size > 0;

    for (size_t at = 0, size; at < literals.size; at += strlen((char *)literals.data + at) + 1) {
        const char *literal = used_part((char *)literals.data + at, &size);
        uint32_t key = bgp_rule_key(domain, literal, size);

        index->lengths[literal[0] == BGP_BOUNDARY][literal[size - 1] == BGP_BOUNDARY] |=
            1ULL << (size - 1);
        rd_buf_append(keys, &key, sizeof(key));
    }
    rd_buf_free(&literals);
    return any;
}

static uint64_t place_of(const struct rd_buf *keys, size_t i, uint32_t seq)
{
    return (uint64_t)((const uint32_t *)keys->data)[i] << 32 | seq;
}

void bgp_rule_index_add(struct bgp_rule_index *index, const struct rd_buf *keys, uint32_t seq,
                        void *rule)
{
    for (size_t i = 0; i < keys->size / sizeof(uint32_t); i++)
        rd_btree_insert(&index->filed, &(uint64_t){place_of(keys, i, seq)})->pointer = rule;
}

void bgp_rule_index_remove(struct bgp_rule_index *index, const struct rd_buf *keys, uint32_t seq)
{
    for (size_t i = 0; i < keys->size / sizeof(uint32_t); i++)
        rd_btree_remove(&index->filed, &(uint64_t){place_of(keys, i, seq)}, NULL);
}

void bgp_rule_index_clear(struct bgp_rule_index *index)
{
    rd_btree_clear(&index->filed);
    rd_buf_free(&index->cursors);
    rd_buf_free(&index->text);
    *index = (struct bgp_rule_index){0};
}

void bgp_rule_search_begin(struct bgp_rule_index *index)
{
    rd_buf_clear(&index->cursors);
    bgp_rule_search_key(index, BGP_ANY_KEY);
}

void bgp_rule_search_key(struct bgp_rule_index *index, uint32_t key)
{
    const struct rd_btree_cursor *cursors = (const void *)index->cursors.data;
    struct rd_btree_cursor at;

    if (!seek(index, key, 0, &at))
        return;
    for (size_t i = 0; i < index->cursors.size / sizeof(at); i++)
        if (cursors[i].key == at.key)
            return;
    rd_buf_append(&index->cursors, &at, sizeof(at));
}

void bgp_rule_search_values(struct bgp_rule_index *index, unsigned domain, const uint8_t *values,
                            size_t size, size_t width)
{
    for (size_t at = 0; at < size; at += width)
        bgp_rule_search_key(index, bgp_rule_key(domain, values + at, width));
}

void bgp_rule_search_text(struct bgp_rule_index *index, unsigned domain, const struct rd_buf *text)
{
    bgp_mark_boundaries(&index->text, text);

    const uint8_t *end = index->text.data + index->text.size;

    for (const uint8_t *start = index->text.data; start < end; start++) {
        const uint64_t *lengths = index->lengths[*start == BGP_BOUNDARY];

        for (uint64_t rest = lengths[0] | lengths[1]; rest; rest &= rest - 1) {
            int last = __builtin_ctzll(rest);

            if (last >= end - start)
                break;
            if (lengths[start[last] == BGP_BOUNDARY] >> last & 1)
                bgp_rule_search_key(index, bgp_rule_key(domain, start, last + 1));
        }
    }
}

void *bgp_rule_search_next(struct bgp_rule_index *index, uint64_t *seq)
{
    struct rd_btree_cursor *cursors = (void *)index->cursors.data, *first = NULL;
    size_t count = *seq > UINT32_MAX ? 0 : index->cursors.size / sizeof(*cursors);

    for (size_t i = 0; i < count;) {
        struct rd_btree_cursor *at = &cursors[i];
        bool more = (uint32_t)*at->key >= *seq || advance(index, at);

        if (more && (uint32_t)*at->key < *seq)
            more = seek(index, *at->key >> 32, *seq, at);
        if (!more) {
            *at = cursors[--count];
            continue;
        }
        if (!first || (uint32_t)*at->key < (uint32_t)*first->key)
            first = at;
        i++;
    }
    index->cursors.size = count * sizeof(*cursors);
    if (!first)
        return NULL;
    *seq = (uint32_t)*first->key;
    return first->value->pointer;
}
