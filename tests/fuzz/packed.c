/*
 * Packed mode's routers file, its links file and then requests, with lines of "====" between them.
 * The first request overrides the settings of `load`. Requests that name a file are left out.
 */
#include <string.h>

#include "bgpd-sim/packed/network.h"
#include "tests/fuzz/fuzz.h"

#define SEPARATOR "====\n"
#define SETTINGS                                                                                  \
    "{\"seed\":1,\"keepalive\":60,\"hold\":180,\"connect_retry\":5,\"mrai\":0,\"batching\":true," \
    "\"ipv6\":true,\"epoch\":1,\"damping\":null,\"max_length\":{\"ipv4\":32,\"ipv6\":128}}"

static struct bgp_bytes take(struct bgp_bytes *rest, const char *end)
{
    const uint8_t *at = memmem(rest->data, rest->size, end, strlen(end));
    struct bgp_bytes part = {rest->data, at ? (size_t)(at - rest->data) : rest->size};
    size_t taken = part.size + (at ? strlen(end) : 0);

    *rest = (struct bgp_bytes){rest->data + taken, rest->size - taken};
    return part;
}

static json_t *take_request(struct bgp_bytes *rest)
{
    struct bgp_bytes line = take(rest, "\n");

    return json_loadb((const char *)line.data, line.size, 0, NULL);
}

static struct network *load(struct bgp_bytes *rest)
{
    const char *routers = fuzz_file(take(rest, SEPARATOR));
    const char *links = fuzz_file(take(rest, SEPARATOR));
    json_t *ours =
        json_pack("{s:s,s:s,s:s}", "routers", routers, "links", links, "clock", "virtual");
    json_t *theirs = take_request(rest);
    struct request request = {.json = json_loads(SETTINGS, 0, NULL)};

    json_object_update(request.json, theirs);
    json_object_update(request.json, ours);

    struct network *network = network_load(&request);

    fuzz_require(network || request.error.size, "a refusal has a reason");
    rd_buf_free(&request.error);
    json_decref(request.json);
    json_decref(theirs);
    json_decref(ours);
    return network;
}

static bool let_time_pass(struct request *request)
{
    struct event_loop *loop = request->network->loop;

    event_loop_run_until(loop, rd_time_add(event_loop_now(loop), rd_seconds(6)));
    progress_report(request, false, false);
    return true;
}

static request_handler *handler_for(const json_t *json)
{
    static const struct {
        const char *op;
        request_handler *handler;
    } handlers[] = {
        {"announce", handle_announce}, {"withdraw", handle_withdraw},   {"leak", handle_leak},
        {"link", handle_link},         {"crash", handle_crash},         {"restart", handle_restart},
        {"reset", handle_reset},       {"configure", handle_configure}, {"command", handle_command},
        {"adopt", handle_adopt},       {"watch", handle_watch},         {"trace", handle_trace},
        {"sample", handle_sample},
    };
    const char *op = json_string_value(json_object_get(json, "op"));

    if (op && !json_is_string(json_object_get(json, "path")))
        for (size_t i = 0; i < RD_COUNT(handlers); i++)
            if (!strcmp(op, handlers[i].op))
                return handlers[i].handler;
    return let_time_pass;
}

static void answer(struct network *network, json_t *json)
{
    struct request request = {.network = network, .json = json};
    struct rd_buf reply = {0};

    rd_json_init(&request.reply, &reply);
    rd_json_object(&request.reply, NULL);
    if (handler_for(json)(&request)) {
        rd_json_end(&request.reply);
        fuzz_require_json(&reply);
    } else {
        fuzz_require(request.error.size, "a refusal has a reason");
    }
    rd_buf_free(&request.error);
    rd_buf_free(&reply);
    json_decref(json);
}

static void run(struct bgp_bytes input)
{
    struct network *network = load(&input);

    if (!network)
        return;
    while (input.size)
        answer(network, take_request(&input));
    network_close(network);
}

#define NETWORK                                                                              \
    "1 10.0.0.1 packed\n2 10.0.0.2 packed\n3 10.0.0.3 packed\n3 10.0.0.4 packed\n" SEPARATOR \
    "0 1 c 1000\n0 2 p 1000\n1 2 n 5\n2 3 s 0\n" SEPARATOR
#define OP(name, rest) "{\"op\":\"" name "\"," rest "}\n"
#define PREFIXES "\"prefixes\":[\"20.0.0.0/8\",\"2001:db8::/32\"]"
#define ANNOUNCE OP("announce", "\"router\":1," PREFIXES ",\"path\":[]")
#define WATCH OP("watch", "\"watches\":[{\"address\":\"20.0.0.1\",\"attackers\":[3]}]")
#define CONFIGURE(text) OP("configure", "\"router\":0,\"text\":\"" text "\"")

static const char *const seeds[] = {
    NETWORK "\n" ANNOUNCE "\n",
    NETWORK "{\"damping\":[1,750,2000,2],\"mrai\":1,\"hold\":3}\n" WATCH ANNOUNCE "\n",
    NULL,
};

static const char *const dictionary[] = {
    "\n",
    ANNOUNCE,
    WATCH,
    OP("announce", "\"router\":3," PREFIXES ",\"path\":[2,7]"),
    OP("withdraw", "\"router\":1," PREFIXES),
    OP("leak", "\"router\":2,\"on\":true,\"prefix\":\"20.0.0.0/8\""),
    OP("leak", "\"router\":2,\"on\":false,\"prefix\":null"),
    OP("link", "\"a\":0,\"b\":1,\"state\":\"down\""),
    OP("link", "\"a\":0,\"b\":1,\"state\":\"silent\""),
    OP("link", "\"a\":0,\"b\":1,\"state\":\"up\""),
    OP("crash", "\"router\":0"),
    OP("restart", "\"router\":0"),
    OP("reset", "\"a\":0,\"b\":1"),
    OP("command", "\"router\":0,\"text\":\"show running-config\""),
    OP("adopt", "\"routers\":[0,2],\"defence\":\"otc\""),
    OP("adopt", "\"routers\":[0],\"defence\":\"max_prefix\",\"limit\":1"),
    OP("adopt", "\"routers\":[0],\"defence\":\"rov\",\"files\":[]"),
    OP("trace", "\"address\":\"20.0.0.1\",\"attackers\":[3],\"victims\":[1],\"external\":[],"
                "\"path\":null"),
    CONFIGURE("no neighbor 10.0.0.2"),
    CONFIGURE("neighbor 10.0.0.2 remote-as 2"),
    CONFIGURE("bgp shutdown"),
    CONFIGURE("no router bgp"),
    NULL,
};

const struct fuzz_target fuzz_packed = {"packed", run, seeds, dictionary, .brief_runs = 150};
