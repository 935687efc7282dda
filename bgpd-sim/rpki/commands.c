/* The `rpki` block. Its lines act at once, as `log` does, and are no part of a transaction. */
#include <stdio.h>
#include <string.h>

#include <rondo/cli/config.h>

#include "bgpd-sim/rpki/config.h"

#define CONFIG_ORDER (-5)

static const char *const file_keywords[] = {
    [BGP_RPKI_ROAS] = "roa-file", [BGP_RPKI_ASPAS] = "aspa-file"};

RD_CLI_MODE(rpki_mode, "rpki", "config", "config-rpki");
RD_CLI_GLOSSARY(rpki_words, "rpki: Origin validation and ASPA verification\n");

static bool is_reload(struct rd_cli *cli)
{
    return rd_cli_batch(cli) == RD_BATCH_REPLACE;
}

static struct bgp_rtr_settings *settings_of(struct rd_cli *cli)
{
    struct bgp_rpki_config *config = bgp_rpki_config_of(rd_cli_instance(cli));

    return is_reload(cli) ? &config->staged : &config->wanted;
}

static enum rd_cli_status apply(struct rd_cli *cli)
{
    if (rd_cli_batch(cli) != RD_BATCH_CHECK && !is_reload(cli))
        bgp_rpki_apply_caches(rd_cli_instance(cli), false);
    return RD_CLI_OK;
}

RD_COMMAND(rpki_block, "config", "[no] rpki", "Origin validation and ASPA verification\n")
{
    if (!rd_arg_has(args, "no")) {
        rd_cli_enter(cli, "rpki", NULL);
        return RD_CLI_OK;
    }
    *settings_of(cli) = bgp_rtr_defaults;
    bgp_rpki_forget_files(rd_cli_instance(cli), false);
    return apply(cli);
}

static void answer(void *cli, const char *error)
{
    rd_cli_finish(cli, error ? rd_cli_fail(cli, "%s", error) : RD_CLI_OK);
}

static void abandon(struct rd_cli *cli, void *reading)
{
    bgp_rpki_abandon(reading);
}

static enum rd_cli_status read_now(struct rd_cli *cli, enum bgp_rpki_kind kind, const char *path)
{
    struct rd_buf error = {0};
    struct bgp_rpki_records *records = bgp_rpki_load(kind, &path, 1, &error);

    if (records)
        bgp_rpki_set_file(rd_cli_instance(cli), kind, path, records);
    else
        rd_cli_fail(cli, "%s", rd_buf_text(&error));
    rd_buf_free(&error);
    return records ? RD_CLI_OK : RD_CLI_FAILED;
}

RD_COMMAND(rpki_file, "rpki", "[no] <roa-file|aspa-file> PATH...",
           "Read records from a file; giving the line again reads it again\n"
           "roa-file: ROAs, as JSON or CSV\n"
           "aspa-file: ASPAs, as JSON\n"
           "PATH: The file, which may be in gzip or bzip2\n")
{
    enum bgp_rpki_kind kind = rd_arg_has(args, "roa-file") ? BGP_RPKI_ROAS : BGP_RPKI_ASPAS;
    struct bgp_router *router = rd_cli_instance(cli);
    const char *path = rd_arg_rest(args, "PATH");
    struct bgp_rpki_input *known = bgp_rpki_find_file(router, kind, path);

    if (rd_arg_has(args, "no")) {
        if (!known)
            return rd_cli_warn(cli, "%s %s is not configured", file_keywords[kind], path);
        bgp_rpki_set_file(router, kind, path, NULL);
        return RD_CLI_OK;
    }
    /* If the file has gone bad, a reload keeps what was last read from it. */
    if (known)
        known->marked = false;

    /* Virtual time would race ahead of a worker. */
    struct bgp_rpki_reading *reading = event_loop_is_virtual(router->loop)
                                           ? NULL
                                           : bgp_rpki_read_file(router, kind, path, answer, cli);

    if (!reading)
        return read_now(cli, kind, path);
    rd_cli_defer(cli, abandon, reading);
    return RD_CLI_LATER;
}

static bool remove_cache(struct bgp_rtr_settings *settings, const struct bgp_cache *cache)
{
    for (unsigned i = 0; i < settings->count; i++) {
        struct bgp_cache *at = &settings->caches[i];

        if (!strcmp(at->host, cache->host) && !strcmp(at->port, cache->port)) {
            memmove(at, at + 1, (--settings->count - i) * sizeof(*at));
            settings->caches[settings->count] = (struct bgp_cache){0};
            return true;
        }
    }
    return false;
}

static enum rd_cli_status add_cache(struct rd_cli *cli, const struct bgp_cache *cache)
{
    struct bgp_rtr_settings settings = *settings_of(cli);
    const char *problem = bgp_rtr_load_library();
    unsigned place = 0;

    if (problem)
        return rd_cli_fail(cli, "Cannot load librtr: %s", problem);
    if (event_loop_is_virtual(rd_cli_loop(cli)))
        return rd_cli_fail(cli, "A cache cannot be used under a virtual clock: use roa-file");
    remove_cache(&settings, cache);
    while (place < settings.count && settings.caches[place].preference < cache->preference)
        place++;
    if (place < settings.count && settings.caches[place].preference == cache->preference)
        return rd_cli_fail(cli, "Cache with preference %u is already configured",
                           cache->preference);
    if (settings.count == BGP_MAX_CACHES)
        return rd_cli_fail(cli, "There can be at most %d caches", BGP_MAX_CACHES);
    memmove(&settings.caches[place + 1], &settings.caches[place],
            (settings.count++ - place) * sizeof(*cache));
    settings.caches[place] = *cache;
    *settings_of(cli) = settings;
    return apply(cli);
}

