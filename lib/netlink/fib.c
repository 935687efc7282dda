/*
 * Each family has a tree of what we want, prefix -> shared set of hops, and a tree of the prefixes
 * that the kernel has yet to hear of. A batch is one send() of many requests without
 * acknowledgements: the kernel handles them all within the call and answers only those it refuses.
 */
#include "lib/netlink/fib.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <rondo/base/hash.h>
#include <rondo/base/log.h>
#include <rondo/base/mem.h>
#include <rondo/event/loop.h>

#include "lib/netlink/claim.h"
#include "lib/netlink/prefix_key.h"
#include "lib/netlink/route_message.h"

enum {
    BATCH_ROUTES = 128, /* few enough for every refusal to fit in the socket */
    BATCH_BYTES = 32768,
    HOP_BYTES = 40,
    IN_KERNEL = 1, /* the low bit of a wanted route's value; the rest points to its hops, if any */
};

RD_MTYPE(fib_type, "netlink", "Route installer");
RD_MTYPE(hop_set_type, "netlink", "Installed next hops");

struct hop_set {
    struct rd_hash_node node; /* its owner_data counts the routes */
    unsigned count;
    struct rd_fib_hop hops[];
};

struct fib_table {
    struct rd_fib *fib;
    int family;
    struct rd_btree wanted, waiting;
    /* The scan that rd_fib_refresh() asks for. */
    bool scanning;
    uint64_t scan_key[PREFIX_KEY_WORDS];
};

struct rd_fib {
    struct event_loop *loop;
    struct nl_sock *sock;
    struct fib_claim claim;
    uint8_t protocol;
    uint32_t metric;
    struct fib_table tables[2];
    struct rd_hash *hop_sets;
    struct rd_btree scan_links, next_scan_links;
    struct event_job job;
    struct rd_fib_stats stats;
    struct rd_log_limit log_limit;
};

struct batch {
    struct rd_buf bytes;
    unsigned count;
    struct request {
        uint64_t key[PREFIX_KEY_WORDS];
        int flags; /* 0 for a deletion */
    } requests[BATCH_ROUTES];
};

static struct hop_set *hops_of(const union rd_btree_value *route)
{
    return (struct hop_set *)(uintptr_t)(route->number & ~(uint64_t)IN_KERNEL);
}

static void set_in_kernel(struct rd_fib *fib, union rd_btree_value *route, bool in_kernel)
{
    fib->stats.installed += in_kernel - (route->number & IN_KERNEL);
    route->number = (uintptr_t)hops_of(route) | in_kernel;
}

static struct hop_set *hold_hops(struct rd_fib *fib, const struct rd_fib_hop *hops, unsigned count)
{
    struct rd_fib_hop plain[RD_FIB_MAX_HOPS];
    size_t size = count * sizeof(*hops);
    struct hop_set *set;
    uint32_t hash;

    memset(plain, 0, size); /* padding too, since sets are compared as bytes */
    for (unsigned i = 0; i < count; i++) {
        plain[i].gateway = hops[i].gateway;
        plain[i].link = hops[i].link;
    }
    hash = rd_hash_bytes(fib->hop_sets, plain, size);
    for (struct rd_hash_node *node = rd_hash_first(fib->hop_sets, hash); node;
         node = rd_hash_next(node)) {
        set = rd_container_of(node, struct hop_set, node);
        if (set->count == count && !memcmp(set->hops, plain, size)) {
            node->owner_data++;
            return set;
        }
    }
    set = rd_alloc(&hop_set_type, sizeof(*set) + size);
    set->count = count;
    memcpy(set->hops, plain, size);
    rd_hash_insert(fib->hop_sets, &set->node, hash);
    set->node.owner_data = 1;
    return set;
}

static void release_hops(struct rd_fib *fib, struct hop_set *set)
{
    if (!set || --set->node.owner_data)
        return;
    rd_hash_remove(fib->hop_sets, &set->node);
    rd_free(&hop_set_type, set);
}

