/* Batches of configuration lines: `vtysh -f`, and files, which are read one line a step. */
#include <string.h>

#include <rondo/base/log.h>
#include <rondo/base/mem.h>

#include "lib/cli/session_private.h"
#include "lib/cli/settings.h"
#include "lib/cli/text.h"

RD_MTYPE(batch_memory, "cli", "Configuration file name");

enum rd_batch rd_cli_batch(const struct rd_cli *cli)
{
    return cli->batch.kind;
}

const char *rd_cli_file(const struct rd_cli *cli)
{
    return cli->batch.file;
}

unsigned rd_cli_line(const struct rd_cli *cli)
{
    return cli->batch.line;
}

void cli_batch_name(struct rd_cli *cli, const char *file)
{
    rd_free(&batch_memory, cli->batch.file);
    cli->batch.file = rd_strdup(&batch_memory, file);
}

void rd_cli_reject(struct rd_cli *cli, unsigned line, const char *format, ...)
{
    va_list arguments;

    if (cli->batch.file)
        rd_cli_printf(cli, "%s:%u: ", cli->batch.file, line);
    else
        rd_cli_printf(cli, "%% line %u: ", line);
    va_start(arguments, format);
    rd_buf_vprintf(&cli->out, format, arguments);
    va_end(arguments);
    rd_buf_put8(&cli->out, '\n');
    cli->batch.rejected = true;
}

void cli_batch_reply(struct rd_cli *cli, size_t at, enum rd_cli_status status)
{
    struct rd_buf reason = {0};

    if (!cli->batch.file || (!status && (cli->out.size == at || cli->matched_depth < DEPTH_CONFIG)))
        return;
    for (char *rest = (char *)rd_buf_text(&cli->out) + at, *line; (line = strsep(&rest, "\n"));)
        if (*(line += strspn(line, "% ")))
            rd_buf_printf(&reason, "%s%s", reason.size ? " -- " : "", line);
    cli->out.size = at;
    if (status > RD_CLI_WARNING) {
        bool rejected = cli->batch.rejected;

        rd_cli_reject(cli, cli->batch.line, "%s", reason.size ? rd_buf_text(&reason) : "refused");
        /* A client has the status of each line, and may find another daemon that takes it. */
        cli->batch.rejected = rejected || cli->batch.reading;
    } else if (reason.size) {
        /* In another form, so that a script does not take it for a rejection. */
        rd_cli_printf(cli, "%s, line %u: note: %s\n", cli->batch.file, cli->batch.line,
                      rd_buf_text(&reason));
    }
    rd_buf_free(&reason);
}

void cli_batch_free(struct rd_cli *cli)
{
    struct cli_batch *batch = &cli->batch;

    if (batch->live_settings) {
        rd_settings_free(cli->settings);
        cli->settings = batch->live_settings;
    }
    rd_buf_free(&batch->text);
    rd_free(&batch_memory, batch->file);
    *batch = (struct cli_batch){0};
}

static enum rd_cli_status cli_batch_begin(struct rd_cli *cli, enum rd_batch kind)
{
    cli->batch.kind = kind;
    cli->batch.ending = cli_observers();
    if (kind == RD_BATCH_REPLACE) {
        cli->batch.live_settings = cli->settings;
        cli->settings = cli_settings_successor(cli->settings);
    }
    cli_for_each_observer (observer, batch_begin) {
        enum rd_cli_status status = observer->batch_begin(cli);

        if (status > RD_CLI_WARNING) {
            cli_batch_free(cli);
            return status;
        }
    }
    return RD_CLI_OK;
}

/* A plan: tells one observer at a time, since each may answer later. */
static enum rd_cli_status cli_batch_end(struct rd_cli *cli)
{
    struct cli_batch *batch = &cli->batch;
    const struct rd_cli_observer *observer = batch->ending;
    unsigned outer_depth = batch->outer_depth;

    batch->rejected |= cli->verdict > RD_CLI_WARNING;
    if (observer) {
        enum rd_cli_status status = observer->batch_end ? observer->batch_end(cli) : RD_CLI_OK;

        batch->ending = observer->next;
        if (status != RD_CLI_LATER)
            cli->verdict = status;
        return RD_CLI_LATER;
    }

