#include "tests/bgpd-sim/network.h"

#include <stdio.h>
#include <stdlib.h>

#include <rondo/cli/config.h>

#include "bgpd-sim/rib/table/rib.h"

#define FIRST_ADDRESS 0x0a000001

struct network *network_new(void)
{
    struct network *network = calloc(1, sizeof(*network));

    network->loop = event_loop_new(&(struct event_loop_options){.virtual_clock = true});
    network->shared = bgp_shared_new(network->loop);
    return network;
}

void network_free(struct network *network)
{
    for (size_t i = 0; i < network->count; i++) {
        rd_cli_free(network->clis[i]);
        bgp_router_free(network->routers[i]);
    }
    bgp_shared_free(network->shared);
    event_loop_free(network->loop);
    free(network);
}

int network_setup(void **state)
{
    *state = network_new();
    return 0;
}

int network_teardown(void **state)
{
    network_free(*state);
    return 0;
}

struct bgp_router *network_router_on(struct network *network, uint32_t as, struct bgp_host *host)
{
    size_t index = network->count++;
    struct bgp_router *router = bgp_router_new(network->shared, host, index);
    struct bgp_router_settings settings = bgp_router_defaults();
    char name[24];

    assert_true(index < NETWORK_MOST_ROUTERS);
    snprintf(name, sizeof(name), "r%zu", index + 1);
    settings.as = as;
    settings.router_id = FIRST_ADDRESS + (uint32_t)index;
    settings.hostname = name;
    settings.ebgp_requires_policy = false;
    bgp_router_configure(router, &settings);
    network->routers[index] = router;
    return router;
}

struct bgp_router *network_router(struct network *network, uint32_t as)
{
    return network_router_on(network, as, NULL);
}

struct bgp_peer *network_peer(const struct bgp_router *a, const struct bgp_router *b)
{
    struct rd_addr address = rd_addr_ipv4(b->id);

    return bgp_peer_find_address(a, &address);
}

static struct bgp_peer *neighbor_for(struct bgp_router *a, const struct bgp_router *b)
{
    struct bgp_peer_settings own = {.remote_as = {BGP_AS_NUMBER, b->settings.as}};
    struct rd_addr address = rd_addr_ipv4(b->id);
    struct bgp_peer *peer = network_peer(a, b);

    return peer ? peer : bgp_peer_configure_address(a, &address, &own);
}

struct bgp_peer *network_join(struct bgp_router *a, struct bgp_router *b)
{
    struct bgp_peer *peer = neighbor_for(a, b);

    bgp_session_join(peer, neighbor_for(b, a), NETWORK_DELAY);
    return peer;
}

static struct rd_cli *cli_for(struct network *network, struct bgp_router *router)
{
    size_t index = 0;

    while (network->routers[index] != router)
        index++;
    if (!network->clis[index])
        network->clis[index] = rd_cli_new(network->loop, router, NULL);
    rd_buf_clear(rd_cli_out(network->clis[index]));
    return network->clis[index];
}

/* No neighbor may dial meanwhile: one that has yet to be joined would open a socket. */
static enum rd_cli_status wait_for(struct network *network, struct rd_cli *cli)
{
    if (rd_cli_status(cli) != RD_CLI_LATER)
        return rd_cli_status(cli);
    for (size_t i = 0; i < network->count; i++)
        bgp_sessions_hold(network->routers[i]);
    while (rd_cli_status(cli) == RD_CLI_LATER)
        event_loop_run_once(network->loop, true);
    for (size_t i = 0; i < network->count; i++)
        bgp_sessions_release(network->routers[i]);
    return rd_cli_status(cli);
}

void network_configure(struct network *network, struct bgp_router *router, const char *format, ...)
{
    struct rd_cli *cli = cli_for(network, router);
    struct rd_buf text = {0};
    va_list arguments;

    if (router->settings.hostname)
        rd_buf_printf(&text, "hostname %s\n", router->settings.hostname);
    rd_buf_printf(&text, "router bgp %u\n", router->settings.as);
    va_start(arguments, format);
    rd_buf_vprintf(&text, format, arguments);
    va_end(arguments);

    enum rd_cli_status status =
        rd_cli_load_text(cli, "test", rd_buf_text(&text), text.size, RD_BATCH_MERGE);

    if (status == RD_CLI_LATER)
        status = wait_for(network, cli);
    rd_buf_free(&text);
    if (status != RD_CLI_OK)
        fail_msg("%s", rd_buf_text(rd_cli_out(cli)));
}

const char *network_command(struct network *network, struct bgp_router *router, const char *format,
                            ...)
{
    struct rd_cli *cli = cli_for(network, router);
    struct rd_buf line = {0};
    va_list arguments;

    va_start(arguments, format);
    rd_buf_vprintf(&line, format, arguments);
    va_end(arguments);
    if (rd_cli_execute(cli, rd_buf_text(&line)) == RD_CLI_LATER)
        wait_for(network, cli);
    rd_buf_free(&line);
    return rd_buf_text(rd_cli_out(cli));
}

void network_run(struct network *network, rd_time duration)
{
    event_loop_run_until(network->loop, rd_time_add(event_loop_now(network->loop), duration));
}

static bool is_busy(const struct network *network)
{
    for (size_t i = 0; i < network->count; i++) {
        if (bgp_rib_busy(network->routers[i]))
            return true;
    }
    return bgp_memory_in_flight(network->shared->cables);
}

bool network_settles_within(struct network *network, rd_time limit)
{
    int64_t steps_a_second = rd_seconds(1).ns / NETWORK_DELAY.ns;

    for (int64_t step = 0, quiet = 0; quiet < steps_a_second; step++) {
        if (step * NETWORK_DELAY.ns >= limit.ns)
            return false;
        network_run(network, NETWORK_DELAY);
        quiet = is_busy(network) ? 0 : quiet + 1;
    }
    return true;
}

void network_settle(struct network *network)
{
    assert_true(network_settles_within(network, rd_seconds(3600)));
}