static void enqueue(struct fib_table *table, const uint64_t *key)
{
    rd_btree_insert(&table->waiting, key);
    event_job_start(table->fib->loop, &table->fib->job);
}

void rd_fib_set(struct rd_fib *fib, const struct rd_prefix *prefix, const struct rd_fib_hop *hops,
                unsigned count)
{
    struct fib_table *table = &fib->tables[prefix->addr.family == AF_INET6];
    uint64_t key[PREFIX_KEY_WORDS];
    union rd_btree_value *route;
    struct hop_set *old, *set;

    prefix_to_key(prefix, key);
    route = count ? rd_btree_insert(&table->wanted, key) : rd_btree_find(&table->wanted, key);
    if (!route)
        return;
    old = hops_of(route);
    set = count ? hold_hops(fib, hops, RD_MIN(count, RD_FIB_MAX_HOPS)) : NULL;
    route->number = (uintptr_t)set | (route->number & IN_KERNEL);
    if (set != old || !(route->number & IN_KERNEL))
        enqueue(table, key);
    release_hops(fib, old);
}

/* Adds a request to install the route over `set`, or with no set to delete it. */
static void add_request(const struct fib_table *table, struct batch *batch, const uint64_t *key,
                        const struct hop_set *set, int flags)
{
    struct rd_prefix prefix = prefix_from_key(table->family, key);
    struct rtmsg header = {.rtm_family = table->family,
                           .rtm_dst_len = prefix.length,
                           .rtm_table = RT_TABLE_MAIN,
                           .rtm_protocol = table->fib->protocol,
                           .rtm_scope = RT_SCOPE_NOWHERE};
    struct nl_msg *message =
        netlink_message(set ? RTM_NEWROUTE : RTM_DELROUTE, flags, &header, sizeof(header),
                        HOP_BYTES * (1 + (set ? set->count : 0)));
    struct request *request = &batch->requests[batch->count];

    nla_put(message, RTA_DST, (int)rd_family_bytes(table->family), prefix.addr.bytes);
    nla_put_u32(message, RTA_PRIORITY, table->fib->metric);
    if (set)
        route_message_put_hops(message, table->family, set->hops, set->count);
    nlmsg_hdr(message)->nlmsg_seq = batch->count++;
    rd_buf_append(&batch->bytes, nlmsg_hdr(message), nlmsg_hdr(message)->nlmsg_len);
    nlmsg_free(message);
    prefix_to_key(&prefix, request->key);
    request->flags = flags;
}

static void refused(struct fib_table *table, const struct request *request, int error,
                    struct batch *undo)
{
    struct rd_fib *fib = table->fib;
    struct rd_prefix prefix = prefix_from_key(table->family, request->key);

    if (!request->flags && error == ESRCH)
        return; /* it went with its link */
    fib->stats.refused++;
    rd_log_limited(&fib->log_limit, event_loop_now(fib->loop), LOG_WARNING,
                   "netlink: cannot %s the route to %s: %s", request->flags ? "install" : "remove",
                   rd_prefix_text(&prefix), strerror(error));
    if (!request->flags)
        return;
    set_in_kernel(fib, rd_btree_find(&table->wanted, request->key), false);
    /* No route is better than the old one, whose hops we have given up. */
    if (request->flags & NLM_F_REPLACE)
        add_request(table, undo, request->key, NULL, 0);
}

