/*
 * `log` and `service` lines. Each handler only records its line; the process's state is then
 * worked out afresh from the flags and the settings, so a reload that drops a line undoes it.
 */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <rondo/base/log.h>
#include <rondo/event/stats.h>

#include "lib/cli/settings.h"
#include "lib/daemon/daemon_private.h"

#define LEVEL_NAMES \
    "emergencies|alerts|critical|errors|warnings|notifications|informational|debugging"
#define LEVELS "[" LEVEL_NAMES "]"
#define DEFAULT_WARNING_MSEC 5000

static const struct {
    const char *name;
    int code;
} facilities[] = {
    {"kern", LOG_KERN},     {"user", LOG_USER},     {"mail", LOG_MAIL},     {"daemon", LOG_DAEMON},
    {"auth", LOG_AUTH},     {"syslog", LOG_SYSLOG}, {"lpr", LOG_LPR},       {"news", LOG_NEWS},
    {"uucp", LOG_UUCP},     {"cron", LOG_CRON},     {"local0", LOG_LOCAL0}, {"local1", LOG_LOCAL1},
    {"local2", LOG_LOCAL2}, {"local3", LOG_LOCAL3}, {"local4", LOG_LOCAL4}, {"local5", LOG_LOCAL5},
    {"local6", LOG_LOCAL6}, {"local7", LOG_LOCAL7},
};

/* A configured target's level, else the flags' if they name the target. */
static int target_level(const struct rd_daemon *daemon, const char *configured, bool flagged)
{
    if (configured)
        return *configured ? rd_log_level_parse(configured) : LOG_DEBUG;
    if (!flagged)
        return RD_LOG_OFF;
    return daemon->flags.log_level == RD_LOG_OFF ? LOG_INFO : daemon->flags.log_level;
}

/* Returns 0 or -errno. There is one log file, and the flag's is not taken away. */
static int apply_file(const struct rd_daemon *daemon)
{
    const char *value = cli_setting(daemon->settings, "log file");
    struct rd_buf path = {0};
    int error = 0;

    if (daemon->flags.log_file) {
        rd_log_set_level(RD_LOG_FILE, target_level(daemon, NULL, true));
        return 0;
    }
    if (value) {
        rd_buf_append(&path, value, strcspn(value, " "));
        value += path.size + (value[path.size] == ' ');
    }
    error = rd_log_set_file(value ? rd_buf_text(&path) : NULL);
    rd_log_set_level(RD_LOG_FILE, target_level(daemon, value, false));
    rd_buf_free(&path);
    return error;
}

static rd_time threshold(const struct rd_settings *settings, const char *key, const char *off_key)
{
    const char *value = cli_setting(settings, key);

    if (cli_setting(settings, off_key))
        return rd_msec(0);
    return rd_msec(value ? strtoll(value, NULL, 10) : DEFAULT_WARNING_MSEC);
}

static int apply(const struct rd_daemon *daemon)
{
    const struct rd_settings *settings = daemon->settings;
    const struct daemon_flags *flags = &daemon->flags;
    const char *facility = cli_setting(settings, "log facility");
    const char *precision = cli_setting(settings, "log timestamp precision");
    struct rd_log_format format = rd_log_get_format();
    int code = LOG_DAEMON;

    for (size_t i = 0; facility && i < RD_COUNT(facilities); i++)
        if (!strcmp(facilities[i].name, facility))
            code = facilities[i].code;
    rd_log_set_syslog(code, NULL);
    format.precision = precision ? strtoul(precision, NULL, 10) : 0;
    format.record_priority = cli_setting(settings, "log record-priority");
    rd_log_set_format(format);
    rd_log_set_level(RD_LOG_STDOUT,
                     target_level(daemon, cli_setting(settings, "log stdout"), flags->log_stdout));
    rd_log_set_level(RD_LOG_SYSLOG,
                     target_level(daemon, cli_setting(settings, "log syslog"), flags->log_syslog));
    event_set_cputime_stats(cli_setting(settings, "service cputime-stats"));
    event_set_cputime_warning(
        threshold(settings, "service cputime-warning", "no service cputime-warning"));
    event_set_walltime_warning(
        threshold(settings, "service walltime-warning", "no service walltime-warning"));
    return apply_file(daemon);
}

bool daemon_start_logging(struct rd_daemon *daemon)
{
    struct daemon_flags *flags = &daemon->flags;
    int error;

    if (flags->check)
        return true;
    tzset(); /* now, while there is a descriptor to read the zone with */
    if (flags->log_file && (error = rd_log_set_file(flags->log_file)))
        return rd_daemon_fail(daemon, "cannot log to %s: %s", flags->log_file, strerror(-error));
    if (flags->log_level != RD_LOG_OFF)
        rd_log_set_level(RD_LOG_STDERR, flags->log_level);
    /* In the background nobody reads stderr. */
    flags->log_syslog |= flags->background && !flags->log_file && !flags->log_stdout;
    apply(daemon);
    return true;
}

static const struct rd_daemon *daemon_to_change(const struct rd_cli *cli)
{
    const struct rd_daemon *daemon = daemon_of(cli);

    return daemon && !daemon->flags.check ? daemon : NULL;
}

static void settings_changed(struct rd_cli *cli)
{
    const struct rd_daemon *daemon = daemon_to_change(cli);
    int error = daemon ? apply(daemon) : 0;

    /* At the end of a reload there is no line to answer for it. */
    if (error && daemon->loader == cli && !rd_cli_batch(cli))
        rd_log_warn("cannot open the log file: %s", strerror(-error));
}

