/* A route collector: one more router, a customer of those it listens to, that keeps no route. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <rondo/base/log.h>

#include "bgpd-sim/mrt/record.h"
#include "bgpd-sim/packed/network.h"
#include "bgpd-sim/wire/message.h"

#define COLLECTOR_AS 4294967294U
#define COLLECTOR_ADDRESS 0x0afffffeU
/* The lengths of the two End-of-RIB messages. No other UPDATE of ours is as short as the second. */

RD_MTYPE(collector_memory, "bgpd", "Route collector");

struct collector {
    struct network *network;
    struct bgp_message_hook listener;
    struct bgp_state_hook state_listener;
    FILE *file;
    int error;
    struct rd_buf record;
    uint64_t updates;    /* that it has received */
    rd_time last_update; /* that any other router has */
};

static bool is_collectors(const struct collector *collector, const struct bgp_peer *peer)
{
    return peer->router->number == collector->network->count;
}

static struct bgp_mrt_session describe(const struct bgp_peer *peer)
{
    return (struct bgp_mrt_session){.peer = peer->address,
                                    .local = rd_addr_ipv4(COLLECTOR_ADDRESS),
                                    .peer_as = peer->remote_as,
                                    .local_as = COLLECTOR_AS,
                                    .as4 = true,
                                    .microseconds = true};
}

static void write_record(struct collector *collector)
{
    if (fwrite(collector->record.data, collector->record.size, 1, collector->file) != 1)
        collector->error = errno;
    rd_buf_clear(&collector->record);
}

static void record_message(struct bgp_message_hook *hook, struct bgp_peer *peer,
                           struct bgp_bytes message)
{
    struct collector *collector = rd_container_of(hook, struct collector, listener);
    struct event_loop *loop = collector->network->loop;

    if (bgp_message_type(message) != BGP_UPDATE || bgp_is_end_of_rib(bgp_message_body(message)))
        return;
    if (!is_collectors(collector, peer)) {
        collector->last_update = event_loop_now(loop);
        return;
    }
    struct bgp_mrt_session session = describe(peer);

    collector->updates++;
    bgp_mrt_put_message(&collector->record, event_loop_wall_time(loop), &session, message);
    write_record(collector);
}

/* Without this a reader would keep the routes of a router that has crashed. */
static void record_loss(struct bgp_state_hook *hook, struct bgp_peer *peer, int old_state)
{
    struct collector *collector = rd_container_of(hook, struct collector, state_listener);

    if (old_state != BGP_ESTABLISHED || !is_collectors(collector, peer))
        return;
    struct bgp_mrt_session session = describe(peer);

    bgp_mrt_put_state_change(&collector->record, event_loop_wall_time(collector->network->loop),
                             &session, old_state, peer->session.state);
    write_record(collector);
}

static void connect_feeder(struct network *network, struct node *feeder)
{
    struct node *collector = &network->nodes[network->count];
    struct rd_addr feeder_address = rd_addr_ipv4(feeder->address),
                   address = rd_addr_ipv4(COLLECTOR_ADDRESS);
    struct bgp_peer_settings sending = relation_settings(network, CUSTOMER);
    /* With no policy it refuses every route, once that has been recorded. */
    struct bgp_peer_settings listening = {.remote_as.kind = BGP_AS_EXTERNAL,
                                          .family[BGP_IPV6].activate =
                                              sending.family[BGP_IPV6].activate};

    sending.advertisement_interval = (struct bgp_optional){0};
    sending.description = "route collector";
    if (!bgp_peer_find_address(collector->router, &feeder_address))
        bgp_session_join(bgp_peer_configure_address(feeder->router, &address, &sending),
                         bgp_peer_configure_address(collector->router, &feeder_address, &listening),
                         rd_nsec(0));
}

bool handle_collect(struct request *request)
{
    struct network *network = request->network;
    struct rd_addr address = rd_addr_ipv4(COLLECTOR_ADDRESS);
    const char *path;
    json_t *routers;

    if (!request_unpack(request, "{s:o,s:s}", "routers", &routers, "path", &path))
        return false;
    if (network->collector || network_find(network, &address) != NO_NODE)
        return request_fail(request, "the collector's address, %s, is in use",
                            rd_addr_text(&address));
    for (size_t i = 0; i < json_array_size(routers); i++)
        if (!request_node(request, json_array_get(routers, i), true))
            return false;
    FILE *file = fopen(path, "we");

    if (!file)
        return request_fail(request, "cannot write %s: %s", path, strerror(errno));
    struct collector *collector = network->collector =
        rd_alloc(&collector_memory, sizeof(*collector));

    *collector = (struct collector){.network = network,
                                    .listener.call = record_message,
                                    .state_listener.call = record_loss,
                                    .file = file,
                                    .last_update = network->shared->totals.last_update};
    rd_hook_add(&network->shared->on_message, &collector->listener);
    rd_hook_add(&network->shared->on_state_change, &collector->state_listener);
    network->nodes[network->count] =
        (struct node){.as = COLLECTOR_AS, .address = COLLECTOR_ADDRESS};
    network_add_router(network, network->count, 0);
    for (size_t i = 0; i < json_array_size(routers); i++)
        connect_feeder(network, request_node(request, json_array_get(routers, i), true));
    return true;
}

void collector_discount(const struct network *network, struct bgp_session_totals *totals)
{
    if (!network->collector)
        return;
    totals->updates_sent -= network->collector->updates;
    totals->last_update = network->collector->last_update;
}

bool collector_close(struct network *network)
{
    struct collector *collector = network->collector;

    if (!collector)
        return true;
    int error = fclose(collector->file) ? errno : collector->error;

    if (error)
        rd_log_error("the collector's file is incomplete: %s", strerror(error));
    rd_hook_remove(&network->shared->on_message, &collector->listener);
    rd_hook_remove(&network->shared->on_state_change, &collector->state_listener);
    rd_buf_free(&collector->record);
    rd_free(&collector_memory, collector);
    network->collector = NULL;
    return !error;
}
