/* The steps of a command that outlives its handler: session_private.h describes them. */
#include <rondo/base/log.h>
#include <rondo/base/mem.h>

#include "lib/cli/session_private.h"

RD_MTYPE(stream_memory, "cli", "Output cursor");

static void end_stream(struct rd_cli *cli)
{
    void *state = cli->stream_state;

    cli->step = NULL;
    if (cli->release)
        cli->release(cli, state);
    rd_free(&stream_memory, state);
}

void cli_cancel(struct rd_cli *cli)
{
    if (cli->deferred && cli->cancel)
        cli->cancel(cli, cli->deferred_state);
    cli->deferred = false;
    if (cli->step)
        end_stream(cli);
}

void *rd_cli_stream(struct rd_cli *cli, size_t size, rd_cli_step *step, rd_cli_release *release)
{
    rd_assert(!cli->step);
    cli->step = step;
    cli->release = release;
    return cli->stream_state = rd_zalloc(&stream_memory, RD_MAX(size, 1));
}

void rd_cli_defer(struct rd_cli *cli, rd_cli_release *cancel, void *state)
{
    cli->deferred = true;
    cli->cancel = cancel;
    cli->deferred_state = state;
}

void rd_cli_finish(struct rd_cli *cli, enum rd_cli_status status)
{
    rd_assert(cli->deferred && status != RD_CLI_LATER);
    cli->deferred = false;
    cli->verdict = status;
    if (cli->advancing)
        return;
    if (cli->wake)
        cli->wake(cli);
    else
        cli_drive(cli);
}

void cli_begin(struct rd_cli *cli)
{
    rd_assert(!cli->busy);
    cli->busy = cli->advancing = true;
    cli->verdict = RD_CLI_OK;
    cli->ready = cli->out.size;
}

void cli_began(struct rd_cli *cli, enum rd_cli_status status)
{
    cli->advancing = false;
    if (status != RD_CLI_LATER)
        cli->verdict = status;
}

bool cli_advance(struct rd_cli *cli)
{
    if (!cli->busy || cli->deferred)
        return false;
    cli->advancing = true;
    if (cli->step) {
        if (!cli->step(cli, cli->stream_state))
            end_stream(cli);
    } else if (cli->plan) {
        enum rd_cli_status status = cli->plan(cli);

        if (status != RD_CLI_LATER) {
            cli->plan = NULL;
            cli->verdict = status;
        }
    } else {
        cli->busy = false;
        cli_filter_output(cli);
        cli_filter_end(cli);
    }
    cli->advancing = false;
    return cli->busy;
}

enum rd_cli_status cli_drive(struct rd_cli *cli)
{
    while (cli_advance(cli))
        continue;
    return rd_cli_status(cli);
}

enum rd_cli_status rd_cli_status(const struct rd_cli *cli)
{
    return cli->busy ? RD_CLI_LATER : cli->verdict;
}