RD_CLI_OBSERVER(log_observer, .settings_changed = settings_changed);

RD_COMMAND(log_file, "config", "[no] log file ![FILENAME$value " LEVELS "]",
           "Logging to file\nvalue: Logging filename\n")
{
    const struct rd_daemon *daemon = daemon_to_change(cli);
    const char *path = rd_arg(args, "value");
    int error;

    cli_setting_command(cli, args, "log file");
    if (!daemon || rd_arg_has(args, "no"))
        return RD_CLI_OK;
    if (daemon->flags.log_file && strcmp(daemon->flags.log_file, path) != 0)
        return rd_cli_warn(cli, "The log stays in %s, as --log asks", daemon->flags.log_file);
    if ((error = apply_file(daemon)))
        return rd_cli_warn(cli, "Can't open logfile %s: %s", path, strerror(-error));
    return RD_CLI_OK;
}

RD_CLI_GLOSSARY(log_words, "log: Logging control\n"
                           "emergencies: System is unusable\n"
                           "alerts: Immediate action needed\n"
                           "critical: Critical conditions\n"
                           "errors: Error conditions\n"
                           "warnings: Warning conditions\n"
                           "notifications: Normal but significant conditions\n"
                           "informational: Informational messages\n"
                           "debugging: Debugging messages\n");

RD_COMMAND_FOR(log_stdout, "config", "[no] log stdout " LEVELS "$value", "Set stdout logging level",
               cli_set_setting, "log stdout");
RD_COMMAND_FOR(log_syslog, "config", "[no] log syslog " LEVELS "$value", "Set syslog logging level",
               cli_set_setting, "log syslog");
RD_COMMAND_FOR(log_facility, "config",
               "[no] log facility ![kern|user|mail|daemon|auth|syslog|lpr|news|uucp|cron|local0|"
               "local1|local2|local3|local4|local5|local6|local7]$value",
               "Facility parameter for syslog messages", cli_set_setting, "log facility");
RD_COMMAND_FOR(log_priority, "config", "[no] log record-priority",
               "Log the priority of the message within the message", cli_set_setting,
               "log record-priority");
RD_COMMAND_FOR(log_commands, "config", "[no] log commands", "Log the commands that clients run",
               cli_set_setting, "log commands");
RD_COMMAND_FOR(log_precision, "config", "[no] log timestamp precision ![(0-6)$value]",
               "Number of subsecond digits", cli_set_setting, "log timestamp precision");
RD_COMMAND_FOR(cputime_stats, "config", "[no] service cputime-stats",
               "Collect exact CPU usage statistics", cli_set_setting, "service cputime-stats");

/* The warnings are on by default, so `no` is a line to keep. The data is that line. */
static enum rd_cli_status set_warning(struct rd_cli *cli, const struct rd_args *args)
{
    const char *off_key = rd_args_data(args);

    cli_setting_store(rd_cli_settings(cli), off_key, rd_arg_has(args, "no") ? "" : NULL);
    cli_setting_command(cli, args, off_key + strlen("no "));
    return RD_CLI_OK;
}

RD_COMMAND_FOR(cputime_warning, "config", "[no] service cputime-warning ![(1-4294967295)$value]",
               "Warn for callbacks that use more CPU time\nvalue: Milliseconds\n", set_warning,
               "no service cputime-warning");
RD_COMMAND_FOR(walltime_warning, "config", "[no] service walltime-warning ![(1-4294967295)$value]",
               "Warn for callbacks that take longer\nvalue: Milliseconds\n", set_warning,
               "no service walltime-warning");

RD_COMMAND(log_message, "enable", "logmsg <" LEVEL_NAMES ">$level MESSAGE...",
           "Write a line to the log\nMESSAGE: The line\n")
{
    rd_log(rd_log_level_parse(rd_arg(args, "level")), "%s", rd_arg_rest(args, "MESSAGE"));
    return RD_CLI_OK;
}

RD_COMMAND(show_logging, "view", "show logging [json]", "Show current logging configuration")
{
    static const char *const names[RD_LOG_TARGETS][2] = {
        [RD_LOG_STDERR] = {"stderr", "Stderr"},    [RD_LOG_STDOUT] = {"stdout", "Stdout"},
        [RD_LOG_FILE] = {"file", "File"},          [RD_LOG_SYSLOG] = {"syslog", "Syslog"},
        [RD_LOG_MONITOR] = {"monitor", "Monitor"},
    };
    struct rd_json *json = rd_arg_has(args, "json") ? rd_cli_json(cli) : NULL;

    if (json)
        rd_json_object(json, NULL);
    for (enum rd_log_target target = 0; target < RD_LOG_TARGETS; target++) {
        int level = rd_log_level(target);

        if (json) {
            rd_json_object(json, names[target][0]);
            rd_json_string(json, "level", rd_log_level_name(level));
            rd_json_uint(json, "dropped", rd_log_dropped(target));
            rd_json_end(json);
            continue;
        }
        rd_cli_printf(cli, "%s logging: %s%s", names[target][1],
                      level == RD_LOG_OFF ? "" : "level ", rd_log_level_name(level));
        if (rd_log_dropped(target))
            rd_cli_printf(cli, ", %ju lines lost", (uintmax_t)rd_log_dropped(target));
        rd_cli_printf(cli, "\n");
    }
    if (json)
        rd_json_end(json);
    return RD_CLI_OK;
}
