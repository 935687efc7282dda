#include "lib/netlink/hops.h"

#include <string.h>
#include <xxhash.h>

#include <rondo/base/hash.h>
#include <rondo/base/mem.h>

RD_MTYPE(hop_type, "netlink", "Kernel next hop");

_Static_assert(sizeof(struct hop_facts) == 44, "hop_facts must have no padding");

struct shared_hop {
    struct rd_hash_node node; /* its owner_data counts the routes */
    uint32_t id;
    struct hop_facts facts;
};

uint32_t rd_hop_zone(const struct rd_hop *hop)
{
    return !hop->gateway.family || rd_addr_is_link_local(&hop->gateway) ? hop->link : 0;
}

static struct rd_addr parse_gateway(const struct nlattr *gateway, const struct nlattr *via,
                                    int family)
{
    if (via && nla_len(via) >= (int)sizeof(struct rtvia) + 16) {
        const struct rtvia *other = nla_data(via);

        if (other->rtvia_family == AF_INET6)
            return rd_addr_of(AF_INET6, other->rtvia_addr);
    }
    return netlink_addr(gateway, family);
}

bool route_message_next_hop(struct route_message *route)
{
    const struct rtnexthop *next = (const struct rtnexthop *)route->rest;
    const struct nlattr *attributes;
    size_t step;
    int size;

    if (route->rest_size < sizeof(*next) || next->rtnh_len < sizeof(*next) ||
        next->rtnh_len > route->rest_size)
        return false;
    attributes = (const struct nlattr *)(next + 1);
    size = next->rtnh_len - (int)sizeof(*next);
    route->facts.hop.link = next->rtnh_ifindex;
    route->facts.hop.gateway =
        parse_gateway(nla_find(attributes, size, RTA_GATEWAY), nla_find(attributes, size, RTA_VIA),
                      route->prefix.addr.family);
    route->facts.dead = next->rtnh_flags & RTNH_F_DEAD;
    step = RD_MIN((size_t)RTNH_ALIGN(next->rtnh_len), route->rest_size);
    route->rest += step;
    route->rest_size -= step;
    return true;
}

static uint32_t mix_attribute(uint32_t seed, const struct nlattr *attribute)
{
    return attribute ? XXH32(nla_data(attribute), nla_len(attribute), seed) : seed;
}

/* IPv4 adds and deletes whole routes. IPv6 does so hop by hop, and needs no signature. */
static uint32_t signature_of(const struct rtmsg *header, struct nlattr **attributes,
                             struct route_message route)
{
    uint32_t signature = header->rtm_type << 16 | header->rtm_protocol << 8 | header->rtm_scope;

    signature = mix_attribute(signature, attributes[RTA_METRICS]);
    signature = mix_attribute(signature, attributes[RTA_PREFSRC]);
    signature = mix_attribute(signature, attributes[RTA_ENCAP]);
    if (route.facts.object)
        return signature;
    do
        signature = XXH32(&route.facts.hop, sizeof(route.facts.hop), signature);
    while (route_message_next_hop(&route));
    return signature;
}

bool route_message_parse(struct nlmsghdr *message, int family, struct route_message *route)
{
    const struct rtmsg *header = nlmsg_data(message);
    struct nlattr *attributes[RTA_MAX + 1];
    struct rd_addr source;

    if (nlmsg_parse(message, sizeof(*header), attributes, RTA_MAX, NULL) < 0 ||
        header->rtm_family != family || header->rtm_table != RT_TABLE_MAIN || header->rtm_src_len ||
        (header->rtm_flags & RTM_F_CLONED) || header->rtm_dst_len > 8 * rd_family_bytes(family))
        return false;
    source = netlink_addr(family == AF_INET ? attributes[RTA_PREFSRC] : NULL, AF_INET);
    *route = (struct route_message){
        .prefix = {netlink_addr(attributes[RTA_DST], family), header->rtm_dst_len},
        .facts = {
            .hop = {.link = netlink_u32(attributes[RTA_OIF]),
                    .metric = netlink_u32(attributes[RTA_PRIORITY]),
                    .gateway = parse_gateway(attributes[RTA_GATEWAY], attributes[RTA_VIA], family),
                    .type = header->rtm_type,
                    .protocol = header->rtm_protocol,
                    .tos = header->rtm_tos},
            .object = netlink_u32(attributes[RTA_NH_ID]),
            /* An address's own route is the one whose removal the kernel always announces. */
            .source = header->rtm_protocol == RTPROT_KERNEL ? 0 : rd_addr_number(&source),
        }};
    route->prefix.addr.family = family;
    if (attributes[RTA_MULTIPATH]) {
        route->rest = nla_data(attributes[RTA_MULTIPATH]);
        route->rest_size = nla_len(attributes[RTA_MULTIPATH]);
    }
    if (family == AF_INET)
        route->facts.signature = signature_of(header, attributes, *route);
    route_message_next_hop(route);
    return true;
}

