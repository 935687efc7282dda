/* Where each router's traffic ends up, and the file of best routes. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "bgpd-sim/packed/network.h"

RD_MTYPE(trace_memory, "bgpd", "Traffic trace");

enum outcome {
    UNKNOWN = 0,
    VISITING = '?',
    VICTIM = 'v',
    ATTACKER = 'a',
    LOOP = 'l',
    BLACKHOLE = 'b'
};

struct hop {
    uint32_t next;
    char outcome;
};

const struct bgp_path *node_lookup(const struct node *node, const struct rd_addr *address)
{
    const struct bgp_dest *dest = node->crashed ? NULL : bgp_rib_match(node->router, address, true);

    return dest ? bgp_dest_best(node->router, dest) : NULL;
}

static FILE *create_file(struct request *request, const char *path)
{
    FILE *file = fopen(path, "we");

    if (!file)
        request_fail(request, "cannot write %s: %s", path, strerror(errno));
    return file;
}

static bool close_file(struct request *request, FILE *file, const char *path)
{
    bool failed = ferror(file);

    return (fclose(file) == 0 && !failed) ||
           request_fail(request, "cannot write %s: %s", path, strerror(errno));
}

static bool mark(struct request *request, struct hop *hops, const char *key, enum outcome outcome)
{
    const json_t *list = json_object_get(request->json, key);

    for (size_t i = 0; i < json_array_size(list); i++) {
        const struct node *node = request_node(request, json_array_get(list, i), false);

        if (!node)
            return false;
        if (!node->crashed)
            hops[node - request->network->nodes].outcome = outcome;
    }
    return true;
}

static bool find_next_hops(struct request *request, const struct rd_addr *address, struct hop *hops)
{
    const struct network *network = request->network;
    const json_t *external = json_object_get(request->json, "external");

    for (uint32_t i = 0; i < network->count; i++) {
        network_prefetch(network, i);

        const struct bgp_path *path =
            network->nodes[i].router ? node_lookup(&network->nodes[i], address) : NULL;

        hops[i].next = !path ? NO_NODE
                       : path->source->kind == BGP_SOURCE_PEER
                           ? network_find(network, &path->source->address)
                           : i;
    }
    for (size_t i = 0; i < json_array_size(external); i++) {
        const json_t *pair = json_array_get(external, i);
        const struct node *node = request_node(request, json_array_get(pair, 0), false);
        json_int_t next = json_integer_value(json_array_get(pair, 1));

        if (!node)
            return false;
        hops[node - network->nodes].next =
            next >= 0 && next < network->count ? (uint32_t)next : NO_NODE;
    }
    return true;
}

/* Every router on the way shares the outcome, so each is visited once in all. */
static void follow(const struct network *network, struct hop *hops, uint32_t start)
{
    uint32_t at = start;

    while (!hops[at].outcome) {
        uint32_t next = hops[at].next;

        if (next == at) {
            hops[at].outcome = VICTIM;
        } else if (next == NO_NODE || network_link_state(network, at, next) != BGP_MEMORY_UP) {
            hops[at].outcome = BLACKHOLE;
        } else {
            hops[at].outcome = VISITING;
            at = next;
        }
    }
    char outcome = hops[at].outcome == VISITING ? LOOP : hops[at].outcome;

    for (at = start; hops[at].outcome == VISITING; at = hops[at].next)
        hops[at].outcome = outcome;
}

static bool report_trace(struct request *request, struct hop *hops, const char *path)
{
    FILE *file = path ? create_file(request, path) : NULL;
    uint32_t counts[128] = {0};

    if (path && !file)
        return false;
    for (uint32_t i = 0; i < request->network->count; i++) {
        follow(request->network, hops, i);
        counts[(int)hops[i].outcome]++;
        if (file)
            fprintf(file, "%c\n", hops[i].outcome);
    }
    rd_json_uint(&request->reply, "victim", counts[VICTIM]);
    rd_json_uint(&request->reply, "attacker", counts[ATTACKER]);
    rd_json_uint(&request->reply, "loop", counts[LOOP]);
    rd_json_uint(&request->reply, "blackhole", counts[BLACKHOLE]);
    return !file || close_file(request, file, path);
}

