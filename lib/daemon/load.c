/* Reading the configuration file: at start-up, under -C, in slices on SIGHUP, and to show it. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/cli/session_private.h"
#include "lib/cli/text.h"
#include "lib/daemon/daemon_private.h"

/* Passes on the whole lines of what the loader has said. */
static void report(struct rd_daemon *daemon)
{
    struct rd_cli *cli = daemon->loader;
    /* The reply to the line in hand is not yet in its final form. */
    size_t size = cli->batch.owes_reply ? cli->batch.reply_at : cli->out.size;
    /* Whoever starts a daemon hears of its mistakes, wherever the log goes. */
    bool unseen = !daemon->serving && rd_log_level(RD_LOG_STDERR) < LOG_ERR &&
                  rd_log_level(RD_LOG_STDOUT) < LOG_ERR;
    const char *line = rd_buf_text(&cli->out), *end = line + size, *newline;

    for (; line < end && (newline = memchr(line, '\n', end - line)); line = newline + 1) {
        int length = newline - line;

        if (!daemon->flags.check)
            rd_log(memmem(line, length, ": note: ", 8) ? LOG_WARNING : LOG_ERR, "%.*s", length,
                   line);
        if (daemon->flags.check || unseen)
            fprintf(stderr, "%.*s\n", length, line);
    }
    size -= end - line;
    rd_buf_consume(&cli->out, size);
    cli->batch.reply_at -= cli->batch.owes_reply ? size : 0;
    cli->ready = 0;
}

void daemon_stop_loading(struct rd_daemon *daemon)
{
    event_job_stop(daemon->loop, &daemon->reload_job);
    rd_cli_free(daemon->loader);
    daemon->loader = NULL;
}

static bool reload_slice(struct event_job *job);

bool daemon_load_config(struct rd_daemon *daemon)
{
    const char *path = rd_buf_text(&daemon->config_path);
    const struct daemon_flags *flags = &daemon->flags;
    struct rd_buf text = {0};
    struct stat status;
    /* Without a file there is still a batch, since the first commit applies the defaults. */
    bool absent = !flags->config_file && !flags->check && stat(path, &status);
    const char *error = absent ? NULL : cli_text_read(path, &text);

    if (error) {
        rd_buf_free(&text);
        return rd_daemon_fail(daemon, "cannot read %s: %s", path, error);
    }
    event_job_init(&daemon->reload_job, reload_slice);
    daemon->loader = rd_cli_new(daemon->loop, daemon->instance, daemon->settings);
    cli_start_text(daemon->loader, path, &text, NULL,
                   flags->check ? RD_BATCH_CHECK : RD_BATCH_MERGE);
    while (cli_drive(daemon->loader) == RD_CLI_LATER)
        event_loop_run_once(daemon->loop, true);

    bool accepted = rd_cli_status(daemon->loader) == RD_CLI_OK;

    daemon->file_has_rejects = !accepted;
    report(daemon);
    daemon_stop_loading(daemon);
    return accepted || !flags->check;
}

static bool reload_slice(struct event_job *job)
{
    struct rd_daemon *daemon = rd_container_of(job, struct rd_daemon, reload_job);
    struct rd_cli *cli = daemon->loader;
    bool more;

    while ((more = cli_advance(cli)) && !event_job_should_yield(daemon->loop))
        continue;
    report(daemon);
    if (cli->busy)
        return more;
    daemon->file_has_rejects = rd_cli_status(cli) != RD_CLI_OK;
    if (!daemon->file_has_rejects)
        rd_log_notice("reloaded %s", rd_buf_text(&daemon->config_path));
    else
        rd_log_warn("reloaded %s, except as said above", rd_buf_text(&daemon->config_path));
    daemon_stop_loading(daemon);
    daemon_notify("READY=1");
    if (daemon->reload_again)
        daemon_reload(daemon);
    return false;
}

static void resume_reload(struct rd_cli *cli)
{
    struct rd_daemon *daemon = cli->driver;

    event_job_start(daemon->loop, &daemon->reload_job);
}

/* Returns NULL, or why `text` is left empty. */
static const char *read_again(const char *path, struct rd_buf *text)
{
    struct stat status;
    /* A pipe has been read to its end, and would now say that nothing is configured. */
    const char *error = !stat(path, &status) && !S_ISREG(status.st_mode)
                            ? "not a regular file"
                            : cli_text_read(path, text);

    if (error)
        rd_buf_free(text);
    return error;
}

void daemon_reload(struct rd_daemon *daemon)
{
    const char *path = rd_buf_text(&daemon->config_path);
    struct rd_buf text = {0};
    const char *error;

    daemon->reload_again = daemon->loader;
    if (daemon->reload_again)
        return;
    error = read_again(path, &text);
    if (error) {
        rd_log_error("cannot reload %s: %s; the configuration is unchanged", path, error);
        return;
    }
    daemon_notify("RELOADING=1\nMONOTONIC_USEC=%lld", (long long)rd_to_usec(rd_monotonic()));
    daemon->loader = rd_cli_new(daemon->loop, daemon->instance, daemon->settings);
    daemon->loader->wake = resume_reload;
    daemon->loader->driver = daemon;
    cli_start_text(daemon->loader, path, &text, NULL, RD_BATCH_REPLACE);
    resume_reload(daemon->loader);
}

static bool show_line(struct rd_cli *cli, void *text)
{
    size_t whole, size = cli_text_line(text, &whole);

    if (!whole)
        return false;
    cli_text_append_line(rd_cli_out(cli), rd_buf_text(text), size);
    rd_buf_put8(rd_cli_out(cli), '\n');
    rd_buf_consume(text, whole);
    return true;
}

static void free_text(struct rd_cli *cli, void *text)
{
    rd_buf_free(text);
}

RD_COMMAND(show_startup, "enable", "show startup-config", "Contents of the configuration file")
{
    struct rd_daemon *daemon = daemon_of(cli);
    struct rd_buf text = {0};

    if (!daemon || daemon->instance != rd_cli_instance(cli))
        return rd_cli_warn(cli, "This instance has no configuration file");

    const char *path = rd_buf_text(&daemon->config_path), *error = read_again(path, &text);

    if (error)
        return rd_cli_warn(cli, "Cannot read %s: %s", path, error);
    *(struct rd_buf *)rd_cli_stream(cli, sizeof(text), show_line, free_text) = text;
    return RD_CLI_LATER;
}
