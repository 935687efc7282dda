/*
 * The host's routes, as zebra would see them. Connected ones come from addresses, because a /32 or
 * an address on the loopback has no route in the main table. A route on a dead link does not count.
 */
#include <xxhash.h>

#include "bgpd-sim/kernel/kernel_private.h"

void bgp_kernel_prefix_key(const struct rd_prefix *prefix, uint64_t key[KERNEL_PREFIX_WORDS])
{
    uint64_t high = rd_load64(prefix->addr.bytes), low = rd_load64(prefix->addr.bytes + 8);

    key[0] = (uint64_t)prefix->addr.family << 32 | high >> 32;
    key[1] = high << 32 | low >> 32;
    key[2] = low << 32 | prefix->length;
}

struct rd_prefix bgp_kernel_key_prefix(const uint64_t *key)
{
    struct rd_prefix prefix = {.addr.family = key[0] >> 32, .length = (uint8_t)key[2]};

    rd_store32(prefix.addr.bytes, (uint32_t)key[0]);
    rd_store64(prefix.addr.bytes + 4, key[1]);
    rd_store32(prefix.addr.bytes + 12, key[2] >> 32);
    return prefix;
}

static bool is_ipv6_link_local(const struct rd_addr *address)
{
    return address->family == AF_INET6 && rd_addr_is_link_local(address);
}

void bgp_kernel_count_address(struct bgp_kernel *kernel, const struct rd_link_address *address,
                              bool present)
{
    uint64_t key[KERNEL_PREFIX_WORDS + 1] = {[KERNEL_PREFIX_WORDS] = address->link};
    union rd_btree_value *count;

    if (is_ipv6_link_local(&address->local))
        return;
    bgp_kernel_prefix_key(&address->network, key);
    count = rd_btree_insert(&kernel->connected, key);
    count->number += present ? 1 : -1;
    if (!count->number)
        rd_btree_remove(&kernel->connected, key, NULL);
}

static bool link_is_up(const struct bgp_kernel *kernel, uint32_t index)
{
    const struct rd_link *link = rd_mirror_link(kernel->mirror, index);

    return link && rd_link_is_up(link);
}

static bool find_connected(const struct bgp_kernel *kernel, const struct rd_prefix *prefix,
                           struct bgp_host_route *out)
{
    uint64_t key[KERNEL_PREFIX_WORDS + 1] = {0};
    struct rd_btree_cursor at;
    bool more;

    bgp_kernel_prefix_key(prefix, key);
    for (more = rd_btree_seek(&kernel->connected, key, &at);
         more && !__builtin_memcmp(at.key, key, KERNEL_PREFIX_WORDS * sizeof(*key));
         more = rd_btree_next(&kernel->connected, &at)) {
        uint32_t link = (uint32_t)at.key[KERNEL_PREFIX_WORDS];

        if (link_is_up(kernel, link)) {
            *out =
                (struct bgp_host_route){*prefix, {.ifindex = link}, .protocol = BGP_FROM_CONNECTED};
            return true;
        }
    }
    return false;
}

bool bgp_kernel_is_connected(const struct bgp_kernel *kernel, const struct rd_prefix *prefix)
{
    struct bgp_host_route route;

    return find_connected(kernel, prefix, &route);
}

static enum bgp_protocol protocol_of(const struct rd_hop *hop)
{
    switch (hop->protocol) {
    case RTPROT_STATIC:
    case RTPROT_FRR_STATIC:
        return BGP_FROM_STATIC;
    case RTPROT_OSPF:
        return BGP_FROM_OSPF;
    case RTPROT_RIP:
        return BGP_FROM_RIP;
    case RTPROT_ISIS:
        return BGP_FROM_ISIS;
    case RTPROT_BABEL:
        return BGP_FROM_BABEL;
    case RTPROT_EIGRP:
        return BGP_FROM_EIGRP;
    default:
        return BGP_FROM_KERNEL;
    }
}

