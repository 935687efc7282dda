#include "bgpd-sim/config/field.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rondo/base/log.h>

/* As large as the largest member. */
static const union {
    const char *text;
    struct rd_prefix prefix;
    struct bgp_optional optional;
} zeroes;

static const char *const remote_as_kinds[] = {
    [BGP_AS_INTERNAL] = "internal", [BGP_AS_EXTERNAL] = "external", [BGP_AS_AUTO] = "auto"};
static const char *const roles[] = {
    [BGP_ROLE_PROVIDER] = "provider",   [BGP_ROLE_RS_SERVER] = "rs-server",
    [BGP_ROLE_RS_CLIENT] = "rs-client", [BGP_ROLE_CUSTOMER] = "customer",
    [BGP_ROLE_PEER] = "peer",
};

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
    char path[BGP_LEAF_TEXT];
    snprintf(path, sizeof(path), "state/%s-%s", bgp_families[family].word, leaf);
    rd_nb_set_number(entry, path, value);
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

struct bgp_remote_as bgp_remote_as_parse(const char *value)
{
    uint32_t number = value ? strtoul(value, NULL, 10) : 0;
    unsigned kinds = RD_COUNT(remote_as_kinds);
    return (struct bgp_remote_as){
        number ? BGP_AS_NUMBER : bgp_name_index(remote_as_kinds, kinds, value) % kinds, number};
}

const struct bgp_field *bgp_field_find(const struct bgp_field *fields, const char *leaf)
{
    for (; fields->size; fields++)
        if (fields->leaf && !strcmp(fields->leaf, leaf))
            return fields;
    return NULL;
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
    const struct bgp_remote_as *remote_as = member;
    struct rd_addr dotted;
    switch ((enum bgp_field_type)field->type) {
    case BGP_FIELD_BOOL:
        rd_nb_set(entry, leaf, *(const bool *)member ? "true" : "false");
        break;
    case BGP_FIELD_SWITCH:
        rd_nb_set(entry, leaf, *(const uint8_t *)member == BGP_ON ? "true" : "false");
        break;
    case BGP_FIELD_U8:
    case BGP_FIELD_U16:
    case BGP_FIELD_U32:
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
    case BGP_FIELD_ROLE:
        rd_nb_set(entry, leaf, roles[*(const uint8_t *)member]);
        break;
    case BGP_FIELD_REMOTE_AS:
        if (remote_as->kind == BGP_AS_NUMBER)
            rd_nb_set_number(entry, leaf, remote_as->number);
        else
            rd_nb_set(entry, leaf, remote_as_kinds[remote_as->kind]);
        break;
    }
}

void bgp_fields_to_entry(const struct bgp_field *fields, const void *settings, const void *defaults,
                         struct rd_nb_entry *entry, const char *below)
{
    char leaf[BGP_LEAF_TEXT];
    for (const struct bgp_field *field = fields; field->size; field++) {
        const void *member = (const char *)settings + field->offset;
        if (field->leaf && memcmp(member, default_of(field, defaults), field->size) != 0)
            set_leaf(field, member, entry, bgp_leaf_path(leaf, below, field->leaf));
    }
}

static void set_member(const struct bgp_field *field, void *member, const char *value)
{
    struct bgp_optional *optional = member;
    struct rd_addr dotted = {0};
    switch ((enum bgp_field_type)field->type) {
    case BGP_FIELD_BOOL:
        *(bool *)member = !strcmp(value, "true");
        break;
    case BGP_FIELD_SWITCH:
        *(uint8_t *)member = strcmp(value, "true") ? BGP_OFF : BGP_ON;
        break;
    case BGP_FIELD_U8:
    case BGP_FIELD_U16:
    case BGP_FIELD_U32:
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
    case BGP_FIELD_ROLE:
        *(uint8_t *)member = bgp_name_index(roles, RD_COUNT(roles), value) % RD_COUNT(roles);
        break;
    case BGP_FIELD_REMOTE_AS:
        *(struct bgp_remote_as *)member = bgp_remote_as_parse(value);
        break;
    }
}

void bgp_fields_from_entry(const struct bgp_field *fields, void *settings, const void *defaults,
                           const struct rd_nb_entry *entry, const char *below)
{
    for (const struct bgp_field *field = fields; field->size; field++)
        if (field->leaf)
            memcpy((char *)settings + field->offset, default_of(field, defaults), field->size);
    size_t skip = strlen(below);
    for (struct rd_nb_leaf leaf = {0}; rd_nb_next_leaf(entry, &leaf);) {
        if (strncmp(leaf.name, below, skip) != 0)
            continue;
        const struct bgp_field *field = bgp_field_find(fields, leaf.name + skip);
        if (field)
            set_member(field, (char *)settings + field->offset, leaf.value);
    }
}
