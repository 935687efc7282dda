/* The MRT commands. `dump bgp` acts at once, as `log` does, and is no part of a transaction. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rondo/cli/config.h>

#include "bgpd-sim/mrt/log.h"

#define MAX_INTERVAL (366 * 24 * 3600)
#define CONFIG_ORDER (-10)

static const char *const log_keywords[MRT_LOG_KINDS] = {"all", "updates", "routes-mrt"};

static void answer(void *cli, bool succeeded, const char *report)
{
    rd_buf_puts(rd_cli_out(cli), report);
    rd_cli_finish(cli, succeeded ? RD_CLI_OK : RD_CLI_FAILED);
}

/* Half a table is worse than a whole one that nobody waits for. */
static void carry_on_alone(struct rd_cli *cli, void *task)
{
    bgp_mrt_detach(task);
}

static enum rd_cli_status await(struct rd_cli *cli, struct bgp_mrt_task *task)
{
    rd_cli_defer(cli, carry_on_alone, task);
    return RD_CLI_LATER;
}

static const struct rd_addr *chosen_peer(const struct rd_args *args, struct rd_addr *address)
{
    return rd_arg_addr(args, "address", address) ? address : NULL;
}

RD_CLI_GLOSSARY(mrt_words, "mrt: In the MRT format of route collectors\n");

RD_COMMAND(load_mrt, "enable", "bgp load mrt FILE [peer <A.B.C.D|X:X::X:X>$address]",
           "Apply a table dump or an update file\n"
           "bgp: BGP\n"
           "FILE: A plain, gzip or bzip2 file\n"
           "peer: Take the records of one peer only\n"
           "address: The peer's address\n")
{
    struct bgp_router *router = rd_cli_instance(cli);
    const char *path = rd_arg(args, "FILE"), *problem;
    struct rd_addr address;

    if (!router->settings.as)
        return rd_cli_fail(cli, "No BGP process is configured: add 'router bgp' first");

    struct bgp_mrt_task *task =
        bgp_mrt_load(router, path, chosen_peer(args, &address), answer, cli, &problem);

    return task ? await(cli, task) : rd_cli_fail(cli, "Cannot read %s: %s", path, problem);
}

RD_COMMAND(unload_mrt, "enable", "bgp unload mrt [peer <A.B.C.D|X:X::X:X>$address]",
           "Withdraw the routes that were loaded from files\n"
           "peer: Those of one peer only\n"
           "address: The peer's address\n")
{
    struct rd_addr address;
    size_t peers = bgp_mrt_unload(rd_cli_instance(cli), chosen_peer(args, &address));

    rd_cli_printf(cli, "Withdrew the routes of %zu recorded peer%s\n", peers,
                  bgp_mrt_plural(peers));
    return RD_CLI_OK;
}

RD_COMMAND(dump_mrt, "enable", "bgp dump mrt FILE",
           "Write the table to a file\n"
           "FILE: The file; it is compressed if it ends in .gz or .bz2\n")
{
    const char *path = rd_arg(args, "FILE"), *problem;
    struct bgp_mrt_task *task = bgp_mrt_dump(rd_cli_instance(cli), path, answer, cli, &problem);

    return task ? await(cli, task) : rd_cli_fail(cli, "Cannot write %s: %s", path, problem);
}

/* Seconds, or a sum such as 1h30m. 0 if it is neither. */
static uint32_t parse_interval(const char *text)
{
    uint64_t total = 0;

    while (*text) {
        char *unit;

        if (*text < '0' || *text > '9')
            return 0;

        uint64_t count = strtoull(text, &unit, 10);

        if (count > MAX_INTERVAL || !strchr("hHmMsS", *unit))
            return 0;
        total += count * ((*unit | ' ') == 'h' ? 3600 : (*unit | ' ') == 'm' ? 60 : 1);
        text = *unit ? unit + 1 : unit;
    }
    return total > MAX_INTERVAL ? 0 : (uint32_t)total;
}

