/* What the files of this folder share: a named object is a tree of entries by sequence number. */
#ifndef BGP_POLICY_OBJECT_H
#define BGP_POLICY_OBJECT_H

#include <rondo/base/btree.h>
#include <rondo/base/mem.h>
#include <rondo/base/tree.h>

#include "bgpd-sim/policy/edit.h"
#include "bgpd-sim/policy/pattern.h"
#include "bgpd-sim/policy/prefix_index.h"
#include "bgpd-sim/wire/community.h"

struct bgp_policy {
    struct rd_tree objects; /* by kind, then name */
    uint64_t version;
    uint64_t last_deletion; /* stands for the history of every object that does not exist */
    size_t references;
};

struct bgp_policy_object {
    struct rd_tree_node node;
    enum bgp_policy_kind kind;
    uint32_t last_seq;
    uint64_t changed_at;
    uint64_t invoked;
    char *description;
    struct rd_btree entries;
    struct rd_btree by_content; /* lists: the hash of an entry's content, then its number */
    struct bgp_prefix_index index;
    struct rd_buf subject; /* the text that patterns are being run on */
    char name[];
};

/* In an access list, a route's address, or its netmask, must equal `value` outside `ignored`. */
struct bgp_wildcard {
    uint32_t value, ignored;
};

/* An entry of a list, with what its text was compiled to. */
struct bgp_list_item {
    struct bgp_list_entry entry;
    union {
        struct bgp_pattern *pattern;
        struct bgp_bytes values;
        struct {
            struct bgp_wildcard address, netmask;
        };
    };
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
/* Whether anything that the map refers to, directly or through `call`, has changed. */
bool bgp_route_map_uses_changed(const struct bgp_policy *policy,
                                const struct bgp_policy_object *map, uint64_t version);
/* The values that a community list, which may be NULL, does not permit. */
struct bgp_bytes bgp_list_strip_communities(struct bgp_policy_object *list, struct bgp_bytes values,
                                            struct bgp_scratch *scratch);

static inline bool bgp_kind_holds_prefixes(enum bgp_policy_kind kind)
{
    return kind >= BGP_PREFIX_LIST_IPV4 && kind <= BGP_ACCESS_LIST_IPV6;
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
