#include "bgpd-sim/kernel/discovery.h"

#include <errno.h>
#include <netinet/icmp6.h>
#include <string.h>
#include <unistd.h>

#include <rondo/base/mem.h>

enum {
    ON_LINK_HOP_LIMIT = 255,
    QUICK_ADVERTISEMENTS = 5,
    QUICK_INTERVAL_S = 1,
    INTERVAL_S = 10,
    LEAST_GAP_MS = 100,
    /* A second router on the link is ignored until the first has been silent this long. */
    LOYALTY_S = 30,
    MAX_PACKETS_PER_ROUND = 64,
};

RD_MTYPE(search_type, "bgpd", "Neighbor discovery");

static const struct in6_addr all_nodes = {{{0xff, 2, [15] = 1}}};
static const struct in6_addr all_routers = {{{0xff, 2, [15] = 2}}};

struct search {
    struct rd_tree_node node;
    struct bgp_discovery *discovery;
    struct event_timer timer;
    char interface[IF_NAMESIZE];
    uint32_t ifindex; /* 0 while it is down */
    unsigned quick_left;
    rd_time sent_at, heard_at;
    struct rd_addr neighbor;
};

static int compare_name(const void *name, const struct rd_tree_node *node)
{
    return strcmp(name, rd_container_of(node, struct search, node)->interface);
}

static struct search *find(const struct bgp_discovery *discovery, const char *interface)
{
    struct rd_tree_node *node = rd_tree_find(&discovery->interfaces, interface, compare_name);

    return node ? rd_container_of(node, struct search, node) : NULL;
}

static void send_to(const struct search *search, const struct in6_addr *group, const void *packet,
                    size_t size)
{
    struct sockaddr_in6 to = {
        .sin6_family = AF_INET6, .sin6_addr = *group, .sin6_scope_id = search->ifindex};

    /* The kernel picks the link-local source. A lost packet is made up for by the next. */
    sendto(event_watch_fd(&search->discovery->watch), packet, size, 0, (struct sockaddr *)&to,
           sizeof(to));
}

static void advertise(struct event_timer *timer)
{
    struct search *search = rd_container_of(timer, struct search, timer);
    struct bgp_discovery *discovery = search->discovery;
    const struct rd_link *link = rd_mirror_link(discovery->mirror, search->ifindex);
    const struct nd_router_solicit solicitation = {.nd_rs_type = ND_ROUTER_SOLICIT};
    struct {
        struct nd_router_advert header;
        struct nd_opt_hdr option;
        uint8_t hardware[6];
    } packet = {.header.nd_ra_type = ND_ROUTER_ADVERT, .option = {ND_OPT_SOURCE_LINKADDR, 1}};

    if (!link)
        return;
    memcpy(packet.hardware, link->hardware, sizeof(packet.hardware));
    send_to(search, &all_nodes, &packet,
            link->hardware_size == sizeof(packet.hardware) ? sizeof(packet)
                                                           : sizeof(packet.header));
    if (search->quick_left && !search->neighbor.family)
        send_to(search, &all_routers, &solicitation, sizeof(solicitation));
    search->quick_left -= search->quick_left > 0;
    search->sent_at = event_loop_now(discovery->loop);
    event_timer_start(discovery->loop, timer,
                      rd_seconds(search->quick_left ? QUICK_INTERVAL_S : INTERVAL_S));
}

static void advertise_soon(struct search *search)
{
    if (search->ifindex)
        event_timer_start_at(search->discovery->loop, &search->timer,
                             rd_time_add(search->sent_at, rd_msec(LEAST_GAP_MS)));
}

static void set_membership(const struct search *search, int option)
{
    struct ipv6_mreq group = {all_routers, search->ifindex};

    if (search->ifindex)
        setsockopt(event_watch_fd(&search->discovery->watch), IPPROTO_IPV6, option, &group,
                   sizeof(group));
}

static void review(struct search *search)
{
    struct bgp_discovery *discovery = search->discovery;
    struct bgp_interface interface;
    bool up =
        discovery->host->ops->interface_by_name(discovery->host, search->interface, &interface) &&
        interface.up;
    uint32_t ifindex = up && interface.link_local.family ? interface.ifindex : 0;

    if (!up)
        search->neighbor = (struct rd_addr){0};
    if (ifindex == search->ifindex)
        return;
    set_membership(search, IPV6_LEAVE_GROUP);
    event_timer_stop(discovery->loop, &search->timer);
    search->ifindex = ifindex;
    search->quick_left = QUICK_ADVERTISEMENTS;
    set_membership(search, IPV6_JOIN_GROUP);
    advertise_soon(search);
}

static void hear_router(struct search *search, const struct rd_addr *router)
{
    struct bgp_discovery *discovery = search->discovery;
    rd_time now = event_loop_now(discovery->loop);
    bool is_known = rd_addr_equal(router, &search->neighbor);

    if (!is_known && search->neighbor.family &&
        rd_to_seconds(rd_time_sub(now, search->heard_at)) < LOYALTY_S)
        return;
    search->heard_at = now;
    if (is_known)
        return;
    search->neighbor = *router;
    advertise_soon(search);
    discovery->found(discovery->host, search->interface);
}

