/* An operator, at a router with live sessions and routes: line by line, or through the socket. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rondo/cli/config.h>
#include <rondo/cli/vty.h>

#include "tests/fuzz/world.h"

static bool is_json_answer(struct rd_cli *cli, const char *line)
{
    return rd_cli_status(cli) == RD_CLI_OK && *rd_buf_text(rd_cli_out(cli)) == '{' &&
           !strchr(line, '|');
}

/* The lines start in configuration mode. An empty one lets time pass. */
static void run_cli(struct bgp_bytes input)
{
    struct rd_buf text = {0};
    struct world world;
    char *line, *rest;

    world_start_with_routes(&world);
    fuzz_log_everything(true);
    fuzz_command(world.cli, "configure");
    rd_buf_append(&text, input.data, input.size);
    for (rest = (char *)rd_buf_text(&text); (line = strsep(&rest, "\n"));) {
        /* The line that ends a batch answers for all that were postponed. */
        bool alone = rd_cli_batch(world.cli) == RD_BATCH_NONE;

        fuzz_command(world.cli, line);
        if (alone && is_json_answer(world.cli, line))
            fuzz_require_json(rd_cli_out(world.cli));
        if (!*line)
            network_run(world.network, rd_seconds(6));
    }
    rd_buf_free(&text);
    network_free(world.network);
}

static const char *const cli_seeds[] = {
    "router bgp 65001\nneighbor G peer-group\nneighbor 10.0.0.3 peer-group G\n"
    "neighbor G route-map A out\nneighbor 10.0.0.9 route-map A in\nroute-map A permit 10\n"
    "set metric +5\n\ndo show bgp ipv4 detail json\ndo show bgp peer-group G\n",
    "ip prefix-list A permit 20.0.0.0/8 le 24\nbgp as-path access-list A permit _1_\n"
    "bgp community-list standard A permit 1:1\naccess-list A permit any\nrouter bgp 65001\n"
    "neighbor 10.0.0.9 route-map A in\nroute-map A permit 10\nmatch community A\n\n"
    "do show route-map json\ndo show ip prefix-list detail\n",
    "end\nconfigure private\nrouter bgp 65001\nno neighbor 10.0.0.2\nnetwork 20.0.0.0/16\n"
    "show configuration diff\ncommit confirmed 5 seconds\n\nshow configuration history json\n"
    "rollback\ndo show yang operational-data\n",
    "do show bgp summary json\ndo show bgp neighbors 10.0.0.9\ndo clear bgp * soft\n"
    "do show ip bgp neighbors 10.0.0.3 advertised-routes json\ndo show ip bgp | include 20\n",
    "access-list A permit 20.0.0.0 0.0.255.0\nip prefix-list A permit 20.0.0.0/8 le 24\n"
    "debug bgp updates\nroute-map A permit 10\nmatch ip address A\nset as-path replace any\n"
    "router bgp 65001\nneighbor 10.0.0.3 route-map A out\nneighbor 10.0.0.3 default-originate\n\n"
    "do show ip access-list json\ndo show ip prefix-list A 20.0.0.0/8\n"
    "do show ip bgp neighbors 10.0.0.9 received-routes\n",
    "XFRR_start_configuration\nno router bgp\nrouter bgp 65001\nneighbor 10.0.0.2 remote-as 1\n"
    "XFRR_end_configuration\ndo show running-config\n",
    NULL,
};

static const char *const cli_dictionary[] = {"\n",         "end\nconfigure private\n", "commit\n",
                                             "rollback\n", "no router bgp\n",          NULL};

const struct fuzz_target fuzz_cli = {"cli",          run_cli,          cli_seeds,
                                     cli_dictionary, .commands = true, .brief_runs = 60};

/* False once the server has closed. */
static bool read_replies(int fd, struct rd_buf *replies)
{
    uint8_t chunk[4096];
    ssize_t size;

    while ((size = read(fd, chunk, sizeof(chunk))) > 0)
        rd_buf_append(replies, chunk, size);
    return size < 0 && errno == EAGAIN;
}

/* Each is text, a NUL, a state, two NULs and a status. */
static void require_whole_replies(const struct rd_buf *replies, size_t requests)
{
    for (size_t at = 0; at < replies->size; at += 3) {
        at += strnlen((const char *)replies->data + at, replies->size - at) + 1;
        fuzz_require(at < replies->size, "a reply has a state");
        at += strnlen((const char *)replies->data + at, replies->size - at);
        fuzz_require(at + 3 <= replies->size && !replies->data[at + 1], "a reply has a status");
        fuzz_require(requests--, "a reply has a request");
    }
}

/* The bytes of a client, in pieces whose size the first one gives. A newline stands for a NUL. */
static void run_vty(struct bgp_bytes input)
{
    struct network *network = network_new();
    struct bgp_router *router = network_router(network, 65001);
    struct rd_vty_server *server = rd_vty_listen(network->loop, fuzz_socket_path(), router, NULL);
    struct rd_buf bytes = {0}, replies = {0};
    size_t piece = 1 + input.data[0], requests = 0;
    int fd = fuzz_connect();

    for (size_t i = 1; i < input.size; i++) {
        rd_buf_put8(&bytes, input.data[i] == '\n' ? 0 : input.data[i]);
        requests += !bytes.data[i - 1];
    }
    for (unsigned turns = 0; read_replies(fd, &replies); turns++) {
        ssize_t sent = send(fd, rd_buf_text(&bytes), RD_MIN(piece, bytes.size), MSG_NOSIGNAL);

        rd_buf_consume(&bytes, RD_MAX(sent, 0));
        if (!bytes.size)
            shutdown(fd, SHUT_WR);
        network_run(network, rd_msec(1));
        /* The connection of `terminal monitor` stays open, and carries the log. */
        if (!bytes.size && memmem(input.data, input.size, "XRONDO_monitor ", 15))
            break;
        fuzz_require(turns < input.size + 10000, "the server answers, and closes");
    }
    require_whole_replies(&replies, requests);
    close(fd);
    rd_vty_close(server);
    network_free(network);
    rd_buf_free(&bytes);
    rd_buf_free(&replies);
}

static const char *const vty_seeds[] = {
    "~enable\nconfigure terminal\nXFRR_start_configuration\n router bgp 65001\n  timers bgp 1 3\n"
    "XFRR_end_configuration\nend\ndo write terminal\ndisable\nexit\n",
    " XRONDO_hello last\nenable\nXRONDO_help show bgp s\nXRONDO_help sh ver | \n"
    "XRONDO_probe sh run | i x\nshow running-config\nXRONDO_cancel \nXRONDO_monitor \n",
    "@XRONDO_hello guest\nenable\nconfigure\nXFRR_start_configuration\nXRONDO_file f\n"
    "XRONDO_line 7 router bgp 2\nXRONDO_top \nXRONDO_help do ne\nXRONDO_line 9 interface a\n",
    NULL,
};

static const char *const vty_dictionary[] = {"XRONDO_help ",
                                             "XRONDO_probe ",
                                             "XRONDO_line 1 ",
                                             "XRONDO_top \n",
                                             "XRONDO_cancel \n",
                                             "XFRR_start_configuration\n",
                                             "XFRR_end_configuration\n",
                                             "configure private\n",
                                             NULL};

const struct fuzz_target fuzz_vty = {"vty",          run_vty,          vty_seeds,
                                     vty_dictionary, .commands = true, .brief_runs = 60};
