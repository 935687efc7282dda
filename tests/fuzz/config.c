/* A configuration file. What comes before a line of "====" ran before a reload. */
#include <string.h>

#include <rondo/cli/config.h>

#include "bgpd-sim/router.h"
#include "lib/cli/text.h"
#include "tests/fuzz/world.h"

#define RELOAD "====\n"

static struct rd_cli *new_router(struct network *network)
{
    struct bgp_router *router = bgp_router_new(network->shared, NULL, 1);

    network->routers[network->count] = router;

    struct rd_cli *cli = network->clis[network->count++] = rd_cli_new(network->loop, router, NULL);

    /* Otherwise hardly any mutant would reach a commit. */
    rd_settings_skip_bad_lines(rd_cli_settings(cli), true);
    rd_settings_keep_foreign_lines(rd_cli_settings(cli), true);
    return cli;
}

/* Then puts the running configuration in `printed`. */
static void load(struct rd_cli *cli, struct bgp_bytes file, enum rd_batch kind, bool is_ours,
                 struct rd_buf *printed)
{
    rd_buf_clear(rd_cli_out(cli));
    rd_cli_load_text(cli, "fuzz", (const char *)file.data, file.size, kind);
    if (fuzz_wait(cli) == RD_CLI_FAILED && is_ours) {
        rd_cli_printf(cli, "%.*sno printed line is refused", (int)file.size, file.data);
        fuzz_require(false, rd_buf_text(rd_cli_out(cli)));
    }
    rd_buf_clear(printed);
    rd_buf_puts(printed, rd_buf_text(fuzz_command(cli, "show running-config")));
}

/* Equal text is not enough: a setting that is never printed would be lost unseen. */
static void require_same_data(struct rd_cli *first, struct rd_cli *second)
{
    struct rd_buf *data = fuzz_command(first, "show configuration running json");

    fuzz_require_json(data);
    fuzz_require_same(data, fuzz_command(second, "show configuration running json"),
                      "printed configuration loads to the same settings");
}

static bool is_readable(struct bgp_bytes file)
{
    struct rd_buf text = {0};

    rd_buf_append(&text, file.data, file.size);

    bool readable = !cli_text_is_binary(&text);

    rd_buf_free(&text);
    return readable;
}

static void run(struct bgp_bytes input)
{
    struct network *network = network_new();
    struct rd_cli *first = new_router(network), *second = new_router(network);
    const uint8_t *mark = memmem(input.data, input.size, RELOAD, strlen(RELOAD));
    size_t earlier = mark ? mark + strlen(RELOAD) - input.data : 0;
    struct bgp_bytes file = {input.data + earlier, input.size - earlier};
    struct rd_buf printed = {0}, again = {0};

    load(first, file, RD_BATCH_MERGE, false, &printed);
    if (mark) {
        load(second, (struct bgp_bytes){input.data, earlier}, RD_BATCH_MERGE, false, &again);
        load(second, file, RD_BATCH_REPLACE, false, &again);
        if (is_readable(file))
            fuzz_require_same(&printed, &again, "a reload gives what a fresh start does");
    } else {
        load(second, (struct bgp_bytes){printed.data, printed.size}, RD_BATCH_MERGE, true, &again);
        fuzz_require_same(&printed, &again, "printed configuration loads to the same text");
        require_same_data(first, second);
    }
    rd_buf_free(&printed);
    rd_buf_free(&again);
    network_free(network);
}

static const char *const seeds[] = {
    "frr defaults datacenter\nhostname r1\nrouter bgp 65001\nbgp router-id 1.1.1.1\n"
    "timers bgp 1 3\nbgp confederation identifier 9\nbgp confederation peers 2 3\n"
    "bgp dampening 15 750 2000 60\nnetwork 20.1.0.0/16 route-map A\n"
    "aggregate-address 20.0.0.0/8 as-set summary-only\nredistribute connected metric 5\n",
    "router bgp 65001\nneighbor G peer-group\nneighbor G remote-as external\n"
    "neighbor 10.0.0.2 peer-group G\nneighbor 10.0.0.9 remote-as 65001\n"
    "neighbor eth0 interface remote-as 4\nneighbor G local-as 7 no-prepend\n"
    "bgp listen range 10.1.0.0/16 peer-group G\naddress-family ipv6 unicast\n"
    "neighbor G activate\nneighbor G maximum-prefix 9 80 restart 1\n",
    "router bgp 65001\nneighbor A peer-group\nneighbor 10.0.0.9 peer-group A\n",
    "ip prefix-list A seq 5 permit 20.0.0.0/8 ge 9 le 24\naccess-list A deny 10.0.0.0 0.0.0.255\n"
    "bgp as-path access-list A permit ^(1|2)_[0-9]+$\nbgp community-list standard A permit 1:1\n"
    "bgp large-community-list expanded B permit _1:.*\nroute-map A permit 10\n"
    "match ip address prefix-list A\nset community 1:2 no-export additive\non-match goto 20\n",
    "\xef\xbb\xbfr1# show run\r\nBuilding configuration...\r\nlog file f\r\nint eth0\r\n"
    " description caf\xe9\r\n ip address 10.0.0.1/24\r\n!\r\nrouter ospf\r\n network 1\r\nend",
    "router bgp 65001\nneighbor G peer-group\nneighbor 10.0.0.9 peer-group G\n"
    "ip prefix-list A permit any\nroute-map A deny 10\nrpki\nrpki polling_period 5\n" RELOAD
    "router bgp 65001\nneighbor 10.0.0.9 remote-as 1\nip prefix-list A deny any\n",
    NULL,
};

static const char *const dictionary[] = {RELOAD, "\xff\xfe", "\xfe\xff",        "\xc2\xa0",
                                         " ",    "exit\n",   "no router bgp\n", NULL};

const struct fuzz_target fuzz_config = {"config",        run, seeds, dictionary, .commands = true,
                                        .brief_runs = 60};
