/*
 * bgpd-sim -M snmp[:ADDRESS]. It serves the router that it was loaded for, while that one's
 * configuration says `agentx`. The line takes effect at the end of its batch, so that reloading a
 * file does not end the session. The other routers of a packed process share only its commands.
 */
#include <rondo/daemon/daemon.h>

#include "snmp/mibs/bgp_mibs.h"

#define NOT_OURS "The SNMP module was not loaded for this router"

static struct {
    struct bgp_mibs mibs;
    struct bgp_router *router;
    struct bgp_observer *observer; /* while serving */
    bool wanted, started;
} module;

/* BGP4-MIB has no way to name an IPv6 peer. */
static void session_changed(void *mibs, const struct bgp_peer_view *peer)
{
    if (peer->remote.address.family == AF_INET)
        bgp4_mib_notify(mibs, peer);
    else
        bgp4v2_mib_notify(mibs, peer);
}

static void serve(bool on)
{
    if (on && !module.observer) {
        module.observer = bgp_observe_sessions(module.router, session_changed, &module.mibs);
        rd_agentx_start(module.mibs.agent);
    } else if (!on && module.observer) {
        rd_agentx_stop(module.mibs.agent);
        bgp_observer_stop(module.observer);
        module.observer = NULL;
    }
}

static bool is_ours(const struct rd_cli *cli)
{
    return rd_cli_instance(cli) == module.router;
}

static enum rd_cli_status apply(struct rd_cli *cli)
{
    if (is_ours(cli))
        serve(module.started && module.wanted);
    return RD_CLI_OK;
}

RD_COMMAND(agentx, "config", "[no] agentx", "Serve the BGP MIBs to the SNMP master agent\n")
{
    if (rd_cli_postpone(cli))
        return RD_CLI_OK;
    if (!is_ours(cli))
        return rd_arg_has(args, "no") ? RD_CLI_OK : rd_cli_warn(cli, NOT_OURS);
    module.wanted = !rd_arg_has(args, "no");
    return rd_cli_batch(cli) == RD_BATCH_NONE ? apply(cli) : RD_CLI_OK;
}

RD_COMMAND(show_agentx, "view", "show agentx [json]", "The session with the SNMP master agent\n")
{
    if (!is_ours(cli))
        return rd_cli_warn(cli, NOT_OURS);
    rd_agentx_show(module.mibs.agent, rd_cli_out(cli), rd_arg_has(args, "json"));
    return RD_CLI_OK;
}

static enum rd_cli_status batch_accepted(struct rd_cli *cli)
{
    if (rd_cli_batch(cli) == RD_BATCH_REPLACE && is_ours(cli))
        module.wanted = false;
    return RD_CLI_OK;
}

static bool write_config(struct rd_cli *cli, void *state)
{
    if (module.wanted && is_ours(cli))
        rd_cli_printf(cli, "agentx\n!\n");
    return false;
}

RD_CLI_OBSERVER(configuration, .batch_accepted = batch_accepted, .batch_end = apply,
                .write_config = write_config, .order = -1);

static bool load(struct rd_daemon *daemon, const char *address)
{
    struct bgp_mibs *mibs = &module.mibs;
    const char *error;

    mibs->loop = rd_daemon_loop(daemon);
    mibs->agent = rd_agentx_new(mibs->loop, "bgpd-sim " RONDO_VERSION, address, &error);
    if (!mibs->agent)
        return rd_daemon_fail(daemon, "-M snmp:%s: %s", address, error);
    mibs->router = module.router = rd_daemon_instance(daemon);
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
    serve(false);
    rd_agentx_free(module.mibs.agent);
}

RD_MODULE(.name = "snmp", .summary = "BGP4-MIB and BGP4V2-MIB over AgentX", .load = load,
          .start = start, .stop = stop);
