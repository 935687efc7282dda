/* `debug bgp` and `show debugging`. The lines act at once, and are no part of a transaction. */
#include <string.h>

#include <rondo/cli/config.h>

#include "bgpd-sim/debug/debug.h"

#define CONFIG_ORDER (-20)
#define PEER "[A.B.C.D|X:X::X:X|WORD]$peer"
#define PREFIX "<A.B.C.D/M|X:X::X:X/M>$prefix"

static const struct kind {
    const char *stem, *title, *direction;
} kinds[] = {
    {"bestpath", "bestpath", ""},
    {"keepalives", "keepalives", ""},
    {"neighbor-events", "neighbor-events", ""},
    {"updates prefix", "updates", ""},
    {"updates in", "updates", " (inbound)"},
    {"updates out", "updates", " (outbound)"},
};

static void turn_off(struct bgp_router *router, const char *stem, bool unconfigure)
{
    for (struct bgp_topic *topic = bgp_topic_first(router, stem), *next; topic; topic = next) {
        next = bgp_topic_next(topic, stem);
        topic->on = false;
        if (unconfigure || !topic->configured)
            bgp_topic_drop(router, topic);
    }
}

/* Whether the line is one of the configuration, and not one for enable mode, even after `do`. */
static bool is_configuration(const struct rd_args *args)
{
    return rd_args_data(args);
}

static void switch_topic(struct rd_cli *cli, const struct rd_args *args, const char *stem,
                         const char *subject)
{
    struct rd_buf name = {0};

    rd_buf_printf(&name, "%s%s%s", stem, subject ? " " : "", subject ? subject : "");
    if (rd_arg_has(args, "no")) {
        turn_off(rd_cli_instance(cli), rd_buf_text(&name), is_configuration(args));
    } else {
        struct bgp_topic *topic = bgp_topic_get(rd_cli_instance(cli), rd_buf_text(&name));

        topic->on = true;
        topic->configured |= is_configuration(args);
    }
    rd_buf_free(&name);
}

static const char *subject_of(const struct rd_args *args, char text[RD_ADDR_TEXT])
{
    struct rd_prefix prefix;

    if (rd_arg_prefix(args, "prefix", &prefix))
        return rd_prefix_format(&prefix, text);
    return rd_arg_addr(args, "peer", &prefix.addr) ? rd_addr_format(&prefix.addr, text)
                                                   : rd_arg(args, "peer");
}

static enum rd_cli_status debug_bgp(struct rd_cli *cli, const struct rd_args *args)
{
    char text[RD_ADDR_TEXT];
    const char *what = rd_arg(args, "what"), *subject = subject_of(args, text);
    bool in = rd_arg_has(args, "in"), out = rd_arg_has(args, "out"), no = rd_arg_has(args, "no");

    if (rd_cli_postpone(cli))
        return RD_CLI_OK;
    if (!rd_arg_has(args, "updates") || (no && !subject && !in && !out)) {
        switch_topic(cli, args, what, subject);
    } else if (rd_arg_has(args, "prefix")) {
        switch_topic(cli, args, "updates prefix", subject);
    } else {
        if (!out)
            switch_topic(cli, args, "updates in", subject);
        if (!in)
            switch_topic(cli, args, "updates out", subject);
    }
    if (!is_configuration(args))
        rd_cli_printf(cli, "BGP %s debugging is %s%s%s%s\n", what, no ? "off" : "on",
                      in    ? " (inbound)"
                      : out ? " (outbound)"
                            : "",
                      subject ? " for " : "", subject ? subject : "");
    return RD_CLI_OK;
}

#define SYNTAX                                                                        \
    "[no] debug bgp <keepalives " PEER "|neighbor-events " PEER "|bestpath ![" PREFIX \
    "]|updates [<in|out> " PEER "|prefix " PREFIX "]>$what"
#define HELP                                                      \
    "Log at the debugging level\n"                                \
    "keepalives: Each KEEPALIVE\n"                                \
    "neighbor-events: Changes of state, and the other messages\n" \
    "bestpath: Each new best path\n"                              \
    "updates: Each prefix of each UPDATE\n"                       \
    "peer: Only for this neighbor\n"                              \
    "prefix: Only for this prefix and those under it\n"

