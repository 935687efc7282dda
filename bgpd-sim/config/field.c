#include "bgpd-sim/config/field.h"

#include <stdlib.h>
#include <string.h>

#include <rondo/base/log.h>

/* As large as the largest member. */
static const union {
    const char *text;
    struct rd_prefix prefix;
    struct bgp_optional optional;
} zeroes;

const char *bgp_below(enum bgp_family family)
{
    return family == BGP_IPV6 ? "ipv6-unicast/" : "ipv4-unicast/";
}

char *bgp_leaf_path(char path[BGP_LEAF_TEXT], const char *below, const char *leaf)
{
    size_t start = strlen(below), rest = strlen(leaf) + 1;
    rd_assert(start + rest <= BGP_LEAF_TEXT);
    memcpy(mempcpy(path, below, start), leaf, rest);
    return path;
}

void bgp_set_family_state(struct rd_nb_entry *entry, enum bgp_family family, const char *leaf,
                          uint64_t value)
{
    rd_nb_set_number(entry, bgp_leaf(family == BGP_IPV6 ? "state/ipv6-" : "state/ipv4-", leaf),
                     value);
}

bool bgp_leaf_is(const struct rd_nb_entry *entry, const char *leaf, const char *value)
{
    const char *actual = rd_nb_get(entry, leaf);
    return actual && !strcmp(actual, value);
}

uint32_t bgp_leaf_number(const struct rd_nb_entry *entry, const char *leaf)
{
    const char *value = rd_nb_get(entry, leaf);
    return value ? strtoul(value, NULL, 10) : 0;
}

unsigned bgp_name_index(const char *const *names, unsigned count, const char *name)
{
    for (unsigned i = 0; name && i < count; i++)
        if (names[i] && !strcmp(names[i], name))
            return i;
    return count;
}

static const void *default_of(const struct bgp_field *field, const void *defaults)
{
    return defaults ? (const char *)defaults + field->offset : (const void *)&zeroes;
}

static uint32_t load_number(const void *member, unsigned size)
{
    return size == 1   ? *(const uint8_t *)member
           : size == 2 ? *(const uint16_t *)member
                       : *(const uint32_t *)member;
}

static void store_number(void *member, unsigned size, uint32_t number)
{
    if (size == 1)
        *(uint8_t *)member = number;
    else if (size == 2)
        *(uint16_t *)member = number;
    else
        *(uint32_t *)member = number;
}

static void set_leaf(const struct bgp_field *field, const void *member, struct rd_nb_entry *entry,
                     const char *leaf)
{
    const struct bgp_optional *optional = member;
    struct rd_addr dotted;
    switch ((enum bgp_field_kind)field->kind) {
    case BGP_FIELD_BOOL:
        rd_nb_set(entry, leaf, *(const bool *)member ? "true" : "false");
        break;
    case BGP_FIELD_SWITCH:
        rd_nb_set(entry, leaf, *(const uint8_t *)member == BGP_ON ? "true" : "false");
        break;
    case BGP_FIELD_NUMBER:
        rd_nb_set_number(entry, leaf, load_number(member, field->size));
        break;
    case BGP_FIELD_OPTIONAL:
        if (optional->set)
            rd_nb_set_number(entry, leaf, optional->value);
        break;
    case BGP_FIELD_TEXT:
        rd_nb_set(entry, leaf, *(const char *const *)member);
        break;
    case BGP_FIELD_ADDRESS:
        rd_nb_set(entry, leaf, rd_addr_text(member));
        break;
    case BGP_FIELD_PREFIX:
        rd_nb_set(entry, leaf, rd_prefix_text(member));
        break;
    case BGP_FIELD_DOTTED:
        dotted = rd_addr_ipv4(*(const uint32_t *)member);
        rd_nb_set(entry, leaf, rd_addr_text(&dotted));
        break;
    }
}

void bgp_fields_to_entry(const struct bgp_field *fields, const void *settings, const void *defaults,
                         struct rd_nb_entry *entry, const char *below)
{
    char leaf[BGP_LEAF_TEXT];
    for (const struct bgp_field *field = fields; field->leaf; field++) {
        const void *member = (const char *)settings + field->offset;
        if (memcmp(member, default_of(field, defaults), field->size) != 0)
            set_leaf(field, member, entry, bgp_leaf_path(leaf, below, field->leaf));
    }
}

static void set_member(const struct bgp_field *field, void *member, const char *value)
{
    struct bgp_optional *optional = member;
    struct rd_addr dotted = {0};
    switch ((enum bgp_field_kind)field->kind) {
    case BGP_FIELD_BOOL:
        *(bool *)member = !strcmp(value, "true");
        break;
    case BGP_FIELD_SWITCH:
        *(uint8_t *)member = strcmp(value, "true") ? BGP_OFF : BGP_ON;
        break;
    case BGP_FIELD_NUMBER:
        store_number(member, field->size, strtoul(value, NULL, 10));
        break;
    case BGP_FIELD_OPTIONAL:
        optional->set = true;
        optional->value = strtoul(value, NULL, 10);
        break;
    case BGP_FIELD_TEXT:
        *(const char **)member = value;
        break;
    case BGP_FIELD_ADDRESS:
        rd_addr_parse(value, member);
        break;
    case BGP_FIELD_PREFIX:
        rd_prefix_parse(value, member);
        break;
    case BGP_FIELD_DOTTED:
        rd_addr_parse(value, &dotted);
        *(uint32_t *)member = rd_addr_number(&dotted);
        break;
    }
}

void bgp_fields_from_entry(const struct bgp_field *fields, void *settings, const void *defaults,
                           const struct rd_nb_entry *entry, const char *below)
{
    for (const struct bgp_field *field = fields; field->leaf; field++)
        memcpy((char *)settings + field->offset, default_of(field, defaults), field->size);
    size_t skip = strlen(below);
    for (struct rd_nb_leaf leaf = {0}; rd_nb_next_leaf(entry, &leaf);) {
        if (strncmp(leaf.name, below, skip) != 0)
            continue;
        const struct bgp_field *field = fields;
        while (field->leaf && strcmp(field->leaf, leaf.name + skip) != 0)
            field++;
        if (field->leaf)
            set_member(field, (char *)settings + field->offset, leaf.value);
    }
}