    bool rejected = batch->rejected, replaced = batch->live_settings;

    if (batch->foreign_lines)
        rd_log_info("%s: %u lines for other daemons are kept, but have no effect here",
                    batch->file ? batch->file : "configuration", batch->foreign_lines);
    if (replaced)
        cli_settings_swap(batch->live_settings, cli->settings);
    cli_batch_free(cli);
    if (replaced)
        cli_settings_announce(cli);
    cli->depth = DEPTH_CONFIG;
    if (outer_depth == DEPTH_ENABLE)
        cli_end_configure(cli);
    return rejected ? RD_CLI_FAILED : RD_CLI_OK;
}

static enum rd_cli_status read_line(struct rd_cli *cli)
{
    struct cli_batch *batch = &cli->batch;
    size_t whole;

    if (batch->owes_reply)
        cli_batch_reply(cli, RD_MIN(batch->reply_at, cli->out.size), cli->verdict);
    cli->verdict = RD_CLI_OK;
    batch->owes_reply = batch->text.size;
    if (!batch->text.size) {
        cli->plan = cli_batch_end;
        return RD_CLI_LATER;
    }
    batch->line++;
    batch->reply_at = cli->out.size;

    const char *line = rd_buf_text(&batch->text);
    enum rd_cli_status status = cli_run_line(cli, line, cli_text_line(&batch->text, &whole));

    rd_buf_consume(&batch->text, whole);
    if (status != RD_CLI_LATER)
        cli->verdict = status;
    return RD_CLI_LATER;
}

static enum rd_cli_status start_text(struct rd_cli *cli, const char *name, struct rd_buf *text,
                                     const char *error, enum rd_batch kind)
{
    unsigned outer_depth = RD_MAX(cli->depth, DEPTH_ENABLE);
    enum rd_cli_status status;

    if (error || cli->batch.kind) {
        rd_cli_printf(cli, "%s: %s\n", name, error ? error : "another file is being read");
        rd_buf_free(text);
        return RD_CLI_FAILED;
    }
    if ((status = cli_configure(cli))) {
        rd_buf_free(text);
        return status;
    }
    cli->depth = DEPTH_CONFIG;
    cli->batch = (struct cli_batch){.text = *text, .reading = true, .outer_depth = outer_depth};
    cli_batch_name(cli, name);
    if ((status = cli_batch_begin(cli, kind))) {
        if (outer_depth == DEPTH_ENABLE)
            cli_end_configure(cli);
        return status;
    }
    cli->plan = read_line;
    return RD_CLI_LATER;
}

void cli_start_text(struct rd_cli *cli, const char *name, struct rd_buf *text, const char *error,
                    enum rd_batch kind)
{
    cli_begin(cli);
    cli_began(cli, start_text(cli, name, text, error, kind));
}

enum rd_cli_status rd_cli_load_file(struct rd_cli *cli, const char *path, enum rd_batch kind)
{
    struct rd_buf text = {0};

    cli_start_text(cli, path, &text, cli_text_read(path, &text), kind);
    return cli_drive(cli);
}

enum rd_cli_status rd_cli_load_text(struct rd_cli *cli, const char *name, const char *text,
                                    size_t size, enum rd_batch kind)
{
    struct rd_buf copy = {0};

    rd_buf_append(&copy, text, size);
    cli_start_text(cli, name, &copy, cli_text_decode(&copy), kind);
    return cli_drive(cli);
}

RD_COMMAND(start_batch, "config", "XFRR_start_configuration", NULL)
{
    return cli->batch.kind ? RD_CLI_OK : cli_batch_begin(cli, RD_BATCH_MERGE);
}

RD_COMMAND(end_batch, "config", "XFRR_end_configuration", NULL)
{
    if (!cli->batch.kind || cli->batch.reading)
        return RD_CLI_OK;
    cli->plan = cli_batch_end;
    return RD_CLI_LATER;
}