RD_COMMAND(rpki_cache, "rpki",
           "[no] rpki cache [tcp] HOST (1-65535)$port [source <A.B.C.D|X:X::X:X>$from] "
           "![preference (1-255)$rank]",
           "Take ROAs from a cache, over TCP\n"
           "HOST: The cache's address or name\n"
           "port: Its port\n"
           "source: Connect from this address\n"
           "preference: The lowest that answers is used\n")
{
    struct bgp_cache cache = {.preference = rd_arg_number(args, "rank", 0)};
    struct rd_addr source;

    if (snprintf(cache.host, sizeof(cache.host), "%s", rd_arg(args, "HOST")) >=
        (int)sizeof(cache.host))
        return rd_cli_fail(cli, "The host name is longer than 255 characters");
    snprintf(cache.port, sizeof(cache.port), "%u", (uint16_t)rd_arg_number(args, "port", 0));
    if (rd_arg_addr(args, "from", &source))
        rd_addr_format(&source, cache.source);
    if (!rd_arg_has(args, "no"))
        return add_cache(cli, &cache);
    if (!remove_cache(settings_of(cli), &cache))
        return rd_cli_warn(cli, "Could not find cache %s %s", cache.host, cache.port);
    return apply(cli);
}

RD_COMMAND(rpki_interval, "rpki",
           "[no] rpki <polling_period ![(1-86400)$time]|expire_interval ![(600-172800)$time]"
           "|retry_interval ![(1-7200)$time]>",
           "Times of the caches' client\n"
           "polling_period: How often to ask for changes\n"
           "expire_interval: How long to keep the ROAs of a cache that does not answer\n"
           "retry_interval: How long to wait after a failure\n"
           "time: Seconds\n")
{
    struct bgp_rtr_settings *settings = settings_of(cli);
    uint32_t seconds = rd_arg_has(args, "no") ? 0 : rd_arg_number(args, "time", 0);

    if (rd_arg_has(args, "polling_period"))
        settings->polling_period = seconds ?: bgp_rtr_defaults.polling_period;
    else if (rd_arg_has(args, "expire_interval"))
        settings->expire_interval = seconds ?: bgp_rtr_defaults.expire_interval;
    else
        settings->retry_interval = seconds ?: bgp_rtr_defaults.retry_interval;
    return apply(cli);
}

RD_COMMAND(rpki_reset, "enable rpki", "rpki reset", "Connect to the caches afresh\n")
{
    bgp_rpki_apply_caches(rd_cli_instance(cli), true);
    return RD_CLI_OK;
}

static struct bgp_rpki_config *existing_config(struct rd_cli *cli)
{
    const struct bgp_router *router = rd_cli_instance(cli);

    return router->rpki ? router->rpki->config : NULL;
}

static enum rd_cli_status begin_reload(struct rd_cli *cli)
{
    struct bgp_rpki_config *config = existing_config(cli);

    if (config && is_reload(cli)) {
        config->staged = bgp_rtr_defaults;
        rd_list_for_each (link, &config->router->rpki->inputs)
            bgp_rpki_input_of(link)->marked = true;
    }
    return RD_CLI_OK;
}

static enum rd_cli_status end_reload(struct rd_cli *cli)
{
    struct bgp_rpki_config *config = existing_config(cli);

    if (config && is_reload(cli)) {
        config->wanted = config->staged;
        bgp_rpki_forget_files(config->router, true);
        bgp_rpki_apply_caches(config->router, false);
    }
    return RD_CLI_OK;
}

static void write_interval(struct rd_buf *out, const char *name, uint32_t seconds, uint32_t usual)
{
    if (seconds != usual)
        rd_buf_printf(out, " rpki %s %u\n", name, seconds);
}

static void write_lines(struct rd_buf *out, const struct bgp_rpki_config *config)
{
    const struct bgp_rtr_settings *settings = &config->wanted, *usual = &bgp_rtr_defaults;

    write_interval(out, "polling_period", settings->polling_period, usual->polling_period);
    write_interval(out, "retry_interval", settings->retry_interval, usual->retry_interval);
    write_interval(out, "expire_interval", settings->expire_interval, usual->expire_interval);
    for (unsigned i = 0; i < settings->count; i++) {
        const struct bgp_cache *cache = &settings->caches[i];

        rd_buf_printf(out, " rpki cache %s %s%s%s preference %u\n", cache->host, cache->port,
                      *cache->source ? " source " : "", cache->source, cache->preference);
    }
    rd_list_for_each (link, &config->router->rpki->inputs) {
        const struct bgp_rpki_input *input = bgp_rpki_input_of(link);

        if (input->path)
            rd_buf_printf(out, " %s %s\n", file_keywords[input->kind], input->path);
    }
}

static bool write_block(struct rd_cli *cli, void *state)
{
    struct rd_buf lines = {0};

    if (existing_config(cli))
        write_lines(&lines, existing_config(cli));
    if (lines.size)
        rd_cli_printf(cli, "rpki\n%sexit\n!\n", rd_buf_text(&lines));
    rd_buf_free(&lines);
    return false;
}

RD_CLI_OBSERVER(rpki_observer, .batch_begin = begin_reload, .batch_end = end_reload,
                .write_config = write_block, .order = CONFIG_ORDER);