static void exchange(struct fib_table *table, struct batch *batch, struct batch *undo)
{
    struct nl_sock *sock = table->fib->sock;
    struct netlink_datagram datagram;
    const struct nlmsghdr *reply = (struct nlmsghdr *)datagram.bytes;
    int error;

    if (batch->count && send(nl_socket_get_fd(sock), batch->bytes.data, batch->bytes.size, 0) < 0) {
        error = errno;
        for (unsigned i = 0; i < batch->count; i++)
            refused(table, &batch->requests[i], error, undo);
    }
    while (batch->count && ((error = netlink_receive(sock, &datagram)) == 0 || error == -ENOBUFS))
        if (!error && nlmsg_ok(reply, datagram.size) && reply->nlmsg_type == NLMSG_ERROR &&
            reply->nlmsg_seq < batch->count && netlink_error(reply))
            refused(table, &batch->requests[reply->nlmsg_seq], -netlink_error(reply), undo);
    rd_buf_free(&batch->bytes);
}

/*
 * From the highest prefix down. After each deletion the kernel scans a trie node from its low end
 * for the first route left, so deleting upwards takes quadratic time.
 */
static void send_batch(struct fib_table *table)
{
    struct batch batch = {0}, undo = {0};
    struct rd_btree_cursor at;

    while (batch.count < BATCH_ROUTES && batch.bytes.size < BATCH_BYTES &&
           rd_btree_last(&table->waiting, &at)) {
        uint64_t key[PREFIX_KEY_WORDS];
        union rd_btree_value *route = rd_btree_find(&table->wanted, at.key);
        const struct hop_set *set = hops_of(route);
        bool in_kernel = route->number & IN_KERNEL;

        memcpy(key, at.key, prefix_key_words(table->family) * sizeof(*key));
        rd_btree_remove(&table->waiting, key, NULL);
        set_in_kernel(table->fib, route, set);
        if (set)
            add_request(table, &batch, key, set,
                        NLM_F_CREATE | (in_kernel ? NLM_F_REPLACE : NLM_F_EXCL));
        else if (in_kernel)
            add_request(table, &batch, key, NULL, 0);
        if (!set)
            rd_btree_remove(&table->wanted, key, NULL);
    }
    exchange(table, &batch, &undo);
    exchange(table, &undo, &batch);
}

void rd_fib_refresh(struct rd_fib *fib, uint32_t link)
{
    rd_btree_insert(&fib->next_scan_links, &(uint64_t){link});
    event_job_start(fib->loop, &fib->job);
}

static bool uses_scanned_link(const struct rd_fib *fib, const struct hop_set *set)
{
    for (unsigned i = 0; set && i < set->count; i++)
        if (rd_btree_find(&fib->scan_links, &(uint64_t){set->hops[i].link}))
            return true;
    return false;
}

static void continue_scan(struct fib_table *table)
{
    struct rd_btree_cursor at;
    bool more = rd_btree_seek(&table->wanted, table->scan_key, &at);

    for (; more && !event_job_should_yield(table->fib->loop);
         more = rd_btree_next(&table->wanted, &at))
        if (uses_scanned_link(table->fib, hops_of(at.value)))
            enqueue(table, at.key);
    if (more)
        memcpy(table->scan_key, at.key, prefix_key_words(table->family) * sizeof(uint64_t));
    table->scanning = more;
}

static bool begin_scan(struct rd_fib *fib)
{
    rd_btree_clear(&fib->scan_links);
    fib->scan_links = fib->next_scan_links;
    fib->next_scan_links = (struct rd_btree){0};
    for (int i = 0; i < 2; i++) {
        fib->tables[i].scanning = fib->scan_links.count;
        memset(fib->tables[i].scan_key, 0, sizeof(fib->tables[i].scan_key));
    }
    return fib->scan_links.count;
}

static bool install_routes(struct event_job *job)
{
    struct rd_fib *fib = rd_container_of(job, struct rd_fib, job);
    bool waiting = false, scanning = false;

    for (int i = 0; i < 2; i++) {
        struct fib_table *table = &fib->tables[i];

        if (table->scanning)
            continue_scan(table);
        if (table->waiting.count)
            send_batch(table);
        waiting |= table->waiting.count > 0;
        scanning |= table->scanning;
    }
    return scanning || begin_scan(fib) || waiting;
}