static bool hop_counts(const struct bgp_kernel *kernel, const struct rd_hop *hop)
{
    if (hop->protocol == RTPROT_KERNEL || hop->tos)
        return false;
    if (hop->type == RTN_UNICAST)
        return link_is_up(kernel, hop->link);
    return hop->type == RTN_BLACKHOLE || hop->type == RTN_UNREACHABLE || hop->type == RTN_PROHIBIT;
}

static bool hop_is_better(const struct rd_hop *a, const struct rd_hop *b)
{
    int order = rd_addr_compare(&a->gateway, &b->gateway);

    return a->metric != b->metric ? a->metric < b->metric : order < 0;
}

static const struct rd_hop *best_hop(const struct bgp_kernel *kernel,
                                     const struct rd_prefix *prefix)
{
    const struct rd_hop *best = NULL;
    struct rd_route_cursor at;

    for (bool more = rd_mirror_first_hop(kernel->mirror, prefix, &at); more;
         more = rd_mirror_next_hop(kernel->mirror, &at))
        if (hop_counts(kernel, at.hop) && (!best || hop_is_better(at.hop, best)))
            best = at.hop;
    return best;
}

/* A route that discards packets has a gateway of all zeroes. */
static bool find_in_kernel(const struct bgp_kernel *kernel, const struct rd_prefix *prefix,
                           struct bgp_host_route *out)
{
    const struct rd_hop *best = best_hop(kernel, prefix);

    if (!best)
        return false;
    *out = (struct bgp_host_route){
        *prefix, {.ifindex = 0}, best->metric, .protocol = protocol_of(best)};
    if (best->type == RTN_UNICAST)
        out->gateway = (struct bgp_gateway){best->gateway, .ifindex = best->link};
    return true;
}

bool bgp_kernel_find_route(struct bgp_host *host, const struct rd_prefix *prefix,
                           struct bgp_host_route *out)
{
    const struct bgp_kernel *kernel = bgp_kernel_of(host);
    const struct rd_addr *address = &prefix->addr;

    if (rd_addr_is_loopback(address) || is_ipv6_link_local(address) ||
        rd_addr_is_multicast(address))
        return false;
    return find_connected(kernel, prefix, out) || find_in_kernel(kernel, prefix, out);
}

/* Moves to the first prefix at or after `prefix` in either table. */
static bool seek_prefix(const struct bgp_kernel *kernel, struct rd_prefix *prefix)
{
    uint64_t key[KERNEL_PREFIX_WORDS + 1] = {0};
    struct rd_route_cursor route;
    struct rd_btree_cursor at;
    bool routed = rd_mirror_seek_route(kernel->mirror, prefix, 0, &route);

    bgp_kernel_prefix_key(prefix, key);
    if (rd_btree_seek(&kernel->connected, key, &at)) {
        struct rd_prefix connected = bgp_kernel_key_prefix(at.key);

        if (connected.addr.family == prefix->addr.family &&
            (!routed || rd_prefix_compare(&connected, &route.prefix) < 0)) {
            *prefix = connected;
            return true;
        }
    }
    if (routed)
        *prefix = route.prefix;
    return routed;
}

#define MOST_SKIPPED 64

bool bgp_kernel_next_route(struct bgp_host *host, enum bgp_family family,
                           const struct rd_prefix *after, struct bgp_host_route *out)
{
    struct rd_prefix prefix = {.addr.family = bgp_families[family].af};

    if (after)
        prefix = (struct rd_prefix){after->addr, after->length + 1};
    for (unsigned skipped = 0; seek_prefix(bgp_kernel_of(host), &prefix); prefix.length++) {
        if (bgp_kernel_find_route(host, &prefix, out))
            return true;
        if (++skipped == MOST_SKIPPED) {
            *out = (struct bgp_host_route){.prefix = prefix, .protocol = BGP_PROTOCOLS};
            return true;
        }
    }
    return false;
}

static bool match(const struct bgp_kernel *kernel, const struct rd_addr *address,
                  struct bgp_host_route *out)
{
    struct rd_route_cursor at;
    int routed = 0, length = 8 * (int)rd_family_bytes(address->family);

