/* What the files of this folder share: a named object is a tree of entries by sequence number. */
#ifndef BGP_POLICY_OBJECT_H
#define BGP_POLICY_OBJECT_H

#include <rondo/base/btree.h>
#include <rondo/base/mem.h>
#include <rondo/base/tree.h>

#include "bgpd-sim/policy/edit.h"
#include "bgpd-sim/policy/pattern.h"
#include "bgpd-sim/policy/prefix_index.h"
#include "bgpd-sim/policy/rule_index.h"
#include "bgpd-sim/wire/community.h"

struct bgp_policy {
    struct rd_tree objects; /* by kind, then name */
    uint64_t version;
    uint64_t last_deletion; /* stands for the history of every object that does not exist */
    size_t references;
    struct bgp_policy_object *found[32]; /* by the address of the name that was asked for */
};

struct bgp_policy_object {
    struct rd_tree_node node;
    enum bgp_policy_kind kind;
    uint32_t last_seq;
    uint64_t changed_at;
    uint64_t invoked;
    char *description;
    struct rd_btree entries;
    struct rd_btree by_content;    /* lists: the hash of an entry's content, then its number */
    struct bgp_prefix_index index; /* the entries that stand for a prefix */
    struct bgp_rule_index rules;   /* a list's other entries */
    struct rd_btree shapes; /* how many wildcard entries in `rules` ignore each set of bits */
    size_t patterns;        /* how many entries have one */
    struct bgp_map_index *map_index; /* NULL unless a long route-map has been run */
    bool uncounted;                  /* routes have passed over entries by that index */
    /* The last answer of bgp_route_map_uses_changed(), and both versions that it holds for. */
    bool uses_changed;
    uint64_t asked_since, asked_at;
    struct rd_buf subject; /* the text that patterns are being run on */
    bool gave_up;          /* a pattern did, on the last route that the list was asked about */
    bool has_complained;   /* of that, in the log */
    char name[];
};

/* In an access list, a route's address, or its netmask, must equal `value` outside `ignored`. */
struct bgp_wildcard {
    uint32_t value, ignored;
};

/* An entry of a list, with what its text was compiled to. One without text ends after `entry`. */
struct bgp_list_item {
    struct bgp_list_entry entry;
    struct rd_buf keys; /* that it is filed under in `rules` */
    union {
        struct bgp_pattern *pattern;
        struct bgp_bytes values;
        struct {
            struct bgp_wildcard address, netmask;
            uint32_t hits; /* if it is in `rules` */
        };
    };
};

/* The domains of a list's keys. */
enum {
    BGP_KEYS_REQUIRED,
    BGP_KEYS_OF_ANY_VALUE /* each value of an entry with several, for BGP_MATCH_ANY_OF */
};

extern struct rd_mtype bgp_policy_text_memory;

/* Finds or makes the object, and marks it as changed. */
struct bgp_policy_object *bgp_policy_change(struct bgp_policy *policy, enum bgp_policy_kind kind,
                                            const char *name);
/* Puts an entry in its place, freeing any that was there. */
void bgp_policy_put_entry(struct bgp_policy_object *object, uint32_t seq, void *entry);
/* The entry with this number, or NULL. `object` may be NULL. */
void *bgp_policy_entry(const struct bgp_policy_object *object, uint32_t seq);

/* Each frees an entry that has left the object's tree. */
void bgp_list_item_free(struct bgp_policy_object *list, struct bgp_list_item *item);
void bgp_route_map_item_free(void *item);
/* Before a route-map changes: ends its index. */
void bgp_route_map_forget_index(struct bgp_policy_object *map);
/*
 * Appends keys for an entry of an AS-path or community list: of a pattern's literals, or of one of
 * its values, or with `each_value` of all. False if a route without any of them could match.
 */
bool bgp_list_item_keys(struct bgp_rule_index *index, unsigned domain, enum bgp_policy_kind kind,
                        const struct bgp_list_item *item, bool each_value, struct rd_buf *keys);
/* The key of the wildcard entries of this shape that match an address and a netmask. */
uint32_t bgp_wildcard_key(uint64_t shape, uint32_t address, uint32_t netmask);
/* Whether anything that the map refers to, directly or through `call`, has changed. */
bool bgp_route_map_uses_changed(const struct bgp_policy *policy, struct bgp_policy_object *map,
                                uint64_t version);
/* The values that a community list, which may be NULL, does not permit. */
struct bgp_bytes bgp_list_strip_communities(struct bgp_policy_object *list, struct bgp_bytes values,
                                            struct bgp_scratch *scratch);

static inline bool bgp_kind_holds_prefixes(enum bgp_policy_kind kind)
{
    return kind >= BGP_PREFIX_LIST_IPV4 && kind <= BGP_ACCESS_LIST_IPV6;
}
static inline bool bgp_entry_has_pattern(enum bgp_policy_kind kind,
                                         const struct bgp_list_entry *entry)
{
    return kind == BGP_AS_PATH_LIST || entry->expanded;
}
static inline int bgp_kind_family(enum bgp_policy_kind kind)
{
    return kind == BGP_PREFIX_LIST_IPV6 || kind == BGP_ACCESS_LIST_IPV6 ? AF_INET6 : AF_INET;
}
static inline enum bgp_community_kind bgp_kind_communities(enum bgp_policy_kind kind)
{
    if (kind == BGP_COMMUNITY_LIST)
        return BGP_STANDARD_COMMUNITY;
    return kind == BGP_LARGE_COMMUNITY_LIST ? BGP_LARGE_COMMUNITY : BGP_EXTENDED_COMMUNITY;
}

#endif