RD_COMMAND_FOR(debug_now, "enable", SYNTAX, HELP, debug_bgp, NULL);
RD_COMMAND_FOR(debug_always, "config", SYNTAX, HELP, debug_bgp, "configuration");

static enum rd_cli_status debug_nothing(struct rd_cli *cli, const struct rd_args *args)
{
    if (rd_cli_postpone(cli))
        return RD_CLI_OK;
    turn_off(rd_cli_instance(cli), "", is_configuration(args));
    if (!is_configuration(args))
        rd_cli_printf(cli, "All possible debugging has been turned off\n");
    return RD_CLI_OK;
}

RD_COMMAND_FOR(nothing_now, "enable", "no debug <bgp|all>", "Turn all debugging off\n",
               debug_nothing, NULL);
RD_COMMAND_FOR(nothing_always, "config", "no debug bgp", "Turn all debugging off\n", debug_nothing,
               "configuration");

/* In a configuration, these are kept like the lines of other daemons. */
RD_COMMAND(debug_other, "enable",
           "[no] debug <route-map|bgp <as4 [segment]|bfd|flowspec|graceful-restart|labelpool|nht|"
           "pbr [error]|update-groups|zebra [prefix " PREFIX "]>>",
           NULL)
{
    if (rd_arg_has(args, "no"))
        return RD_CLI_OK;
    return rd_cli_warn(cli, "Warning: '%s' is accepted, but logs nothing", rd_args_line(args));
}

static void show_kind(struct rd_cli *cli, const struct kind *kind)
{
    const struct bgp_topic *topic = bgp_topic_first(rd_cli_instance(cli), kind->stem);
    bool shown = false;

    for (; topic; topic = bgp_topic_next(topic, kind->stem)) {
        const char *subject = topic->name + strlen(kind->stem);

        if (!topic->on)
            continue;
        if (!shown)
            rd_cli_printf(cli, "  BGP %s debugging is on%s%s", kind->title, kind->direction,
                          *subject ? " for" : "");
        shown = true;
        if (!*subject)
            break;
        rd_cli_printf(cli, "%s", subject);
    }
    if (shown)
        rd_cli_printf(cli, "\n");
}

RD_COMMAND(show_debugging, "view", "show debugging [bgp] [json]", "What `debug` has turned on\n")
{
    if (!rd_arg_has(args, "json")) {
        rd_cli_printf(cli, "BGP debugging status:\n");
        for (size_t i = 0; i < RD_COUNT(kinds); i++)
            show_kind(cli, &kinds[i]);
        return RD_CLI_OK;
    }

    struct rd_json *json = rd_cli_json(cli);
    const struct bgp_topic *topic = bgp_topic_first(rd_cli_instance(cli), "");

    rd_json_object(json, NULL);
    rd_json_array(json, "bgp");
    for (; topic; topic = bgp_topic_next(topic, ""))
        if (topic->on)
            rd_json_string(json, NULL, topic->name);
    rd_json_end(json);
    rd_json_end(json);
    return RD_CLI_OK;
}

static enum rd_cli_status begin_reload(struct rd_cli *cli)
{
    struct bgp_router *router = rd_cli_instance(cli);

    if (rd_cli_batch(cli) != RD_BATCH_REPLACE)
        return RD_CLI_OK;
    for (struct bgp_topic *topic = bgp_topic_first(router, ""), *next; topic; topic = next) {
        next = bgp_topic_next(topic, "");
        if (topic->configured)
            bgp_topic_drop(router, topic);
    }
    return RD_CLI_OK;
}

static bool write_topics(struct rd_cli *cli, void *state)
{
    const struct bgp_topic *topic = bgp_topic_first(rd_cli_instance(cli), "");
    size_t size = rd_cli_out(cli)->size;

    for (; topic; topic = bgp_topic_next(topic, ""))
        if (topic->configured)
            rd_cli_printf(cli, "debug bgp %s\n", topic->name);
    if (rd_cli_out(cli)->size > size)
        rd_cli_printf(cli, "!\n");
    return false;
}

RD_CLI_OBSERVER(debug_observer, .batch_accepted = begin_reload, .write_config = write_topics,
                .order = CONFIG_ORDER);