static uint64_t dependency_key(enum hop_dependency kind, uint32_t value)
{
    return (uint64_t)kind << 32 | value;
}

static void count_dependencies(struct hop_pool *pool, const struct hop_facts *facts, int change)
{
    const uint32_t values[] = {
        [HOP_ON_LINK] = facts->hop.link,
        [HOP_DEAD_ON_LINK] = facts->dead ? facts->hop.link : 0,
        [HOP_IN_OBJECT] = facts->object,
        [HOP_FROM_SOURCE] = facts->source,
    };

    for (unsigned kind = HOP_ON_LINK; kind < RD_COUNT(values); kind++) {
        uint64_t key = dependency_key(kind, values[kind]);
        union rd_btree_value *count;

        if (!values[kind])
            continue;
        count = rd_btree_insert(&pool->dependents, &key);
        count->number += change;
        if (!count->number)
            rd_btree_remove(&pool->dependents, &key, NULL);
    }
}

bool hop_pool_depends_on(const struct hop_pool *pool, enum hop_dependency kind, uint32_t value)
{
    return rd_btree_find(&pool->dependents, &(uint64_t){dependency_key(kind, value)});
}

static struct shared_hop *find(const struct hop_pool *pool, uint32_t id)
{
    union rd_btree_value *value = rd_btree_find(&pool->by_id, &(uint64_t){id});

    return value ? value->pointer : NULL;
}

const struct hop_facts *hop_pool_get(const struct hop_pool *pool, uint32_t id)
{
    return &find(pool, id)->facts;
}

uint32_t hop_pool_hold(struct hop_pool *pool, const struct hop_facts *facts)
{
    uint32_t hash = rd_hash_bytes(pool->by_facts, facts, sizeof(*facts));
    struct rd_hash_node *node = rd_hash_first(pool->by_facts, hash);
    struct shared_hop *shared;

    for (; node; node = rd_hash_next(node)) {
        shared = rd_container_of(node, struct shared_hop, node);
        if (!memcmp(&shared->facts, facts, sizeof(*facts))) {
            node->owner_data++;
            return shared->id;
        }
    }
    do
        pool->last_id++;
    while (!pool->last_id || find(pool, pool->last_id));
    shared = rd_alloc(&hop_type, sizeof(*shared));
    *shared = (struct shared_hop){.id = pool->last_id, .facts = *facts};
    rd_hash_insert(pool->by_facts, &shared->node, hash);
    shared->node.owner_data = 1;
    rd_btree_insert(&pool->by_id, &(uint64_t){shared->id})->pointer = shared;
    count_dependencies(pool, facts, 1);
    return shared->id;
}

void hop_pool_release(struct hop_pool *pool, uint32_t id)
{
    struct shared_hop *shared = find(pool, id);

    if (--shared->node.owner_data)
        return;
    count_dependencies(pool, &shared->facts, -1);
    rd_hash_remove(pool->by_facts, &shared->node);
    rd_btree_remove(&pool->by_id, &(uint64_t){id}, NULL);
    rd_free(&hop_type, shared);
}

void hop_pool_init(struct hop_pool *pool)
{
    *pool = (struct hop_pool){.by_facts = rd_hash_new("Kernel next hops")};
}

void hop_pool_free(struct hop_pool *pool)
{
    struct rd_btree *ids = &pool->by_id;
    struct rd_btree_cursor at;

    rd_hash_free(pool->by_facts);
    for (bool more = rd_btree_seek(ids, NULL, &at); more; more = rd_btree_next(ids, &at))
        rd_free(&hop_type, at.value->pointer);
    rd_btree_clear(ids);
    rd_btree_clear(&pool->dependents);
}