    for (int longest = length; !routed && rd_mirror_match(kernel->mirror, address, longest, &at);
         longest = at.prefix.length - 1)
        if (at.prefix.length && find_in_kernel(kernel, &at.prefix, out))
            routed = at.prefix.length;
    for (; length >= RD_MAX(routed, 1); length--) {
        struct rd_prefix prefix = rd_prefix_of(address, length);

        if (find_connected(kernel, &prefix, out))
            return true;
    }
    return routed;
}

/* The hops that lead to `target` by the kernel's route for `prefix`. */
static unsigned hops_by(const struct bgp_kernel *kernel, const struct rd_prefix *prefix,
                        const struct rd_addr *target, struct rd_fib_hop *hops, unsigned room)
{
    const struct rd_hop *best = best_hop(kernel, prefix);
    struct rd_route_cursor at;
    unsigned count = 0;

    for (bool more = best && rd_mirror_first_hop(kernel->mirror, prefix, &at); more && count < room;
         more = rd_mirror_next_hop(kernel->mirror, &at)) {
        if (at.hop->type != RTN_UNICAST || !hop_counts(kernel, at.hop) ||
            !rd_hop_same_route(best, at.hop, prefix->addr.family))
            continue;
        hops[count] = rd_hop_forwarding(at.hop);
        if (!hops[count].gateway.family)
            hops[count].gateway = *target;
        count++;
    }
    return count;
}

/* 0 for one plain hop. The order of the hops does not count. */
static uint32_t detail_of(const struct rd_fib_hop *hops, unsigned count)
{
    uint32_t sum = 0;

    if (!count || (count == 1 && !hops->onlink && !hops->encap_size))
        return 0;
    for (const struct rd_fib_hop *hop = hops; hop < hops + count; hop++) {
        uint32_t facts[] = {hop->link, hop->onlink, hop->extra_weight, hop->encap_type,
                            XXH32(&hop->gateway, sizeof(hop->gateway), 0)};

        sum += XXH32(facts, sizeof(facts), XXH32(hop->encap, hop->encap_size, 0));
    }
    return sum | 1;
}

unsigned bgp_kernel_hops(const struct bgp_kernel *kernel, const struct bgp_resolution *way,
                         struct rd_fib_hop *hops, unsigned room)
{
    struct bgp_host_route route;
    unsigned count = 0;

    if (way->detail && match(kernel, &way->target, &route))
        count = hops_by(kernel, &route.prefix, &way->target, hops, room);
    if (!count && room)
        hops[count++] = (struct rd_fib_hop){way->gateway.address, .link = way->gateway.ifindex,
                                            .discard = way->gateway.reject ? RTN_UNREACHABLE : 0,
                                            .onlink = way->gateway.onlink};
    return count;
}

bool bgp_kernel_resolve(struct bgp_host *host, const struct rd_addr *address,
                        struct bgp_resolution *out)
{
    const struct bgp_kernel *kernel = bgp_kernel_of(host);
    const struct rd_link_address *own = bgp_kernel_own_address(kernel, address);
    struct rd_fib_hop hops[RD_FIB_MAX_HOPS];
    struct bgp_host_route route;

    if (own) {
        *out = (struct bgp_resolution){{*address, .ifindex = own->link},
                                       0,
                                       own->network.length,
                                       .connected = true,
                                       .own = true};
        return true;
    }
    if (!address->family || is_ipv6_link_local(address) || !match(kernel, address, &route))
        return false;
    *out = (struct bgp_resolution){route.gateway, route.metric, route.prefix.length,
                                   route.protocol == BGP_FROM_CONNECTED, .target = *address};
    if (!out->connected)
        out->detail =
            detail_of(hops, hops_by(kernel, &route.prefix, address, hops, RD_COUNT(hops)));
    if (route.gateway.ifindex && !route.gateway.address.family)
        out->gateway.address = *address;
    return true;
}
