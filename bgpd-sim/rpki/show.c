/* show rpki ... */
#include <rondo/cli/session.h>

#include "bgpd-sim/rpki/config.h"

/* It holds the sets that it began with, and merges them. */
struct listing {
    struct rd_json *json; /* NULL for text */
    int64_t as;           /* -1 for any */
    size_t counts[BGP_FAMILIES];
    struct rd_buf cursors;
};

struct cursor {
    struct bgp_rpki_records *roas;
    uint32_t index;
};

static struct cursor *cursor_at(const struct listing *listing, size_t index)
{
    struct cursor *cursors = (struct cursor *)listing->cursors.data;

    return index < listing->cursors.size / sizeof(*cursors) ? &cursors[index] : NULL;
}

static void add_set(struct listing *listing, struct bgp_rpki_records *roas)
{
    rd_buf_append(&listing->cursors, &(struct cursor){roas, 0}, sizeof(struct cursor));
}

static void show_roa(struct rd_cli *cli, struct listing *listing, const struct bgp_roa *roa)
{
    struct rd_json *json = listing->json;

    listing->counts[bgp_family_of(&roa->prefix.addr)]++;
    if (!json) {
        rd_cli_printf(cli, "%-40s   %3u - %3u   %10u\n", rd_addr_text(&roa->prefix.addr),
                      roa->prefix.length, roa->max_length, roa->as);
        return;
    }
    rd_json_object(json, NULL);
    rd_json_string(json, "prefix", rd_addr_text(&roa->prefix.addr));
    rd_json_uint(json, "prefixLenMin", roa->prefix.length);
    rd_json_uint(json, "prefixLenMax", roa->max_length);
    rd_json_uint(json, "asn", roa->as);
    rd_json_end(json);
}

static void show_totals(struct rd_cli *cli, const struct listing *listing)
{
    if (!listing->json) {
        rd_cli_printf(cli, "Number of IPv4 Prefixes: %zu\nNumber of IPv6 Prefixes: %zu\n",
                      listing->counts[BGP_IPV4], listing->counts[BGP_IPV6]);
        return;
    }
    rd_json_end(listing->json);
    rd_json_uint(listing->json, "ipv4PrefixCount", listing->counts[BGP_IPV4]);
    rd_json_uint(listing->json, "ipv6PrefixCount", listing->counts[BGP_IPV6]);
    rd_json_end(listing->json);
}

static bool list_next(struct rd_cli *cli, void *state)
{
    struct listing *listing = state;
    const struct bgp_roa *lowest = NULL, *roa;
    struct cursor *cursor;

    for (size_t i = 0; (cursor = cursor_at(listing, i)); i++) {
        roa = bgp_roa_at(cursor->roas, cursor->index);
        if (roa && (!lowest || bgp_roa_compare(roa, lowest) < 0))
            lowest = roa;
    }
    if (!lowest) {
        show_totals(cli, listing);
        return false;
    }
    for (size_t i = 0; (cursor = cursor_at(listing, i)); i++) {
        roa = bgp_roa_at(cursor->roas, cursor->index);
        cursor->index += roa && !bgp_roa_compare(roa, lowest);
    }
    if (listing->as < 0 || listing->as == lowest->as)
        show_roa(cli, listing, lowest);
    return true;
}

static void release(struct rd_cli *cli, void *state)
{
    struct listing *listing = state;

    for (size_t i = 0; cursor_at(listing, i); i++)
        bgp_rpki_release(cursor_at(listing, i)->roas);
    rd_buf_free(&listing->cursors);
}

static struct bgp_rpki_records *covering(const struct bgp_rpki_records *roas,
                                         const struct rd_prefix *prefix)
{
    struct bgp_rpki_records *found = bgp_rpki_records_new(BGP_RPKI_ROAS);

    for (const struct bgp_roa *roa = bgp_roa_covering(roas, prefix); roa;
         roa = bgp_roa_at(roas, roa->parent))
        bgp_rpki_add_roa(found, &roa->prefix, roa->max_length, roa->as, roa->expires);
    bgp_rpki_seal(found);
    return found;
}

