/*
 * Hops are decoded from route messages and shared: a million routes have few distinct ones. The
 * pool also knows what its hops depend on, which tells whether an event may have removed routes.
 */
#ifndef RONDO_NETLINK_HOPS_H
#define RONDO_NETLINK_HOPS_H

#include "lib/netlink/mirror.h"
#include "lib/netlink/socket.h"

/* Compared as bytes, so it has no padding. */
struct hop_facts {
    struct rd_hop hop;
    uint32_t signature; /* of the whole IPv4 route: two routes may share a hop */
    uint32_t object;    /* the kernel's next-hop object, or 0 */
    uint32_t source;    /* the preferred IPv4 source address, or 0 */
    uint32_t dead;      /* part of a multipath route, on a link that is down */
};

struct route_message {
    struct rd_prefix prefix;
    struct hop_facts facts; /* of the current hop */
    const uint8_t *rest;    /* the hops of a multipath route that follow it */
    size_t rest_size;
};

/* Decodes a route and its first hop. False unless it is a plain route of the main table. */
bool route_message_parse(struct nlmsghdr *message, int family, struct route_message *route);
/* Moves to the next hop. False at the end. */
bool route_message_next_hop(struct route_message *route);

enum hop_dependency {
    HOP_ON_LINK = 1,
    HOP_DEAD_ON_LINK,
    HOP_IN_OBJECT,
    HOP_FROM_SOURCE,
};

struct hop_pool {
    struct rd_hash *by_facts;
    struct rd_btree by_id;
    struct rd_btree dependents; /* kind and value -> the number of hops */
    uint32_t last_id;
};

void hop_pool_init(struct hop_pool *pool);
void hop_pool_free(struct hop_pool *pool);
/* The id, never 0, of the hop with these facts. Each call needs a hop_pool_release(). */
uint32_t hop_pool_hold(struct hop_pool *pool, const struct hop_facts *facts);
void hop_pool_release(struct hop_pool *pool, uint32_t id);
const struct hop_facts *hop_pool_get(const struct hop_pool *pool, uint32_t id);
bool hop_pool_depends_on(const struct hop_pool *pool, enum hop_dependency kind, uint32_t value);

#endif