bool handle_trace(struct request *request)
{
    struct hop *hops = rd_zalloc(&trace_memory, request->network->count * sizeof(*hops));
    struct rd_addr address;
    bool traced =
        request_address(request, json_object_get(request->json, "address"), &address) &&
        find_next_hops(request, &address, hops) && mark(request, hops, "victims", VICTIM) &&
        mark(request, hops, "attackers", ATTACKER) &&
        report_trace(request, hops, json_string_value(json_object_get(request->json, "path")));

    rd_free(&trace_memory, hops);
    return traced;
}

bool handle_lookup(struct request *request)
{
    const struct node *node = request_router(request, "router");
    struct rd_addr address;

    if (!node || !request_address(request, json_object_get(request->json, "address"), &address))
        return false;
    const struct bgp_path *path = node_lookup(node, &address);

    if (!path)
        return true;
    struct rd_prefix prefix = bgp_dest_prefix(bgp_rib_match(node->router, &address, true));
    const struct bgp_peer *peer = path->source->peer;

    rd_json_string(&request->reply, "prefix", rd_prefix_text(&prefix));
    rd_json_uint(&request->reply, "sender",
                 peer ? network_find(request->network, &peer->address) : node->router->number);
    rd_json_string(&request->reply, "relation", peer ? relation_letter(node, peer) : "");
    return true;
}

static void put_route(struct rd_buf *line, uint32_t as, const struct rd_prefix *prefix,
                      struct bgp_bytes path)
{
    /* The members of a set have commas between them. */
    const char *quote =
        bgp_aspath_has(path, BGP_AS_SET) || bgp_aspath_has(path, BGP_CONFED_SET) ? "\"" : "";

    rd_buf_decimal(line, as);
    rd_buf_put8(line, ',');
    rd_buf_puts(line, rd_prefix_text(prefix));
    rd_buf_put8(line, ',');
    rd_buf_puts(line, quote);
    bgp_aspath_format(line, path);
    rd_buf_puts(line, quote);
    rd_buf_put8(line, '\n');
}

static uint64_t write_table(FILE *file, const struct node *node, enum bgp_family family,
                            struct rd_buf *line)
{
    struct rd_prefix prefix = {0};
    const struct bgp_dest *dest;
    uint64_t count = 0;

    while ((dest = bgp_rib_after(node->router, family, &prefix))) {
        const struct bgp_path *best = bgp_dest_best(node->router, dest);

        prefix = bgp_dest_prefix(dest);
        if (!best)
            continue;
        rd_buf_clear(line);
        put_route(line, node->as, &prefix, bgp_attrs_as_path(best->attrs));
        fwrite(line->data, 1, line->size, file);
        count++;
    }
    return count;
}

bool handle_routes(struct request *request)
{
    const struct network *network = request->network;
    struct rd_buf line = {0};
    uint64_t count = 0;
    const struct node *first = network->nodes, *end = first + network->count;
    const char *path;

    if (json_object_get(request->json, "router")) {
        first = request_router(request, "router");
        if (!first)
            return false;
        end = first + 1;
    }
    FILE *file =
        request_unpack(request, "{s:s}", "path", &path) ? create_file(request, path) : NULL;

    if (!file)
        return false;
    fputs("as,prefix,as_path\n", file);
    for (const struct node *node = first; node < end; node++)
        for (int family = 0; node->router && !node->crashed && family < BGP_FAMILIES; family++)
            count += write_table(file, node, family, &line);
    rd_buf_free(&line);
    rd_json_uint(&request->reply, "routes", count);
    return close_file(request, file, path);
}