RD_COMMAND(show_roas, "view",
           "show rpki <prefix-table|as-number <0|ASNUM>$as|prefix <A.B.C.D/M|X:X::X:X/M>$route "
           "[<0|ASNUM>$as]> [json]",
           "The ROAs in use\n"
           "prefix-table: All ROAs\n"
           "as-number: The ROAs of one AS\n"
           "prefix: The ROAs that cover a prefix\n"
           "as: The origin AS\n")
{
    struct listing *listing = rd_cli_stream(cli, sizeof(*listing), list_next, release);
    struct rd_prefix prefix;
    bool has_prefix = rd_arg_prefix(args, "route", &prefix);

    listing->as = rd_arg_has(args, "as") ? rd_arg_number(args, "as", 0) : -1;
    rd_list_for_each (link, &bgp_rpki_of(rd_cli_instance(cli))->checks.inputs) {
        struct bgp_rpki_records *roas = bgp_rpki_input_of(link)->records;

        if (!roas || roas->kind != BGP_RPKI_ROAS)
            continue;
        add_set(listing, has_prefix ? covering(roas, &prefix) : bgp_rpki_hold(roas));
    }
    if (rd_arg_has(args, "json")) {
        listing->json = rd_cli_json(cli);
        rd_json_object(listing->json, NULL);
        rd_json_array(listing->json, "prefixes");
    } else {
        rd_cli_printf(cli, "RPKI/RTR prefix table\n%-40s %s  %s\n", "Prefix", "Prefix Length",
                      "Origin-AS");
    }
    return RD_CLI_LATER;
}

static void show_caches_json(struct rd_json *json, const struct bgp_rtr_settings *settings,
                             unsigned connected, const char *key)
{
    rd_json_object(json, NULL);
    if (connected)
        rd_json_uint(json, "connectedGroup", connected);
    rd_json_array(json, key);
    for (unsigned i = 0; i < settings->count; i++) {
        const struct bgp_cache *cache = &settings->caches[i];

        rd_json_object(json, NULL);
        rd_json_string(json, "mode", "tcp");
        rd_json_string(json, "host", cache->host);
        rd_json_string(json, "port", cache->port);
        rd_json_uint(json, "preference", cache->preference);
        rd_json_string(json, "state",
                       cache->preference == connected ? "connected" : "disconnected");
        rd_json_end(json);
    }
    rd_json_end(json);
    rd_json_end(json);
}

RD_COMMAND(show_caches, "view", "show rpki <cache-connection|cache-server> [json]",
           "The caches\n"
           "cache-connection: Which cache is in use\n"
           "cache-server: The configured caches\n")
{
    static const struct bgp_rtr_settings no_caches;
    const struct bgp_rpki_config *config = bgp_rpki_of(rd_cli_instance(cli))->config;
    const struct bgp_rtr_settings *settings = config ? &config->client.settings : &no_caches;
    unsigned connected = config ? config->client.in_use : 0;
    bool servers = rd_arg_has(args, "cache-server");

    if (rd_arg_has(args, "json")) {
        show_caches_json(rd_cli_json(cli), settings, connected,
                         servers ? "servers" : "connections");
        return RD_CLI_OK;
    }
    if (!servers && connected)
        rd_cli_printf(cli, "Connected to group %u\n", connected);
    else if (!servers)
        rd_cli_printf(cli, "No connection to RPKI cache server.\n");
    for (unsigned i = 0; i < settings->count; i++) {
        const struct bgp_cache *cache = &settings->caches[i];

        if (servers)
            rd_cli_printf(cli, "host: %s port: %s, preference: %u\n", cache->host, cache->port,
                          cache->preference);
        else
            rd_cli_printf(cli, "rpki tcp cache %s %s pref %u%s\n", cache->host, cache->port,
                          cache->preference, cache->preference == connected ? " (connected)" : "");
    }
    return RD_CLI_OK;
}
