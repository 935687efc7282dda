/*
 * A trie that takes six bits a step, with bitmaps in place of empty pointers, so that an IPv4 /24
 * is four nodes down. A node holds the rules of the prefixes that end within its six bits. Each of
 * those prefixes has a slot, numbered as in a binary heap: a one, followed by the prefix's bits.
 */
#include "bgpd-sim/policy/prefix_index.h"

#include <string.h>

#include <rondo/base/mem.h>

#define STRIDE 6

struct bgp_prefix_rules {
    uint32_t count;
    struct bgp_prefix_rule at[]; /* by slot, then by number */
};

RD_MTYPE(index_memory, "bgpd", "Prefix list index");

/* The bits of the address from `depth` on, for one step. */
static unsigned step_bits(const struct rd_addr *addr, unsigned depth)
{
    unsigned byte = depth / 8;
    unsigned pair = addr->bytes[byte] << 8 | (byte < 15 ? addr->bytes[byte + 1] : 0);

    return pair >> (16 - STRIDE - depth % 8) & ((1 << STRIDE) - 1);
}

static unsigned slot_for(unsigned bits, unsigned length)
{
    return (1 << STRIDE | bits) >> (STRIDE - length);
}

/* Unless it is told that the processor has the instruction, the compiler would call a function. */
static inline unsigned count_bits(uint64_t bits)
{
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

static inline unsigned children_before(const struct bgp_prefix_index *node, unsigned bits)
{
    return count_bits(node->child_bits & (((uint64_t)1 << bits) - 1));
}

static inline struct bgp_prefix_index *child_for(const struct bgp_prefix_index *node, unsigned bits)
{
    return node->child_bits >> bits & 1 ? &node->children[children_before(node, bits)] : NULL;
}

/* Where the rule is, or would go. */
static size_t rule_position(const struct bgp_prefix_rules *rules, unsigned slot, uint32_t seq)
{
    size_t low = 0, high = rules->count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct bgp_prefix_rule *rule = &rules->at[middle];

        if (rule->slot < slot || (rule->slot == slot && rule->seq < seq))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool has_slot(const struct bgp_prefix_rules *rules, size_t position, unsigned slot)
{
    return position < rules->count && rules->at[position].slot == slot;
}

static struct bgp_prefix_rule *find_rule(const struct bgp_prefix_index *node, unsigned slot,
                                         uint32_t seq)
{
    if (!node->rules)
        return NULL;

    size_t position = rule_position(node->rules, slot, seq);
    struct bgp_prefix_rule *rule = &node->rules->at[position];

    return has_slot(node->rules, position, slot) && rule->seq == seq ? rule : NULL;
}

static struct bgp_prefix_index *add_child(struct bgp_prefix_index *node, unsigned bits)
{
    size_t count = count_bits(node->child_bits), position = children_before(node, bits);

    node->children = rd_realloc(&index_memory, node->children, (count + 1) * sizeof(*node));
    node->child_bits |= (uint64_t)1 << bits;

    struct bgp_prefix_index *child = &node->children[position];

    memmove(child + 1, child, (count - position) * sizeof(*node));
    *child = (struct bgp_prefix_index){0};
    return child;
}

static void remove_child(struct bgp_prefix_index *node, unsigned bits)
{
    struct bgp_prefix_index *child = child_for(node, bits);

    node->child_bits &= ~((uint64_t)1 << bits);
    memmove(child, child + 1, count_bits(node->child_bits >> bits) * sizeof(*node));
    if (!node->child_bits) {
        rd_free(&index_memory, node->children);
        node->children = NULL;
    }
}

static void add_rule(struct bgp_prefix_index *node, struct bgp_prefix_rule rule)
{
    size_t count = node->rules ? node->rules->count : 0;
    size_t position = count ? rule_position(node->rules, rule.slot, rule.seq) : 0;
    struct bgp_prefix_rules *rules =
        rd_realloc(&index_memory, node->rules, sizeof(*rules) + (count + 1) * sizeof(rule));

    memmove(&rules->at[position + 1], &rules->at[position], (count - position) * sizeof(rule));
    rules->at[position] = rule;
    rules->count = count + 1;
    node->rules = rules;
    node->slot_bits[rule.slot / 64] |= (uint64_t)1 << rule.slot % 64;
}

static void remove_rule(struct bgp_prefix_index *node, unsigned slot, uint32_t seq)
{
    struct bgp_prefix_rule *rule = find_rule(node, slot, seq);
    struct bgp_prefix_rules *rules = node->rules;

    if (!rule)
        return;
    rules->count--;
    memmove(rule, rule + 1, (&rules->at[rules->count] - rule) * sizeof(*rule));
    if (!has_slot(rules, rule_position(rules, slot, 0), slot))
        node->slot_bits[slot / 64] &= ~((uint64_t)1 << slot % 64);
    if (!rules->count) {
        rd_free(&index_memory, rules);
        node->rules = NULL;
    }
}

void bgp_prefix_index_add(struct bgp_prefix_index *index, const struct rd_prefix *prefix,
                          struct bgp_prefix_rule rule)
{
    unsigned depth = 0;

    for (; prefix->length > depth + STRIDE; depth += STRIDE) {
        unsigned bits = step_bits(&prefix->addr, depth);
        struct bgp_prefix_index *child = child_for(index, bits);

        index = child ? child : add_child(index, bits);
    }
    rule.slot = slot_for(step_bits(&prefix->addr, depth), prefix->length - depth);
    add_rule(index, rule);
}

static void remove_below(struct bgp_prefix_index *node, unsigned depth,
                         const struct rd_prefix *prefix, uint32_t seq)
{
    unsigned bits = step_bits(&prefix->addr, depth);
    struct bgp_prefix_index *child = child_for(node, bits);

    if (prefix->length <= depth + STRIDE) {
        remove_rule(node, slot_for(bits, prefix->length - depth), seq);
    } else if (child) {
        remove_below(child, depth + STRIDE, prefix, seq);
        if (!child->rules && !child->children)
            remove_child(node, bits);
    }
}

void bgp_prefix_index_remove(struct bgp_prefix_index *index, const struct rd_prefix *prefix,
                             uint32_t seq)
{
    remove_below(index, 0, prefix, seq);
}

void bgp_prefix_index_clear(struct bgp_prefix_index *index)
{
    for (unsigned i = count_bits(index->child_bits); i > 0; i--)
        bgp_prefix_index_clear(&index->children[i - 1]);
    rd_free(&index_memory, index->children);
    rd_free(&index_memory, index->rules);
    *index = (struct bgp_prefix_index){0};
}

struct bgp_prefix_rule *bgp_prefix_index_find(const struct bgp_prefix_index *index,
                                              const struct rd_prefix *prefix, uint32_t seq)
{
    unsigned depth = 0;

    for (; index && prefix->length > depth + STRIDE; depth += STRIDE)
        index = child_for(index, step_bits(&prefix->addr, depth));
    if (!index)
        return NULL;
    return find_rule(index, slot_for(step_bits(&prefix->addr, depth), prefix->length - depth), seq);
}

void bgp_prefix_index_prefetch(const struct bgp_prefix_index *index, const struct rd_prefix *route)
{
    for (unsigned passed = 0; index && route->length > passed + STRIDE; passed += STRIDE) {
        __builtin_prefetch(index->rules);
        index = child_for(index, step_bits(&route->addr, passed));
    }
    __builtin_prefetch(index);
    __asm__ volatile("" : : "r"(index)); /* or GCC deletes the loop */
}

struct search {
    const struct rd_prefix *route;
    struct bgp_prefix_rule *best;
};

static void try_slot(struct search *search, struct bgp_prefix_rules *rules, unsigned slot)
{
    unsigned length = search->route->length;

    for (size_t i = rule_position(rules, slot, 0); has_slot(rules, i, slot); i++) {
        struct bgp_prefix_rule *rule = &rules->at[i];

        if (search->best && search->best->seq < rule->seq)
            return;
        if (length >= rule->min_length && length <= rule->max_length) {
            search->best = rule;
            return;
        }
    }
}

/* Tries `slot` and those above it. A mask picks them out, as a test for each would mispredict. */
static void try_node(struct search *search, const struct bgp_prefix_index *node, unsigned slot)
{
    uint64_t above = 0;

    __builtin_prefetch(node->rules);
#pragma GCC unroll 6
    for (unsigned up = 1; up <= STRIDE; up++)
        above |= (uint64_t)1 << (slot >> up);
    for (above &= node->slot_bits[0]; above; above &= above - 1)
        try_slot(search, node->rules, __builtin_ctzll(above));
    if (node->slot_bits[slot / 64] >> slot % 64 & 1)
        try_slot(search, node->rules, slot);
}

struct bgp_prefix_rule *bgp_prefix_index_match(const struct bgp_prefix_index *index,
                                               const struct rd_prefix *route, unsigned depth)
{
    struct search search = {route, NULL};

    for (unsigned passed = 0; index; passed += STRIDE) {
        unsigned bits = step_bits(&route->addr, passed);
        unsigned slot = slot_for(bits, RD_MIN(depth - passed, STRIDE));
        const struct bgp_prefix_index *child =
            depth > passed + STRIDE ? child_for(index, bits) : NULL;

        __builtin_prefetch(child);
        if (index->rules)
            try_node(&search, index, slot);
        index = child;
    }
    return search.best;
}