static int hop_limit_of(struct msghdr *message)
{
    int limit = 0;

    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part))
        if (part->cmsg_level == IPPROTO_IPV6 && part->cmsg_type == IPV6_HOPLIMIT)
            memcpy(&limit, CMSG_DATA(part), sizeof(limit));
    return limit;
}

static bool read_packet(struct bgp_discovery *discovery)
{
    struct nd_router_advert packet;
    struct sockaddr_in6 from;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct iovec body = {&packet, sizeof(packet)};
    struct msghdr message = {&from, sizeof(from), &body, 1, control, sizeof(control), 0};
    ssize_t size = recvmsg(event_watch_fd(&discovery->watch), &message, 0);
    const struct rd_link *link;
    struct search *search;
    struct rd_addr sender;

    if (size < 0)
        return false;
    /* Only a link-local sender has a scope. */
    link = rd_mirror_link(discovery->mirror, from.sin6_scope_id);
    search = link ? find(discovery, link->name) : NULL;
    if (!search || size < (ssize_t)sizeof(struct nd_router_solicit) || packet.nd_ra_code ||
        hop_limit_of(&message) != ON_LINK_HOP_LIMIT)
        return true;
    sender = rd_addr_of(AF_INET6, &from.sin6_addr);
    if (packet.nd_ra_type == ND_ROUTER_SOLICIT)
        advertise_soon(search);
    else if (packet.nd_ra_type == ND_ROUTER_ADVERT && size == sizeof(packet))
        hear_router(search, &sender);
    return true;
}

static void router_advertisements(struct event_watch *watch, unsigned ready)
{
    for (int i = 0; i < MAX_PACKETS_PER_ROUND; i++)
        if (!read_packet(rd_container_of(watch, struct bgp_discovery, watch)))
            break;
}

static void describe(const struct event_watch *watch, struct rd_buf *out)
{
    rd_buf_puts(out, "router advertisements");
}

static bool open_socket(struct bgp_discovery *discovery)
{
    int fd = socket(AF_INET6, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, IPPROTO_ICMPV6);
    int on = 1, off = 0, hop_limit = ON_LINK_HOP_LIMIT;
    struct icmp6_filter filter;

    if (fd < 0)
        return false;
    ICMP6_FILTER_SETBLOCKALL(&filter);
    ICMP6_FILTER_SETPASS(ND_ROUTER_SOLICIT, &filter);
    ICMP6_FILTER_SETPASS(ND_ROUTER_ADVERT, &filter);
    setsockopt(fd, IPPROTO_ICMPV6, ICMP6_FILTER, &filter, sizeof(filter));
    setsockopt(fd, IPPROTO_IPV6, IPV6_RECVHOPLIMIT, &on, sizeof(on));
    setsockopt(fd, IPPROTO_IPV6, IPV6_MULTICAST_LOOP, &off, sizeof(off));
    setsockopt(fd, IPPROTO_IPV6, IPV6_MULTICAST_HOPS, &hop_limit, sizeof(hop_limit));
    event_watch_init(&discovery->watch, router_advertisements, describe);
    event_watch_start(discovery->loop, &discovery->watch, fd, EVENT_READABLE);
    return true;
}

static void begin_search(struct bgp_discovery *discovery, const char *interface)
{
    struct search *search;

    if (strlen(interface) >= IF_NAMESIZE)
        return;
    if (!discovery->interfaces.count && !open_socket(discovery)) {
        rd_log_limited(&discovery->log_limit, event_loop_now(discovery->loop), LOG_WARNING,
                       "neighbor %s: cannot hear router advertisements: %s (it needs CAP_NET_RAW)",
                       interface, strerror(errno));
        return;
    }
    search = rd_zalloc(&search_type, sizeof(*search));
    search->discovery = discovery;
    memcpy(search->interface, interface, strlen(interface) + 1);
    event_timer_init(&search->timer, advertise);
    rd_tree_insert(&discovery->interfaces, &search->node, interface, compare_name);
    review(search);
}

static void end_search(struct search *search)
{
    struct bgp_discovery *discovery = search->discovery;

    set_membership(search, IPV6_LEAVE_GROUP);
    event_timer_stop(discovery->loop, &search->timer);
    rd_tree_remove(&discovery->interfaces, &search->node);
    rd_free(&search_type, search);
    if (discovery->interfaces.count)
        return;
    event_watch_stop(discovery->loop, &discovery->watch);
    close(event_watch_fd(&discovery->watch));
}

void bgp_discovery_want(struct bgp_discovery *discovery, const char *interface, bool wanted)
{
    struct search *search = find(discovery, interface);

    if (wanted && !search)
        begin_search(discovery, interface);
    else if (!wanted && search)
        end_search(search);
}

void bgp_discovery_changed(struct bgp_discovery *discovery, const char *interface)
{
    struct search *search = find(discovery, interface);

    if (search)
        review(search);
}

bool bgp_discovery_neighbor(const struct bgp_discovery *discovery, const char *interface,
                            struct rd_addr *address)
{
    const struct search *search = find(discovery, interface);

    /* Until our own address has passed duplicate detection, we could not dial from it. */
    if (!search || !search->ifindex || !search->neighbor.family)
        return false;
    *address = search->neighbor;
    return true;
}

void bgp_discovery_stop(struct bgp_discovery *discovery)
{
    while (discovery->interfaces.count)
        end_search(rd_container_of(rd_tree_first(&discovery->interfaces), struct search, node));
}
