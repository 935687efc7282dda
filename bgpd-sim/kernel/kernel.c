/* Ties the netlink mirror and the route installer to one router. */
#include <errno.h>
#include <string.h>

#include <rondo/base/mem.h>

#include "bgpd-sim/kernel/kernel_private.h"
#include "bgpd-sim/router.h"

enum {
    ROUTE_METRIC = 20, /* zebra's */
    /* Beyond this many, the router is better off looking at all its routes. */
    MAX_CHANGED_PREFIXES = 16384,
    NAME_WORDS = IF_NAMESIZE / 8,
};

RD_MTYPE(kernel_type, "bgpd", "Kernel host");

static void note_all_routes(struct bgp_kernel *kernel)
{
    kernel->all_routes_changed = true;
    rd_btree_clear(&kernel->changed_prefixes);
    event_job_start(kernel->loop, &kernel->job);
}

static void note_prefix(struct bgp_kernel *kernel, const struct rd_prefix *prefix)
{
    uint64_t key[KERNEL_PREFIX_WORDS];

    if (!kernel->router || kernel->all_routes_changed)
        return;
    bgp_kernel_prefix_key(prefix, key);
    rd_btree_insert(&kernel->changed_prefixes, key);
    if (kernel->changed_prefixes.count > MAX_CHANGED_PREFIXES)
        note_all_routes(kernel);
    event_job_start(kernel->loop, &kernel->job);
}

static void note_interface(struct bgp_host *host, const char *name)
{
    struct bgp_kernel *kernel = bgp_kernel_of(host);
    uint64_t key[NAME_WORDS] = {0};

    if (!kernel->router)
        return;
    memcpy(key, name, strnlen(name, IF_NAMESIZE - 1));
    rd_btree_insert(&kernel->changed_interfaces, key);
    event_job_start(kernel->loop, &kernel->job);
}

static void interface_changed(struct bgp_kernel *kernel, const char *name)
{
    bgp_discovery_changed(&kernel->discovery, name);
    note_interface(&kernel->host, name);
}

/* By its metric alone, a BGP route would take an IPv6 network away from the link that has it. */
static void protect_network(struct bgp_kernel *kernel, const struct rd_prefix *network)
{
    if (kernel->fib)
        rd_fib_hold_back(kernel->fib, network, bgp_kernel_is_connected(kernel, network));
}

static void protect_networks(struct bgp_kernel *kernel, uint32_t link)
{
    const struct rd_link_address *address = NULL;

    while ((address = rd_mirror_link_address(kernel->mirror, link, address)))
        protect_network(kernel, &address->network);
}

static void refresh_routes(struct bgp_kernel *kernel, uint32_t link)
{
    if (kernel->fib)
        rd_fib_refresh(kernel->fib, link);
    if (kernel->static_fib)
        rd_fib_refresh(kernel->static_fib, link);
}

static void link_changed(void *context, const struct rd_link *before, const struct rd_link *after)
{
    struct bgp_kernel *kernel = context;
    bool was_up = before && rd_link_is_up(before), is_up = after && rd_link_is_up(after);
    bool same_name = before && after && !strcmp(before->name, after->name);

    if (same_name && was_up == is_up && !((before->flags ^ after->flags) & IFF_UP))
        return;
    if (before && !same_name)
        interface_changed(kernel, before->name);
    if (after)
        interface_changed(kernel, after->name);
    if (was_up || is_up)
        note_all_routes(kernel);
    if (after)
        protect_networks(kernel, after->index);
    /* A link that goes down takes others' routes with it, which may have been in our way. */
    refresh_routes(kernel, is_up ? after->index : 0);
}

static void address_changed(void *context, const struct rd_link_address *address, bool present)
{
    struct bgp_kernel *kernel = context;
    const struct rd_link *link = rd_mirror_link(kernel->mirror, address->link);
    struct rd_prefix own = {address->local, 8 * rd_family_bytes(address->local.family)};

    bgp_kernel_count_address(kernel, address, present);
    protect_network(kernel, &address->network);
    note_prefix(kernel, &address->network);
    note_prefix(kernel, &own);
    if (link)
        interface_changed(kernel, link->name);
    /* With its last IPv4 address a link loses even the routes that have an IPv6 gateway. */
    if (present || address->local.family == AF_INET)
        refresh_routes(kernel, address->link);
}

static void route_changed(void *context, const struct rd_prefix *prefix, const struct rd_hop *hop,
                          bool present)
{
    struct bgp_kernel *kernel = context;

    if (hop->protocol != RTPROT_KERNEL && rd_mirror_is_ready(kernel->mirror))
        note_prefix(kernel, prefix);
}

static void routes_loaded(void *context)
{
    note_all_routes(context);
}

static const struct rd_mirror_observer observer = {link_changed, address_changed, route_changed,
                                                   routes_loaded};

/* Not before the loop runs: a second daemon that fails to start must leave the routes alone. */
static void open_fib(struct bgp_kernel *kernel)
{
    if (kernel->fib_tried)
        return;
    kernel->fib_tried = true;
    kernel->fib = rd_fib_new(kernel->loop, RTPROT_BGP, ROUTE_METRIC);
    if (kernel->fib)
        kernel->static_fib = rd_fib_new(kernel->loop, RTPROT_STATIC, ROUTE_METRIC);
    if (!kernel->static_fib)
        rd_log_error("routes cannot be installed: netlink: %s", strerror(errno));
    for (const struct rd_link *link = rd_mirror_link_after(kernel->mirror, 0); link;
         link = rd_mirror_link_after(kernel->mirror, link->index))
        protect_networks(kernel, link->index);
}

