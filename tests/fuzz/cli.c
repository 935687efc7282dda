/* A configuration file, followed by `show` and `clear` commands. What is saved must load again. */
#include <string.h>

#include <rondo/cli/config.h>

#include "bgpd-sim/rib/rib.h"
#include "tests/bgpd-sim/network.h"
#include "tests/fuzz/fuzz.h"

static bool starts_with_one_of(const char *line, const char *const *words)
{
    for (; *words; words++)
        if (strncmp(line, *words, strlen(*words)) == 0)
            return true;
    return false;
}

/* Only lines that cannot name a file to write. */
static bool is_configuration(const char *line)
{
    static const char *const allowed[] = {"router ",
                                          "address-family ",
                                          "neighbor ",
                                          "network ",
                                          "aggregate-address ",
                                          "redistribute ",
                                          "maximum-paths ",
                                          "timers ",
                                          "ip ",
                                          "ipv6 ",
                                          "access-list ",
                                          "route-map ",
                                          "match ",
                                          "set ",
                                          "call ",
                                          "on-match ",
                                          "description ",
                                          "hostname ",
                                          "frr ",
                                          "interface ",
                                          "no ",
                                          "bgp ",
                                          NULL};
    const char *second = line + strcspn(line, " ");

    second += strspn(second, " \t");
    return starts_with_one_of(line, allowed) &&
           strncmp(second, "dump", strcspn(second, " \t")) != 0;
}

static void wait_for(struct rd_cli *cli, enum rd_cli_status status)
{
    for (; status == RD_CLI_LATER; status = rd_cli_status(cli))
        event_loop_run_once(rd_cli_loop(cli), true);
}

static struct rd_cli *load(struct network *network, struct rd_buf *text)
{
    struct bgp_router *router = network_router(network, 0);
    struct rd_cli *cli = network->clis[network->count - 1] =
        rd_cli_new(network->loop, router, NULL);

    /* For good: no neighbor may dial. */
    bgp_router_begin_changes(router);
    wait_for(cli, rd_cli_load_text(cli, "fuzz", rd_buf_text(text), text->size, RD_BATCH_MERGE));
    while (!bgp_rib_settle(router))
        event_loop_run_once(network->loop, false);
    return cli;
}

static void run(struct bgp_bytes input)
{
    struct network *network = network_new();
    struct rd_buf copy = {0}, file = {0}, commands = {0};
    char *line, *rest;

    rd_buf_append(&copy, input.data, input.size);
    for (rest = (char *)rd_buf_text(&copy); (line = strsep(&rest, "\r\n\v\f"));) {
        if (starts_with_one_of(line, (const char *[]){"show ", "clear ", NULL}))
            rd_buf_printf(&commands, "%s\n", line);
        else if (is_configuration(line))
            rd_buf_printf(&file, "%s\n", line);
    }
    struct rd_cli *cli = load(network, &file);

    for (rest = (char *)rd_buf_text(&commands); (line = strsep(&rest, "\n"));)
        wait_for(cli, rd_cli_execute(cli, line));
    rd_buf_clear(rd_cli_out(cli));
    wait_for(cli, rd_cli_execute(cli, "show running-config"));

    struct rd_cli *second = load(network, rd_cli_out(cli));

    fuzz_require(rd_cli_status(second) != RD_CLI_FAILED, rd_buf_text(rd_cli_out(second)));
    network_free(network);
    rd_buf_free(&copy);
    rd_buf_free(&file);
    rd_buf_free(&commands);
}

static const char *const seeds[] = {
    "frr defaults datacenter\nhostname r1\nrouter bgp 1\nbgp router-id 1.1.1.1\ntimers bgp 1 3\n"
    "bgp confederation identifier 9\nbgp confederation peers 2 3\nbgp dampening 15 750 2000 60\n"
    "neighbor G peer-group\nneighbor G remote-as external\nneighbor 10.0.0.2 peer-group G\n"
    "neighbor eth0 interface remote-as 4\nneighbor G local-as 7 no-prepend\n"
    "bgp listen range 10.1.0.0/16 peer-group G\naddress-family ipv6 unicast\n"
    "neighbor G activate\nneighbor G maximum-prefix 9 80 restart 1\nnetwork 2001:db8::/32\n"
    "redistribute connected metric 5\nno neighbor G local-as\nno neighbor eth0\n"
    "show bgp summary json\nshow bgp neighbors 10.0.0.2\nshow bgp peer-group G\nclear bgp * soft\n",
    "ip prefix-list P seq 5 permit 20.0.0.0/8 ge 9 le 24\naccess-list A deny 10.0.0.0 0.0.0.255\n"
    "bgp as-path access-list S permit ^(1|2)_[0-9]+$\nbgp community-list standard C permit 1:1\n"
    "bgp large-community-list expanded L permit _1:.*\nroute-map M permit 10\n"
    "match ip address prefix-list P\nset community 1:2 no-export additive\nset metric +5\n"
    "set as-path prepend 1 2\nset extcommunity rt 1:2\non-match goto 20\nroute-map M permit 20\n"
    "match as-path S\ncall N\nrouter bgp 1\nnetwork 20.1.0.0/16 route-map M\n"
    "aggregate-address 20.0.0.0/8 as-set summary-only\nno route-map M permit 20\n"
    "show ip bgp 20.1.0.0/16 json\nshow ip bgp regexp _1_\nshow ip bgp community 1:2\n"
    "show route-map M\nshow ip prefix-list P\nshow ip bgp | include 20\n",
    NULL,
};

const struct fuzz_target fuzz_cli = {"cli", run, seeds, false, 50};
