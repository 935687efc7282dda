/*
 * bgpd-sim -M snmp[:ADDRESS]. It serves the one router whose configuration says `agentx`. The line
 * takes effect at the end of its batch, so that reloading a file does not end the session.
 */
#include <rondo/daemon/daemon.h>

#include "snmp/mibs/bgp_mibs.h"

static struct {
    struct bgp_mibs mibs;
    struct bgp_observer *observer;
    struct bgp_router *wanted;
    bool started;
} module;

/* BGP4-MIB has no way to name an IPv6 peer. */
static void session_changed(void *mibs, const struct bgp_peer_view *peer)
{
    if (peer->remote.address.family == AF_INET)
        bgp4_mib_notify(mibs, peer);
    else
        bgp4v2_mib_notify(mibs, peer);
}

static void serve(struct bgp_router *router)
{
    if (router == module.mibs.router)
        return;
    if (module.mibs.router) {
        rd_agentx_stop(module.mibs.agent);
        bgp_observer_stop(module.observer);
    }
    module.mibs.router = router;
    if (router) {
        module.observer = bgp_observe_sessions(router, session_changed, &module.mibs);
        rd_agentx_start(module.mibs.agent);
    }
}

static enum rd_cli_status apply(struct rd_cli *cli)
{
    if (module.started)
        serve(module.wanted);
    return RD_CLI_OK;
}

RD_COMMAND(agentx, "config", "[no] agentx", "Serve the BGP MIBs to the SNMP master agent\n")
{
    struct bgp_router *router = rd_cli_instance(cli);

    if (rd_cli_batch(cli) == RD_BATCH_CHECK)
        return RD_CLI_OK;
    if (!rd_arg_has(args, "no"))
        module.wanted = router;
    else if (module.wanted == router)
        module.wanted = NULL;
    return rd_cli_batch(cli) == RD_BATCH_NONE ? apply(cli) : RD_CLI_OK;
}

RD_COMMAND(show_agentx, "view", "show agentx [json]", "The session with the SNMP master agent\n")
{
    rd_agentx_show(module.mibs.agent, rd_cli_out(cli), rd_arg_has(args, "json"));
    return RD_CLI_OK;
}

static enum rd_cli_status batch_begin(struct rd_cli *cli)
{
    if (rd_cli_batch(cli) == RD_BATCH_REPLACE && module.wanted == rd_cli_instance(cli))
        module.wanted = NULL;
    return RD_CLI_OK;
}

static bool write_config(struct rd_cli *cli, void *state)
{
    if (module.wanted == rd_cli_instance(cli))
        rd_cli_printf(cli, "agentx\n!\n");
    return false;
}

RD_CLI_OBSERVER(configuration, .batch_begin = batch_begin, .batch_end = apply,
                .write_config = write_config, .order = -1);

static bool load(struct rd_daemon *daemon, const char *address)
{
    struct bgp_mibs *mibs = &module.mibs;
    const char *error;

    mibs->loop = rd_daemon_loop(daemon);
    mibs->agent = rd_agentx_new(mibs->loop, "bgpd-sim " RONDO_VERSION, address, &error);
    if (!mibs->agent)
        return rd_daemon_fail(daemon, "-M snmp:%s: %s", address, error);
    bgp4_mib_serve(mibs);
    bgp4v2_mib_serve(mibs);
    return true;
}

static bool start(struct rd_daemon *daemon)
{
    module.started = true;
    serve(module.wanted);
    return true;
}

static void stop(struct rd_daemon *daemon)
{
    module.started = false;
    serve(NULL);
    rd_agentx_free(module.mibs.agent);
}

RD_MODULE(.name = "snmp", .summary = "BGP4-MIB and BGP4V2-MIB over AgentX", .load = load,
          .start = start, .stop = stop);