/* Foresees the usual reasons why a log cannot be opened, without making the file. */
static const char *check_writable(const char *path)
{
    char folder[PATH_MAX];
    struct stat status;

    if (!stat(path, &status))
        return S_ISDIR(status.st_mode) ? strerror(EISDIR)
               : access(path, W_OK)    ? strerror(errno)
                                       : NULL;
    snprintf(folder, sizeof(folder), "%.*sx", (int)strcspn(path, "%"), path);
    return access(dirname(folder), strchr(path, '%') ? X_OK : W_OK | X_OK) ? strerror(errno) : NULL;
}

RD_COMMAND(dump_bgp, "config",
           "[no] dump bgp <all|all-et|updates|updates-et|routes-mrt>$kind ![PATH] [INTERVAL]",
           "Record BGP in MRT files\n"
           "all: Every message received, and every change of state\n"
           "all-et: The same, timed in microseconds\n"
           "updates: UPDATEs received, and sessions coming and going\n"
           "updates-et: The same, timed in microseconds\n"
           "routes-mrt: The whole table\n"
           "PATH: The file, with strftime patterns such as %H%M\n"
           "INTERVAL: How often to start a file: seconds, or a time such as 1h30m\n")
{
    const char *keyword = rd_arg(args, "kind"), *interval = rd_arg(args, "INTERVAL");
    struct bgp_mrt_log_settings settings = {
        .path = rd_arg(args, "PATH"),
        .interval = interval ? parse_interval(interval) : 0,
        .microseconds = strstr(keyword, "-et") != NULL,
    };
    enum bgp_mrt_log_kind kind = MRT_LOG_ALL;

    while (strncmp(keyword, log_keywords[kind], strlen(log_keywords[kind])) != 0)
        kind++;
    if (interval && !settings.interval)
        return rd_cli_fail(cli,
                           "Bad interval '%s': give seconds, or a time such as 1h30m, "
                           "up to a year",
                           interval);

    bool no = rd_arg_has(args, "no");
    const char *problem = NULL;

    /* -C may be run by another user, or on another machine. */
    if (!rd_cli_postpone(cli))
        problem = bgp_mrt_configure_log(rd_cli_instance(cli), kind, no ? NULL : &settings);
    else if (!no && rd_cli_batch(cli) != RD_BATCH_CHECK)
        problem = check_writable(settings.path);
    return problem ? rd_cli_fail(cli, "Cannot write %s: %s", settings.path, problem) : RD_CLI_OK;
}

static enum rd_cli_status begin_reload(struct rd_cli *cli)
{
    if (rd_cli_batch(cli) == RD_BATCH_REPLACE)
        bgp_mrt_mark_logs(rd_cli_instance(cli));
    return RD_CLI_OK;
}

static enum rd_cli_status end_reload(struct rd_cli *cli)
{
    if (rd_cli_batch(cli) == RD_BATCH_REPLACE)
        bgp_mrt_sweep_logs(rd_cli_instance(cli));
    return RD_CLI_OK;
}

static bool write_logs(struct rd_cli *cli, void *state)
{
    bool wrote = false;

    for (int kind = 0; kind < MRT_LOG_KINDS; kind++) {
        const struct bgp_mrt_log_settings *log = bgp_mrt_log_settings(rd_cli_instance(cli), kind);

        if (!log)
            continue;
        rd_cli_printf(cli, "dump bgp %s%s %s", log_keywords[kind], log->microseconds ? "-et" : "",
                      log->path);
        if (log->interval)
            rd_cli_printf(cli, " %u", log->interval);
        rd_cli_printf(cli, "\n");
        wrote = true;
    }
    if (wrote)
        rd_cli_printf(cli, "!\n");
    return false;
}

RD_CLI_OBSERVER(mrt_observer, .batch_accepted = begin_reload, .batch_end = end_reload,
                .write_config = write_logs, .order = CONFIG_ORDER);