static void adopt(void *context, struct nlmsghdr *message)
{
    struct fib_table *table = context;
    struct route_message route;
    uint64_t key[PREFIX_KEY_WORDS];

    /* We never use next-hop objects. FRR's zebra, which has our protocol and metric, does. */
    if (!route_message_parse(message, table->family, &route) || route.facts.object ||
        route.facts.hop.protocol != table->fib->protocol ||
        route.facts.hop.metric != table->fib->metric || route.facts.hop.tos)
        return;
    prefix_to_key(&route.prefix, key);
    set_in_kernel(table->fib, rd_btree_insert(&table->wanted, key), true);
    enqueue(table, key);
}

static int adopt_leftovers(struct fib_table *table)
{
    struct rd_fib *fib = table->fib;
    struct netlink_dump_reader reader = {adopt, table, false};
    int result = netlink_request_dump(fib->sock, RTM_GETROUTE, table->family, fib->protocol);

    if (result == 0)
        while ((result = netlink_read_dump(fib->sock, &reader)) > 0)
            ;
    return result;
}

struct rd_fib *rd_fib_new(struct event_loop *loop, uint8_t protocol, uint32_t metric)
{
    struct nl_sock *sock = netlink_open();
    struct rd_fib *fib;
    int error = 0, on = 1, size = 1 << 20;

    if (!sock)
        return NULL;
    setsockopt(nl_socket_get_fd(sock), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
    nl_socket_set_buffer_size(sock, size, size);
    fib = rd_alloc(&fib_type, sizeof(*fib));
    *fib = (struct rd_fib){.loop = loop, .sock = sock, .protocol = protocol, .metric = metric};
    fib->hop_sets = rd_hash_new("Installed next hops");
    event_job_init(&fib->job, install_routes);
    fib->claim = fib_claim(protocol, metric);
    if (fib->claim.shared)
        rd_log_warn("netlink: another process installs routes of protocol %u and metric %u here, "
                    "so none are removed as left over",
                    protocol, metric);
    for (int i = 0; i < 2; i++) {
        struct fib_table *table = &fib->tables[i];

        table->fib = fib;
        table->family = i ? AF_INET6 : AF_INET;
        rd_btree_init(&table->wanted, prefix_key_words(table->family));
        rd_btree_init(&table->waiting, prefix_key_words(table->family));
        if (!error && !fib->claim.shared)
            error = adopt_leftovers(table);
    }
    if (!error)
        return fib;
    rd_fib_free(fib);
    errno = -error;
    return NULL;
}

static void remove_all(struct fib_table *table)
{
    struct rd_btree *wanted = &table->wanted;
    struct rd_btree_cursor at;

    for (bool more = rd_btree_seek(wanted, NULL, &at); more; more = rd_btree_next(wanted, &at)) {
        release_hops(table->fib, hops_of(at.value));
        at.value->number &= IN_KERNEL;
        enqueue(table, at.key);
    }
    while (table->waiting.count)
        send_batch(table);
    rd_btree_clear(&table->waiting);
    rd_btree_clear(wanted);
}

void rd_fib_free(struct rd_fib *fib)
{
    if (!fib)
        return;
    for (int i = 0; i < 2; i++)
        remove_all(&fib->tables[i]);
    event_job_stop(fib->loop, &fib->job);
    rd_btree_clear(&fib->scan_links);
    rd_btree_clear(&fib->next_scan_links);
    rd_hash_free(fib->hop_sets);
    nl_socket_free(fib->sock);
    if (fib->claim.fd >= 0)
        close(fib->claim.fd);
    rd_free(&fib_type, fib);
}

struct rd_fib_stats rd_fib_stats(const struct rd_fib *fib)
{
    struct rd_fib_stats stats = fib->stats;

    stats.waiting = fib->tables[0].waiting.count + fib->tables[1].waiting.count;
    return stats;
}