static bool take_first(struct rd_btree *tree, uint64_t *key, size_t size)
{
    struct rd_btree_cursor at;

    if (!rd_btree_seek(tree, NULL, &at))
        return false;
    memcpy(key, at.key, size);
    return rd_btree_remove(tree, key, NULL);
}

static bool kernel_changes(struct event_job *job)
{
    struct bgp_kernel *kernel = rd_container_of(job, struct bgp_kernel, job);
    uint64_t name[NAME_WORDS], key[KERNEL_PREFIX_WORDS];

    if (kernel->host.ops->install)
        open_fib(kernel);
    if (kernel->all_routes_changed) {
        kernel->all_routes_changed = false;
        bgp_router_route_changed(kernel->router, NULL);
    }
    while (!event_job_should_yield(kernel->loop)) {
        if (take_first(&kernel->changed_interfaces, name, sizeof(name))) {
            bgp_router_interface_changed(kernel->router, (const char *)name);
        } else if (take_first(&kernel->changed_prefixes, key, sizeof(key))) {
            struct rd_prefix prefix = bgp_kernel_key_prefix(key);

            bgp_router_route_changed(kernel->router, &prefix);
        } else {
            return false;
        }
    }
    return true;
}

static void discover(struct bgp_host *host, const char *interface, bool wanted)
{
    bgp_discovery_want(&bgp_kernel_of(host)->discovery, interface, wanted);
}

static void set_route(struct bgp_kernel *kernel, struct rd_fib *fib, const struct rd_prefix *prefix,
                      const struct bgp_resolution *ways, size_t count)
{
    struct rd_fib_hop hops[RD_FIB_MAX_HOPS];
    unsigned used = 0;

    for (size_t i = 0; i < count; i++)
        used += bgp_kernel_hops(kernel, &ways[i], hops + used, RD_FIB_MAX_HOPS - used);
    if (fib)
        rd_fib_set(fib, prefix, hops, used);
}

static void install_route(struct bgp_host *host, const struct rd_prefix *prefix,
                          const struct bgp_resolution *ways, size_t count, bool blackhole)
{
    static const struct bgp_resolution nowhere;
    struct bgp_kernel *kernel = bgp_kernel_of(host);

    open_fib(kernel);
    set_route(kernel, kernel->fib, prefix, blackhole ? &nowhere : ways, blackhole ? 1 : count);
}

static void install_static_route(struct bgp_host *host, const struct rd_prefix *prefix,
                                 const struct bgp_resolution *ways, size_t count)
{
    struct bgp_kernel *kernel = bgp_kernel_of(host);

    open_fib(kernel);
    set_route(kernel, kernel->static_fib, prefix, ways, count);
}

static unsigned foreign_parts(struct bgp_host *host)
{
    return bgp_frr_parts(&bgp_kernel_of(host)->frr);
}

static void frr_started(struct bgp_frr *frr)
{
    note_all_routes(rd_container_of(frr, struct bgp_kernel, frr));
}

#define READING_OPS                                                                             \
    .resolve = bgp_kernel_resolve, .find_route = bgp_kernel_find_route,                         \
    .next_route = bgp_kernel_next_route, .interface_by_name = bgp_kernel_interface_by_name,     \
    .interface_by_index = bgp_kernel_interface_by_index,                                        \
    .interface_by_address = bgp_kernel_interface_by_address, .router_id = bgp_kernel_router_id, \
    .discover = discover, .neighbor = bgp_kernel_neighbor, .foreign_parts = foreign_parts

static const struct bgp_host_ops reading_ops = {READING_OPS};
static const struct bgp_host_ops installing_ops = {READING_OPS, .install = install_route};
static const struct bgp_host_control control = {bgp_kernel_is_allowed, bgp_kernel_set_link,
                                                bgp_kernel_set_address, install_static_route};

struct bgp_host *bgp_kernel_new(struct event_loop *loop, bool install, const char *socket_dir)
{
    struct bgp_kernel *kernel = rd_zalloc(&kernel_type, sizeof(*kernel));
    int error;

    kernel->host.ops = install ? &installing_ops : &reading_ops;
    kernel->host.control = install ? &control : NULL;
    kernel->loop = loop;
    kernel->frr = (struct bgp_frr){.loop = loop, .folder = socket_dir, .started = frr_started};
    kernel->mirror = rd_mirror_new(loop, RTPROT_BGP, &observer, kernel);
    kernel->discovery = (struct bgp_discovery){
        .loop = loop, .host = &kernel->host, .mirror = kernel->mirror, .found = note_interface};
    rd_btree_init(&kernel->connected, KERNEL_PREFIX_WORDS + 1);
    rd_btree_init(&kernel->changed_prefixes, KERNEL_PREFIX_WORDS);
    rd_btree_init(&kernel->changed_interfaces, NAME_WORDS);
    event_job_init(&kernel->job, kernel_changes);
    error = rd_mirror_start(kernel->mirror);
    if (!error)
        return &kernel->host;
    bgp_kernel_free(&kernel->host);
    errno = -error;
    return NULL;
}

void bgp_kernel_attach(struct bgp_host *host, struct bgp_router *router)
{
    bgp_kernel_of(host)->router = router;
}

void bgp_kernel_free(struct bgp_host *host)
{
    struct bgp_kernel *kernel = host ? bgp_kernel_of(host) : NULL;

    if (!kernel)
        return;
    event_job_stop(kernel->loop, &kernel->job);
    bgp_discovery_stop(&kernel->discovery);
    rd_mirror_free(kernel->mirror);
    rd_fib_free(kernel->fib);
    rd_fib_free(kernel->static_fib);
    bgp_frr_stop(&kernel->frr);
    rd_btree_clear(&kernel->connected);
    rd_btree_clear(&kernel->changed_prefixes);
    rd_btree_clear(&kernel->changed_interfaces);
    rd_free(&kernel_type, kernel);
}
